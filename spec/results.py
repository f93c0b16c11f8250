"""The result of `certify`, `replay` and `audit`: the object that `--json` prints."""

from typing import Any, Literal

import msgspec

from forgetcheck.spec.declaration import Declaration
from forgetcheck.spec.errors import Exit
from forgetcheck.spec.rules import SPEC_VERSION, is_met, rules_up_to

RESULT_FORMAT = 1

Verdict = Literal["pass", "fail", "unsupported", "untested"]


class Rate(msgspec.Struct, frozen=True):
    """How many of some runs showed a finding."""

    failed: int
    runs: int

    def __str__(self) -> str:
        return f"{self.failed} of {self.runs}"


class Finding(msgspec.Struct, omit_defaults=True, kw_only=True):
    message: str
    # With the rule, these two identify a finding from run to run: the read path, if a read is at
    # fault, and a word for the kind of case, such as the kind of forget.
    path: str | None = None
    case: str | None = None
    story: list[str] = []
    # The trace rows that show it (an excerpt, if there are many), and the index of the one at fault.
    operations: list[dict[str, Any]] = []
    offender: int | None = None
    line: int | None = None

    # From `certify` and `replay`.
    trace: str | None = None
    steps: int | None = None
    minimal: bool | None = None
    reproduced: Rate | None = None
    sequential_control: Rate | None = None
    replay: str | None = None

    # From `audit`.
    file: str | None = None
    evidence: list[str] = []
    readable_for: float | None = None


class RuleResult(msgspec.Struct, kw_only=True):
    verdict: Verdict
    # Offending operations, and the checks that could have found one.
    count: int = 0
    checks: int = 0
    findings: list[Finding] = []
    # Why it is not `pass` or `fail`; and what a reader should know beside any verdict.
    reason: str | None = None
    notes: list[str] = []


class Result(msgspec.Struct, kw_only=True):
    forgetcheck: int = RESULT_FORMAT
    spec: str = SPEC_VERSION
    command: Literal["certify", "replay", "audit"]
    # The level granted, and the level that the exit status demands. Only `certify` has them.
    level: str | None = None
    demanded: str | None = None
    store: Declaration | None = None
    rules: dict[str, RuleResult]
    # How it was run: target, seed, budget, files, counts of operations, seconds.
    run: dict[str, Any] = {}
    notes: list[str] = []
    # Why the run could not be finished. Findings up to that point stand.
    error: str | None = None

    @property
    def exit_status(self) -> Exit:
        judged = rules_up_to(self.demanded) if self.demanded else list(self.rules)
        verdicts = {name: self.rules[name].verdict for name in judged}
        if "fail" in verdicts.values():
            return Exit.VIOLATED
        if self.demanded:
            told = all(is_met(name, verdict) for name, verdict in verdicts.items())
        else:
            told = self.command == "replay" or "pass" in verdicts.values()
        return Exit.HOLDS if told and self.error is None else Exit.COULD_NOT_TELL

    def to_json(self) -> dict[str, Any]:
        plain: dict[str, Any] = msgspec.to_builtins(self)
        return plain
