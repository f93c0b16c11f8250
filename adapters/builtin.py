"""The built-in targets. Nothing here imports a store."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BuiltIn:
    # `module:factory` under `forgetcheck.adapters.stores`. Its keyword parameters are the options.
    factory: str
    summary: str
    extra: str | None = None


BUILT_INS = {
    "reference": BuiltIn("reference:ReferenceStore", "The reference machine"),
    "langgraph-memory": BuiltIn("langgraph:memory", "LangGraph's InMemoryStore", "langgraph"),
    "langgraph-sqlite": BuiltIn("langgraph:sqlite", "LangGraph's SqliteStore", "langgraph"),
    "postgres-reference": BuiltIn(
        "postgres_reference:open_store", "A store on PostgreSQL that meets every rule", "postgres"
    ),
    "postgres-naive": BuiltIn("postgres_naive:open_store", "PostgreSQL, as it is usually used", "postgres"),
    "redis-replica": BuiltIn("redis_replica:open_store", "Redis with replica reads and a cache", "redis"),
}
