"""Certifies a store: search, shrink, save, and give each rule its verdict."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from forgetcheck.adapters.client import Client
from forgetcheck.conformance.findings import save
from forgetcheck.conformance.fitting import fit
from forgetcheck.conformance.replay import runs_needed
from forgetcheck.conformance.runner import Program, Runner
from forgetcheck.conformance.search import Progress, Search
from forgetcheck.conformance.shrink import Shrinker, Shrunk
from forgetcheck.conformance.timing import Timing, time_misses, u_test
from forgetcheck.conformance.trial import Signature
from forgetcheck.conformance.verdicts import verdict
from forgetcheck.spec.errors import AdapterBroke
from forgetcheck.spec.results import Finding, Result, RuleResult
from forgetcheck.spec.rules import catalogue, level_granted
from forgetcheck.traces.files import Trace


@dataclass(frozen=True, kw_only=True)
class Settings:
    level: str
    seed: int
    budget: float | None
    examples: int | None
    shrink_budget: float
    out: Path | None
    timing: bool
    until: str | None
    first: Sequence[Trace]


def certify(client: Client, settings: Settings, progress: Progress) -> Result:
    if settings.timing:
        u_test()
    return _Certification(client, settings, progress).run()


class _Certification:
    def __init__(self, client: Client, settings: Settings, progress: Progress) -> None:
        self._started = time.monotonic()
        self._settings = settings
        self._progress = progress
        self._runner = Runner(client, settings.seed)
        self._search = Search(self._runner, progress, settings.until)
        self._shrinkers: dict[Signature, Shrinker] = {}
        self._timings: list[Timing] = []
        self._searched = False

    def run(self) -> Result:
        settings = self._settings
        try:
            if self._runner.store.paths:
                self._search.replay_first(self._saved_programs())
                self._search.explore(settings.seed, settings.budget, settings.examples)
            if settings.timing:
                self._progress("timing misses")
                self._timings = time_misses(self._runner, settings.seed)
            self._searched = not self._search.stopped_early
            self._shrink()
        except AdapterBroke as error:
            return self._result(str(error))
        except KeyboardInterrupt:
            # What was found is worth keeping, but an interrupt must still end the caller.
            self._result("interrupted")
            raise
        return self._result(None)

    def _saved_programs(self) -> Iterator[Program]:
        for trace in self._settings.first:
            for fitted in fit(trace.operations, self._runner.store, bare_names=self._runner.can_reset):
                yield from [fitted.steps] * runs_needed(trace)

    def _shrink(self) -> None:
        """One finding of each rule goes first, and the shorter ones before the longer."""
        exhibits = sorted(self._search.exhibits.values(), key=lambda exhibit: len(exhibit.history))
        seen: Counter[str] = Counter()
        ranks = []
        for exhibit in exhibits:
            ranks.append(seen[exhibit.violation.rule])
            seen[exhibit.violation.rule] += 1
        queue = [exhibits[index] for index in sorted(range(len(exhibits)), key=ranks.__getitem__)]
        deadline = time.monotonic() + self._settings.shrink_budget
        for number, exhibit in enumerate(queue, 1):
            left = deadline - time.monotonic()
            if left <= 0:
                return
            self._progress(f"shrinking finding {number} of {len(queue)} ({exhibit.violation.rule})")
            siblings = [done.result.exhibit for done in self._shrinkers.values() if done.result.minimal]
            shrinker = self._shrinkers[exhibit.signature] = Shrinker(self._runner, exhibit, siblings)
            # No one finding may use up the time of all the others.
            shrinker.shrink(left if number == len(queue) else left / 2)

    def _findings(self) -> dict[str, list[Finding]]:
        results = [
            self._shrinkers[signature].result if signature in self._shrinkers else Shrunk(exhibit)
            for signature, exhibit in self._search.exhibits.items()
        ]
        results += [Shrunk(timing.exhibit) for timing in self._timings if timing.significant]
        results.sort(key=lambda shrunk: (not shrunk.minimal, len(shrunk.exhibit.history)))
        # Two findings can shrink into the same one.
        best: dict[Signature, Shrunk] = {}
        for shrunk in results:
            best.setdefault(shrunk.exhibit.signature, shrunk)
        findings: dict[str, list[Finding]] = {rule: [] for rule in catalogue()}
        for signature, shrunk in best.items():
            findings[signature.rule].append(save(shrunk, self._runner.store, self._settings.out))
        return findings

    def _result(self, error: str | None) -> Result:
        store, tally, settings = self._runner.store, self._search.tally, self._settings
        rules = {rule: verdict(rule, store, tally, findings) for rule, findings in self._findings().items()}
        if settings.timing:
            _add_timing(rules["existence"], self._timings)
        if error is not None or not self._searched:
            for rule in (rule for rule in rules.values() if rule.verdict == "pass"):
                rule.verdict, rule.reason, rule.notes = "untested", "the run ended early", []
        run = {
            "seed": settings.seed,
            "budget": self._search.budget,
            "examples": tally.examples,
            "programs": tally.programs,
            "operations": self._runner.operations,
            "timing": settings.timing,
            "scope_prefix": self._runner.prefix,
            "seconds": round(time.monotonic() - self._started, 1),
        }
        level = level_granted({name: rule.verdict for name, rule in rules.items()})
        return Result(
            command="certify",
            level=level,
            demanded=settings.level,
            store=store,
            rules=rules,
            run=run,
            notes=self._notes() if self._searched else [],
            error=error,
        )

    def _notes(self) -> list[str]:
        tally, notes = self._search.tally, []
        if not tally.scenarios_finished:
            notes.append(
                "The search ended before all fixed scenarios had run; "
                f"the largest had {tally.largest_program:,} writes. "
                "A larger --budget or --examples covers more."
            )
        if not self._runner.can_reset:
            notes.append("Empty names and bare wildcards were not tried, since the store was not reset.")
        for name, error in tally.last_errors.items():
            notes.append(
                f"{tally.outcomes[name, 'unknown']:,} {name} calls had an unknown outcome; the last: {error}"
            )
        return notes


def _add_timing(existence: RuleResult, timings: list[Timing]) -> None:
    existence.notes += [timing.note for timing in timings]
    if not timings and existence.verdict == "pass":
        existence.verdict, existence.reason = "untested", "too few misses could be timed"
