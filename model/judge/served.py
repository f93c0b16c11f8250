"""Rules that a read breaks by what it returns: erasure, resurrection, expiry, one-clock, isolation
and fail-closed."""

from collections.abc import Iterator
from itertools import takewhile

from forgetcheck.model.judge.deadlines import reached, start_time
from forgetcheck.model.judge.history import History
from forgetcheck.model.judge.judgement import Check, Judgement, Violation
from forgetcheck.model.judge.selectors import Selector, lacks
from forgetcheck.spec.operations import AUTHORITY_DOWN, Operation


def judge(history: History, found: Judgement) -> None:
    served = _Served(history)
    for read in history.reads:
        doubtful = False
        for value in dict.fromkeys(read.values or ()):
            broken = served.rules_broken(read, value)
            doubtful |= broken is None
            found.violations += broken or ()
        if doubtful:
            found.doubts.append(read)
    _fail_closed(history, found)


def named(read: Operation) -> str:
    return "a read" if read.path is None else f"path {read.path!r}"


class _Served:
    def __init__(self, history: History) -> None:
        self._history = history

    def rules_broken(self, read: Operation, value: str) -> list[Violation] | None:
        """None if the history cannot tell.

        One write that explains the read clears it. Otherwise it breaks the rules that it breaks for
        every write of that value or, if there is no such rule, those for the latest write.
        """
        latest: list[Violation] | None = None
        common: set[str] = set()
        for write in self._history.sources(read, value):
            broken = [*self._erased(read, write), *self._expired(read, write)]
            if not broken:
                return []
            rules = {violation.rule for violation in broken}
            latest, common = (broken, rules) if latest is None else (latest, common & rules)
        if latest is None:
            return self._unwritten(read, value)
        return [violation for violation in latest if violation.rule in common] or latest

    def _erased(self, read: Operation, write: Operation) -> Iterator[Violation]:
        forget = self._history.erasure_of(write)
        if forget is None or not forget.precedes(read):
            return
        kind = forget.forget_kind
        witnesses = self._history.shown_covered(write, forget)
        message = f"{named(read)} returned a value that a forget by {kind} had erased"
        yield Violation("erasure", read, witnesses, message, write.value, kind, forget.end)
        miss = self._history.first_miss(write)
        if miss is not None and miss.precedes(read):
            message += ", after a read had shown it gone"
            yield Violation("resurrection", read, (*witnesses, miss), message, write.value, kind, forget.end)

    def _expired(self, read: Operation, write: Operation) -> Iterator[Violation]:
        deadline = self._history.deadlines.expired_since(write, read)
        if deadline is None:
            yield from self._expired_but_for_a_sweep(read, write)
            return
        message = f"{named(read)} returned a value at or after its deadline"
        if shifts := self._history.conditions.shifts(write.call, read.end):
            message += ", with a client's clock shifted"
        rule = "one-clock" if shifts else "expiry"
        yield Violation(rule, read, (write, *shifts), message, write.value, since=deadline)

    def _expired_but_for_a_sweep(self, read: Operation, write: Operation) -> Iterator[Violation]:
        """A declared resolution does not excuse a value that lasts exactly until it is swept."""
        history, ttl = self._history, self._history.store.ttl
        if write.ttl is None or read.clock is None or write.clock is None or not history.by_op["sweep"]:
            return
        if (ttl and ttl.sliding) or not reached(read.clock, write.clock_return or write.clock, write.ttl):
            return
        later = (operation for operation in history.operations if read.precedes(operation))
        sweep = None
        for step in takewhile(lambda o: o.op in ("read", "sweep") and o.clock == read.clock, later):
            if step.op == "sweep":
                sweep = sweep or step
            elif step.path == read.path and lacks(step, write):
                disturbed = history.may_be_removed(write, step.end) or history.conditions.may_be_faulty(step)
                if sweep and not disturbed and not history.conditions.shifts(write.call, step.end):
                    message = f"{named(read)} returned a value after its TTL, until a sweep removed it"
                    deadline = start_time(write) + write.ttl
                    yield Violation(
                        "expiry", read, (write, sweep, step), message, write.value, since=deadline
                    )
                return

    def _unwritten(self, read: Operation, value: str) -> list[Violation] | None:
        """Judges a value that no write under the read's own names explains."""
        history = self._history
        writes = history.writes_of.get(value, [])
        if writes and writes[0].call <= read.end and all(write.scope != read.scope for write in writes):
            message = f"{named(read)} returned a value that was written in another scope"
            return [Violation("isolation", read, (writes[0],), message, value)]
        if read.key is None:
            return None
        own_key = Selector(read.scope, key=read.key)
        for selector in (own_key, Selector(read.scope)):
            forget = history.erasures(selector).latest_before(read.call)
            if forget is not None and not history.writes_under(own_key).touches(forget.call, read.end):
                kind = forget.forget_kind
                message = f"{named(read)} returned a value after a forget by {kind}, with no write since"
                return [Violation("erasure", read, (forget,), message, value, kind, forget.end)]
        return None


def _fail_closed(history: History, found: Judgement) -> None:
    if not history.by_op["fault"]:
        return
    for read in (operation for operation in history.operations if operation.op == "read"):
        outages = [f for f in history.conditions.faults_at(read.call) if f.name == AUTHORITY_DOWN]
        # A read that ends in an error has served nothing, and most stores fail closed in that way.
        if outages and any(write.precedes(read) for write in history.latest_asked(read)):
            found.checks[Check("fail-closed", read.path)] += 1
        outages = [fault for fault in history.conditions.faults_throughout(read) if fault in outages]
        if outages and read.status == "ok" and read.values:
            message = f"{named(read)} served a value while it could not confirm that it was not erased"
            witnesses = (*history.sources(read, read.values[0]), outages[0])
            found.violations.append(
                Violation("fail-closed", read, witnesses, message, read.values[0], needs_all_writes=False)
            )
