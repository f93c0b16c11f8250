"""From what a search exercised to each rule's verdict. A pass needs checks with a positive control."""

from forgetcheck.conformance.tally import Tally
from forgetcheck.model.judge import Check
from forgetcheck.spec.declaration import Declaration
from forgetcheck.spec.operations import AUDIT_DOWN, AUDIT_SLOW, AUTHORITY_DOWN, UPKEEP
from forgetcheck.spec.results import Finding, RuleResult

_TIMED = ("expiry", "one-clock")
_SCOPED = ("isolation", "existence")
_ON_EVERY_PATH = ("expiry", "isolation", "erasure")
_MAY_RESURRECT = ("touch", *UPKEEP, "crash", "failover")
_NEEDS_FORGET = ("erasure", "resurrection", "audit", "tombstone", "flush", "receipt", "disclosures", "purge")


def verdict(rule: str, store: Declaration, tally: Tally, findings: list[Finding]) -> RuleResult:
    checks = {check: count for check, count in tally.checks.items() if _counts(rule, check, store, tally)}
    result = RuleResult(verdict="pass", checks=sum(checks.values()), notes=_notes(rule, store, tally, checks))
    if findings:
        # Each finding has one offending operation, and stands for all those of its kind.
        result.verdict, result.findings, result.count = "fail", findings, len(findings)
        if tally.offenders[rule] > len(findings):
            result.notes.insert(0, f"{tally.offenders[rule]:,} in the whole search")
    elif reason := _unsupported(rule, store):
        result.verdict, result.reason, result.checks, result.notes = "unsupported", reason, 0, []
    elif reason := _beyond_the_adapter(rule, store) or _unexercised(rule, store, tally, checks):
        result.verdict, result.reason, result.notes = "untested", reason, []
    return result


def _counts(rule: str, check: Check, store: Declaration, tally: Tally) -> bool:
    """A read that found nothing proves something only on a path that was seen to serve values."""
    if check.rule != rule or check.path is None:
        return check.rule == rule
    if (rule in _SCOPED and store.paths[check.path].supplied) or (
        check.case == "subject" and "subject" in store.supplied
    ):
        return False
    if check.point is not None and (check.path, check.point) not in tally.loaded_points:
        return False
    return check.path in (tally.serving_ttl_paths if rule in _TIMED else tally.serving_paths)


def _unsupported(rule: str, store: Declaration) -> str | None:
    if rule in _TIMED and store.ttl is None:
        return "the store has no TTL"
    if rule in _TIMED and "ttl" in store.supplied:
        return "the store has no TTL of its own; the adapter supplies it"
    if rule in _SCOPED and "scope" in store.supplied:
        return "the store has no scopes of its own; the adapter supplies them"
    if rule == "one-clock" and not store.skew and not store.offers("shift"):
        return "no skew is declared, and there is no client clock to shift"
    if rule == "fail-closed" and store.copies == 1 and AUTHORITY_DOWN not in store.faults:
        return "the store declares a single copy"
    if rule in _NEEDS_FORGET and not store.forget:
        return "the store has no forget"
    if rule in ("receipt", "disclosures") and not store.receipts:
        return "the store issues no receipts"
    return None


def _beyond_the_adapter(rule: str, store: Declaration) -> str | None:
    strains_audit = store.offers("crash") or {AUDIT_SLOW, AUDIT_DOWN} & {*store.faults}
    needs = {
        "one-clock": (store.offers("shift"), "a `shift` method, since the store declares a skew"),
        "audit": (
            store.offers("audit_entries") and strains_audit,
            "`audit_entries`, and `crash` or an audit fault",
        ),
        "fail-closed": (AUTHORITY_DOWN in store.faults, f'the fault {AUTHORITY_DOWN}, or "copies": 1'),
        "tombstone": (store.offers("tombstones"), "a `tombstones` method"),
        "flush": (store.hold_points("read"), 'a hold point in read, and "concurrent": true'),
        "disclosures": (store.hold_points("read"), 'a hold point in read, and "concurrent": true'),
        "purge": (store.offers("scan"), "a `scan` or `files` method"),
    }
    has, what = needs.get(rule, (True, ""))
    return None if has else f"the adapter needs {what}"


