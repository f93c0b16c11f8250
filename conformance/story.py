"""Tells an exhibit as a few plain sentences."""

import json
from itertools import groupby, pairwise

from forgetcheck.conformance.trial import Exhibit
from forgetcheck.spec.operations import Operation

_LONGEST_RUN = 3
_LONGEST_NAME = 48
_UPKEEP = {
    "sweep": "Run the sweeper",
    "repair": "Run repair",
    "restart": "Restart the store",
    "crash": "Crash the store and start it again",
    "failover": "Fail over to a replica",
    "heal": "End the faults",
    "release": "Let the held call go on",
}


def tell(exhibit: Exhibit) -> list[str]:
    history, violation = exhibit
    shown = {id(operation) for operation in (violation.offender, *violation.witnesses)}
    overlapped = {id(a) for a, b in pairwise(history) if a.overlap is not None and not a.precedes(b)}
    lines = []

    def sentence(operation: Operation) -> str:
        return _sentence(operation, violation.value, id(operation) in overlapped)

    for (op, _), group in groupby(history, lambda o: (o.op, id(o) if id(o) in shown else None)):
        run = list(group)
        if len(run) > _LONGEST_RUN:
            lines += [sentence(run[0]), f"Make {len(run) - 1:,} more {op} calls."]
        else:
            lines += map(sentence, run)
    return lines


def _sentence(operation: Operation, at_stake: str | None, overlapped: bool) -> str:
    meanwhile = ", at the same time as the next call" if overlapped else ""
    if operation.op in _UPKEEP:
        return f"{_UPKEEP[operation.op]}{meanwhile}."
    if operation.op == "advance":
        return f"Wait {operation.seconds:.10g} s."
    if operation.op == "shift":
        return f"Set the client's clock off by {operation.seconds:+.10g} s."
    if operation.op == "fault":
        return f"Inject the fault {operation.name}."
    if operation.held is not None:
        meanwhile = f", held at {_quoted(operation.hold)}"
    return f"{_request(operation)}{meanwhile}: {_outcome(operation, at_stake)}."


def _request(operation: Operation) -> str:
    terms = [
        f"{field} {_quoted(name)}"
        for field in ("key", "subject", "text")
        if (name := getattr(operation, field)) is not None
    ]
    place = f"scope {_quoted(operation.scope)}"
    if operation.op == "write":
        size = "" if operation.size is None else f" ({operation.size:,} characters)"
        ttl = "" if operation.ttl is None else f", with a TTL of {operation.ttl:.10g} s"
        return f"Write {_quoted(operation.value)}{size} to {', '.join((place, *terms))}{ttl}"
    target = f"{terms[0]} in {place}" if terms else place
    return {
        "read": f"Read {target} through {operation.path}",
        "forget": f"Forget {target}",
        "touch": f"Touch {target}",
        "scan": "Scan the store's data",
        "audit_entries": f"List the durable audit entries of {place}",
        "tombstones": f"List the tombstones of {place}",
    }[operation.op]


def _outcome(operation: Operation, at_stake: str | None) -> str:
    if operation.status != "ok":
        return operation.status + ("" if operation.error is None else f" ({_short(operation.error, 80)})")
    if operation.op == "read":
        values = operation.values or []
        if not values:
            return "nothing" + ("" if operation.miss is None else f", with the miss {_json(operation.miss)}")
        first = at_stake if at_stake in values else values[0]
        return f"returns {_quoted(first)}" + (f" and {len(values) - 1:,} more" if len(values) > 1 else "")
    if operation.op == "scan":
        places = [str(e["place"]) for e in operation.entries or () if e["value"] == at_stake and e["live"]]
        return f"the value is in {'; '.join(places)}" if places else "no live copy"
    if operation.entries is not None:
        return _json(operation.entries) if operation.entries else "none"
    return "ok" if operation.receipt is None else f"ok, receipt {_json(operation.receipt)}"


def _quoted(name: str | None) -> str:
    # ASCII escapes show the differences that the eye would miss, such as two forms of one accent.
    return _short(json.dumps(name), _LONGEST_NAME)


def _json(reply: object) -> str:
    return _short(json.dumps(reply), 160)


def _short(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 20]}...{text[-8:]} ({len(text):,} long)"
