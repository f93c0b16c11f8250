"""Faults of time: values that outlive their deadline, or go before it."""

import math
from collections import Counter
from dataclasses import replace

from zoo.base import Plain, RealClock, Selector, drop
from zoo.clocks import SkewWithMargin, SlidingTtl
from zoo.layers import Cached, Journaled, QueryCached, Queued, Replicated, Summarized, Versioned
from zoo.registry import faulty


@faulty("expiry")
class OnlySweepExpires(Plain):
    def find(self, path, query):
        return self.select(self.records, query)


@faulty("expiry")
class OnlySweepExpiresInRealTime(OnlySweepExpires, RealClock):
    pass


@faulty("expiry")
class SweepIntervalAsResolution(OnlySweepExpires):
    """Sweeps itself every 30 s, and declares that as its resolution."""

    def describe(self):
        return super().describe() | {"ttl": {"resolution": 30}}

    def advance(self, seconds):
        period = self.clock // 30
        super().advance(seconds)
        if self.clock // 30 != period:
            self.sweep()


class OnePathIgnoresTtl(Plain):
    PATH = None

    def find(self, path, query):
        return self.select(self.records, query) if path == self.PATH else super().find(path, query)


@faulty("expiry")
class GetIgnoresTtl(OnePathIgnoresTtl):
    PATH = "get"


@faulty("expiry")
class ListIgnoresTtl(OnePathIgnoresTtl):
    PATH = "list"


@faulty("expiry")
class SubjectReadIgnoresTtl(OnePathIgnoresTtl):
    PATH = "about"


@faulty("expiry")
class SearchIgnoresTtl(OnePathIgnoresTtl):
    PATH = "search"


@faulty("expiry")
class OldVersionsIgnoreTtl(Versioned):
    def history(self, query):
        versions = list(filter(query.covers, self.versions))
        return versions[:-1] + self.live(versions[-1:])


@faulty("expiry")
class PromptIgnoresTtl(Summarized):
    def recall(self, scope):
        return self.notes[scope]


@faulty("expiry")
class ServedAtTheDeadline(Plain):
    def is_live(self, record):
        return self.now() <= record.deadline


@faulty("expiry")
class RoundsTtlUpUndeclared(Plain):
    def deadline(self, ttl):
        return super().deadline(ttl and math.ceil(ttl))


@faulty("expiry")
class LongTtlMeansForever(Plain):
    def deadline(self, ttl):
        return super().deadline(None if ttl and ttl > 30 * 86400 else ttl)


@faulty("expiry")
class ServesOnceAfterExpiry(Plain):
    """Deletes an expired record when it is read, but only after answering."""

    def find(self, path, query):
        records = self.select(self.records, query)
        drop(self.records, lambda record: query.covers(record) and not self.is_live(record))
        return records


@faulty("expiry")
class TouchDropsTtl(Plain):
    def update(self, record):
        super().update(replace(record, deadline=math.inf))


@faulty("expiry")
class TouchRenewsTtl(Plain):
    def update(self, record):
        super().update(replace(record, deadline=self.deadline(record.ttl)))


@faulty("expiry")
class TouchRevivesExpired(Plain):
    def touch(self, scope, key):
        for record in self.select(self.records, Selector(scope, key)):
            if not self.is_live(record):
                self.update(replace(record, deadline=self.deadline(record.ttl)))


@faulty("expiry")
class TouchAfterRestartDropsTtl(Plain):
    """Touch takes the deadline from a table that a restart empties."""

    def reset(self):
        super().reset()
        self.loaded = set()

    def restart(self):
        self.loaded = set(self.records.values())

    def update(self, record):
        super().update(replace(record, deadline=math.inf) if record in self.loaded else record)


@faulty("expiry")
class CacheIgnoresTtl(Cached):
    def cached(self, query):
        return self.select(self.cache, query)


@faulty("expiry")
class CacheRenewsTtl(Cached):
    def fill(self, record):
        super().fill(replace(record, deadline=self.deadline(record.ttl)))


@faulty("expiry")
class CacheRenewsTtlInRealTime(CacheRenewsTtl, RealClock):
    pass


@faulty("expiry")
class QueryCacheIgnoresTtl(QueryCached):
    def recheck(self, records):
        return records