def _unexercised(rule: str, store: Declaration, tally: Tally, checks: dict[Check, int]) -> str | None:
    cases = {check.case for check in checks}
    if rule in _TIMED and not checks and tally.longest_skipped_wait:
        return (
            f"it takes real waits of up to {tally.longest_skipped_wait:.0f} s; "
            "give a --budget of twice that, or add `advance` to the adapter"
        )
    if not tally.serving_paths:
        return _why_nothing_was_served(tally)
    if reason := _declared_in_vain(rule, store, tally):
        return reason
    if rule in _NEEDS_FORGET:
        stuck = [kind for kind in store.forget if not tally.outcomes[f"forget by {kind}", "ok"]]
        if stuck and (rule in ("erasure", "resurrection") or not checks):
            return f"forget by {stuck[0]} never returned ok{_last_error(tally, f'forget by {stuck[0]}')}"
    if rule == "erasure":
        own = [kind for kind in store.forget if kind != "subject" or "subject" not in store.supplied]
        if unread := [kind for kind in own if kind not in cases]:
            return f"no read was answered after a forget by {unread[0]}{_last_error(tally, 'read')}"
    if rule == "receipt" and "repeat" not in cases:
        return "no repeated forget returned ok"
    if rule == "audit" and ("entry" not in cases or cases == {"entry"}):
        return f"no audit entry was seen through a fault or a crash{_last_error(tally, 'audit_entries')}"
    if rule == "tombstone" and "erasure" not in cases:
        return f"no list of tombstones came back after a forget{_last_error(tally, 'tombstones')}"
    return None if checks else _NO_CHECK.get(rule, "no operation put it to the test")


def _declared_in_vain(rule: str, store: Declaration, tally: Tally) -> str | None:
    """A path or a method that never worked may be the very one that breaks the rule."""
    for name, path in store.paths.items():
        matters = rule in (*_ON_EVERY_PATH, "resurrection") or (rule == "retention" and path.is_complete)
        if matters and name not in tally.answering_paths:
            return f"no read through {name} returned ok{_last_error(tally, 'read')}"
    for op in _MAY_RESURRECT if rule == "resurrection" else ():
        if tally.outcomes[op, "unknown"] > 1 and not tally.outcomes[op, "ok"] + tally.outcomes[op, "refused"]:
            return f"{op} is declared, but never worked{_last_error(tally, op)}"
    return None


_NO_CHECK = {
    "expiry": "no path served a value with a TTL before its deadline",
    "one-clock": "no read of an expired value ran under a shifted clock",
    "isolation": "no path of the store's own was read while another scope held the record",
    "existence": "no path gave comparable misses",
    "retention": "no complete path was read for a live value",
    "resurrection": "no complete path showed an erased value to be gone",
    "flush": "no read was held, after it had fetched or locked its value, while a forget ran",
    "disclosures": "no forget reached a receipt after racing a read that was held with its value",
    "purge": "the scan could not find a value before it was forgotten",
}


def _why_nothing_was_served(tally: Tally) -> str:
    for op in ("write", "read"):
        if not tally.outcomes[op, "ok"]:
            refused = ": they were refused" if tally.outcomes[op, "refused"] else ""
            return f"no {op} returned ok{_last_error(tally, op) or refused}"
    return "no path returned a value that had been written"


def _last_error(tally: Tally, name: str) -> str:
    return f" (last error: {tally.last_errors[name]})" if name in tally.last_errors else ""


def _notes(rule: str, store: Declaration, tally: Tally, checks: dict[Check, int]) -> list[str]:
    notes = []
    if rule in _ON_EVERY_PATH and checks and (idle := sorted(store.paths.keys() - {c.path for c in checks})):
        notes.append(f"not exercised on {', '.join(idle)}: no positive control of the store's own there")
    if rule == "flush" and checks:
        tried = {check.point for check in tally.checks if check.rule == rule}
        loaded = {check.point for check in checks}
        notes.append(f"hold points tried: {len(tried)}; with the value fetched or locked: {len(loaded)}")
    if rule == "disclosures" and checks:
        delivered = sum(count for check, count in checks.items() if check.case == "delivered")
        notes.append(
            f"held reads that delivered: {delivered}; that were aborted: {sum(checks.values()) - delivered}"
        )
    if rule == "audit" and checks:
        notes.append("tried with: " + ", ".join(sorted({str(check.case) for check in checks} - {"entry"})))
    if rule == "purge" and tally.residue:
        places = ", ".join(map(repr, sorted(tally.residue)[:5]))
        notes.append(f"erased bytes remain, not as live data, in {places}")
    return notes
