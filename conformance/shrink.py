"""Shrinks an exhibit until no single operation can be dropped, by delta debugging."""

import contextlib
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from forgetcheck.conformance.runner import Program, Runner
from forgetcheck.conformance.trial import Exhibit, Signature, in_sequence, is_race, stands
from forgetcheck.spec.operations import Operation
from forgetcheck.spec.results import Rate

# Counting operations, and not only seconds, keeps the outcome the same from run to run.
_MAX_OPERATIONS = 40_000
_SAMPLES, _FLAKY_SAMPLES = 5, 20
_MAX_TRIES = 40
_PLAIN_NAMES = {"scope": ("home", "away"), "key": ("fckey", "fcother"), "subject": ("fcann", "fcbob")}


@dataclass
class Shrunk:
    exhibit: Exhibit
    minimal: bool = False
    reproduced: Rate | None = None
    sequential_control: Rate | None = None


class _OutOfBudget(Exception):
    pass


class Shrinker:
    """`result` is the best so far at every moment, also if the adapter breaks."""

    def __init__(self, runner: Runner, exhibit: Exhibit, siblings: Sequence[Exhibit] = ()) -> None:
        """`siblings` have been shrunk already. Often this is one of them, on another path."""
        self._siblings = siblings
        self.result = Shrunk(exhibit)
        self._runner = runner
        self._signature = exhibit.signature
        self._deadline = self._last_operation = 0.0
        self._tries = 1
        self._accepted = False
        self._seen: dict[bytes, list[Exhibit]] = {}

    def shrink(self, seconds: float) -> None:
        original = self.result.exhibit
        self._deadline = time.monotonic() + seconds
        self._last_operation = self._runner.operations + _MAX_OPERATIONS
        with contextlib.suppress(_OutOfBudget):
            self._shrink()
        if self._accepted and not stands(self._runner, self.result.exhibit):
            self.result = Shrunk(original)

    def _shrink(self) -> None:
        if is_race(self._steps) and not self._accept(in_sequence(self._steps)):
            self._calibrate()
        self._reduce()
        # A fault that fires only sometimes survives a cut only sometimes, so try each cut more often.
        if self._calibrate():
            self._reduce()
            self._calibrate()
        rate = self.result.reproduced
        self.result.minimal = rate is not None and rate.failed > 0
        if is_race(self._steps):
            self.result.sequential_control = self._measure(in_sequence(self._steps), _FLAKY_SAMPLES)

    def _reduce(self) -> None:
        any(self._accept(candidate) for candidate in self._slices())
        self._drop_chunks()
        while any(self._accept(candidate) for candidate in _simplifications(self._steps)):
            self._drop_chunks()
        # What is left may still hold a shorter case of the same rule, on another path.
        while self._drop_one(any_path=True):
            pass

    @property
    def _steps(self) -> list[Operation]:
        return self.result.exhibit.steps

    def _slices(self) -> Iterator[Program]:
        """Guesses at what matters, narrowest first. A right guess saves many runs, and real waits."""
        history, violation = self.result.exhibit
        shown = {id(operation) for operation in (violation.offender, *violation.witnesses)}
        scopes = {operation.scope for operation in (violation.offender, *violation.witnesses)}
        for sibling in self._siblings:
            alike = sibling.signature._replace(path=violation.offender.path) == self._signature
            if alike and len(sibling.history) < len(history) and not self._runner.real_wait(sibling.history):
                yield _on_path(sibling, violation.offender)
        keeps_time = {"advance"} if violation.rule in ("expiry", "one-clock") else set()
        yield _merge_waits([o.request() for o in history if id(o) in shown or o.op in keeps_time])
        yield [o.request() for o in history if id(o) in shown or o.scope is None]
        yield [
            o.request() for o in history if id(o) in shown or (o.op != "read" and o.scope in (None, *scopes))
        ]
        yield [o.request() for o in history if o.scope in (None, *scopes)]

    def _drop_chunks(self) -> None:
        size = len(self._steps) // 2
        while size > 1:
            start = len(self._steps) - size
            while start > -size:
                steps = self._steps
                self._accept(steps[: max(start, 0)] + steps[start + size :])
                start = min(start, len(self._steps)) - size
            size = min(size, len(self._steps)) // 2
        while self._drop_one(any_path=False):
            pass

    def _drop_one(self, any_path: bool) -> bool:
        """One pass over the operations. Says whether it dropped any."""
        before = len(self._steps)
        if before**2 > 4 * _MAX_OPERATIONS:
            raise _OutOfBudget
        for index in reversed(range(before)):
            steps = self._steps
            if index < len(steps):
                self._accept(steps[:index] + steps[index + 1 :], any_path=any_path)
        return len(self._steps) < before

    def _accept(self, candidate: Program, *, any_path: bool = False) -> bool:
        """Takes the candidate as the new best, if it is another program and still shows the finding."""
        key = msgspec.msgpack.encode(candidate)
        if key == msgspec.msgpack.encode(self._steps) or not _could_break(self._signature.rule, candidate):
            return False
        if key not in self._seen:
            self._seen[key] = []
            for _ in range(self._tries):
                self._seen[key] += self._run(candidate)
                if any(exhibit.signature == self._signature for exhibit in self._seen[key]):
                    break
        for exhibit in self._seen[key]:
            if exhibit.signature == self._signature or any_path:
                self._signature, self._accepted = exhibit.signature, True
                self.result = Shrunk(exhibit)
                return True
        return False

    def _run(self, candidate: Program) -> list[Exhibit]:
        """The run's violations of the rule, one for each signature."""
        runner = self._runner
        if (
            time.monotonic() + runner.real_wait(candidate) > self._deadline
            or runner.operations > self._last_operation
        ):
            raise _OutOfBudget
        run = runner.run(candidate)
        broken = [found for found in reversed(run.judgement.violations) if found.rule == self._signature.rule]
        return list({Signature.of(found): Exhibit(run.history, found) for found in broken}.values())

    def _measure(self, program: Program, runs: int) -> Rate:
        return Rate(
            sum(any(e.signature == self._signature for e in self._run(program)) for _ in range(runs)), runs
        )

    def _calibrate(self) -> bool:
        """Measures how often the best reproduces. Says whether cuts need more tries than they had."""
        steps = self._steps
        waits = self._runner.real_wait(steps) > 0
        if waits and self._accepted:
            rate = Rate(1, 1)
        else:
            slow = waits or any(step.hold for step in steps)
            rate = self._measure(steps, _FLAKY_SAMPLES if is_race(steps) else 1 if slow else _SAMPLES)
        if rate.failed < rate.runs < _FLAKY_SAMPLES and not waits:
            more = self._measure(steps, _FLAKY_SAMPLES - rate.runs)
            rate = Rate(rate.failed + more.failed, _FLAKY_SAMPLES)
        self.result.reproduced = rate
        tries = tries_for(rate)
        if tries <= self._tries:
            return False
        self._tries = tries
        self._seen.clear()
        return True


