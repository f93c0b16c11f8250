"""Receipts: one for every `ok` forget, the same on a repeat, and new after a write."""

import json

from forgetcheck.model.judge.history import History
from forgetcheck.model.judge.judgement import Check, Judgement, Violation
from forgetcheck.model.judge.selectors import Selector
from forgetcheck.spec.operations import Operation


def judge(history: History, found: Judgement) -> None:
    declared = history.store.receipts
    # A log that declares nothing is judged on the receipts that it shows.
    if declared or (declared is None and not history.canaries):
        for selector in history.forgets:
            _judge_selector(history, selector, found)


def has_receipt(forget: Operation) -> bool:
    return forget.receipt not in (None, "", {}, [])


def is_repeat(history: History, selector: Selector, first: Operation, later: Operation) -> bool:
    """Whether no write that they cover can have come between the two forgets."""
    stop = max(first.end, later.end)
    was_reset = any(loss.op == "reset" for loss in history.conditions.losses(first.call, stop))
    return not was_reset and not history.writes_under(selector).touches(first.call, stop)


def _judge_selector(history: History, selector: Selector, found: Judgement) -> None:
    first: Operation | None = None
    issued: dict[str, Operation] = {}
    for forget in history.erasures(selector).operations:
        kind = forget.forget_kind
        if first is not None and is_repeat(history, selector, first, forget):
            found.checks[Check("receipt", case="repeat")] += 1
            if forget.receipt != first.receipt:
                message = f"a repeated forget by {kind} did not return the first receipt"
                found.violations.append(
                    Violation("receipt", forget, (first,), message, case=f"changed-{kind}")
                )
            continue
        first = forget if has_receipt(forget) else None
        if first is None:
            if history.store.receipts:
                message = f"a forget by {kind} returned ok with no receipt"
                found.violations.append(
                    Violation("receipt", forget, (), message, case=f"missing-{kind}", needs_all_writes=False)
                )
            continue
        found.checks[Check("receipt", case="issued")] += 1
        earlier = issued.setdefault(json.dumps(forget.receipt, sort_keys=True, default=str), forget)
        write = history.writes_under(selector).surely_between(earlier.end, forget.call)
        if write is not None and not history.conditions.losses(earlier.call, forget.end):
            message = f"a forget by {kind} that erased a new write returned an earlier receipt"
            found.violations.append(
                Violation(
                    "receipt",
                    forget,
                    (earlier, write),
                    message,
                    case=f"reused-{kind}",
                    needs_all_writes=False,
                )
            )
