"""What the adapters of published libraries share."""

import functools
from collections.abc import Callable
from typing import ParamSpec

from forgetcheck.adapters.interface import Reply

P = ParamSpec("P")

OK: Reply = {"status": "ok"}
REFUSED: Reply = {"status": "refused"}
# How many results a search by text asks for.
TOP_K = 20


def refusing(*errors: type[Exception]) -> Callable[[Callable[P, Reply]], Callable[P, Reply]]:
    """Turns the errors by which a store rejects a call, before it has any effect, into `refused`."""

    def decorate(method: Callable[P, Reply]) -> Callable[P, Reply]:
        @functools.wraps(method)
        def call(*args: P.args, **kwargs: P.kwargs) -> Reply:
            try:
                return method(*args, **kwargs)
            except errors:
                return REFUSED

        return call

    return decorate
