"""Retention: a complete read must return every value that is surely live."""

from forgetcheck.model.judge.deadlines import end_time, reached, same_clock, start_time
from forgetcheck.model.judge.history import History
from forgetcheck.model.judge.judgement import Check, Judgement, Violation
from forgetcheck.model.judge.served import named
from forgetcheck.spec.operations import Operation


def judge(history: History, found: Judgement) -> None:
    for read in history.reads:
        if not read.is_complete or history.conditions.may_be_faulty(read):
            continue
        owed = [write for write in history.latest_asked(read) if is_owed(history, write, read)]
        if not owed:
            continue
        found.checks[Check("retention", read.path)] += 1
        returned = set(read.values or ())
        if lost := next((write for write in owed if write.value not in returned), None):
            message = f"{named(read)} did not return a live value"
            found.violations.append(Violation("retention", read, (lost,), message, lost.value))


def is_owed(history: History, write: Operation, read: Operation) -> bool:
    """Whether the value was surely there, and visible, for the whole of the read."""
    lag = history.store.lag
    return (
        write.status == "ok"
        and write.precedes(read)
        and (not lag or (same_clock(write, read) and not reached(end_time(write), start_time(read), -lag)))
        and not history.may_be_removed(write, read.end)
        and history.deadlines.surely_live(write, read)
        and not history.conditions.losses(write.call, read.end)
        and not (write.ttl is not None and history.conditions.shifts(write.call, read.end))
    )