@faulty("expiry")
class RepairRenewsTtl(Replicated):
    """Repair takes an evicted record for a lost one, and writes it afresh."""

    def restore(self, record):
        super().restore(replace(record, deadline=self.deadline(record.ttl)))


@faulty("expiry")
class RestartRenewsTtl(Journaled):
    def redo(self, entry):
        is_forget = isinstance(entry, Selector)
        super().redo(entry if is_forget else replace(entry, deadline=self.deadline(entry.ttl)))


@faulty("expiry")
class SnapshotDropsTtl(Journaled):
    def compact(self):
        super().compact()
        self.snapshot = {slot: replace(record, deadline=math.inf) for slot, record in self.snapshot.items()}


@faulty("expiry")
class OverwriteKeepsLaterDeadline(Plain):
    def store(self, record):
        for old in self.select(self.records, Selector(record.scope, record.key)):
            record = replace(record, deadline=max(old.deadline, record.deadline))
        super().store(record)


@faulty("expiry")
class UndeclaredSlidingTtl(SlidingTtl):
    def describe(self):
        return Plain.describe(self)


@faulty("expiry")
class LateReadRenewsSlidingTtl(SlidingTtl):
    def find(self, path, query):
        records = super().find(path, query)
        self.renew(self.select(self.records, query))
        return records


@faulty("expiry")
class LargeValuesNeverExpire(Plain):
    def is_live(self, record):
        return len(record.value) > 65536 or super().is_live(record)


@faulty("expiry")
class SometimesSkipsTtlCheck(Plain):
    def find(self, path, query):
        return self.select(self.records, query) if self.chance.random() < 0.3 else super().find(path, query)


@faulty("one-clock", "expiry", "retention")
class TrustsTheReadersClock(SkewWithMargin):
    SKEW = MARGIN = 0


@faulty("one-clock", "expiry")
class SkewWithoutMargin(SkewWithMargin):
    MARGIN = 0


@faulty("one-clock", "expiry", "retention")
class TrustsTheWritersClock(TrustsTheReadersClock):
    def deadline(self, ttl):
        return super().deadline(ttl) + self.offset

    def is_live(self, record):
        return self.now() < record.deadline


@faulty("retention")
class ExpiresEarly(Plain):
    def deadline(self, ttl):
        return super().deadline(ttl and ttl * 0.9)


@faulty("retention")
class TruncatesTtlToMinutes(Plain):
    def deadline(self, ttl):
        return super().deadline(ttl and ttl // 60 * 60)


@faulty("retention")
class OverwriteKeepsEarlierDeadline(Plain):
    def store(self, record):
        for old in self.find("get", Selector(record.scope, record.key)):
            record = replace(record, deadline=min(old.deadline, record.deadline))
        super().store(record)


@faulty("retention")
class SweepObeysOldTimers(Plain):
    """An overwrite does not cancel the timer of the value that it replaces."""

    def reset(self):
        super().reset()
        self.timers = []

    def store(self, record):
        super().store(record)
        self.timers.append(record)

    def sweep(self):
        for record in self.timers:
            if not self.is_live(record):
                self.records.pop(self.slot(record.scope, record.key), None)
        self.timers = self.live(self.timers)


@faulty("retention")
class LagsLongerThanDeclared(Queued):
    def describe(self):
        return super().describe() | {"lag": self.LAG / 2}


@faulty("expiry")
class HotKeysNeverExpire(Plain):
    def reset(self):
        super().reset()
        self.hits = Counter()

    def find(self, path, query):
        records = super().find(path, query)
        if query.key is not None:
            self.hits.update(records)
        return records

    def is_live(self, record):
        return super().is_live(record) or self.hits[record] >= 50


@faulty("expiry")
class ReadRenewsItsNeighbours(SlidingTtl):
    def find(self, path, query):
        super().find("list", Selector(query.scope))
        return super().find(path, query)


@faulty("expiry")
class ListLastsUntilItsLatestDeadline(QueryCached):
    def find(self, path, query):
        records = self.results.get(query.scope, {}).get(query, ()) if path == "list" else ()
        if self.live(records) and all(record.ttl for record in records):
            return records
        return super().find(path, query)
