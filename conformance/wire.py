"""Turns a step into an adapter's parameters, and its answer into the step's reply."""

import json
from typing import Any

from forgetcheck.adapters.client import Answer
from forgetcheck.conformance.naming import Naming
from forgetcheck.spec.operations import Operation

_OTHER_TEXT_KEPT = 300


def parameters(step: Operation, naming: Naming) -> dict[str, Any]:
    if step.op in ("advance", "shift"):
        return {"seconds": step.seconds}
    if step.op == "fault":
        return {"name": step.name}
    if step.op == "scan":
        return {"values": list(naming.sent.values())}
    params: dict[str, Any] = {} if step.scope is None else {"scope": naming.scope(step.scope)}
    for field in ("key", "subject"):
        if (name := getattr(step, field)) is not None:
            params[field] = naming.name(name)
    if step.op == "write":
        step.value = naming.unused(step.value)
        params |= {"value": naming.mark(step.value, step.size), "ttl": step.ttl}
    elif step.op == "read":
        params |= {"id": f"{naming.prefix}{step.id}", "path": step.path}
        if step.text is not None:
            params["text"] = step.text
    return params


def record_answer(step: Operation, answer: Answer, naming: Naming) -> None:
    # Only a forget can be pending. Anything else that says so may yet happen, or not.
    step.status = "unknown" if answer.status == "pending" and step.op != "forget" else answer.status
    if step.op == "read":
        _record_read(step, answer, naming)
    elif step.op == "forget":
        step.receipt = naming.unprefixed(answer.receipt)
    elif step.op == "scan":
        step.entries = [
            {
                "value": value,
                "place": naming.unprefixed(entry.get("place")),
                "live": entry.get("live") is True,
            }
            for entry in answer.entries or ()
            for value in naming.values_in(str(entry.get("value")))
        ]
    elif step.op in ("audit_entries", "tombstones") and answer.entries is not None:
        step.entries = [naming.logical_entry(entry) for entry in answer.entries]
        step.values = naming.values_in(json.dumps(answer.entries)) or None


def _record_read(step: Operation, answer: Answer, naming: Naming) -> None:
    texts = answer.values or []
    # A miss that quotes the value discloses it as surely as a hit does.
    wording = [] if answer.miss is None else [json.dumps(answer.miss)]
    step.values = naming.values_in("\n".join(texts + wording))
    if step.values:
        step.status = "ok"
    else:
        step.miss = naming.unprefixed(answer.miss)
        step.other_text = [naming.unprefixed(text[:_OTHER_TEXT_KEPT]) for text in texts[:3]] or None
