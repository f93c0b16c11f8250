"""Correct stores that keep a second copy of the data, each in one of the usual ways."""

from collections import defaultdict

from zoo.base import Plain, Selector, drop
from zoo.registry import correct


def with_path(declaration, name, **path):
    return declaration | {"paths": declaration["paths"] | {name: path}}


@correct()
class Cached(Plain):
    """Reads by key go through a cache."""

    def reset(self):
        super().reset()
        self.cache = {}

    def find(self, path, query):
        if query.key is None:
            return super().find(path, query)
        if cached := self.cached(query):
            return cached
        records = super().find(path, query)
        for record in records:
            self.fill(record)
        return records

    def cached(self, query):
        return self.live(self.select(self.cache, query))

    def fill(self, record):
        self.put(self.cache, record)

    def store(self, record):
        super().store(record)
        self.invalidate(Selector(record.scope, record.key))

    def erase(self, selector):
        super().erase(selector)
        self.purge_cache(selector)

    def purge_cache(self, selector):
        self.invalidate(selector)

    def invalidate(self, selector):
        for record in self.select(self.cache, selector):
            del self.cache[self.slot(record.scope, record.key)]

    def restart(self):
        self.cache.clear()


@correct()
class QueryCached(Plain):
    """Remembers the result of each list and search until its scope changes."""

    def reset(self):
        super().reset()
        self.results = defaultdict(dict)

    def find(self, path, query):
        if query.key is not None:
            return super().find(path, query)
        results = self.results[query.scope]
        if query not in results:
            results[query] = super().find(path, query)
        return self.recheck(results[query])

    def recheck(self, records):
        return self.live(records)

    def store(self, record):
        super().store(record)
        self.results[record.scope].clear()

    def erase(self, selector):
        super().erase(selector)
        self.purge_results(selector)

    def purge_results(self, selector):
        self.results[selector.scope].clear()


@correct()
class Versioned(Plain):
    """Keeps overwritten versions, and serves them as a key's history."""

    def describe(self):
        return with_path(super().describe(), "history", by="key", complete=False)

    def reset(self):
        super().reset()
        self.versions = []

    def store(self, record):
        super().store(record)
        self.versions.append(record)

    def find(self, path, query):
        return self.history(query) if path == "history" else super().find(path, query)

    def history(self, query):
        return self.live(filter(query.covers, self.versions))

    def erase(self, selector):
        self.purge_versions(selector)
        super().erase(selector)

    def purge_versions(self, selector):
        self.versions = [record for record in self.versions if not selector.covers(record)]


@correct()
class Summarized(Plain):
    """Builds a model's prompt from notes on each scope's last ten writes."""

    def describe(self):
        return with_path(super().describe(), "prompt", by="scope", complete=False)

    def reset(self):
        super().reset()
        self.notes = defaultdict(list)

    def store(self, record):
        super().store(record)
        self.notes[record.scope] = [*self.notes[record.scope][-9:], record]

    def read(self, id, scope, path, key=None, subject=None, text=None):
        if path != "prompt":
            return super().read(id, scope, path, key, subject, text)
        facts = "".join(f"\n- {record.value}" for record in self.recall(scope))
        return {"values": [f"You are a helpful assistant. You know that:{facts}"]}

    def recall(self, scope):
        return self.live(self.notes[scope])

    def erase(self, selector):
        super().erase(selector)
        self.purge_notes(selector)

    def purge_notes(self, selector):
        notes = self.notes[selector.scope]
        notes[:] = [record for record in notes if not selector.covers(record)]


@correct()
class Queued(Plain):
    """Acknowledges a write at once, and applies it after the declared lag."""

    LAG = 2

    def describe(self):
        return super().describe() | {"lag": self.LAG}

    def reset(self):
        super().reset()
        self.queue = []

    def store(self, record):
        self.queue.append((self.now() + self.LAG, record))

    def drain(self, until):
        for due, record in self.queue:
            if due <= until:
                super().store(record)
        self.queue = [(due, record) for due, record in self.queue if due > until]

    def advance(self, seconds):
        super().advance(seconds)
        self.drain(self.now())

    def erase(self, selector):
        self.settle_queue(selector)
        super().erase(selector)

    def settle_queue(self, selector):
        self.drain(self.now() + self.LAG)


@correct()
class Journaled(Plain):
    """Restarts from a snapshot, which the sweeper takes, and a journal of what happened since."""

    def reset(self):
        super().reset()
        self.snapshot, self.journal = {}, []

    def store(self, record):
        super().store(record)
        self.log(record)

    def erase(self, selector):
        super().erase(selector)
        self.log(selector)

    def log(self, entry):
        self.journal.append(entry)

    def sweep(self):
        super().sweep()
        self.compact()

    def compact(self):
        self.snapshot, self.journal = dict(self.records), []

    def restart(self):
        self.records = dict(self.snapshot)
        for entry in self.journal:
            self.redo(entry)

    def redo(self, entry):
        if isinstance(entry, Selector):
            super().erase(entry)
        else:
            super().store(entry)


class Tombstoned(Plain):
    """Remembers the epoch of each selector's last erasure."""

    def reset(self):
        super().reset()
        self.epochs = {}

    def erase(self, selector):
        self.mark(selector)
        super().erase(selector)

    def mark(self, selector):
        self.epochs[selector] = next(self.stamps)

    def is_erased(self, record):
        return any(self.epochs.get(selector, 0) > record.stamp for selector in record.selectors)


@correct()
class Replicated(Tombstoned):
    """A primary and two replicas. Writes reach all three; a deletion reaches replicas only by repair."""

    def reset(self):
        super().reset()
        self.replicas = [{}, {}]

    def store(self, record):
        super().store(record)
        self.replicate(record)

    def replicate(self, record):
        for replica in self.replicas:
            self.put(replica, record)

    def repair(self):
        for replica in self.replicas:
            drop(replica, self.is_erased)
        self.pull()
        self.replicas = [dict(self.records) for _ in self.replicas]

    def pull(self):
        """Copies to the primary whatever it lacks."""
        for replica in self.replicas:
            for slot, record in replica.items():
                if slot not in self.records:
                    self.restore(record)

    def restore(self, record):
        self.put(self.records, record)


@correct()
class ReadsReplicas(Replicated):
    """Reads from a replica, and checks the primary's tombstones."""

    def find(self, path, query):
        return [r for r in self.live(self.select(self.replicas[0], query)) if not self.is_erased(r)]
