"""Correct stores for the two upper levels."""

from collections import defaultdict
from dataclasses import dataclass, field

from zoo.base import PENDING, REFUSED, Selector, drop
from zoo.layers import Tombstoned
from zoo.registry import correct
from zoo.threads import Holdable


@dataclass(eq=False)
class Erasure:
    selector: Selector
    epoch: int
    disclosures: list[str]


@correct("barrier")
class Audited(Tombstoned):
    """Typed tombstones, receipts, and an audit log that is fed from a durable outbox."""

    def describe(self):
        return super().describe() | {"receipts": True, "copies": 1, "faults": ["audit-slow", "audit-down"]}

    def reset(self):
        super().reset()
        self.faults = set()
        # The erasures that a forget would repeat, as no write that they cover has come since.
        self.standing = {}
        self.evictions, self.outbox, self.audit_log = {}, [], []

    def store(self, record):
        super().store(record)
        self.reopen(record)

    def reopen(self, record):
        for selector in record.selectors:
            self.standing.pop(selector, None)

    def erase(self, selector):
        erasure = self.standing.get(selector) or self.commit(selector)
        return self.finish(erasure)

    def commit(self, selector):
        super().erase(selector)
        erasure = Erasure(selector, self.epochs[selector], self.disclosures(selector))
        self.standing[selector] = erasure
        self.enqueue(erasure)
        return erasure

    def disclosures(self, selector):
        return []

    def enqueue(self, erasure):
        self.outbox.append(erasure)

    def finish(self, erasure):
        return {"receipt": self.receipt(erasure)} if self.audit(erasure) else PENDING

    def audit(self, erasure):
        """Whether the erasure's entry is durable, after one more try."""
        self.send_outbox()
        return erasure not in self.outbox

    def send_outbox(self):
        if not self.faults & {"audit-slow", "audit-down"}:
            self.audit_log += self.outbox
            self.outbox = []

    def receipt(self, erasure):
        return {"id": f"e{erasure.epoch}", "epoch": erasure.epoch, "disclosures": list(erasure.disclosures)}

    def sweep(self):
        for record in self.records.values():
            if not self.is_live(record):
                self.evict(record)
        super().sweep()

    def evict(self, record):
        self.evictions[Selector(record.scope, record.key)] = next(self.stamps)

    def crash(self):
        self.restart()

    def shift(self, seconds):
        """Deadlines are set and checked by the store's clock, so the client's does not matter."""

    def fault(self, name):
        self.faults.add(name)

    def heal(self):
        self.faults.clear()
        self.send_outbox()

    def audit_entries(self, scope):
        erasures = [erasure for erasure in self.audit_log if erasure.selector.scope == scope]
        return {"entries": [erasure.selector.fields() | {"epoch": erasure.epoch} for erasure in erasures]}

    def tombstones(self, scope):
        entries = [
            selector.fields() | {"type": kind, "epoch": epoch}
            for kind, table in (("erased", self.epochs), ("evicted", self.evictions))
            for selector, epoch in table.items()
            if selector.scope == scope
        ]
        return {"entries": entries}

    def places(self):
        return {"table": self.records.values()}

    def scan(self, values):
        wanted = set(values)
        entries = [
            {"value": record.value, "place": place, "live": place != "free pages"}
            for place, records in self.places().items()
            for record in records
            if record.value in wanted
        ]
        return {"entries": entries}


@dataclass(eq=False)
class OpenRead:
    id: str
    scope: str
    # What it has checked and will deliver. No erasure of these may commit until it has.
    fenced: list = field(default_factory=list)


