"""Fixed scenarios: programs that are built from a store's declaration alone."""

from collections.abc import Iterator
from itertools import chain, zip_longest

from forgetcheck.conformance.runner import Program, Runner
from forgetcheck.conformance.scenarios import bulk, corpus, deadlines, faults, forgets, names, races
from forgetcheck.conformance.script import Script


def essential(runner: Runner) -> Iterator[Program]:
    """A few for every rule. They run whatever the budget, so that a slow store has every rule tried."""
    store = runner.store
    scripts = chain(
        forgets.essential(store),
        deadlines.essential(store),
        names.essential(store, runner.can_reset),
        faults.essential(store),
        races.essential(store),
        bulk.essential(store),
    )
    return chain(_steps(scripts), corpus.programs(store))


def extended(runner: Runner) -> Iterator[Program]:
    """The rest, a turn from each family, so that a budget cuts all of them evenly."""
    store = runner.store
    families = (
        forgets.lives(store),
        forgets.aftermaths(store),
        deadlines.extended(store),
        names.extended(store, runner.can_reset),
        faults.extended(store),
        races.held(store),
        races.overlapping(store, runner.client.typical_seconds),
        bulk.extended(store),
    )
    return _steps(script for turn in zip_longest(*families) for script in turn if script is not None)


def _steps(scripts: Iterator[Script]) -> Iterator[Program]:
    return (script.steps for script in scripts)
