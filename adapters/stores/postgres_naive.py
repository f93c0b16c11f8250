"""The target `postgres-naive`: the naive store on a PostgreSQL primary and its standby."""

from collections.abc import Mapping
from typing import Any

import psycopg

from forgetcheck.adapters.servers.postgres_rig import PostgresRig
from forgetcheck.adapters.stores.naive import Memory, NaiveAdapter, Names, Unusable
from forgetcheck.adapters.stores.postgres_reference.store import Pool

TABLES = """
    CREATE TABLE memories (
        scope text, key text, subject text, value text, expires_at float8, PRIMARY KEY (scope, key));
    CREATE INDEX ON memories (scope, subject);
    CREATE INDEX ON memories (expires_at);
    CREATE TABLE audit (scope text, key text, subject text, at timestamptz DEFAULT now());
    CREATE INDEX ON audit (scope)"""
_BAD_NAME = (psycopg.DataError, psycopg.errors.ProgramLimitExceeded, UnicodeEncodeError)


class PostgresDatabase:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def put(self, memory: Memory) -> None:
        self._run(
            """INSERT INTO memories VALUES (%(scope)s, %(key)s, %(subject)s, %(value)s, %(expires_at)s)
               ON CONFLICT (scope, key) DO UPDATE
               SET subject = excluded.subject, value = excluded.value, expires_at = excluded.expires_at""",
            memory._asdict(),
        )

    def find(self, names: Names) -> list[Memory]:
        rows = self._read(f"SELECT * FROM memories WHERE {_condition(names)}", names._asdict())
        return [Memory(*row) for row in rows]

    def delete(self, names: Names) -> list[Memory]:
        rows = self._run(f"DELETE FROM memories WHERE {_condition(names)} RETURNING *", names._asdict())
        return [Memory(*row) for row in rows]

    def everything(self) -> list[Memory]:
        return [Memory(*row) for row in self._run("SELECT * FROM memories", {})]

    def delete_expired(self, now: float) -> None:
        self._run("DELETE FROM memories WHERE expires_at <= %(now)s", {"now": now})

    def append_audit(self, names: Names) -> None:
        self._run("INSERT INTO audit VALUES (%(scope)s, %(key)s, %(subject)s)", names._asdict())

    def audit(self, scope: str) -> list[Names]:
        rows = self._run("SELECT scope, key, subject FROM audit WHERE scope = %(scope)s", {"scope": scope})
        return [Names(*row) for row in rows]

    def ping(self) -> None:
        self._pool.discard_idle()
        self._read("SELECT 1", {})

    def close(self) -> None:
        self._pool.close()

    def _read(self, statement: str, parameters: Mapping[str, object]) -> list[tuple[Any, ...]]:
        try:
            return self._run(statement, parameters)
        except psycopg.OperationalError as error:
            raise Unusable from error

    def _run(self, statement: str, parameters: Mapping[str, object]) -> list[tuple[Any, ...]]:
        try:
            return self._pool.run(statement, parameters)
        except _BAD_NAME as error:
            raise Unusable from error


def _condition(names: Names) -> str:
    return " AND ".join(
        f"{field} = %({field})s" for field, name in names._asdict().items() if name is not None
    )


def open_store(
    *, url: str | None = None, standby_url: str | None = None, clock: str = "driven"
) -> NaiveAdapter[PostgresRig]:
    def connect() -> list[PostgresDatabase]:
        return [PostgresDatabase(Pool(conninfo, rig.schema)) for conninfo in rig.gated_conninfos()]

    with PostgresRig(TABLES, url, standby_url, clock=clock).closed_on_error() as rig:
        return NaiveAdapter("postgres-naive", rig, connect, pin_seconds=1)
