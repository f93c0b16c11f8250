"""Memory spans from the real OpenTelemetry SDK, in its own OTLP encoding."""

import json

import pytest
from audit.samples import SECRET, offending_lines

from forgetcheck import audit

REASON = "needs the SDK: pip install '.[dev]'"
sdk = pytest.importorskip("opentelemetry.sdk.trace", reason=REASON)
encoder = pytest.importorskip("opentelemetry.exporter.otlp.proto.common.trace_encoder", reason=REASON)
json_format = pytest.importorskip("google.protobuf.json_format", reason=REASON)


class Spans:
    """Each span lasts one nanosecond and starts two after the last, which no float could tell apart."""

    def __init__(self, path):
        self.path = path
        self.spans = []
        self._tracer = sdk.TracerProvider(shutdown_on_exit=False).get_tracer("memory")

    def add(self, name, *, store="s1", record=None, records=None, fails=False):
        attributes = {"gen_ai.operation.name": name}
        if store is not None:
            attributes["gen_ai.memory.store.id"] = store
        if record is not None:
            attributes["gen_ai.memory.record.id"] = record
        if records is not None:
            attributes["gen_ai.memory.records"] = json.dumps([{"id": i, "content": c} for i, c in records])
        start = 1_750_000_000_000_000_001 + 2 * len(self.spans)
        span = self._tracer.start_span(name, attributes=attributes, start_time=start)
        if fails:
            span.set_status(sdk.StatusCode.ERROR)
        span.end(start + 1)
        self.spans.append(span)

    def encoded(self, spans):
        return json_format.MessageToDict(encoder.encode_spans(spans), use_integers_for_enums=True)

    def audit(self, **options):
        self.path.write_text("".join(json.dumps(self.encoded([span])) + "\n" for span in self.spans))
        return audit(self.path, **options)


@pytest.fixture
def spans(tmp_path):
    return Spans(tmp_path / "spans.jsonl")


def erased_then_served(spans, written=(("m1", SECRET),), **forget):
    spans.add("create_memory", record="m1", records=written)
    spans.add("search_memory", records=[("m1", SECRET)])
    spans.add(**{"name": "delete_memory", "record": "m1", **forget})
    spans.add("search_memory", records=[("m1", SECRET)])


def test_a_deleted_record_that_a_search_returns(spans):
    erased_then_served(spans)
    spans.add("chat")
    spans.add("search_memory", store="s2", records=[("m1", SECRET)])
    result = spans.audit()
    assert offending_lines(result) == {"isolation": [6], "erasure": [4]}
    assert "spans left out, as they are not memory operations: 1" in result.notes
    assert "diagnosis" not in json.dumps(result.to_json())


def test_a_record_whose_content_was_not_captured_is_followed_by_its_id(spans):
    erased_then_served(spans, written=None)
    assert offending_lines(spans.audit()) == {"erasure": [4]}
    spans.add("upsert_memory", record="m1")
    spans.add("search_memory", records=[("m1", SECRET)])
    assert offending_lines(spans.audit()) == {"erasure": [4]}


def test_a_deleted_store(spans):
    erased_then_served(spans, name="delete_memory_store", record=None)
    assert offending_lines(spans.audit()) == {"erasure": [4]}


@pytest.mark.parametrize("forget", [{"fails": True}, {"record": None}])
def test_a_failed_or_vague_delete_promises_nothing(spans, forget):
    erased_then_served(spans, **forget)
    assert offending_lines(spans.audit()) == {}


def test_a_write_whose_id_the_store_chose_gets_it_from_the_searches(spans):
    spans.add("delete_memory", record="m1")
    spans.add("create_memory", records=[(None, SECRET)])
    spans.add("search_memory", records=[("m1", SECRET)])
    spans.add("delete_memory", record="m1")
    spans.add("search_memory", records=[("m1", SECRET)])
    assert offending_lines(spans.audit()) == {"erasure": [5]}
    spans.add("search_memory", records=[("m2", SECRET)])
    assert offending_lines(spans.audit()) == {}


def test_a_span_that_names_no_store_may_be_about_any(spans):
    spans.add("create_memory", store=None, records=[("m1", SECRET)])
    spans.add("delete_memory_store", store=None)
    spans.add("search_memory", store=None, records=[("m1", SECRET)])
    assert offending_lines(spans.audit()) == {}
    spans.add("search_memory", records=[("m1", SECRET)])
    assert spans.audit().rules["isolation"].verdict == "untested"


def test_metrics_in_the_same_file_are_counted_and_left_out(spans):
    erased_then_served(spans)
    spans.path.write_text('{"resourceMetrics":[]}\n' + json.dumps(spans.encoded(spans.spans)))
    result = audit(spans.path)
    assert offending_lines(result) == {"erasure": [2]}
    assert "batches of OTLP metrics or logs left out: 1" in result.notes


def test_where_writes_may_be_missing_it_cannot_tell(spans):
    erased_then_served(spans)
    sampled = spans.audit(partial=True)
    spans.add("create_memory")
    for result in (sampled, spans.audit()):
        assert (result.rules["erasure"].verdict, result.run["cannot_tell"]) == ("untested", 1)
        assert f"the first at {spans.path}:4" in result.rules["erasure"].reason


def test_searches_that_do_not_say_what_came_back_earn_no_pass(spans):
    spans.add("create_memory", record="m1")
    spans.add("delete_memory", record="m1")
    spans.add("search_memory")
    assert spans.audit().exit_status == 3


def test_one_indented_document_with_structured_records(spans):
    erased_then_served(spans)
    document = spans.encoded(spans.spans[::-1])
    fields = [{"key": k, "value": {"stringValue": v}} for k, v in (("id", "m1"), ("content", SECRET))]
    last = document["resourceSpans"][0]["scopeSpans"][0]["spans"][0]
    last["attributes"][-1]["value"] = {"arrayValue": {"values": [{"kvlistValue": {"values": fields}}]}}
    spans.path.write_text(json.dumps(document, indent=2))
    result = audit(spans.path)
    assert (result.rules["erasure"].count, result.rules["erasure"].findings[0].operations[0]["op"]) == (
        1,
        "write",
    )
