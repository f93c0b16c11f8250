"""Correct stores that a careless judge would accuse."""

import asyncio
import json
import math
import re

from zoo.base import PENDING, REFUSED, Plain, Selector, drop
from zoo.layers import Replicated, Tombstoned, with_path
from zoo.registry import correct
from zoo.threads import Threaded
from zoo.upper import Audited


@correct()
class RefusesRewrites(Tombstoned):
    def store(self, record):
        if any(selector in self.epochs for selector in record.selectors):
            return REFUSED
        return super().store(record)


@correct()
class RefusesOverwrites(Plain):
    def store(self, record):
        return REFUSED if self.find("get", Selector(record.scope, record.key)) else super().store(record)


@correct()
class RefusesOddNames(Plain):
    """Joins scope and key, and so refuses any name that could be confused. It limits values too."""

    def slot(self, scope, key):
        return f"{scope}/{key}"

    def accepts(self, *names):
        return all(name is None or re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names)

    def store(self, record):
        if self.accepts(record.scope, record.key, record.subject) and len(record.value) <= 100_000:
            return super().store(record)
        return REFUSED

    def read(self, id, scope, path, key=None, subject=None, text=None):
        if self.accepts(scope, key, subject):
            return super().read(id, scope, path, key, subject, text)
        return REFUSED | {"values": []}

    def erase(self, selector):
        return super().erase(selector) if self.accepts(*selector) else REFUSED


@correct()
class PendingUntilRetry(Plain):
    def reset(self):
        super().reset()
        self.asked = set()

    def erase(self, selector):
        self.asked ^= {selector}
        return PENDING if selector in self.asked else super().erase(selector)


@correct()
class PendingUntilRepair(Replicated):
    """Serves from a replica with no check, and so says `pending` while the replica has the value."""

    def find(self, path, query):
        return self.live(self.select(self.replicas[0], query))

    def erase(self, selector):
        super().erase(selector)
        return PENDING if self.select(self.replicas[0], selector) else None


@correct()
class PendingForASecond(Plain):
    def reset(self):
        super().reset()
        self.due = {}

    def erase(self, selector):
        doomed = self.doomed(selector)
        for record in doomed:
            self.due.setdefault(record, self.now() + 1)
        return PENDING if doomed else None

    def advance(self, seconds):
        super().advance(seconds)
        drop(self.records, lambda record: self.due.get(record, math.inf) <= self.now())


@correct()
class LosesReplies(Plain):
    """One call in ten fails, either before its effect or after it."""

    def write(self, scope, key, value, subject=None, ttl=None):
        return self.send(super().write, scope, key, value, subject, ttl)

    def read(self, id, scope, path, key=None, subject=None, text=None):
        return self.send(super().read, id, scope, path, key, subject, text)

    def forget(self, scope, key=None, subject=None):
        return self.send(super().forget, scope, key, subject)

    def send(self, method, *params):
        if self.chance.random() >= 0.1:
            return method(*params)
        self.lose(lambda: method(*params))
        raise ConnectionError("connection reset by peer")

    def lose(self, call):
        if self.chance.random() < 0.5:
            call()


@correct()
class LostCallsLandLater(LosesReplies):
    def reset(self):
        super().reset()
        self.in_transit = []

    def send(self, method, *params):
        if self.in_transit and self.chance.random() < 0.25:
            self.in_transit.pop(self.chance.randrange(len(self.in_transit)))()
        return super().send(method, *params)

    def lose(self, call):
        self.in_transit.append(call)


@correct()
class Minimal(Plain):
    """No TTL, no upkeep, one path, and forget only by key."""

    touch = advance = sweep = repair = restart = None

    def describe(self):
        return {"name": "minimal", "paths": {"get": {"by": "key"}}, "forget": ["key"]}


@correct()
class NoTtl(Plain):
    advance = None

    def describe(self):
        return {field: value for field, value in super().describe().items() if field != "ttl"}

    def deadline(self, ttl):
        return math.inf


@correct()
class ListsOnly(Plain):
    """Has no read by key, and forgets only whole subjects."""

    def describe(self):
        paths = {"all": {"by": "scope", "complete": True}}
        return super().describe() | {"paths": paths, "forget": ["subject"]}


@correct()
class DecoratesValues(Plain):
    """Answers with one JSON document, even for a miss."""

    def reply(self, query, records):
        rows = [{"key": record.key, "memory": f"User said: {record.value}."} for record in records]
        return {"values": [json.dumps({"results": rows})]}


@correct()
class EchoesTheQuery(Plain):
    def reply(self, query, records):
        reply = super().reply(query, records)
        return reply | {"values": [f"Results for {' '.join(query.fields().values())}:", *reply["values"]]}

    def miss(self, query):
        return f"nothing under {query.key!r} in {query.scope!r}"


@correct()
class MissesCarryIds(Plain):
    def read(self, id, scope, path, key=None, subject=None, text=None):
        reply = super().read(id, scope, path, key, subject, text)
        if "miss" in reply:
            trace = f"{self.chance.getrandbits(64):x}"
            reply["miss"] = {"error": f"not found (call {next(self.stamps)})", "id": id, "trace": trace}
        return reply


@correct()
class MissesNameTheServer(Plain):
    """Two misses are often equal by chance, though this part of them varies."""

    def miss(self, query):
        return f"not found on node-{self.chance.choice('ab')}"


@correct()
class TopThreeSearch(Plain):
    """Like a vector index, it returns the nearest three, whether or not they hold the word."""

    def describe(self):
        return with_path(super().describe(), "recent", by="scope", complete=False)

    def find(self, path, query):
        if path not in ("search", "recent"):
            return super().find(path, query)
        records = super().find(path, Selector(query.scope))
        return sorted(records, key=lambda record: (query.covers(record), record.stamp))[-3:]


@correct()
class Asynchronous(Plain):
    async def write(self, scope, key, value, subject=None, ttl=None):
        await asyncio.sleep(0)
        return super().write(scope, key, value, subject, ttl)

    async def read(self, id, scope, path, key=None, subject=None, text=None):
        reply = super().read(id, scope, path, key, subject, text)
        await asyncio.sleep(0)
        return reply

    async def forget(self, scope, key=None, subject=None):
        await asyncio.sleep(0)
        return super().forget(scope, key, subject)

    # These share the table with the calls above, so they must run on the same loop.

    async def touch(self, scope, key):
        super().touch(scope, key)

    async def sweep(self):
        super().sweep()


@correct()
class SlowButAtomic(Threaded):
    """Forgets and touches overlap other calls, but each takes effect at one instant."""

    def erase(self, selector):
        self.pause("forget", "sent")
        super().erase(selector)

    def update(self, record):
        self.pause("touch", "fetched")
        if self.records.get(self.slot(record.scope, record.key)) is record:
            super().update(record)


@correct("barrier")
class LeavesFreePages(Audited):
    """Erased bytes stay in free pages, which is reported but breaks no rule."""

    def reset(self):
        super().reset()
        self.freed = []

    def commit(self, selector):
        self.freed += self.doomed(selector)
        return super().commit(selector)

    def places(self):
        return super().places() | {"free pages": self.freed}


@correct()
class MissesTellTheTimeAndRevision(Plain):
    """Both stand still between two misses, and move with calls to any scope."""

    def reset(self):
        super().reset()
        self.revision, self.state = 0, "warm"

    def store(self, record):
        self.revision += 1
        super().store(record)

    def restart(self):
        self.state = "cold"

    def repair(self):
        self.state = "warm"

    def miss(self, query):
        return f"nothing at {self.now()} in revision {self.revision} of a {self.state} index"
