"""One operation of a trace: its request, its reply and its times. See trace-format.md."""

import math
from typing import Any, Literal

import msgspec

Status = Literal["ok", "refused", "pending", "unknown"]
ForgetKind = Literal["key", "subject", "scope"]

DATA_OPS = ("write", "read", "forget", "touch")
# Upkeep that runs while a store serves calls.
BACKGROUND = ("sweep", "repair")
UPKEEP = (*BACKGROUND, "restart")

REPLICA_LAG = "replica-lag"
AUTHORITY_DOWN = "authority-down"
AUDIT_SLOW = "audit-slow"
AUDIT_DOWN = "audit-down"


class Operation(msgspec.Struct, omit_defaults=True, kw_only=True):
    """Before it has run, an operation is a step of a program, and only its request is set."""

    op: str

    # The request.
    id: str | None = None
    scope: str | None = None
    path: str | None = None
    key: str | None = None
    subject: str | None = None
    text: str | None = None
    complete: bool | None = None
    value: str | None = None
    size: int | None = None
    ttl: float | None = None
    seconds: float | None = None
    name: str | None = None
    hold: str | None = None
    overlap: float | None = None

    # The reply.
    status: Status = "ok"
    values: list[str] | None = None
    other_text: list[str] | None = None
    miss: Any = None
    receipt: Any = None
    entries: list[dict[str, Any]] | None = None
    tombstone: dict[str, Any] | None = None
    error: str | None = None

    # Times, in seconds. The two clocks are the store's, and the rest are the observer's.
    call: float = 0.0
    returned: float | None = msgspec.field(default=None, name="return")
    clock: float | None = None
    clock_return: float | None = None
    held: float | None = None
    released: float | None = None
    flush: float | None = None
    commit: float | None = None
    audit_durable: float | None = None

    # Where it was read from. Never written to a trace.
    file: str | None = None
    line: int | None = None

    @property
    def end(self) -> float:
        """The time by which it is surely over. An unknown outcome may land at any later time."""
        if self.returned is None or self.status == "unknown":
            return math.inf
        # A write that was only accepted is still on its way. A pending forget has answered.
        return math.inf if self.status == "pending" and self.op != "forget" else self.returned

    @property
    def forget_kind(self) -> ForgetKind:
        return "key" if self.key is not None else "scope" if self.subject is None else "subject"

    @property
    def is_complete(self) -> bool:
        """Whether this read must return every live value that it asks for."""
        return self.key is not None if self.complete is None else self.complete

    def precedes(self, other: "Operation") -> bool:
        return self.end < other.call

    def request(self) -> "Operation":
        """The same step, with no reply and no times, ready to run again."""
        return Operation(**dict(zip(_REQUEST_FIELDS, msgspec.structs.astuple(self), strict=False)))

    def to_row(self) -> dict[str, Any]:
        row: dict[str, Any] = msgspec.to_builtins(self)
        row.pop("file", None)
        row.pop("line", None)
        # These are written even at their defaults, for readers of the file.
        return row | {"status": self.status, "call": self.call, "return": row.pop("return", None)}


_REQUEST_FIELDS = Operation.__struct_fields__[: Operation.__struct_fields__.index("status")]
