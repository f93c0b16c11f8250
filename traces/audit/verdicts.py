"""Counts as verdicts, with the reason for each rule that a log cannot show."""

from collections.abc import Callable

from forgetcheck.spec.results import Finding, RuleResult
from forgetcheck.traces.audit.cases import Tally
from forgetcheck.traces.audit.columnar import Census
from forgetcheck.traces.audit.options import Options

_NEEDS = {
    "expiry": "no read in the log asks for a value with a TTL at or after its deadline",
    "one-clock": "it needs a client's clock to be shifted; use `certify`",
    "isolation": "no read in the log returns a value that can be traced to a write",
    "existence": "it needs an experiment with control reads; use `certify`",
    "retention": "no complete read in the log asks for a value that is surely live",
    "erasure": "no read that can be judged asks for a record after an ok forget of it",
    "resurrection": "no erased record is shown gone by a complete read, and then read again",
    "audit": "no ok forget in the log has an `audit_durable` time",
    "fail-closed": "it needs an outage to be injected; use `certify`",
    "tombstone": "no ok forget in the log has a `tombstone`",
    "flush": "no read with a `flush` time meets a forget with a `commit` time",
    "receipt": "no ok forget in the log has a `receipt`, or the header says that the store has none",
    "disclosures": "no read with an `id` and a `flush` time delivers during a forget with a `commit`",
    "purge": "it needs the store's own data to be searched; use `certify`",
}


def verdict(
    rule: str, tally: Tally, findings: list[Finding], options: Options, place_of: Callable[[int], str]
) -> RuleResult:
    count, checks = tally.counts[rule], tally.checks[rule]
    if count:
        return RuleResult(verdict="fail", count=count, checks=max(checks, count), findings=findings)
    if tally.excused[rule]:
        reason = (
            f"operations that break it unless a write is missing from the log: {tally.excused[rule]:,}, "
            f"the first at {place_of(tally.first_excused[rule])}"
        )
    elif rule == "retention" and not options.complete:
        reason = "it needs --complete, your word that no operation is missing from the log"
    elif rule == "disclosures" and options.slack:
        reason = "with --slack, no read is surely in flight when a forget arrives"
    elif checks:
        return RuleResult(verdict="pass", checks=checks)
    else:
        reason = _NEEDS[rule]
    return RuleResult(verdict="untested", reason=reason)


def caveats(census: Census, tally: Tally, doubts: int, options: Options) -> list[str]:
    if not census.operations:
        return ["the log holds no operations, so nothing was judged"]
    counted = {
        "cannot tell, as no write in the log accounts for what was returned": doubts,
        "offences at a tie too fine for the judge, which overruled them": tally.overruled,
        "forgets that are pending or unknown, and so promise nothing": census.unfinished_forgets,
        "forgets that name no key or subject, and so erase their whole scope": census.scope_forgets,
        "reads that do not say what came back (no `values`)": census.silent_reads,
        "ok rows with no `return`, which may have ended at any time (for one time a row, use --slack)": (
            census.open_ended
        ),
    }
    assumed = (
        "writes may be missing from the log, so whatever one could explain is not held against the store"
        if options.partial
        else "assumes that no write is missing from the period that the log spans, "
        "and that a value written only in another scope is no coincidence"
    )
    return [assumed, *(f"{what}: {count:,}" for what, count in counted.items() if count)]
