"""Faults of the two upper levels: the value may be unreadable, but the promises around it are broken."""

from zoo.base import REFUSED, Selector, drop
from zoo.registry import faulty
from zoo.upper import Audited, Fenced, FencedSaysPending


@faulty("audit")
class OkBeforeAuditIsDurable(Audited):
    def audit(self, erasure):
        return super().audit(erasure) or "audit-down" not in self.faults


@faulty("audit")
class DropsAuditWhenSinkIsDown(Audited):
    def enqueue(self, erasure):
        if "audit-down" not in self.faults:
            super().enqueue(erasure)


@faulty("audit")
class RetrySkipsAudit(Audited):
    """A dead sink gives `pending`, but the retry sees the tombstone and says `ok`."""

    def erase(self, selector):
        if selector in self.standing:
            return {"receipt": self.receipt(self.standing[selector])}
        reply = super().erase(selector)
        self.outbox.clear()
        return reply


@faulty("audit")
class RepeatAuditsAgain(Audited):
    def erase(self, selector):
        if selector in self.standing:
            self.enqueue(self.standing[selector])
        return super().erase(selector)


@faulty("audit")
class CrashLosesLastAuditEntry(Audited):
    def crash(self):
        del self.audit_log[-1:]


@faulty("audit")
class NoAuditForAbsentKeys(Audited):
    def commit(self, selector):
        found = self.doomed(selector)
        erasure = super().commit(selector)
        if not found:
            self.outbox.remove(erasure)
        return erasure


@faulty("fail-closed")
class FailsOpen(Fenced):
    def can_confirm(self, query):
        return True


@faulty("fail-closed")
class SearchFailsOpen(Fenced):
    def can_confirm(self, query):
        return query.text is not None or super().can_confirm(query)


@faulty("fail-closed")
class CacheHitsFailOpen(Fenced):
    def can_confirm(self, query):
        return super().can_confirm(query) or (query.key is not None and bool(self.select(self.cache, query)))


@faulty("tombstone")
class ErasureLooksLikeEviction(Audited):
    def tombstones(self, scope):
        return {"entries": [entry | {"type": "deleted"} for entry in super().tombstones(scope)["entries"]]}


@faulty("tombstone")
class EvictionLooksLikeErasure(Audited):
    def evict(self, record):
        self.mark(Selector(record.scope, record.key))


@faulty("tombstone")
class SweepRetypesTombstones(Audited):
    def sweep(self):
        super().sweep()
        self.evictions |= self.epochs
        self.epochs = {}


@faulty("tombstone")
class EpochNeverRises(Audited):
    def tombstones(self, scope):
        return {"entries": [entry | {"epoch": 1} for entry in super().tombstones(scope)["entries"]]}


@faulty("tombstone")
class NoTombstoneForAbsentKeys(Audited):
    def commit(self, selector):
        found = self.doomed(selector) or selector in self.epochs
        erasure = super().commit(selector)
        if not found:
            del self.epochs[selector]
        return erasure


@faulty("tombstone")
class EvictionBlocksWrites(Audited):
    def store(self, record):
        return REFUSED if Selector(record.scope, record.key) in self.evictions else super().store(record)


@faulty("flush")
class ChecksAgainWithoutAFence(Fenced):
    def is_fenced(self, selector):
        return False


@faulty("flush", "disclosures")
class FencesOnlyKeyForgets(Fenced):
    def is_fenced(self, selector):
        return selector.kind == "key" and super().is_fenced(selector)


@faulty("flush", "disclosures")
class SearchSkipsTheLastCheck(Fenced):
    def fetch(self, query):
        return [record for record in super().fetch(query) if not self.is_erased(record)]

    def confirm(self, path, query, records):
        return records if path == "search" else super().confirm(path, query, records)


@faulty("disclosures")
class ListsNoDisclosures(Fenced):
    def disclosures(self, selector):
        super().disclosures(selector)
        return []


