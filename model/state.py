"""The reference machine's state. The prover reads these annotations, so a field is declared only here."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Any, NewType, TypeVar, get_args, get_origin, get_type_hints

from forgetcheck.model.safeguards import Safeguards

Node = NewType("Node", int)  # The primary, a replica or a cache.
Write = NewType("Write", int)  # One call of write, and the version of the record that it makes.
Read = NewType("Read", int)
Forget = NewType("Forget", int)
Scope = NewType("Scope", str)
Name = NewType("Name", str)  # What a forget selects within a scope: a key, a subject, or everything.
Time = float
Epoch = int

PRIMARY = Node(0)  # The authority on what is erased.
EVERYTHING = Name("everything")

Member = TypeVar("Member")


class Mark(IntEnum):
    """The type of a tombstone."""

    NONE = 0
    EVICTED = 1
    ERASED = 2


class Blocked(Exception):
    """The action cannot be taken now. It has changed nothing."""


def require(condition: object) -> None:
    if not condition:
        raise Blocked


class State:
    # Fixed for a run.
    nodes: set[Node]
    skew: Time

    now: Time
    epoch: Epoch
    cut_off: bool  # Readers cannot reach the primary's tombstones.

    # Writes. The index ignores scopes, so physical keys collide as badly as they can.
    writes: set[Write]
    admitted: set[Write]  # Not yet landed.
    index: defaultdict[Name, set[Write]]
    scope_of: defaultdict[Write, Scope]
    key_of: defaultdict[Write, Name]
    subject_of: defaultdict[Write, Name]
    ttl_of: defaultdict[Write, Time]
    deadline: defaultdict[Write, Time]
    stamp: defaultdict[Write, Epoch]

    # What each node holds.
    copies: defaultdict[Node, set[Write]]
    copy_deadline: defaultdict[tuple[Node, Write], Time]
    mark: defaultdict[tuple[Node, Scope, Name], Mark]
    mark_epoch: defaultdict[tuple[Node, Scope, Name], Epoch]

    # Reads.
    reads: set[Read]
    reading: set[Read]  # Open, with a record in the buffer.
    checked: set[Read]  # Open, and past the final check.
    buffer: defaultdict[Read, Write]
    buffer_deadline: defaultdict[Read, Time]
    source: defaultdict[Read, Node]

    # Forgets. A receipt is an epoch and a set of reads.
    forgets: set[Forget]
    arrived: set[Forget]  # Not yet committed.
    committed: set[Forget]  # Not yet answered.
    forget_scope: defaultdict[Forget, Scope]
    forget_name: defaultdict[Forget, Name]
    acks: defaultdict[Forget, set[Node]]
    receipt_epoch: defaultdict[Forget, Epoch]
    receipt_reads: defaultdict[Forget, set[Read]]

    # What the primary keeps for each selector.
    settled: defaultdict[tuple[Scope, Name], bool]  # Erased, with no covered write since.
    found_reading: defaultdict[tuple[Scope, Name], set[Read]]
    stored_epoch: defaultdict[tuple[Scope, Name], Epoch]
    stored_reads: defaultdict[tuple[Scope, Name], set[Read]]
    audit_queue: defaultdict[tuple[Scope, Name], set[Epoch]]
    audit_log: defaultdict[tuple[Scope, Name], set[Epoch]]

    def __init__(self, on: Safeguards, nodes: Iterable[Node], skew: Time) -> None:
        declared: type = type(self)
        for name, field in fields_of(declared).items():
            setattr(self, name, defaultdict(field.empty) if field.keys else field.empty())
        self.on = on
        self.nodes = {PRIMARY, *nodes}
        self.skew = skew

    def those(self, members: set[Member], test: Callable[[Member], object]) -> set[Member]:
        """A set comprehension. It is the one loop over state, and the prover makes it a quantifier."""
        return {member for member in members if test(member)}


@dataclass(frozen=True)
class Field:
    """The shape of a piece of state: a table from `keys` to a value, or to a set of values."""

    keys: tuple[Any, ...]
    value: Any
    is_set: bool

    def empty(self) -> Any:
        return set() if self.is_set else _zero(self.value)


def _zero(kind: Any) -> Any:
    return Mark.NONE if kind is Mark else getattr(kind, "__supertype__", kind)()


@cache
def fields_of(state: type) -> dict[str, Field]:
    return {name: _field(hint) for name, hint in get_type_hints(state).items()}


def _field(hint: Any) -> Field:
    keys: tuple[Any, ...] = ()
    if get_origin(hint) is defaultdict:
        key, hint = get_args(hint)
        keys = get_args(key) or (key,)
    is_set = get_origin(hint) is set
    return Field(keys, get_args(hint)[0] if is_set else hint, is_set)
