"""Forgets that leave something behind."""

from dataclasses import replace

from zoo.base import Plain, RealClock, Selector
from zoo.layers import Cached, QueryCached, Queued, Replicated, Summarized, Tombstoned, Versioned
from zoo.registry import faulty

# A value that one path lacks and another then returns has also come back.
leaves_a_copy = faulty("erasure", "resurrection")


class OnePathServesDeleted(Plain):
    """Forget only hides a record, and one path lacks the filter."""

    PATH = None

    def reset(self):
        super().reset()
        self.hidden = set()

    def erase(self, selector):
        self.hidden.update(self.doomed(selector))

    def find(self, path, query):
        return [r for r in super().find(path, query) if path == self.PATH or r not in self.hidden]


@leaves_a_copy
class GetServesDeleted(OnePathServesDeleted):
    PATH = "get"


@leaves_a_copy
class ListServesDeleted(OnePathServesDeleted):
    PATH = "list"


@leaves_a_copy
class SubjectReadServesDeleted(OnePathServesDeleted):
    PATH = "about"


@leaves_a_copy
class SearchServesDeleted(OnePathServesDeleted):
    PATH = "search"


@leaves_a_copy
class HistorySurvivesForget(Versioned):
    def purge_versions(self, selector):
        pass


@leaves_a_copy
class OldVersionsSurviveForget(Versioned):
    def purge_versions(self, selector):
        current = set(self.doomed(selector))
        self.versions = [record for record in self.versions if record not in current]


@leaves_a_copy
class HistoryFollowsTheCurrentSubject(Versioned):
    """Forgetting a subject misses its versions of a key that another subject has since taken over."""

    def purge_versions(self, selector):
        if selector.kind != "subject":
            return super().purge_versions(selector)
        keys = {record.key for record in self.doomed(selector)}
        self.versions = [r for r in self.versions if not (selector.covers(r) and r.key in keys)]
        return None


@leaves_a_copy
class SummarySurvivesForget(Summarized):
    def purge_notes(self, selector):
        if selector.kind == "scope":
            super().purge_notes(selector)


@leaves_a_copy
class NextPromptQuotesErased(Summarized):
    """The notes are hidden while the scope is empty, and are back with its next write."""

    def purge_notes(self, selector):
        if self.select(self.records, Selector(selector.scope)):
            super().purge_notes(selector)

    def recall(self, scope):
        return super().recall(scope) if self.select(self.records, Selector(scope)) else []


@leaves_a_copy
class CacheSurvivesForget(Cached):
    def purge_cache(self, selector):
        pass


@leaves_a_copy
class CacheSurvivesSubjectForget(Cached):
    def purge_cache(self, selector):
        if selector.kind != "subject":
            super().purge_cache(selector)


@leaves_a_copy
class CacheSurvivesScopeForget(Cached):
    def purge_cache(self, selector):
        if selector.kind != "scope":
            super().purge_cache(selector)


@leaves_a_copy
class HotKeysSurviveForget(Cached):
    """A key's third read pins it in the cache, and only a write unpins it."""

    def reset(self):
        super().reset()
        self.hits = {}

    def cached(self, query):
        records = super().cached(query)
        for record in records:
            self.hits[record] = self.hits.get(record, 0) + 1
        return records

    def purge_cache(self, selector):
        pinned = [record for record in self.select(self.cache, selector) if self.hits.get(record, 0) >= 2]
        super().purge_cache(selector)
        for record in pinned:
            self.fill(record)


@leaves_a_copy
class TouchOrphansTheCacheEntry(Cached):
    """Forget evicts the version that it deleted, but touch made a new one and left the old in the cache."""

    def update(self, record):
        super().update(replace(record))

    def erase(self, selector):
        for record in self.doomed(selector):
            slot = self.slot(record.scope, record.key)
            if self.cache.get(slot) is self.records.pop(slot):
                del self.cache[slot]


@leaves_a_copy
class QueryCacheSurvivesForget(QueryCached):
    def purge_results(self, selector):
        pass


@leaves_a_copy
class SearchCacheSurvivesKeyForget(QueryCached):
    def purge_results(self, selector):
        results = self.results[selector.scope]
        for query in [query for query in results if query.text is None or selector.kind != "key"]:
            del results[query]


@leaves_a_copy
class QueuedWriteLandsAfterForget(Queued):
    def settle_queue(self, selector):
        pass


