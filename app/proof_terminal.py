"""A proof as it is shown in a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from forgetcheck.model.proof.outcome import Counterexample, Proof
from forgetcheck.model.proof.search import MAX_STEPS
from forgetcheck.spec.safeguards import safeguards

_STYLES = {"proved": "green", "violated": "bold red", "unknown": "yellow", "not found": "yellow"}


def show_proof(proof: Proof) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = 120
    for part in _parts(proof):
        console.print(part)
        console.print()
    console.print(Text(_conclusion(proof), "bold"))


def _parts(proof: Proof) -> Iterator[RenderableType]:
    if proof.without:
        yield _table(
            ("Switched off", "What it does"), ((n, safeguards()[n].statement) for n in proof.without)
        )
    yield _table(
        ("Property", "Rule", "Verdict"), ((name, p.rule, p.verdict) for name, p in proof.properties.items())
    )
    if proof.counterexample is not None:
        yield _table(
            ("Step", "Who", "What happens"),
            ((str(e.step), e.actor, e.text) for e in proof.counterexample.timeline),
        )
    if not proof.witnesses:
        return
    yield _table(
        ("Safeguard", "Verdict", "Without it"),
        ((name, s.verdict, _damage(s.counterexample, "")) for name, s in proof.safeguards.items()),
    )
    yield _table(
        ("Known failure", "Found again"),
        ((case.title, _damage(case.counterexample, "not found")) for case in proof.cases.values()),
    )
    missing = [witness.statement for witness in proof.witnesses.values() if witness.steps is None]
    reached = (
        f"{len(proof.witnesses) - len(missing)} of {len(proof.witnesses)} must-be-possible runs were found."
    )
    yield Text("\n".join([reached, *(f"Not found: {statement}" for statement in missing)]))


def _damage(found: Counterexample | None, otherwise: str) -> str:
    return otherwise if found is None else f"{found.breaks} breaks in {found.steps} steps"


def _conclusion(proof: Proof) -> str:
    machine = f"Without {' and '.join(proof.without)}" if proof.without else "In the reference machine"
    if found := proof.counterexample:
        return f"{machine}, {_damage(found, '')}.\n{found.outcome}"
    if any(outcome.verdict != "proved" for outcome in proof.properties.values()):
        searched = f"no run of up to {MAX_STEPS} steps breaks a rule"
        return f"Could not tell. {machine}, the proof fails, but {searched}."
    if proof.verdict != "proved":
        return "Could not tell. The properties are proved, but a run that must be possible was not found."
    return (
        f"{machine}, all {len(proof.properties)} properties are proved "
        f"({proof.obligations} obligations, {proof.solver}).\n"
        "The proof is about the model. A real store is tested, with `forgetcheck certify`."
    )


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(*columns, box=None, pad_edge=False, header_style="bold")
    for row in rows:
        table.add_row(*(Text(cell, _STYLES.get(cell, "")) for cell in row))
    return table
