"""What a forget must leave behind, and what it must not: audit entries, tombstones and purge."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from forgetcheck.model.judge.history import History
from forgetcheck.model.judge.judgement import Check, Judgement, Violation
from forgetcheck.model.judge.places import kind_of_place
from forgetcheck.model.judge.receipts import is_repeat
from forgetcheck.model.judge.selectors import Selector
from forgetcheck.spec.operations import AUDIT_DOWN, AUDIT_SLOW, Operation

Entry = Mapping[str, Any]


def judge(history: History, found: Judgement) -> None:
    for selector in history.forgets:
        found.violations += _audit_times(history, selector)
        for listing in _inspections(history, "audit_entries", selector.scope):
            found.violations += _audit_entries(history, selector, listing, found)
        found.violations += _tombstones(history, selector, found)
    for listing in history.by_op["tombstones"]:
        found.violations += _evictions(history, listing, found)
    _purge(history, found)


def _inspections(history: History, op: str, scope: str | None) -> list[Operation]:
    return [o for o in history.by_op[op] if o.scope == scope and o.status == "ok" and o.entries is not None]


def _matches(entry: Entry, selector: Selector) -> bool:
    # An entry for a key may also name that record's subject.
    same_subject = selector.key is not None or entry.get("subject") == selector.subject
    return entry.get("scope") == selector.scope and entry.get("key") == selector.key and same_subject


def _audit_times(history: History, selector: Selector) -> Iterator[Violation]:
    for forget in history.erasures(selector).operations:
        if forget.audit_durable is not None and forget.audit_durable > forget.end:
            message = "a forget returned ok before its audit entry was durable"
            yield Violation("audit", forget, (), message, case="missing", needs_all_writes=False)


def _audit_entries(
    history: History, selector: Selector, listing: Operation, found: Judgement
) -> Iterator[Violation]:
    entries = sum(_matches(entry, selector) for entry in listing.entries or ())
    called = [forget for forget in history.forgets[selector] if forget.call <= listing.end]
    most = bool(called) + sum(not is_repeat(history, selector, a, b) for a, b in pairwise(called))
    distinct: list[Operation] = []
    for forget in called:
        if (
            forget.status == "ok"
            and forget.precedes(listing)
            and _is_new(history, selector, distinct, forget)
        ):
            distinct.append(forget)

    if entries < len(distinct):
        message = "a forget returned ok, but its audit entry is not durable"
        yield Violation("audit", listing, tuple(distinct), message, case="missing")
    elif called and entries > most:
        message = "one erasure has more than one audit entry"
        yield Violation("audit", listing, tuple(called), message, case="duplicate")
    if distinct:
        crashed = history.conditions.losses(distinct[-1].end, listing.call)
        found.checks[Check("audit", case="crash" if crashed else "entry")] += 1
    for forget in called:
        for fault in history.conditions.faults_throughout(forget):
            if fault.name in (AUDIT_SLOW, AUDIT_DOWN) and fault in history.conditions.faults_throughout(
                listing
            ):
                found.checks[Check("audit", case=fault.name)] += 1


def _is_new(history: History, selector: Selector, earlier: list[Operation], forget: Operation) -> bool:
    """Whether `forget` is surely another erasure than the last of `earlier`."""
    if not earlier:
        return True
    last = earlier[-1]
    write = history.writes_under(selector).surely_between(last.end, forget.call)
    return write is not None and not history.conditions.losses(last.call, forget.end)


def _tombstones(history: History, selector: Selector, found: Judgement) -> Iterator[Violation]:
    highest: tuple[float, Operation, Operation] | None = None
    for forget, seen_by, entries in _tombstones_seen(history, selector):
        found.checks[Check("tombstone", case="erasure")] += 1
        witnesses: tuple[Operation, ...] = () if seen_by is forget else (forget,)
        erased = [e for e in entries if e.get("type") == "erased" and _matches(e, selector)]
        epochs = [e["epoch"] for e in erased if isinstance(e.get("epoch"), int | float)]
        if not epochs:
            message = (
                f"a forget by {forget.forget_kind} has no tombstone typed erased with its names and an epoch"
            )
            yield Violation(
                "tombstone",
                seen_by,
                witnesses,
                message,
                case="missing",
                needs_all_writes=seen_by is not forget,
            )
            continue
        if highest is not None:
            epoch, earlier, earlier_seen_by = highest
            if earlier_seen_by.precedes(forget) and _is_new(history, selector, [earlier], forget):
                found.checks[Check("tombstone", case="epoch")] += 1
                if max(epochs) <= epoch:
                    message = "a new erasure did not raise the tombstone's epoch"
                    witnesses = (
                        (earlier, *witnesses) if seen_by is forget else (earlier, earlier_seen_by, forget)
                    )
                    yield Violation(
                        "tombstone", seen_by, witnesses, message, case="epoch", needs_all_writes=False
                    )
        if highest is None or max(epochs) > highest[0]:
            highest = max(epochs), forget, seen_by


def _tombstones_seen(
    history: History, selector: Selector
) -> Iterator[tuple[Operation, Operation, list[Entry]]]:
    """Each sight of what should be a forget's tombstone: the forget, where it was seen, and the entries."""
    erasures = history.erasures(selector)
    for logged in erasures.operations:
        if logged.tombstone is not None:
            yield logged, logged, [selector._asdict() | logged.tombstone]
    for listing in _inspections(history, "tombstones", selector.scope):
        forget = erasures.latest_before(listing.call)
        if forget is None or history.writes_under(selector).touches(forget.call, listing.end):
            continue
        # A tombstone for the whole scope may stand in for the narrower ones before it.
        whole = Selector(selector.scope)
        if selector == whole or not history.attempts(whole).touches(forget.call, listing.end):
            yield forget, listing, list(listing.entries or ())


