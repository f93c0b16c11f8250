"""Counts the reads that could have shown a value that was erased, expired or in another scope."""

from collections.abc import Iterator

from forgetcheck.model.judge.history import History
from forgetcheck.model.judge.judgement import Check, Judgement
from forgetcheck.spec.operations import Operation


def count(history: History, found: Judgement) -> None:
    for read in history.reads:
        for value in read.values if read.values and read.path not in found.serving_ttl_paths else ():
            for write in history.sources(read, value):
                found.serving_paths.add(read.path)
                if write.ttl is not None:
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
            for check in set(_chances(history, read)):
                found.checks[check] += 1


def _could_leak(history: History, read: Operation) -> bool:
    return any(
        write.precedes(read) and not history.may_be_removed(write, read.end)
        for scope in history.keys
        if scope != read.scope
        for write in history.latest_in(scope, read)
    )


def _chances(history: History, read: Operation) -> Iterator[Check]:
    seen_kinds = set()
    for write in history.latest_asked(read):
        expired = history.deadlines.expired_since(write, read) is not None
        forget = history.erasure_of(write)
        if forget is not None and forget.precedes(read):
            if not expired and forget.forget_kind not in seen_kinds:
                seen_kinds.add(forget.forget_kind)
                yield Check("erasure", read.path, forget.forget_kind)
                miss = history.first_miss(write)
                if miss is not None and miss.precedes(read):
                    yield Check("resurrection", read.path, forget.forget_kind)
        elif expired and not history.may_be_removed(write, read.end):
            shifted = history.conditions.shifts(write.call, read.end)
            yield Check("one-clock" if shifted else "expiry", read.path)
