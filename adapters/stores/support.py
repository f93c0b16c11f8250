"""What the adapters of published libraries share."""

import functools
import hashlib
import json
import tempfile
import uuid
from collections.abc import Callable
from typing import ParamSpec

from forgetcheck.adapters.interface import Reply

P = ParamSpec("P")

OK: Reply = {"status": "ok"}
REFUSED: Reply = {"status": "refused"}
# How many results a search by text asks for.
TOP_K = 20


def unique_id(*names: str) -> str:
    """A UUID for these names, which no other names share. For stores whose ids are global."""
    return str(uuid.UUID(bytes=hashlib.sha256(json.dumps(names).encode()).digest()[:16], version=4))


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="forgetcheck-", ignore_cleanup_errors=True)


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