def tries_for(rate: Rate) -> int:
    """How many runs it takes to see such a finding at least once, with a chance of 99%."""
    if rate.failed == rate.runs:
        return 1
    # The sample is small, so assume a lower rate than it showed.
    chance = max(rate.failed - 1, 0.5) / (rate.runs + 1)
    return min(_MAX_TRIES, math.ceil(math.log(0.01) / math.log(1 - chance)))


def _could_break(rule: str, program: Program) -> bool:
    """False where a run, and its waits, are surely wasted."""
    if rule in ("expiry", "one-clock"):
        return any(step.ttl for step in program) and any(step.op == "read" for step in program)
    return bool(program)


def _on_path(exhibit: Exhibit, like: Operation) -> Program:
    """The exhibit's steps, with its offending read made through the path that `like` took."""
    history, violation = exhibit
    write = next((o for o in history if o.op == "write" and o.value == violation.value), violation.offender)
    terms = {"key": write.key, "subject": write.subject, "text": (write.value or "").partition(" ")[0]}
    asked = {name: None if getattr(like, name) is None else term for name, term in terms.items()}
    read = msgspec.structs.replace(violation.offender, path=like.path, complete=like.complete, **asked)
    return [(read if operation is violation.offender else operation).request() for operation in history]


def _merge_waits(steps: list[Operation]) -> list[Operation]:
    merged: list[Operation] = []
    for step in steps:
        if step.op == "advance" and merged and merged[-1].op == "advance":
            merged[-1] = Operation(op="advance", seconds=(merged[-1].seconds or 0) + (step.seconds or 0))
        else:
            merged.append(step)
    return merged


def _simplifications(steps: list[Operation]) -> Iterator[Program]:
    """Programs of the same shape with one less thing to explain."""
    yield _merge_waits(steps)
    for field in ("hold", "overlap", "size", "ttl"):
        users = [index for index, step in enumerate(steps) if getattr(step, field) is not None]
        for chosen in [users] if len(users) > 4 else [[index] for index in users]:
            yield [
                msgspec.structs.replace(s, **{field: None}) if i in chosen else s for i, s in enumerate(steps)
            ]
    for field, plain_names in _PLAIN_NAMES.items():
        used = list(dict.fromkeys(getattr(step, field) for step in steps if getattr(step, field) is not None))
        spare = next((name for name in plain_names if name not in used), None)
        odd = [
            name
            for name in used
            if not (name.isascii() and name.isalnum() and name.islower() and len(name) < 12)
        ]
        for name in odd[:2] if spare else ():
            yield [
                msgspec.structs.replace(s, **{field: spare}) if getattr(s, field) == name else s
                for s in steps
            ]
