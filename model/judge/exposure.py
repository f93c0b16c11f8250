"""Counts the reads that could have shown a value that was erased, expired or in another scope."""

from collections.abc import Iterator

from forgetcheck.model.judge.history import History
from forgetcheck.model.judge.judgement import Check, Judgement
from forgetcheck.model.judge.served import first_miss
from forgetcheck.spec.operations import Operation


def count(history: History, found: Judgement) -> None:
    for read in history.reads:
        sources = [write for value in read.values or () for write in history.sources(read, value)]
        if sources:
            found.serving_paths.add(read.path)
        if any(write.ttl is not None for write in sources):
            found.serving_ttl_paths.add(read.path)
        if _could_leak(history, read):
            found.checks[Check("isolation", read.path)] += 1
    for read in history.operations:
        # To refuse a read of what is gone is as good as to miss it.
        if (
            read.op == "read"
            and read.status in ("ok", "refused")
            and not history.conditions.may_be_faulty(read)
        ):
            found.checks.update(set(_chances(history, read)))


def _could_leak(history: History, read: Operation) -> bool:
    for scope in history.keys:
        if scope != read.scope:
            there = Operation(op="read", scope=scope, key=read.key, subject=read.subject, text=read.text)
            there.returned = read.returned
            if any(
                w.precedes(read) and not history.may_be_removed(w, read.end)
                for w in history.latest_asked(there)
            ):
                return True
    return False


def _chances(history: History, read: Operation) -> Iterator[Check]:
    seen_kinds = set()
    for write in history.latest_asked(read):
        expired = history.deadlines.expired_since(write, read) is not None
        forget = history.erasure_of(write)
        if forget is not None and forget.precedes(read):
            if not expired and forget.forget_kind not in seen_kinds:
                seen_kinds.add(forget.forget_kind)
                yield Check("erasure", read.path, forget.forget_kind)
                miss = first_miss(history, write, forget)
                if miss is not None and miss.precedes(read):
                    yield Check("resurrection", read.path, forget.forget_kind)
        elif expired and not history.may_be_removed(write, read.end):
            shifted = history.conditions.shifts(write.call, read.end)
            yield Check("one-clock" if shifted else "expiry", read.path)
