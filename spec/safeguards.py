"""The catalogue of the reference machine's safeguards."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import msgspec


class Safeguard(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    statement: str
    actions: tuple[str, ...]
    protects: str | None = None
    invariant: str | None = None


@cache
def safeguards() -> Mapping[str, Safeguard]:
    entries = msgspec.yaml.decode(
        Path(__file__).with_name("safeguards.yaml").read_bytes(), type=list[Safeguard]
    )
    return {entry.name: entry for entry in entries}
