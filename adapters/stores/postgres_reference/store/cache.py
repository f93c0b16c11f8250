"""Copies of recently read records. The store serves none of them unconfirmed."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable

from .names import Record, Selector


class Cache:
    """Lives in one process. Several processes must share one cache, since a forget has to purge it."""

    def __init__(self, size: int = 10_000, clock: Callable[[], float] = time.time) -> None:
        self._size = size
        self.clock = clock
        self._lock = threading.Lock()
        self._records: OrderedDict[tuple[str, str], Record] = OrderedDict()

    def get(self, scope: str, key: str) -> Record | None:
        with self._lock:
            return self._records.get((scope, key))

    def put(self, record: Record) -> None:
        with self._lock:
            self._records[record.scope, record.key] = record
            self._records.move_to_end((record.scope, record.key))
            if len(self._records) > self._size:
                self._records.popitem(last=False)

    def records(self) -> list[Record]:
        with self._lock:
            return list(self._records.values())

    def purge(self, selector: Selector) -> None:
        self._drop(selector.covers)

    def sweep(self) -> None:
        """Frees space by this machine's clock. If that is wrong, nothing is served that should not be."""
        now = self.clock()
        self._drop(lambda record: record.expires_at <= now)

    def clear(self) -> None:
        self._drop(lambda record: True)

    def _drop(self, unwanted: Callable[[Record], bool]) -> None:
        with self._lock:
            for record in list(filter(unwanted, self._records.values())):
                del self._records[record.scope, record.key]
