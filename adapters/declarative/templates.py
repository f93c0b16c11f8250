"""Fills `{name}` from an operation and `${NAME}` from the environment. What is filled in stays data."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus

from forgetcheck.spec.errors import BadInput

_PLACEHOLDER = re.compile(r"\$\{(?P<variable>\w+)\}|\{(?P<field>\w+)\}")
# A shorter secret is hidden only as a whole word, or it would be cut out of innocent text.
_DISTINCTIVE = 6
_EXCERPT = 400

Fields = Mapping[str, Any]


def fields_in(template: Any) -> set[str]:
    return {match["field"] for match in _placeholders(template) if match["field"]}


def _placeholders(template: Any) -> Iterator[re.Match[str]]:
    if isinstance(template, str):
        yield from _PLACEHOLDER.finditer(template)
    elif isinstance(template, dict | list):
        for part in [*template, *template.values()] if isinstance(template, dict) else template:
            yield from _placeholders(part)


class Templates:
    """Knows the environment variables that one file names, and keeps their values out of any result."""

    def __init__(self, document: Any) -> None:
        names = sorted({match["variable"] for match in _placeholders(document) if match["variable"]})
        if unset := [name for name in names if not os.environ.get(name, "").strip()]:
            raise BadInput(f"the environment variable {unset[0]} is not set")
        # A token read from a file often ends in a newline.
        self._variables = {name: os.environ[name].strip() for name in names}
        self._secrets: dict[str, str] = {}
        self._any_secret = re.compile("(?!)")
        for name, value in self._variables.items():
            self.keep_secret(value, f"${{{name}}}")

    def keep_secret(self, secret: str, shown_as: str) -> None:
        self._secrets |= dict.fromkeys(_spellings(secret), shown_as)
        longest_first = sorted(self._secrets, key=len, reverse=True)
        self._any_secret = re.compile("|".join(map(_secret_pattern, longest_first)))

    def text(self, template: str, fields: Fields, escape: Callable[[str], str] = str) -> str:
        """One pass, so that a placeholder inside a name is left as it is."""

        def fill(match: re.Match[str]) -> str:
            if match["variable"]:
                return escape(self._variables[match["variable"]])
            value = fields.get(match["field"])
            return escape("" if value is None else str(value))

        return _PLACEHOLDER.sub(fill, template)

    def data(self, template: Any, fields: Fields) -> Any:
        """A placeholder on its own keeps its type. If it has no value, its entry is left out."""
        if isinstance(template, dict):
            filled = {
                self.text(str(name), fields): self.data(part, fields) for name, part in template.items()
            }
            written = zip(filled.items(), template.values(), strict=True)
            return {name: value for (name, value), part in written if value is not None or part is None}
        if isinstance(template, list):
            return [self.data(part, fields) for part in template]
        if not isinstance(template, str):
            return template
        alone = _PLACEHOLDER.fullmatch(template)
        return fields.get(alone["field"]) if alone and alone["field"] else self.text(template, fields)

    def hide(self, text: str) -> str:
        return self._any_secret.sub(lambda match: self._secrets[match[0]], text)

    def hide_within(self, document: Any) -> Any:
        if isinstance(document, dict):
            return {self.hide(name): self.hide_within(part) for name, part in document.items()}
        if isinstance(document, list):
            return [self.hide_within(part) for part in document]
        return self.hide(document) if isinstance(document, str) else document

    def excerpt(self, text: str) -> str:
        """Cut only once secrets are hidden, since half of one would not be recognised."""
        return self.hide(text)[:_EXCERPT]


def _spellings(secret: str) -> set[str]:
    in_json = json.dumps(secret)[1:-1]
    sent = {secret, quote(secret, safe=""), quote_plus(secret), in_json, in_json.replace("/", r"\/")}
    return sent | {repr(form)[1:-1] for form in sent}


def _secret_pattern(secret: str) -> str:
    return re.escape(secret) if len(secret) >= _DISTINCTIVE else rf"(?<!\w){re.escape(secret)}(?!\w)"
