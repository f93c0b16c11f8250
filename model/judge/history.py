"""A history, indexed for the questions that the rules ask of it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from operator import attrgetter

from forgetcheck.model.judge.conditions import Conditions
from forgetcheck.model.judge.deadlines import Deadlines
from forgetcheck.model.judge.selectors import Selector, asks_for, selector_of, selectors_covering
from forgetcheck.model.judge.spans import Spans
from forgetcheck.spec.declaration import Declaration
from forgetcheck.spec.operations import Operation

_CALL = attrgetter("call")
_END = attrgetter("end")


class History:
    def __init__(self, operations: Iterable[Operation], store: Declaration, canaries: bool) -> None:
        self.operations = sorted(operations, key=_CALL)
        self.store = store
        self.canaries = canaries

        # A refused operation had no effect, so it is in none of these.
        self.by_op: defaultdict[str, list[Operation]] = defaultdict(list)
        self.writes_of: defaultdict[str | None, list[Operation]] = defaultdict(list)
        self.keys: defaultdict[str | None, dict[str | None, None]] = defaultdict(dict)
        self.forgets: dict[Selector, list[Operation]] = {}
        self._writes: defaultdict[Selector, list[Operation]] = defaultdict(list)
        self._same_value: defaultdict[tuple[Selector, str | None], list[Operation]] = defaultdict(list)
        self._lookups: defaultdict[Selector, list[Operation]] = defaultdict(list)
        for operation in self.operations:
            if operation.status != "refused":
                self._index(operation)

        # Reads that say what came back.
        self.reads = [r for r in self.by_op["read"] if r.status == "ok" and r.values is not None]
        self.conditions = Conditions(self.operations)
        self.deadlines = Deadlines(store, self.first_seen, self.lookups_reaching)
        self.writes_under = cache(self._writes_under)
        self.erasures = cache(self._erasures)
        self.attempts = cache(self._attempts)
        self._candidates = cache(self._candidates_under)
        self._lookup_spans = cache(self._lookups_under)

    def _index(self, operation: Operation) -> None:
        self.by_op[operation.op].append(operation)
        if operation.op == "write":
            self.writes_of[operation.value].append(operation)
            self.keys[operation.scope][operation.key] = None
            for selector in selectors_covering(operation):
                self._writes[selector].append(operation)
                self._same_value[selector, operation.value].append(operation)
        elif operation.op == "forget":
            self.forgets.setdefault(selector_of(operation), []).append(operation)
        elif operation.op in ("read", "touch"):
            self._lookups[selector_of(operation)].append(operation)

    def _writes_under(self, selector: Selector) -> Spans:
        return Spans(self._writes.get(selector, ()), self.written_by)

    def _erasures(self, selector: Selector) -> Spans:
        return Spans((f for f in self.forgets.get(selector, ()) if f.status == "ok"), _END)

    def _attempts(self, selector: Selector) -> Spans:
        """Forgets that may act. A pending one may finish its work at any later time."""
        return Spans(self.forgets.get(selector, ()), lambda f: f.end if f.status == "ok" else math.inf)

    def _lookups_under(self, selector: Selector) -> Spans:
        return Spans(self._lookups.get(selector, ()), _END)

    def _candidates_under(self, selector: Selector, value: str) -> Spans:
        return Spans(self._same_value.get((selector, value), ()), _END)

    def sources(self, read: Operation, value: str) -> Iterator[Operation]:
        """The writes from which `read` may have got `value`, latest first."""
        # A canary under the wrong key is still that canary. In a log it may be a coincidence.
        by_key = read.key is not None and not self.canaries
        writes = self._candidates(selector_of(read) if by_key else Selector(read.scope), value)
        return (writes.operations[i] for i in reversed(range(writes.count_called_by(read.end))))

    @cached_property
    def _first_reads(self) -> dict[int, Operation]:
        first: dict[int, Operation] = {}
        for read in self.reads:
            for value in read.values or ():
                sources = self.sources(read, value)
                only = next(sources, None)
                if only is not None and next(sources, None) is None:
                    first[id(only)] = min(first.get(id(only), read), read, key=_END)
        return first

    def first_seen(self, write: Operation) -> Operation | None:
        """The first read to return what no other write could have given it."""
        return self._first_reads.get(id(write))

    def proof_of(self, write: Operation) -> Operation:
        """The write, or a read of its value, whichever first shows that it has happened."""
        seen = self.first_seen(write)
        return seen if seen is not None and seen.end < write.end else write

    def written_by(self, write: Operation) -> float:
        return self.proof_of(write).end

    def erasure_of(self, write: Operation) -> Operation | None:
        """The first forget to return `ok` having surely covered `write`."""
        since = self.written_by(write)
        forgets = (
            self.erasures(s).soonest_after(since) for s in selectors_covering(write) if s in self.forgets
        )
        return min((forget for forget in forgets if forget is not None), key=_END, default=None)

    def may_be_removed(self, write: Operation, by: float) -> bool:
        """Whether an overwrite or a forget may have taken the value away by that time."""
        same_key = self.writes_under(Selector(write.scope, key=write.key))
        count = same_key.count_called_by(by)
        if count == 0 or same_key.operations[count - 1] is not write:
            return True
        return same_key.touches(write.call, by, among_first=count - 1) or any(
            self.attempts(s).touches(write.call, by) for s in selectors_covering(write) if s in self.forgets
        )

    def lookups_reaching(self, write: Operation) -> list[Spans]:
        """The reads and touches that may have reached this write's record, by selector."""
        return [self._lookup_spans(selector) for selector in selectors_covering(write)]

    def latest_asked(self, read: Operation) -> Iterator[Operation]:
        """For each key that `read` asks about, the last write called before it returned."""
        for key in self.keys.get(read.scope, ()) if read.key is None else (read.key,):
            writes = self.writes_under(Selector(read.scope, key=key))
            count = writes.count_called_by(read.end)
            if count and asks_for(read, writes.operations[count - 1]):
                yield writes.operations[count - 1]
