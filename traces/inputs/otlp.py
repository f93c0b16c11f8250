"""OTLP/JSON that holds OpenTelemetry's memory spans."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from hashlib import sha256
from typing import Any

import msgspec

from forgetcheck.traces.rows import BadRow, NotJson, Row, as_text, canonical, decode
from forgetcheck.traces.times import instant

# Starts the value of a record whose content was not captured. Such a record is judged by its id.
NO_CONTENT = "\x01"

OTHER_SPANS = "spans left out, as they are not memory operations"
NAMELESS_WRITES = "write spans that name no record, for which the log was judged as --partial"
NAMELESS_STORES = "operations that name no store though others do, for which the log was judged as --partial"
VAGUE_DELETES = "delete spans that do not name their record or store, and so promise nothing"
OTHER_SIGNALS = "batches of OTLP metrics or logs left out"
BROKEN_RECORDS = "spans whose gen_ai.memory.records is cut short or malformed, and was not used"

_SIGNALS = ("resourceSpans", "resourceMetrics", "resourceLogs")
_OPS = {
    "create_memory": "write",
    "update_memory": "write",
    "upsert_memory": "write",
    "search_memory": "read",
    "delete_memory": "forget",
    "delete_memory_store": "forget",
}


class _Attribute(msgspec.Struct):
    key: str
    value: dict[str, Any] | None = None


class _Status(msgspec.Struct):
    code: int | str = 0


class _Span(msgspec.Struct, rename="camel"):
    span_id: str | None = None
    start_time_unix_nano: int | str | None = None
    end_time_unix_nano: int | str | None = None
    attributes: list[_Attribute] = []
    status: _Status | None = None


class _ScopeSpans(msgspec.Struct):
    spans: list[_Span] = []


class _ResourceSpans(msgspec.Struct, rename="camel"):
    scope_spans: list[_ScopeSpans] = []


def starts(first_line: bytes) -> bool:
    return any(f'"{signal}"'.encode() in first_line[:64] for signal in _SIGNALS)


def is_otlp(raw: Row) -> bool:
    return "op" not in raw and not raw.keys().isdisjoint(_SIGNALS)


def otlp_rows(raw: Row, tally: Counter[str]) -> Iterator[Row]:
    """One row for each record of each memory span."""
    if "resourceSpans" not in raw:
        tally[OTHER_SIGNALS] += 1
        return
    try:
        resources = msgspec.convert(raw["resourceSpans"], list[_ResourceSpans])
    except msgspec.ValidationError as error:
        raise BadRow(f"not OTLP/JSON: {error}") from None
    for span in (span for resource in resources for scope in resource.scope_spans for span in scope.spans):
        try:
            attributes = {
                a.key: _plain(a.value) for a in span.attributes if a.key.startswith(("gen_ai", "error"))
            }
        except (AttributeError, KeyError, TypeError):
            raise BadRow("not OTLP/JSON: a span has a malformed attribute") from None
        if (name := as_text(attributes.get("gen_ai.operation.name"))) in _OPS:
            yield from _span_rows(name, span, attributes, tally)
        else:
            tally[OTHER_SPANS] += 1


def _span_rows(name: str, span: _Span, attributes: Row, tally: Counter[str]) -> Iterator[Row]:
    has_failed = "error.type" in attributes or (span.status and span.status.code in (2, "STATUS_CODE_ERROR"))
    scope = as_text(attributes.get("gen_ai.memory.store.id") or "")
    row = {
        "op": _OPS[name],
        "id": span.span_id,
        "scope": scope,
        "call": _time(span.start_time_unix_nano),
        "return": _time(span.end_time_unix_nano),
        "status": "unknown" if has_failed else "ok",
    }
    records = _records(attributes, tally)
    named = attributes.get("gen_ai.memory.record.id")
    if row["op"] == "read":
        row |= {"path": name, "complete": False}
        yield from (
            row | {"key": key, "values": [_value(scope, key, content)]} for key, content in records or []
        )
        if not records:
            yield row | {"values": records}
        return
    if named is not None and len(records or []) <= 1:
        records = [(as_text(named), records[0][1] if records else None)]
    if name == "delete_memory_store" and scope:
        yield row
    elif row["op"] == "forget":
        keys = [key for key, _ in records or [] if key is not None]
        yield from (row | {"key": key} for key in keys)
        if not keys:
            tally[VAGUE_DELETES] += 1
            yield row | {"status": "unknown"}
    elif records:
        yield from (row | {"key": key, "value": _value(scope, key, content)} for key, content in records)
    elif records is None:
        tally[NAMELESS_WRITES] += 1


def _records(attributes: Row, tally: Counter[str]) -> list[tuple[str | None, Any]] | None:
    """Each record's id and content, or None if the span does not say."""
    records = attributes.get("gen_ai.memory.records")
    if records is None:
        return [] if str(attributes.get("gen_ai.memory.record.count")) == "0" else None
    try:
        records = [_unquoted(record) for record in _unquoted(records)]
        pairs = [(record.get("id"), record.get("content")) for record in records]
    except (NotJson, AttributeError, TypeError):
        tally[BROKEN_RECORDS] += 1
        return None
    if (None, None) in pairs:
        tally[BROKEN_RECORDS] += 1
        return None
    return [(None if key is None else as_text(key), content) for key, content in pairs]


def _unquoted(raw: Any) -> Any:
    """SDKs with no nested attributes send JSON in a string."""
    return decode(raw.encode(errors="replace")) if isinstance(raw, str) else raw


def _value(scope: str, key: str | None, content: Any) -> str:
    return (
        NO_CONTENT + sha256(ascii((scope, key)).encode()).hexdigest()
        if content is None
        else canonical(content)
    )


def _time(nanoseconds: int | str | None) -> float | Decimal | None:
    try:
        return None if nanoseconds in (None, 0, "0") else instant(nanoseconds, Decimal("1e-9"))
    except ValueError:
        raise BadRow("a span's time is not in nanoseconds since the epoch") from None


def _plain(value: dict[str, Any] | None) -> Any:
    """An AnyValue as ordinary JSON."""
    for kind, content in (value or {}).items():
        if kind == "arrayValue":
            return [_plain(item) for item in content.get("values", [])]
        if kind == "kvlistValue":
            return {item["key"]: _plain(item.get("value")) for item in content.get("values", [])}
        return content
    return None
