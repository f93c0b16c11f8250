"""The contract's two incidents: once with only the basic methods, and once with faults and holds."""

from zoo.base import drop
from zoo.layers import Cached, Replicated
from zoo.registry import faulty
from zoo.upper import Fenced


@faulty("resurrection", "erasure", "receipt")
class RepairIncident(Cached, Replicated):
    """The sweeper takes a tombstone for a missing record, and repairs it from a lagging replica."""

    def describe(self):
        return super().describe() | {"receipts": True}

    def erase(self, selector):
        erased = [record.key for record in self.live(self.doomed(selector))]
        super().erase(selector)
        return {"receipt": {"erased": erased}}

    def sweep(self):
        self.pull()
        super().sweep()


@faulty("resurrection", "erasure", "flush", "disclosures", "purge", "receipt", "retention")
class RepairIncidentWithHolds(Fenced):
    """As above, but the replica lags only under a fault, and a held read can refill the cache."""

    def fetch(self, query):
        cached = query.key is not None and self.select(self.cache, query)
        return self.live(cached or self.select(self.records, query))

    def confirm(self, path, query, records):
        return records

    def fill(self, records):
        for record in records:
            self.put(self.cache, record)

    def is_fenced(self, selector):
        return False

    def purge(self):
        super().purge()
        return True

    def erase(self, selector):
        is_retry = selector in self.standing
        reply = super().erase(selector)
        return reply | {"receipt": {}} if is_retry and "receipt" in reply else reply

    def sweep(self):
        self.records = self.replica | self.records
        super().sweep()


@faulty("erasure", "expiry", "resurrection")
class StaleWindowIncident(Replicated):
    """Reads go to a replica with no TTL check. An expired key's deletion takes 0.9 s to get there."""

    def reset(self):
        super().reset()
        self.catch_up_at = None

    def find(self, path, query):
        return self.select(self.replicas[0], query)

    def erase(self, selector):
        super().erase(selector)
        drop(self.replicas[0], lambda record: selector.covers(record) and self.is_live(record))
        self.catch_up_at = self.catch_up_at or self.now() + 0.9

    def advance(self, seconds):
        super().advance(seconds)
        if self.catch_up_at and self.now() >= self.catch_up_at:
            self.catch_up_at = None
            drop(self.replicas[0], self.is_erased)

    def sweep(self):
        super().sweep()
        for replica in self.replicas:
            drop(replica, lambda record: not self.is_live(record))


@faulty("erasure", "expiry", "one-clock", "resurrection", "audit", "purge", "flush", "disclosures")
class StaleWindowIncidentWithFaults(Fenced):
    """Forget waits for neither the replica nor the audit sink, and a lagging replica checks nothing."""

    def fetch(self, query):
        return self.select(self.replica, query) if "replica-lag" in self.faults else super().fetch(query)

    def confirm(self, path, query, records):
        return records if "replica-lag" in self.faults else super().confirm(path, query, records)

    def purge(self):
        super().purge()
        return True

    def audit(self, erasure):
        super().audit(erasure)
        return True