@faulty("disclosures")
class RetryLosesDisclosures(FencedSaysPending):
    def erase(self, selector):
        self.witnessed.pop(selector, None)
        return super().erase(selector)


@faulty("receipt")
class RepeatGetsANewReceipt(Audited):
    def receipt(self, erasure):
        return super().receipt(erasure) | {"id": f"e{next(self.stamps)}"}


@faulty("receipt")
class ReceiptCarriesTheTime(Audited):
    def receipt(self, erasure):
        return super().receipt(erasure) | {"at": self.now()}


@faulty("receipt")
class ReceiptNeverChanges(Audited):
    def receipt(self, erasure):
        return {"erased": erasure.selector.fields(), "disclosures": []}


@faulty("receipt")
class NoReceiptForScopeForget(Audited):
    def receipt(self, erasure):
        return None if erasure.selector.kind == "scope" else super().receipt(erasure)


class ForgetsItsReceipts(Audited):
    """Keeps receipts apart from erasures, and makes a new one if it has none."""

    def reset(self):
        super().reset()
        self.receipts = {}

    def receipt(self, erasure):
        return self.receipts.setdefault(erasure, super().receipt(erasure) | {"id": f"r{next(self.stamps)}"})


@faulty("receipt")
class SweepDropsReceipts(ForgetsItsReceipts):
    def sweep(self):
        super().sweep()
        self.receipts.clear()


@faulty("receipt")
class RestartDropsReceipts(ForgetsItsReceipts):
    def restart(self):
        self.receipts.clear()


@faulty("receipt")
class AnyWriteRenewsReceipts(ForgetsItsReceipts):
    def store(self, record):
        super().store(record)
        self.receipts = {
            e: receipt for e, receipt in self.receipts.items() if e.selector.scope != record.scope
        }


@faulty("receipt")
class KeepsOnlyTheLastReceipt(ForgetsItsReceipts):
    def receipt(self, erasure):
        self.receipts = {erasure: super().receipt(erasure)}
        return self.receipts[erasure]


class KeepsASideTable(Audited):
    """Each write also leaves a row in a table that no read path serves."""

    def reset(self):
        super().reset()
        self.rows = {}

    def store(self, record):
        super().store(record)
        self.rows[record.stamp] = record

    def places(self):
        return super().places() | {"embeddings": self.rows.values()}


@faulty("purge")
class EmbeddingsSurviveForget(KeepsASideTable):
    pass


@faulty("purge")
class EmbeddingsWaitForTheSweep(KeepsASideTable):
    def sweep(self):
        super().sweep()
        drop(self.rows, self.is_erased)


@faulty("purge")
class OverwrittenEmbeddingsSurvive(KeepsASideTable):
    def commit(self, selector):
        for record in self.doomed(selector):
            del self.rows[record.stamp]
        return super().commit(selector)

    def evict(self, record):
        super().evict(record)
        del self.rows[record.stamp]


@faulty("purge")
class ExpiredEmbeddingsSurvive(KeepsASideTable):
    def commit(self, selector):
        drop(self.rows, lambda record: selector.covers(record) and self.is_live(record))
        return super().commit(selector)


@faulty("purge")
class RestartRebuildsErasedEmbeddings(KeepsASideTable):
    def reset(self):
        super().reset()
        self.backup = {}

    def commit(self, selector):
        self.backup |= self.rows
        drop(self.rows, selector.covers)
        return super().commit(selector)

    def restart(self):
        self.rows |= self.backup


@faulty("purge")
class ReceiptBeforeReplicaAcknowledges(Fenced):
    def purge(self):
        super().purge()
        return True


@faulty("receipt", "audit")
class KeepsAHundredReceiptsAScope(Audited):
    def commit(self, selector):
        erasure = super().commit(selector)
        for old in [kept for kept in self.standing if kept.scope == selector.scope][:-100]:
            del self.standing[old]
        return erasure
