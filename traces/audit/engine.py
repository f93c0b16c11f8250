"""An audit from start to end: load, query, hear, report."""

import os
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from forgetcheck.spec.results import Result
from forgetcheck.spec.rules import catalogue
from forgetcheck.traces.audit.cases import Court
from forgetcheck.traces.audit.columnar import Queries, take_census
from forgetcheck.traces.audit.database import Database, open_database
from forgetcheck.traces.audit.findings import as_finding
from forgetcheck.traces.audit.loading import Logs
from forgetcheck.traces.audit.options import Options
from forgetcheck.traces.audit.subject import erasure_report
from forgetcheck.traces.audit.verdicts import caveats, verdict
from forgetcheck.traces.times import TICKS

_SECOND_SCOPE = "ops WHERE scope <> (SELECT scope FROM ops WHERE scope IS NOT NULL LIMIT 1)"


def audit_logs(paths: Iterable[str | os.PathLike[str]], options: Options) -> Result:
    started = time.perf_counter()
    with open_database(options.memory) as database:
        logs = Logs(database, options)
        logs.load(paths)
        if logs.lacks_writes:
            options = replace(options, partial=True)
        result = _judge(database, logs, options)
    result.run["seconds"] = round(time.perf_counter() - started, 3)
    return result


def _judge(database: Database, logs: Logs, options: Options) -> Result:
    _narrow(database, options.subject)
    census = take_census(database)
    queries = Queries(database, logs.store, census, options)
    queries.find_offences()
    tally = Court(database, logs.store, options).hear()
    queries.count_checks()
    for rule, checks in database.rows("SELECT rule, sum(count) FROM checks GROUP BY rule"):
        # Queries and judge may both have counted a deferred scope.
        tally.checks[rule] = max(tally.checks[rule], checks or 0)

    def place_of(identifier: int) -> str:
        (line,) = database.row(f"SELECT max(line) FROM ops WHERE id = {identifier}")
        return f"{logs.file_of(identifier)}:{line}"

    slack = options.slack or 0
    rules = {}
    for rule in catalogue():
        findings = [as_finding(case, logs.file_of, slack) for case in tally.cases[rule]]
        rules[rule] = verdict(rule, tally, findings, options, place_of)
    if rules["isolation"].verdict == "pass" and not database.has(_SECOND_SCOPE):
        rules["isolation"].notes.append(
            "the log has one scope, so this shows only that its values were its own"
        )
    (doubts,) = database.row("SELECT count(DISTINCT id) FROM doubts WHERE is_shown(id)")
    run: dict[str, Any] = {
        "files": logs.files,
        "operations": census.operations,
        "reads": census.reads,
        "forgets": census.forgets,
        "cannot_tell": doubts,
        "complete": options.complete,
        "partial": options.partial,
        "slack": slack / TICKS,
    }
    if options.subject is not None:
        run["erasure_report"] = erasure_report(database, options.subject, tally, logs.file_of, slack)
    notes = [*logs.notes, *caveats(census, tally, doubts, options)]
    return Result(command="audit", store=logs.declared, rules=rules, run=run, notes=notes)


def _narrow(database: Database, subject: str | None) -> None:
    """The whole log is always judged. `is_shown` says which operations the result is about."""
    if subject is None:
        database.rows("CREATE MACRO is_shown(operation) AS true")
    else:
        database.rows("SET VARIABLE subject = ?", subject.encode(errors="backslashreplace").decode())
        database.run("subject")
