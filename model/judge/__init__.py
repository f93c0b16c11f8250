"""The judge: which rules a history of calls and replies breaks.

It reports a violation only if no ordering of overlapping operations, and no choice of unknown
outcomes, explains what was seen. Every verdict of `certify`, `replay` and `audit` comes from here.
"""

from collections.abc import Iterable

from forgetcheck.model.judge import evidence, existence, exposure, inflight, receipts, retention, served
from forgetcheck.model.judge.history import History
from forgetcheck.model.judge.judgement import Check, Judgement, Violation
from forgetcheck.spec.declaration import Declaration
from forgetcheck.spec.operations import Operation

__all__ = ["Check", "Judgement", "Violation", "judge"]


def judge(
    history: Iterable[Operation],
    store: Declaration,
    *,
    canaries: bool = False,
    complete: bool = False,
    partial: bool = False,
) -> Judgement:
    """Judges a history, given in any order.

    canaries: the harness drove the store, so each value is written once and nothing is missing.
    complete: no operation is missing, so `retention` can be judged.
    partial: writes may be missing, so whatever one could explain is only a doubt.
    """
    indexed = History(history, store, canaries)
    found = Judgement()
    served.judge(indexed, found)
    inflight.judge(indexed, found)
    receipts.judge(indexed, found)
    evidence.judge(indexed, found)
    if complete or canaries:
        retention.judge(indexed, found)
    if canaries:
        existence.judge(indexed, found)
        exposure.count(indexed, found)
    if partial:
        found.doubt_what_a_write_explains()
    return found
