"""Fits a saved trace's steps to a store that may differ from the one that it was made on."""

from dataclasses import dataclass, field

from forgetcheck.conformance.naming import is_bare
from forgetcheck.conformance.runner import Program
from forgetcheck.spec.declaration import Declaration
from forgetcheck.spec.operations import BACKGROUND, DATA_OPS, Operation

MAX_VALUE_SIZE = 2**24
_GRAIN = 1024


@dataclass
class Fitted:
    steps: list[Operation] = field(default_factory=list)
    # For each step, the trace's operation that it stands for.
    originals: list[Operation] = field(default_factory=list)
    # What the store could not do as the trace asks, and why.
    shortfalls: list[tuple[Operation, str]] = field(default_factory=list)


def fit(trace: Program, store: Declaration, *, bare_names: bool) -> list[Fitted]:
    """One program, or one for each of the store's hold points if it lacks the trace's own."""
    foreign = [o.op for o in trace if o.hold is not None and o.hold not in store.hold_points(o.op)]
    variants = max((len(store.hold_points(op)) for op in foreign), default=1)
    return [_fit(trace, store, bare_names, variant) for variant in range(max(variants, 1))]


def _fit(trace: Program, store: Declaration, bare_names: bool, variant: int) -> Fitted:
    fitted = Fitted()
    # Each program starts on an empty store anyway.
    for original in (operation for operation in trace if operation.op not in ("reset", "describe")):
        step = _normalised(original, store)
        obstacle = _obstacle(step, store, bare_names)
        if obstacle is None:
            obstacle = _weaken(step, store, variant)
            fitted.steps.append(step)
            fitted.originals.append(original)
        if obstacle is not None:
            fitted.shortfalls.append((original, obstacle))
    return fitted


def _normalised(original: Operation, store: Declaration) -> Operation:
    step = original.request()
    if step.op not in DATA_OPS:
        step.hold = None
        step.overlap = step.overlap if step.op in BACKGROUND else None
    if step.op in ("advance", "shift"):
        step.seconds = round((step.seconds or 0) * _GRAIN) / _GRAIN
    if step.op == "write":
        step.subject = "someone" if step.subject is None else step.subject
        step.ttl = step.ttl and max(1, round(step.ttl * _GRAIN)) / _GRAIN
    elif step.op == "read":
        by = next((name for name in ("key", "subject", "text") if getattr(step, name) is not None), "scope")
        for name in {"key", "subject", "text"} - {by}:
            setattr(step, name, None)
        alike = [name for name, path in store.paths.items() if path.by == by]
        alike.sort(key=lambda name: (name != step.path, store.paths[name].is_complete != step.is_complete))
        step.path = alike[0] if alike else None
        step.complete = store.paths[alike[0]].is_complete if alike else None
    elif step.key is not None:
        step.subject = None
    return step


def _obstacle(step: Operation, store: Declaration, bare_names: bool) -> str | None:
    """Why the step cannot run at all."""
    if not store.offers(step.op) or step.op == "files":
        return f"the target has no {step.op}"
    if step.op in (*DATA_OPS, "audit_entries", "tombstones") and step.scope is None:
        return "it names no scope"
    if step.op in ("write", "touch") and step.key is None:
        return "it names no key"
    if step.op == "read" and step.path is None:
        return "the target has no path that reads in this way"
    if step.op == "forget" and step.forget_kind not in store.forget:
        return f"the target has no forget by {step.forget_kind}"
    if step.op == "fault" and step.name not in store.faults:
        return f"the target has no fault {step.name!r}"
    if step.op == "shift" and 0 < store.skew < abs(step.seconds or 0):
        return "the shift is beyond the target's declared skew"
    if step.op == "advance" and (step.seconds or 0) < 0:
        return "a clock cannot go back"
    if (step.size or 0) > MAX_VALUE_SIZE:
        return f"its size is over the limit of {MAX_VALUE_SIZE:,} characters"
    if is_bare(step) and not bare_names:
        return "an empty or wildcard name needs a disposable target with reset"
    return None


def _weaken(step: Operation, store: Declaration, variant: int) -> str | None:
    """Takes from the step what the store lacks, and says what that was."""
    lacking = None
    if step.ttl is not None and store.ttl is None:
        step.ttl, lacking = None, "the target has no TTL"
    if step.overlap is not None and store.concurrent is False:
        step.overlap, lacking = None, "the target's calls cannot overlap"
    points = store.hold_points(step.op)
    if step.hold is not None and step.hold not in points:
        step.hold = points[variant % len(points)] if points else None
        lacking = lacking if points else f"the target cannot hold a {step.op}"
    return lacking
