"""Targets written in YAML: a built-in with options, an HTTP API, or an MCP server."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from forgetcheck.adapters.builtin import load_built_in, needing_extra
from forgetcheck.adapters.declarative.schema import (
    BuiltInWithOptions,
    HttpRequest,
    HttpStore,
    McpStore,
    ToolRequest,
)
from forgetcheck.adapters.interface import Adapter
from forgetcheck.spec.errors import BadInput
from forgetcheck.traces.yaml_files import convert, read_document

_KINDS: dict[str, Any] = {"target": BuiltInWithOptions, "http": HttpStore, "mcp": McpStore}
_REQUESTS: dict[str, Any] = {"http": HttpRequest, "mcp": ToolRequest}


def load_target(path: Path, options: Mapping[str, Any]) -> Callable[[], Adapter]:
    """Checks the file, and gives what opens its target. `options` override the file's."""
    try:
        target = _parse(read_document(path))
        if isinstance(target, BuiltInWithOptions):
            return load_built_in(target.target, {**target.options, **options})
        with needing_extra(path.name, "http" if isinstance(target, HttpStore) else "mcp"):
            from forgetcheck.adapters.declarative.opening import prepare

            return prepare(target, path, options)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def _parse(document: Any) -> BuiltInWithOptions | HttpStore | McpStore:
    kinds = [kind for kind in _KINDS if isinstance(document, dict) and kind in document]
    if len(kinds) != 1:
        raise BadInput("a target file needs exactly one of the fields `target`, `http` and `mcp`")
    if document.get("forgetcheck", 1) != 1:
        raise BadInput(f"this version of forgetcheck reads format 1, not {document['forgetcheck']!r}")
    (kind,) = kinds
    # One by one, since msgspec does not say under which key of a mapping a mistake lies.
    for method in ("read", "forget"):
        if kind in _REQUESTS and isinstance(requests := document.get(method), dict):
            for name, request in requests.items():
                convert(request, _REQUESTS[kind], f"{method}.{name}")
    target: BuiltInWithOptions | HttpStore | McpStore = convert(document, _KINDS[kind])
    return target
