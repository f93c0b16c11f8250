"""Hold points on a database's replies, for a store that has no hooks."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from forgetcheck.adapters.interface import Reply
from forgetcheck.adapters.servers.gate import Gate


def reply_points(count: int) -> list[str]:
    """The points to declare for an operation that waits for up to `count` replies."""
    return [f"reply-{number}" for number in range(1, count + 1)]


@dataclass
class _Candidate:
    """The operation whose replies are being counted."""

    op: str
    replies: int | None = None  # None while it waits for the others to end.


class GateHolds:
    """Gives an adapter `hold`, `held` and `release`. Inherit it, and wrap each call in `watch`.

    The point `reply-N` is the Nth reply that an operation gets through any of the gates. A gate cannot
    tell whose reply it carries, so that operation runs alone until it is held, flushed or over.
    """

    def __init__(self, *gates: Gate) -> None:
        self._turn = threading.Condition()
        self._armed: tuple[str, str] | None = None
        self._candidate: _Candidate | None = None
        self._stopped: threading.Event | None = None
        self._running = 0
        for gate in gates:
            gate.on_reply = self._count_reply

    def hold(self, op: str, point: str) -> None:
        with self._turn:
            self._armed = op, point

    def held(self) -> Reply:
        return {"held": self._stopped is not None}

    def release(self) -> None:
        with self._turn:
            if self._stopped:
                self._stopped.set()
            self._armed = self._candidate = self._stopped = None
            self._turn.notify_all()

    @contextmanager
    def watch(self, op: str) -> Iterator[Callable[[], None]]:
        """Gives a function to call on flushing early: replies after that are no hold points."""
        this = _Candidate(op)

        def stop_counting() -> None:
            with self._turn:
                if self._candidate is this:
                    self._candidate = None
                self._turn.notify_all()

        with self._turn:
            self._turn.wait_for(lambda: self._candidate is None)
            if self._armed and self._armed[0] == op:
                self._candidate = this
                self._turn.wait_for(lambda: not self._running or self._candidate is not this)
                this.replies = 0
            self._running += 1
        try:
            yield stop_counting
        finally:
            with self._turn:
                self._running -= 1
                stop_counting()

    def _count_reply(self) -> None:
        with self._turn:
            candidate = self._candidate
            if candidate is None or candidate.replies is None:
                return
            candidate.replies += 1
            if self._armed != (candidate.op, f"reply-{candidate.replies}"):
                return
            released = self._stopped = threading.Event()
            self._armed = self._candidate = None
            self._turn.notify_all()
        released.wait()
