"""What the judge returns."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from forgetcheck.spec.operations import Operation


@dataclass(frozen=True, slots=True)
class Violation:
    rule: str
    offender: Operation
    # The other operations that show it.
    witnesses: tuple[Operation, ...]
    # Never holds a stored value.
    message: str
    value: str | None = None
    # A word for the kind of case, such as the kind of forget.
    case: str | None = None
    # From when the value should have been gone.
    since: float | None = None
    # Chance or a slow call could explain it once, so it stands only if it always reproduces.
    tentative: bool = False
    # False if it would stand even if the log lacked some writes.
    needs_all_writes: bool = True


class Check(NamedTuple):
    """A kind of occasion on which a rule could have been seen to break."""

    rule: str
    path: str | None = None
    case: str | None = None
    # Where the read was held.
    point: str | None = None


@dataclass
class Judgement:
    violations: list[Violation] = field(default_factory=list)
    # Operations that can be neither cleared nor accused.
    doubts: list[Operation] = field(default_factory=list)
    checks: Counter[Check] = field(default_factory=Counter)
    # Positive controls: paths that served a value, and those that served one with a TTL.
    serving_paths: set[str | None] = field(default_factory=set)
    serving_ttl_paths: set[str | None] = field(default_factory=set)
    # Paths and hold points at which a read had fetched or locked its value: an overwrite came too late.
    loaded_points: set[tuple[str | None, str | None]] = field(default_factory=set)
    # Free pages and logs in which erased bytes remain. They break no rule.
    residue: set[str] = field(default_factory=set)

    def doubt_what_a_write_explains(self) -> None:
        suspects = [found.offender for found in self.violations if found.needs_all_writes]
        self.doubts = list({id(operation): operation for operation in self.doubts + suspects}.values())
        self.violations = [found for found in self.violations if not found.needs_all_writes]
