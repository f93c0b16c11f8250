"""One person's erasure requests, their receipts, and the reads that came after."""

import json
from collections.abc import Callable
from typing import Any

from forgetcheck.traces.audit.cases import Tally
from forgetcheck.traces.audit.database import NEVER, Database
from forgetcheck.traces.audit.findings import as_logged, summary, when
from forgetcheck.traces.audit.records import Record, fetch

_LEAKS = ("erasure", "flush", "disclosures")


def erasure_report(
    database: Database, subject: str, tally: Tally, file_of: Callable[[int], str], slack: int
) -> dict[str, Any]:
    database.run("requests")
    later_reads = dict(database.rows("FROM later_reads"))
    own = "op = 'write' AND status <> 'refused' AND subject = getvariable('subject')"
    quoted = "EXISTS (FROM ops f SEMI JOIN requests USING (id) WHERE contains(f.receipt, w.value))"
    values = [
        value for (value,) in database.rows(f"SELECT DISTINCT value FROM ops w WHERE {own} AND {quoted}")
    ]

    def entry(record: Record) -> dict[str, Any]:
        logged = as_logged(record, slack)
        returned = None if logged.ended == NEVER else when(logged.ended)
        return {
            "file": file_of(record.id),
            "line": record.line,
            "call": when(logged.called),
            "return": returned,
        }

    requests = []
    for forget in sorted(fetch(database, "id IN (SELECT id FROM requests)"), key=lambda f: f.called):
        served = [
            entry(case.offender)
            | {
                "rule": rule,
                "id": case.offender.label,
                "path": case.offender.path,
                "readable_for": case.readable_for,
            }
            for rule in _LEAKS
            for case in tally.cases.get(rule, ())
            if any(witness.id == forget.id for witness in case.witnesses)
        ]
        requests.append(
            entry(forget)
            | {
                "scope": forget.scope,
                "key": forget.key,
                "by": "key" if forget.key is not None else "scope" if forget.subject is None else "subject",
                "status": forget.status,
                "receipt": forget.receipt and summary(json.loads(forget.receipt), values),
                "later_reads": later_reads.get(forget.id, 0),
                "served": served,
            }
        )
    return {
        "subject": subject,
        "writes": database.row(f"SELECT count(*) FROM ops WHERE {own}")[0],
        "requests": requests,
    }
