"""What a search exercised, summed over its programs."""

from collections import Counter
from dataclasses import dataclass, field

from forgetcheck.conformance.runner import Run
from forgetcheck.model.judge import Check


@dataclass
class Tally:
    programs: int = 0
    examples: int = 0
    scenarios_finished: bool = True
    longest_skipped_wait: float = 0
    largest_program: int = 0
    checks: Counter[Check] = field(default_factory=Counter)
    offenders: Counter[str] = field(default_factory=Counter)
    serving_paths: set[str | None] = field(default_factory=set)
    serving_ttl_paths: set[str | None] = field(default_factory=set)
    loaded_points: set[tuple[str | None, str | None]] = field(default_factory=set)
    residue: set[str] = field(default_factory=set)
    # By operation (a forget's kind included) and status.
    outcomes: Counter[tuple[str, str]] = field(default_factory=Counter)
    # Paths on which a read returned ok.
    answering_paths: set[str | None] = field(default_factory=set)
    last_errors: dict[str, str] = field(default_factory=dict)

    def add(self, run: Run) -> None:
        self.programs += 1
        self.checks += run.judgement.checks
        self.serving_paths |= run.judgement.serving_paths
        self.serving_ttl_paths |= run.judgement.serving_ttl_paths
        self.loaded_points |= run.judgement.loaded_points
        self.residue |= run.judgement.residue
        writes = 0
        for operation in run.history:
            name = f"forget by {operation.forget_kind}" if operation.op == "forget" else operation.op
            self.outcomes[name, operation.status] += 1
            writes += name == "write"
            if name == "read" and operation.status == "ok":
                self.answering_paths.add(operation.path)
            if operation.error is not None:
                self.last_errors[name] = operation.error
        self.largest_program = max(self.largest_program, writes)
