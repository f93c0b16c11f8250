"""The target `postgres-reference`. `store/` is the store, and the other files only test it."""

from collections.abc import Sequence

from forgetcheck.adapters.servers.postgres_rig import PostgresRig
from forgetcheck.adapters.stores.postgres_reference.adapter import ReferenceAdapter
from forgetcheck.adapters.stores.postgres_reference.safeguards import parse_safeguards
from forgetcheck.adapters.stores.postgres_reference.store import TABLES


def open_store(
    *,
    url: str | None = None,
    standby_url: str | None = None,
    without: str | Sequence[str] = (),
    clock: str = "driven",
) -> ReferenceAdapter:
    removed = parse_safeguards(without)
    with PostgresRig(TABLES, url, standby_url, clock=clock).closed_on_error() as rig:
        return ReferenceAdapter(rig, removed)
