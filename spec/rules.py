"""The rule catalogue, and how verdicts add up to a level."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import msgspec
import yaml

SPEC_VERSION = "1.0"
LEVELS = ("hint", "unreadable", "barrier", "evidentiary")
DEFAULT_LEVEL = "unreadable"


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    level: str
    statement: str
    fix: str
    invariant: str | None = None
    # The one condition under which `unsupported` still earns the level.
    excused: str | None = None


@cache
def catalogue() -> Mapping[str, Rule]:
    """Every rule by name, lowest level first."""
    text = Path(__file__).with_name("rules.yaml").read_text(encoding="utf-8")
    rules = msgspec.convert(yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)), list[Rule])
    return {rule.name: rule for rule in rules}


def rules_up_to(level: str) -> list[str]:
    return [name for name, rule in catalogue().items() if LEVELS.index(rule.level) <= LEVELS.index(level)]


def is_met(rule: str, verdict: str) -> bool:
    return verdict == "pass" or (verdict == "unsupported" and catalogue()[rule].excused is not None)


def level_granted(verdicts: Mapping[str, str]) -> str | None:
    met = [
        level for level in LEVELS if all(is_met(r, verdicts.get(r, "untested")) for r in rules_up_to(level))
    ]
    return met[-1] if met else None
