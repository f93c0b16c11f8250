"""Connections to one server, confined to the store's schema."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

Connection = psycopg.Connection[tuple[Any, ...]]

# The design rests on these, whatever the server's defaults are.
_SESSION = """
    SELECT set_config('search_path', quote_ident(%s), false),
           set_config('default_transaction_isolation', 'read committed', false),
           set_config('synchronous_commit', 'on', false)"""


class Pool:
    """Connects in the caller's thread, and fails at once: a read must refuse, not queue for a lost server."""

    def __init__(self, conninfo: str, schema: str) -> None:
        self._schema = schema
        self._conninfo = conninfo
        self._idle: list[Connection] = []
        self._closed = False

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        try:
            db = self._idle.pop()
        except IndexError:
            db = self._connect()
        try:
            yield db
        finally:
            self._idle.append(db)
            # Whatever broke one connection has most likely broken the others.
            if db.closed or self._closed:
                self.discard_idle()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self.connection() as db, db.transaction():
            yield db

    def run(self, statement: str, parameters: Mapping[str, object] | None = None) -> list[tuple[Any, ...]]:
        """Runs and commits one statement, and returns its rows."""
        with self.connection() as db:
            cursor = db.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else []

    def discard_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def close(self) -> None:
        self._closed = True
        self.discard_idle()

    def _connect(self) -> Connection:
        if self._closed:
            raise psycopg.OperationalError("the pool is closed")
        # Unprepared, a call always takes the same round trips, so that a held reply can be replayed.
        db = psycopg.connect(self._conninfo, autocommit=True, prepare_threshold=None, client_encoding="UTF8")
        db.execute(_SESSION, [self._schema])
        return db
