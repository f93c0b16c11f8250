"""What `forgetcheck prove` found. docs/proof.md describes its JSON."""

from typing import Any, Literal

import msgspec

from forgetcheck.model.instance import Move
from forgetcheck.model.timeline import Event
from forgetcheck.spec.errors import Exit

PROOF_FORMAT = 1
Verdict = Literal["proved", "violated", "unknown"]


class Counterexample(msgspec.Struct, frozen=True):
    without: tuple[str, ...]
    breaks: str
    property: str
    outcome: str
    steps: int
    timeline: list[Event]
    moves: list[Move]


class PropertyOutcome(msgspec.Struct, frozen=True):
    rule: str
    statement: str
    verdict: Verdict


class SafeguardOutcome(msgspec.Struct, frozen=True):
    breaks: str | None
    steps: int | None
    verdict: Literal["necessary", "redundant", "unknown"]
    statement: str
    counterexample: Counterexample | None


class CaseOutcome(msgspec.Struct, frozen=True):
    title: str
    counterexample: Counterexample | None


class WitnessOutcome(msgspec.Struct, frozen=True):
    statement: str
    steps: int | None


class Proof(msgspec.Struct, kw_only=True):
    format: int = PROOF_FORMAT
    verdict: Verdict
    solver: str
    without: tuple[str, ...]
    obligations: int
    lemmas: int
    properties: dict[str, PropertyOutcome]
    counterexample: Counterexample | None = None
    safeguards: dict[str, SafeguardOutcome] = {}
    cases: dict[str, CaseOutcome] = {}
    witnesses: dict[str, WitnessOutcome] = {}

    @property
    def exit_status(self) -> Exit:
        return {"proved": Exit.HOLDS, "violated": Exit.VIOLATED, "unknown": Exit.COULD_NOT_TELL}[self.verdict]

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return document
