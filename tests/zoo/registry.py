"""What forgetcheck must say about each store. A store's name is its class's, in snake case."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Faulty:
    factory: type
    rule: str
    # The other rules that the same fault can break. A finding under any further rule is a false one.
    also: frozenset[str]
    # Whether it shows only when timing is measured.
    timing: bool


@dataclass(frozen=True)
class Correct:
    factory: type
    level: str


FAULTY: dict[str, Faulty] = {}
CORRECT: dict[str, Correct] = {}


def name_of(store):
    return re.sub(r"(?<!^)(?=[A-Z])", "_", store.__name__).lower()


def faulty(rule, *also, timing=False):
    return lambda store: _register(FAULTY, Faulty(store, rule, frozenset(also), timing))


def correct(level="unreadable"):
    return lambda store: _register(CORRECT, Correct(store, level))


def _register(table, entry):
    name = name_of(entry.factory)
    assert name not in FAULTY | CORRECT, f"two stores are named {name}"
    table[name] = entry
    return entry.factory
