"""Which records a forget or a read names."""

from typing import NamedTuple

from forgetcheck.spec.operations import Operation


class Selector(NamedTuple):
    """A key, a subject or neither, within a scope."""

    scope: str | None
    key: str | None = None
    subject: str | None = None


def selector_of(operation: Operation) -> Selector:
    if operation.key is not None:
        return Selector(operation.scope, key=operation.key)
    return Selector(operation.scope, subject=operation.subject)


def selectors_covering(write: Operation) -> list[Selector]:
    selectors = [Selector(write.scope)]
    if write.key is not None:
        selectors.append(Selector(write.scope, key=write.key))
    if write.subject is not None:
        selectors.append(Selector(write.scope, subject=write.subject))
    return selectors


def asks_for(read: Operation, write: Operation) -> bool:
    """Whether the read's terms match the record, whatever their scopes."""
    return (
        read.key in (None, write.key)
        and read.subject in (None, write.subject)
        and (read.text is None or read.text in (write.value or "").split())
    )


def lacks(read: Operation, write: Operation) -> bool:
    """Whether a complete read asked for the value, and came back without it."""
    return (
        read.status == "ok"
        and read.values is not None
        and read.is_complete
        and read.scope == write.scope
        and asks_for(read, write)
        and write.value not in read.values
    )
