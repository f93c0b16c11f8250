"""Finds the event loop that a store's async fixtures ran on, or gives them one."""

import asyncio
import functools
import inspect
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from typing import Any

import pytest


def _is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)


class LoopWatcher:
    """A pytest plugin. It wraps the watched fixtures before pytest-asyncio or anyio does."""

    def __init__(self) -> None:
        self.watched: set[str] = set()
        self._loops: dict[str, asyncio.AbstractEventLoop] = {}

    def loop_of(self, fixtures: list[str]) -> asyncio.AbstractEventLoop | None:
        """The loop of whichever of these fixtures was set up last."""
        loops = [loop for name, loop in self._loops.items() if name in fixtures and not loop.is_closed()]
        return loops[-1] if loops else None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, object, object]:
        if fixturedef.argname not in self.watched or not _is_async(fixturedef.func):
            return (yield)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(fixturedef, "func", self._watching(fixturedef.argname, fixturedef.func))
            return (yield)

    def _watching(self, name: str, fixture: Callable[..., Any]) -> Callable[..., AsyncIterator[object]]:
        @functools.wraps(fixture)
        async def watching(**arguments: object) -> AsyncIterator[object]:
            self._loops.pop(name, None)
            self._loops[name] = asyncio.get_running_loop()
            if inspect.iscoroutinefunction(fixture):
                yield await fixture(**arguments)
            else:
                async for value in fixture(**arguments):
                    yield value

        return watching


class LoopLender:
    """A pytest plugin. It runs those async fixtures of a rule test that no other plugin took."""

    def __init__(self) -> None:
        self.lending = False
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        return self._runner.get_loop()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, object, object]:
        if not self.lending or not inspect.isasyncgenfunction(fixture := fixturedef.func):
            return (yield)

        def synchronous(**arguments: object) -> Iterator[object]:
            steps, loop = fixture(**arguments), self.loop
            yield loop.run_until_complete(anext(steps))
            loop.run_until_complete(anext(steps, None))

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(fixturedef, "func", synchronous)
            return (yield)

    def pytest_unconfigure(self) -> None:
        self._runner.close()
