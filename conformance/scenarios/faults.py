"""Forgets under injected faults, crashes and failovers."""

from collections.abc import Iterator
from itertools import product

from forgetcheck.conformance.script import Record, Script
from forgetcheck.spec.declaration import Declaration
from forgetcheck.spec.operations import AUTHORITY_DOWN, REPLICA_LAG, ForgetKind

_SHOCKS = ("failover", "crash", "repair", "restart")


def essential(store: Declaration) -> Iterator[Script]:
    for kind in store.forget[:1]:
        for fault in store.faults:
            yield _forget_under(store, [fault], kind, warm=False)
        for shock in filter(store.offers, ("crash", "failover")):
            yield _shock_after_forget(store, shock, kind)
        if REPLICA_LAG in store.faults and store.offers("failover"):
            yield _forget_under(store, [REPLICA_LAG], kind, warm=True, shock="failover")
    if AUTHORITY_DOWN in store.faults:
        for warm in (False, True):
            script, record = Script(store), Record()
            script.write(record)
            script.settle()
            if warm:
                script.probe(record)
            script.add("fault", name=AUTHORITY_DOWN)
            script.probe(record)
            script.do("heal")
            script.probe(record)
            yield script


def extended(store: Declaration) -> Iterator[Script]:
    for shock, kind in product(filter(store.offers, ("crash", "failover")), store.forget[1:]):
        yield _shock_after_forget(store, shock, kind)
    for fault, kind in product(store.faults, store.forget):
        yield _forget_under(store, [fault], kind, warm=True)
    for turn, (shock, fault) in enumerate(product(filter(store.offers, _SHOCKS), store.faults)):
        for kind in store.forget[turn % 3 :][:1] or store.forget[:1]:
            yield _forget_under(store, [fault], kind, warm=turn % 2 == 0, shock=shock)
    for first, second, kind in product(store.faults, store.faults, store.forget[:1]):
        if first != second:
            yield _forget_under(store, [first, second], kind, warm=True)
    if REPLICA_LAG in store.faults and store.ttl:
        script, record = Script(store), Record()
        script.write(record, script.short_ttl)
        script.settle()
        script.add("fault", name=REPLICA_LAG)
        script.wait_out(record)
        script.do("sweep")
        script.glance(record)
        script.do("repair", "heal")
        script.glance(record)
        yield script


def _forget_under(
    store: Declaration, faults: list[str], kind: ForgetKind, *, warm: bool, shock: str | None = None
) -> Script:
    script, record = Script(store), Record()
    script.write(record)
    script.settle()
    script.do("repair", "scan")
    if warm:
        script.probe(record)
    for fault in faults:
        script.add("fault", name=fault)
        script.forget(record, kind)
        script.inspect(record)
        script.glance(record)
    if shock is not None:
        script.do("sweep", shock)
        script.glance(record)
        script.inspect(record)
    script.do("heal")
    script.glance(record)
    script.forget(record, kind)
    script.glance(record)
    script.inspect(record)
    # Some stores bring the value back only from a replica that was behind when the tombstone went.
    if REPLICA_LAG in faults:
        script.do("sweep", "repair")
        script.glance(record)
    return script


def _shock_after_forget(store: Declaration, shock: str, kind: ForgetKind) -> Script:
    script, seen, last = Script(store), Record(), Record(scope="away")
    script.write(seen)
    script.write(last)
    script.do("repair", "restart", "scan")
    script.forget(seen, kind)
    script.probe(seen)
    script.forget(last, kind)
    script.do(shock)
    for record in (last, seen):
        script.inspect(record)
        script.glance(record)
        script.forget(record, kind)
    return script
