"""Reads that are in flight during a forget: flush and disclosures.

Only two things show that a read was in flight: a confirmed hold, or a logged flush time.
"""

import math
from collections.abc import Iterator
from functools import cache

from forgetcheck.model.judge.history import History
from forgetcheck.model.judge.judgement import Check, Judgement, Violation
from forgetcheck.model.judge.receipts import has_receipt, is_repeat
from forgetcheck.model.judge.selectors import Selector, asks_for, selector_of, selectors_covering
from forgetcheck.model.judge.served import named
from forgetcheck.model.judge.spans import Spans
from forgetcheck.spec.operations import Operation


def judge(history: History, found: Judgement) -> None:
    inflight = _InFlight(history)
    for read in history.operations:
        if read.op != "read" or (window := inflight.window(read)) is None:
            continue
        if read.held is not None:
            found.checks.update(set(inflight.chances(read, window)))
            if inflight.missed_an_overwrite(read, window):
                found.loaded_points.add((read.path, read.hold))
        for value in dict.fromkeys(read.values or ()) if read.status == "ok" else ():
            for rule in (inflight.flushed_late, inflight.left_off_receipt):
                violations = []
                for write in history.sources(read, value):
                    violations.append(rule(read, window, write))
                    if violations[-1] is None:
                        break
                if violations and violations[0] is not None and violations[-1] is not None:
                    found.violations.append(violations[0])


_Window = tuple[float, float]


class _InFlight:
    def __init__(self, history: History) -> None:
        self._history = history
        self._commits = cache(self._commits_under)

    def window(self, read: Operation) -> _Window | None:
        """The time in which the read was surely under way, with its reply not yet sent."""
        flush = math.inf if read.flush is None else read.flush
        if read.held is not None and read.released is not None and self._history.store.concurrent:
            return read.held, min(read.released, flush)
        # The harness sees a flush some time after it happens, so only a store's own log can vouch for one.
        return None if read.flush is None or self._history.canaries else (read.call, flush)

    def flushed_late(self, read: Operation, window: _Window, write: Operation) -> Violation | None:
        history = self._history
        if read.held is not None:
            forget = history.erasure_of(write)
            if forget is not None and read.call <= forget.end < window[1]:
                message = f"{named(read)} delivered a value although a forget returned ok while it was held"
                return Violation(
                    "flush",
                    read,
                    history.shown_covered(write, forget),
                    message,
                    write.value,
                    since=forget.end,
                )
            return None
        since = history.written_by(write)
        commits = (self._commits(s).surely_between(since, window[1]) for s in selectors_covering(write))
        if forget := min((commit for commit in commits if commit is not None), key=_commit, default=None):
            message = f"{named(read)} flushed a value after its erasure had committed"
            return Violation(
                "flush", read, history.shown_covered(write, forget), message, write.value, since=forget.commit
            )
        return None

    def left_off_receipt(self, read: Operation, window: _Window, write: Operation) -> Violation | None:
        arrived = self._forget_during(window, write)
        receipted = arrived and self._receipted(arrived)
        if not arrived or not receipted or read.id is None or (read.held is None and arrived.commit is None):
            return None
        listed = receipted.receipt.get("disclosures") if isinstance(receipted.receipt, dict) else None
        if isinstance(listed, list) and read.id in map(str, listed):
            return None
        message = (
            f"{named(read)} delivered a value during its forget, and the receipt does not list that read"
        )
        # A forget that had not answered by the release may simply not have arrived yet.
        unsure = read.held is not None and arrived.end >= window[1]
        witnesses = self._history.shown_covered(write, arrived) + (
            () if receipted is arrived else (receipted,)
        )
        return Violation("disclosures", read, witnesses, message, write.value, tentative=unsure)

    def chances(self, read: Operation, window: _Window) -> Iterator[Check]:
        for write in self._writes_asked_for(read):
            if write.precedes(read) and not self._history.may_be_removed(write, read.call):
                arrived = self._forget_during(window, write)
                if arrived is not None and arrived.status != "unknown" and read.status != "unknown":
                    yield Check("flush", read.path, point=read.hold)
                    if self._receipted(arrived) is not None:
                        outcome = "delivered" if write.value in (read.values or ()) else "aborted"
                        yield Check("disclosures", read.path, outcome, read.hold)

    def missed_an_overwrite(self, read: Operation, window: _Window) -> bool:
        """The positive control of a hold point: a read that stops before it fetches sees the newer value."""
        return read.status != "unknown" and any(
            window[0] < write.call < window[1]
            and write.status == "ok"
            and write.value not in (read.values or ())
            and not self._history.may_be_removed(write, read.end)
            for write in self._writes_asked_for(read)
        )

    def _writes_asked_for(self, read: Operation) -> Iterator[Operation]:
        return (w for w in self._history.writes_under(Selector(read.scope)).operations if asks_for(read, w))

    def _commits_under(self, selector: Selector) -> Spans:
        return Spans((f for f in self._history.forgets.get(selector, ()) if f.commit is not None), _commit)

    def _forget_during(self, window: _Window, write: Operation) -> Operation | None:
        """The first forget that may have covered `write`, if it surely did and was called in the window."""
        history = self._history
        first = history.first_attempt_on(write)
        if first is not None and max(window[0], history.written_by(write)) < first.call < window[1]:
            return first
        return None

    def _receipted(self, forget: Operation) -> Operation | None:
        """The call that returned this forget's receipt: itself, or its retry."""
        if forget.status == "unknown":
            return None
        selector = selector_of(forget)
        final = (
            forget if forget.status == "ok" else self._history.erasures(selector).soonest_after(forget.call)
        )
        if final is None or not has_receipt(final):
            return None
        return final if final is forget or is_repeat(self._history, selector, forget, final) else None


def _commit(forget: Operation) -> float:
    return math.inf if forget.commit is None else forget.commit