def _evictions(history: History, listing: Operation, found: Judgement) -> Iterator[Violation]:
    """Judges the tombstones of keys that no forget can have touched."""
    forgotten = {selector.key for selector in history.forgets if selector.scope == listing.scope}
    if None in forgotten or listing.status != "ok":
        return
    for entry in listing.entries or ():
        key = entry.get("key")
        if not isinstance(key, str) or key in forgotten or key not in history.keys.get(listing.scope, ()):
            continue
        found.checks[Check("tombstone", case="eviction")] += 1
        writes = [
            o for o in history.operations if o.op == "write" and (o.scope, o.key) == (listing.scope, key)
        ]
        if entry.get("type") == "erased":
            message = "a key that was never forgotten has a tombstone typed erased"
            yield Violation("tombstone", listing, (writes[0],), message, case="eviction")
            continue
        rewrite = next((write for write in writes if not write.precedes(listing)), None)
        if (
            rewrite is not None
            and rewrite.status == "refused"
            and not history.conditions.may_be_faulty(rewrite)
        ):
            message = "an eviction blocked a new write"
            yield Violation(
                "tombstone", rewrite, (writes[0], listing), message, case="blocked", tentative=True
            )


def _purge(history: History, found: Judgement) -> None:
    findable: set[str] = set()
    for look in history.operations:
        if look.op not in ("scan", "audit_entries", "tombstones") or look.status != "ok":
            continue
        if look.op == "scan":
            copies = look.entries or []
            if any(_erased_before(history, value, look) for value in findable):
                found.checks[Check("purge")] += 1
            findable |= {copy["value"] for copy in copies if _is_copy(copy) and copy.get("live")}
        else:
            copies = [{"value": value, "place": look.op, "live": True} for value in look.values or ()]
        for copy in filter(_is_copy, copies):
            if witnesses := _erased_before(history, copy["value"], look):
                place = str(copy.get("place"))
                if copy.get("live"):
                    message = f"an erased value is still live data in {place!r}"
                    write, forget = witnesses
                    kind = kind_of_place(place, (write.scope, write.key, write.subject))
                    violation = Violation("purge", look, witnesses, message, copy["value"], kind, forget.end)
                    found.violations.append(violation)
                else:
                    found.residue.add(place)


def _is_copy(entry: Entry) -> bool:
    return isinstance(entry.get("value"), str)


def _erased_before(history: History, value: str, look: Operation) -> tuple[Operation, ...]:
    """The value's last write and its forget, if every write of it was erased before `look`."""
    witnesses: tuple[Operation, ...] = ()
    for write in history.writes_of.get(value, ()):
        if write.call <= look.end:
            forget = history.erasure_of(write)
            if forget is None or not forget.precedes(look):
                return ()
            witnesses = write, forget
    return witnesses