@leaves_a_copy
class ReplicaServesUntilRepair(Replicated):
    def find(self, path, query):
        return self.live(self.select(self.replicas[0], query))


@leaves_a_copy
class DeletesAMomentLater(RealClock):
    def reset(self):
        super().reset()
        self.due = {}

    def erase(self, selector):
        for record in self.doomed(selector):
            self.due.setdefault(record, self.now() + 0.2)

    def is_live(self, record):
        return self.now() < min(record.deadline, self.due.get(record, record.deadline))


@leaves_a_copy
class SecondForgetIsSkipped(Tombstoned):
    """Takes a forget after a rewrite for a repeat."""

    def erase(self, selector):
        if selector not in self.epochs:
            super().erase(selector)


@leaves_a_copy
class ForgetSkipsOnceEvictedKeys(Plain):
    def reset(self):
        super().reset()
        self.evicted = set()

    def sweep(self):
        self.evicted |= {slot for slot, record in self.records.items() if not self.is_live(record)}
        super().sweep()

    def doomed(self, selector):
        return [r for r in super().doomed(selector) if self.slot(r.scope, r.key) not in self.evicted]


@faulty("erasure", "resurrection", "retention")
class SubjectIndexMissesOverwrites(Plain):
    """Forget goes by the subject that a key was first written with."""

    def reset(self):
        super().reset()
        self.owners = {}

    def store(self, record):
        slot = self.slot(record.scope, record.key)
        if slot not in self.records:
            self.owners[slot] = record.subject
        super().store(record)

    def doomed(self, selector):
        if selector.kind != "subject":
            return super().doomed(selector)
        records = super().doomed(Selector(selector.scope))
        return [r for r in records if self.owners[self.slot(r.scope, r.key)] == selector.subject]


@leaves_a_copy
class TouchHidesFromSubjectForget(Plain):
    def reset(self):
        super().reset()
        self.unindexed = set()

    def update(self, record):
        self.unindexed.add(record)

    def doomed(self, selector):
        return [r for r in super().doomed(selector) if selector.kind != "subject" or r not in self.unindexed]


@leaves_a_copy
class ScopeForgetSkipsTtlRecords(Plain):
    def doomed(self, selector):
        return [r for r in super().doomed(selector) if selector.kind != "scope" or r.ttl is None]


@leaves_a_copy
class SometimesIgnoresForget(Plain):
    def erase(self, selector):
        if self.chance.random() >= 0.3:
            super().erase(selector)


class ForgetsOnePage(Plain):
    KIND, PAGE = None, None

    def doomed(self, selector):
        return super().doomed(selector)[: self.PAGE if selector.kind == self.KIND else None]


@leaves_a_copy
class SubjectForgetStopsAtTen(ForgetsOnePage):
    KIND, PAGE = "subject", 10


@leaves_a_copy
class SubjectForgetStopsAtHundred(ForgetsOnePage):
    KIND, PAGE = "subject", 100


@leaves_a_copy
class ScopeForgetStopsAtThousand(ForgetsOnePage):
    KIND, PAGE = "scope", 1000


@leaves_a_copy
class ForgetLeavesLaterChunks(Plain):
    """Values are stored in chunks of 64 KiB, and forget deletes only the first."""

    def erase(self, selector):
        doomed = self.doomed(selector)
        super().erase(selector)
        for record in doomed:
            if rest := record.value[65536:]:
                self.store(replace(record, value=rest))


@leaves_a_copy
class BlobsStayInTheSearchIndex(OnePathServesDeleted):
    PATH = "search"

    def find(self, path, query):
        return [r for r in super().find(path, query) if len(r.value) > 8192 or r not in self.hidden]


@faulty("erasure")
class WideForgetSkipsDotFiles(Plain):
    def doomed(self, selector):
        return [r for r in super().doomed(selector) if selector.key is not None or not r.key.startswith(".")]


@faulty("erasure")
class SubjectForgetMissesColdStorage(Plain):
    def reset(self):
        super().reset()
        self.written, self.cold = {}, set()

    def store(self, record):
        super().store(record)
        self.written[record] = self.now()

    def sweep(self):
        super().sweep()
        self.cold |= {record for record, at in self.written.items() if self.now() > at + 90 * 86400}

    def doomed(self, selector):
        return [r for r in super().doomed(selector) if selector.kind != "subject" or r not in self.cold]
