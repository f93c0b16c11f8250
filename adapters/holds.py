"""Hold points for Python adapters."""

import asyncio
import threading

from forgetcheck.adapters.interface import Reply


class HoldPoints:
    """Gives an adapter `hold`, `held` and `release`. Inherit it, and call `reach` at each point."""

    def __init__(self) -> None:
        self._hold_lock = threading.Lock()
        self._armed: tuple[str, str] | None = None
        self._stopped: threading.Event | None = None

    def hold(self, op: str, point: str) -> None:
        with self._hold_lock:
            self._armed = op, point

    def held(self) -> Reply:
        return {"held": self._stopped is not None}

    def release(self) -> None:
        with self._hold_lock:
            if self._stopped is not None:
                self._stopped.set()
            self._armed = self._stopped = None

    def reach(self, op: str, point: str) -> None:
        """Stops here until `release`, if this point is armed."""
        if released := self._claim(op, point):
            released.wait()

    async def reach_async(self, op: str, point: str) -> None:
        if released := self._claim(op, point):
            await asyncio.to_thread(released.wait)

    def _claim(self, op: str, point: str) -> threading.Event | None:
        with self._hold_lock:
            if self._armed != (op, point):
                return None
            self._armed, self._stopped = None, threading.Event()
            return self._stopped
