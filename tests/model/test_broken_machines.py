"""The proof is about the machine's source: break a guard there, and the proof fails."""

import inspect
import re
import textwrap

import pytest

from forgetcheck.model import machine
from forgetcheck.model.lemmas import LEMMAS
from forgetcheck.model.proof import search
from forgetcheck.model.proof.induction import CLAIMS, Induction
from forgetcheck.model.proof.prover import prove

# Guards that keep a step sensible or save work, and on which no property depends.
HARMLESS = {
    ("abandon", "r in self.reading"),
    ("fetch", "not self.knows_erased(node, w)"),
    ("answer", "f in self.committed"),
    ("audit", "f in self.forgets"),
    ("sweep", "node in self.nodes and w in self.writes and w not in self.admitted"),
    ("sweep", "self.deadline[w] <= self.now"),
    ("clean", "self.mark[node, scope, name] != Mark.NONE"),
    ("drop", "w in self.copies[node]"),
    ("tick", "seconds >= 0"),
}
GUARDS = [
    (action, guard)
    for action in machine.ACTIONS
    for guard in re.findall(r"require\((.*)\)$", inspect.getsource(getattr(machine.Machine, action)), re.M)
]


@pytest.fixture
def edit(monkeypatch):
    def replace(method, old, new):
        owner = machine.Machine if method in vars(machine.Machine) else machine.Queries
        source = textwrap.dedent(inspect.getsource(getattr(owner, method)))
        assert source.count(old) == 1
        namespace = dict(vars(machine))
        exec(source.replace(old, new), namespace)
        monkeypatch.setattr(owner, method, namespace[method])

    return replace


@pytest.fixture(scope="module")
def induction():
    return Induction()


@pytest.mark.parametrize(("action", "guard"), GUARDS)
def test_the_induction_needs_each_guard(induction, edit, monkeypatch, action, guard):
    edit(action, f"require({guard})", "pass")
    monkeypatch.setitem(induction.definitions, action, induction.define(action))
    assert (induction.kept(action, (), CLAIMS) == list(CLAIMS)) == ((action, guard) in HARMLESS)


@pytest.mark.parametrize(
    ("method", "old", "new", "rule"),
    [
        ("fetch", "self.now + offset <", "self.now + offset <=", "one-clock"),
        ("knows_erased", "or self.buries(node, self.subject_of[w], w)", "", "resurrection"),
        ("answer", "self.audit_log[", "self.audit_queue[", "audit"),
    ],
)
def test_a_broken_guard_gives_a_counterexample(edit, method, old, new, rule):
    edit(method, old, new)
    proof = prove()
    assert (proof.exit_status, proof.counterexample.breaks) == (1, rule)
    assert proof.properties[proof.counterexample.property].verdict == "violated"


def test_a_machine_that_never_flushes_is_not_called_proved(edit, monkeypatch):
    edit("flush", "require(r in self.checked)", "require(r in self.checked and r not in self.reading)")
    monkeypatch.setattr(search, "MAX_STEPS", 5)
    # The safeguards are beside the point here, and each would get a proof of its own.
    monkeypatch.setattr("forgetcheck.model.proof.prover.safeguards", dict)
    proof = prove()
    assert {outcome.verdict for outcome in proof.properties.values()} == {"proved"}
    assert proof.witnesses["live-value-is-served"].steps is proof.witnesses["flush"].steps is None
    assert proof.witnesses["check"].steps == 4
    assert proof.exit_status == 3


def test_neither_proof_nor_counterexample_is_a_third_answer(monkeypatch):
    monkeypatch.setattr(search, "MAX_STEPS", 3)
    proof = prove("durable-audit")
    assert (proof.exit_status, proof.counterexample) == (3, None)
    assert proof.safeguards["durable-audit"].verdict == "unknown"


def test_a_solver_that_gives_up_proves_nothing(induction, monkeypatch):
    monkeypatch.setattr("forgetcheck.model.proof.induction.EFFORT", 1)
    assert not set(induction.kept("commit", (), CLAIMS)) >= set(LEMMAS)
