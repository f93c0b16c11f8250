"""Runs a program again to see whether it shows a violation, and how often."""

from collections.abc import Callable
from typing import NamedTuple

from forgetcheck.conformance.runner import Program, Runner
from forgetcheck.model.judge import Violation
from forgetcheck.spec.operations import Operation

# Runs, all of which must show a tentative violation. Those with a hold are slow, but also more telling.
_CONFIRMATIONS, _HELD_CONFIRMATIONS = 8, 2


class Signature(NamedTuple):
    """What makes two violations the same finding."""

    rule: str
    path: str | None
    case: str | None

    @classmethod
    def of(cls, violation: Violation) -> "Signature":
        return cls(violation.rule, violation.offender.path, violation.case)


class Exhibit(NamedTuple):
    """A history that shows a violation."""

    history: list[Operation]
    violation: Violation

    @property
    def signature(self) -> Signature:
        return Signature.of(self.violation)

    @property
    def steps(self) -> list[Operation]:
        return [operation.request() for operation in self.history]

    def trimmed(self) -> "Exhibit":
        """Without the operations that began after those which show it had ended."""
        shown = (self.violation.offender, *self.violation.witnesses)
        end = max(operation.returned or operation.call for operation in shown)
        return Exhibit([operation for operation in self.history if operation.call <= end], self.violation)


Wanted = Callable[[Violation], bool]


def attempt(runner: Runner, program: Program, wanted: Wanted, *, patient: bool = False) -> Exhibit | None:
    run = runner.run(program, patient=patient)
    return next((Exhibit(run.history, found) for found in run.judgement.violations if wanted(found)), None)


def stands(runner: Runner, exhibit: Exhibit) -> bool:
    """Whether the violation may be reported. A tentative one must show on every one of several runs."""
    if not exhibit.violation.tentative:
        return True
    runs = _HELD_CONFIRMATIONS if exhibit.violation.offender.hold else _CONFIRMATIONS
    signature = exhibit.signature
    return all(
        attempt(runner, exhibit.steps, lambda v: Signature.of(v) == signature, patient=True)
        for _ in range(runs)
    )


def is_race(program: Program) -> bool:
    return any(step.overlap is not None for step in program)


def in_sequence(program: Program) -> list[Operation]:
    steps = [step.request() for step in program]
    for step in steps:
        step.overlap = None
    return steps
