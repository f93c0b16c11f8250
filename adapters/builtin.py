"""The built-in targets. A store is imported only when it is loaded."""

import importlib
import inspect
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import requires
from typing import Any, get_type_hints

import msgspec

from forgetcheck.adapters.interface import Adapter
from forgetcheck.spec.errors import AdapterBroke, BadInput


@dataclass(frozen=True)
class BuiltIn:
    # `module:factory` under `forgetcheck.adapters.stores`. Its keyword parameters are the options.
    factory: str
    summary: str
    extra: str | None = None
    # The extra's distributions, the store's own first, and the program that the target starts.
    packages: tuple[str, ...] = ()
    program: str | None = None


_LANGGRAPH = "langgraph-checkpoint"

BUILT_INS = {
    "reference": BuiltIn("reference:ReferenceStore", "The reference machine"),
    "langgraph-memory": BuiltIn("langgraph:memory", "LangGraph's InMemoryStore", "langgraph", (_LANGGRAPH,)),
    "langgraph-sqlite": BuiltIn(
        "langgraph:sqlite", "LangGraph's SqliteStore", "langgraph", (f"{_LANGGRAPH}-sqlite", "orjson")
    ),
    "langgraph-postgres": BuiltIn(
        "langgraph_postgres:LangGraphPostgres",
        "LangGraph's PostgresStore",
        "langgraph-postgres",
        (f"{_LANGGRAPH}-postgres", "psycopg"),
        "postgres",
    ),
    "mem0": BuiltIn("mem0:Mem0", "mem0's Memory, on local Qdrant", "mem0", ("mem0ai",)),
    "mcp-memory": BuiltIn(
        "mcp_memory:McpMemory",
        "The MCP memory server",
        "mcp",
        ("mcp", "jsonpath-rfc9535"),
        "mcp-server-memory",
    ),
    "anthropic-memory": BuiltIn(
        "anthropic_memory:AnthropicMemory", "Anthropic's file memory tool", "anthropic", ("anthropic",)
    ),
    "chroma": BuiltIn("chroma:Chroma", "Chroma's persistent client", "chroma", ("chromadb",)),
    "qdrant": BuiltIn("qdrant:Qdrant", "Qdrant's client in local mode", "qdrant", ("qdrant-client",)),
    "postgres-reference": BuiltIn(
        "postgres_reference:open_store",
        "A store on PostgreSQL that meets every rule",
        "postgres",
        ("psycopg",),
        "postgres",
    ),
    "postgres-naive": BuiltIn(
        "postgres_naive:open_store", "PostgreSQL, as it is usually used", "postgres", ("psycopg",), "postgres"
    ),
    "redis-replica": BuiltIn(
        "redis_replica:open_store",
        "Redis with replica reads and a cache",
        "redis",
        ("redis",),
        "redis-server",
    ),
}


def load_built_in(name: str, options: Mapping[str, Any]) -> Callable[[], Adapter]:
    """What opens the target with these options, once they have been checked."""
    if name not in BUILT_INS:
        raise BadInput(f"unknown target {name!r}; the built-in targets are {', '.join(BUILT_INS)}")
    module, _, attribute = BUILT_INS[name].factory.partition(":")
    guard = partial(needing_extra, name, BUILT_INS[name].extra)
    with guard():
        factory = getattr(importlib.import_module(f"forgetcheck.adapters.stores.{module}"), attribute)
    arguments = _checked_options(name, factory, options)

    def open_store() -> Adapter:
        with guard():
            adapter: Adapter = factory(**arguments)
        return adapter

    return open_store


def install_command(extra: str) -> str:
    """Names the extra's own packages, which works however forgetcheck was installed."""
    return shlex.join(["pip", "install", *_packages_of(extra)])


def _packages_of(extra: str) -> Iterator[str]:
    from packaging.requirements import Requirement

    for requirement in map(Requirement, requires("forgetcheck") or ()):
        if requirement.marker and requirement.marker.evaluate({"extra": extra}):
            requirement.marker = None
            if requirement.name != "forgetcheck":
                yield str(requirement)
                continue
            for included in sorted(requirement.extras):
                yield from _packages_of(included)


@contextmanager
def needing_extra(target: str, extra: str | None) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        if extra is None:
            raise
        cause = str(error).partition("\n")[0]
        raise AdapterBroke(f"{target} cannot be loaded ({cause}); run: {install_command(extra)}") from error


def _checked_options(name: str, factory: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(factory).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return dict(options)
    checked = {}
    for option, value in options.items():
        if option not in parameters:
            raise BadInput(f"{name} has no option {option!r}; it has {', '.join(parameters) or 'none'}")
        hints = get_type_hints(factory.__init__ if inspect.isclass(factory) else factory)
        try:
            checked[option] = msgspec.convert(value, hints.get(option, Any), strict=False)
        except msgspec.ValidationError as error:
            raise BadInput(f"option {option} of {name}: {error}") from None
    return checked
