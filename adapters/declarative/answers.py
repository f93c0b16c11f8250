"""What a server answered, whichever way it was asked."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import jsonpath_rfc9535 as jsonpath

from forgetcheck.adapters.declarative.schema import Outcome
from forgetcheck.adapters.declarative.templates import Fields


class NoAnswer(Exception):
    """The outcome of the call is unknown."""


@dataclass
class Answer:
    outcome: Outcome
    text: str = ""
    # An HTTP status, or nothing; and the address of the next page, from a Link header.
    code: str = ""
    next_link: str | None = None

    @cached_property
    def document(self) -> Any:
        try:
            return json.loads(self.text)
        except ValueError:
            raise NoAnswer(f"the reply is not JSON: {self.text!r}") from None

    def find(self, path: str) -> list[Any]:
        found = jsonpath.find(path, self.document).values() if self.text.strip() else []
        return [value for value in found if value is not None]

    def first(self, path: str | None) -> Any:
        return next(iter(self.find(path)), None) if path else None

    def wording(self) -> str:
        return f"{self.code} {self.text}".strip()


class Transport(Protocol):
    def send(self, request: Any, fields: Fields, page_url: str | None = None) -> Answer: ...

    def close(self) -> None: ...