@correct("evidentiary")
class Fenced(Holdable, Audited):
    """Reads come from a cache or a replica and are checked at the primary. Forget waits on the fence."""

    HOLDS = (
        ("read", "serialized"),
        ("read", "checked"),
        ("write", "admitted"),
        ("touch", "fetched"),
        ("forget", "committed"),
    )
    PATIENCE = 2

    def describe(self):
        faults = ["replica-lag", "authority-down", "audit-slow", "audit-down"]
        return super().describe() | {"copies": 3, "faults": faults}

    def reset(self):
        super().reset()
        self.replica, self.cache, self.open_reads = {}, {}, []
        # For each forget that has arrived but not committed: the reads that were open meanwhile.
        self.witnessed = defaultdict(list)

    def write(self, scope, key, value, subject=None, ttl=None):
        self.pause("write", "admitted")
        return super().write(scope, key, value, subject, ttl)

    def store(self, record):
        super().store(record)
        self.cache.pop(self.slot(record.scope, record.key), None)
        if "replica-lag" not in self.faults:
            self.put(self.replica, record)

    def update(self, record):
        self.pause("touch", "fetched")
        if self.is_current(record):
            super().update(record)

    def is_current(self, record):
        return self.records.get(self.slot(record.scope, record.key)) is record

    def read(self, id, scope, path, deliver, key=None, subject=None, text=None):
        reading = OpenRead(id, scope)
        self.open_reads.append(reading)
        for selector in self.witnessed:
            self.witness(selector)
        try:
            return self.serve(reading, path, Selector(scope, key, subject, text), deliver)
        finally:
            self.open_reads = [other for other in self.open_reads if other is not reading]
            self.lock.notify_all()

    def serve(self, reading, path, query, deliver):
        records = self.fetch(query)
        self.pause("read", "serialized")
        if not self.can_confirm(query):
            return self.unavailable()
        reading.fenced = records = self.confirm(path, query, records)
        if query.key is not None:
            self.fill(records)
        self.pause("read", "checked")
        reply = self.reply(query, records)
        deliver(reply["values"])
        return reply

    def fetch(self, query):
        cached = query.key is not None and self.select(self.cache, query)
        return self.live(cached or self.select(self.replica, query))

    def can_confirm(self, query):
        return "authority-down" not in self.faults

    def unavailable(self):
        return REFUSED | {"values": []}

    def confirm(self, path, query, records):
        return self.find(path, query) if any(map(self.is_erased, records)) else records

    def fill(self, records):
        for record in filter(self.is_current, records):
            self.put(self.cache, record)

    def erase(self, selector):
        if selector not in self.standing:
            self.witness(selector)
            if not self.lock.wait_for(lambda: not self.is_fenced(selector), self.PATIENCE):
                return PENDING
        return super().erase(selector)

    def witness(self, selector):
        ids = self.witnessed[selector]
        ids += [r.id for r in self.open_reads if r.scope == selector.scope and r.id not in ids]

    def is_fenced(self, selector):
        return any(selector.covers(record) for reading in self.open_reads for record in reading.fenced)

    def disclosures(self, selector):
        return self.witnessed.pop(selector, [])

    def finish(self, erasure):
        self.pause("forget", "committed")
        return super().finish(erasure) if self.purge() else PENDING

    def purge(self):
        """Whether every copy has acknowledged the erasures."""
        drop(self.cache, self.is_erased)
        if "replica-lag" in self.faults:
            return False
        drop(self.replica, self.is_erased)
        return True

    def repair(self):
        if "replica-lag" not in self.faults:
            self.replica = dict(self.records)

    def heal(self):
        super().heal()
        self.repair()

    def restart(self):
        self.cache.clear()

    def failover(self):
        self.records = {slot: record for slot, record in self.replica.items() if not self.is_erased(record)}
        self.cache.clear()

    def places(self):
        return super().places() | {"replica": self.replica.values(), "cache": self.cache.values()}


@correct("evidentiary")
class FencedSaysPending(Fenced):
    """Never waits: forget says `pending` while a read holds the fence, and a read in doubt raises."""

    PATIENCE = 0

    def unavailable(self):
        raise ConnectionError("the primary is out of reach")
