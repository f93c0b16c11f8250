"""The judge's rules as queries. Scopes are independent, but for isolation, so they go in partitions."""

import math
from typing import NamedTuple

from forgetcheck.spec.declaration import Declaration
from forgetcheck.traces.audit.database import Database, literals
from forgetcheck.traces.audit.options import Options
from forgetcheck.traces.times import LATEST, ticks

# The memory that a partition needs, for all the rules and for the screen alone.
BYTES_PER_ROW = 700
SCREEN_BYTES_PER_ROW = 100
# Only the judge follows these, since they bear on every scope.
_CONDITIONS = ("fault", "shift", "crash", "failover", "reset", "scan", "audit_entries", "tombstones")


class Census(NamedTuple):
    """How many rows there are of each kind."""

    operations: int
    reads: int
    forgets: int
    unfinished_forgets: int
    scope_forgets: int
    silent_reads: int
    open_ended: int
    receipts: int
    tombstones: int
    flushes: int
    commits: int
    durable: int
    complete_searches: int
    conditions: int


def take_census(database: Database) -> Census:
    counts = database.row(f"""
        SELECT count(*), countif(op = 'read'), countif(op = 'forget'),
            countif(op = 'forget' AND status IN ('pending', 'unknown')),
            countif(op = 'forget' AND key IS NULL AND subject IS NULL),
            countif(op = 'read' AND status = 'ok' AND vals IS NULL),
            countif(status = 'ok' AND ended = never()),
            count(receipt), count(tombstone), count(flushed), count(committed), count(durable),
            countif(text IS NOT NULL AND coalesce(complete, key IS NOT NULL)),
            countif(extra IS NOT NULL OR op IN ({literals(_CONDITIONS)}))
        FROM ops WHERE op IS NOT NULL""")
    return Census(*(count or 0 for count in counts))


class Queries:
    """Fills the tables `offences`, `doubts`, `checks` and `deferred`."""

    def __init__(self, database: Database, store: Declaration, census: Census, options: Options) -> None:
        self._database = database
        self._store = store
        self._census = census
        self._options = options
        self._resolution = _span(store.resolution)
        self._in_flight = bool(census.flushes and census.commits)
        self._receipts = store.receipts or (store.receipts is None and census.receipts)

    def find_offences(self) -> None:
        database, census = self._database, self._census
        if census.conditions:
            database.rows("INSERT INTO deferred SELECT DISTINCT scope FROM ops WHERE op IS NOT NULL")
            return
        source, rows = "ops", census.operations
        has_evidence = self._receipts or census.tombstones or census.durable or census.complete_searches
        # Each partition is copied out of the whole log, so first leave out the scopes that need no more.
        if self._partitions(rows * BYTES_PER_ROW) > 1 and not (has_evidence or self._options.complete):
            source = self._suspect_scopes()
            (rows,) = database.row(f"SELECT count(*) FROM {source}")
        partitions = self._partitions(rows * BYTES_PER_ROW)
        for partition in range(partitions):
            self._options.progress(f"judging part {partition + 1} of {partitions}")
            self._select(source, partition, partitions)
            self._judge_part()
        if database.has("unwritten"):
            database.run("isolation")

    def count_checks(self) -> None:
        """Runs once every doubt is known."""
        is_counted = "is_shown(id)" + (
            " AND id NOT IN (SELECT id FROM doubts)" * self._database.has("doubts")
        )
        flushed = "flushed" if self._census.flushes else "NULL::BIGINT"
        self._database.run("checks", is_counted=is_counted, flushed=flushed, resolution=self._resolution)

    def _partitions(self, size: int) -> int:
        return math.ceil(size / self._options.memory)

    def _suspect_scopes(self) -> str:
        """The rows of each scope that the screen does not clear."""
        database = self._database
        database.rows("CREATE TABLE suspect_scopes (scope VARCHAR)")
        partitions = self._partitions(self._census.operations * SCREEN_BYTES_PER_ROW)
        for partition in range(partitions):
            self._options.progress(f"screening part {partition + 1} of {partitions}")
            self._select("ops", partition, partitions)
            self._screen()
            database.rows("INSERT INTO suspect_scopes SELECT DISTINCT scope FROM suspects")
        return "ops SEMI JOIN suspect_scopes USING (scope)"

    def _select(self, source: str, partition: int, partitions: int) -> None:
        self._database.rows("DROP TABLE IF EXISTS selected")
        if (source, partitions) != ("ops", 1):
            self._database.rows(
                f"CREATE TABLE selected AS FROM {source} WHERE hash(scope) % {partitions} = {partition}"
            )
            source = "selected"
        self._database.rows(f"CREATE OR REPLACE VIEW part AS FROM {source}")

    def _screen(self) -> None:
        has_flush = "count(flushed) > 0" if self._in_flight else "false"
        self._database.run("screen", resolution=self._resolution, has_flush=has_flush)

    def _judge_part(self) -> None:
        database, census, store, receipts = self._database, self._census, self._store, self._receipts
        self._screen()
        has_suspects = database.has("suspects")
        if has_suspects or receipts or census.tombstones or self._options.complete:
            database.run("writes")
        if has_suspects:
            self._judge_suspects()
        if self._options.complete:
            database.run("retention", lag=_span(store.lag), margin=self._resolution + 2 * _span(store.skew))
        if receipts or census.tombstones:
            database.run("between")
        if receipts:
            database.run("receipts", declared=bool(store.receipts))
        if census.tombstones:
            database.run("tombstones")
        if census.durable:
            database.run("audit_times")
        if census.complete_searches:
            self._defer("part WHERE text IS NOT NULL AND coalesce(complete, key IS NOT NULL)")

    def _judge_suspects(self) -> None:
        database = self._database
        database.run("fates", resolution=self._resolution)
        if database.has("stale WHERE is_erased"):
            database.run("resurrection")
        if database.has("traced WHERE write IS NULL"):
            database.run("unwritten")
        if self._in_flight:
            database.run("flush")
        # Widening an interval makes a read seem to be in flight when it may not have been.
        if self._in_flight and not self._options.slack:
            database.run("disclosures")
        if self._store.ttl and self._store.ttl.sliding:
            # Renewals only put deadlines off, so no other scope can hold an expired value.
            self._defer("stale WHERE is_expired OR is_mixed")

    def _defer(self, source: str) -> None:
        self._database.rows(f"INSERT INTO deferred SELECT DISTINCT scope FROM {source}")


def _span(seconds: float) -> int:
    return ticks(float(min(seconds, LATEST - 1)))
