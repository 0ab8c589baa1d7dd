"""Finds the spans in OTLP JSON, a Tempo or Jaeger export, or the output of a console exporter."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ctxtui.formats.wire.common import (
    as_count,
    as_object,
    as_text,
    checked_objects,
    list_field,
    object_field,
    objects_field,
    seconds,
)

CONTAINERS = (
    "resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans", "instrumentationLibrarySpans", "spans",
    "trace", "data",
)  # fmt: skip
Event = tuple[str, dict[str, Any]]


class TraceSpan(NamedTuple):
    trace: str
    id: str
    parent: str
    start: int
    end: int
    attributes: dict[str, Any]
    events: list[Event]


def holds_spans(record: Any) -> bool:
    return next(_raw_spans(record), None) is not None or "resourceSpans" in as_object(record)


def spans_in(record: Any) -> Iterator[TraceSpan]:
    for raw in _raw_spans(record):
        ids = {**as_object(raw.get("context")), **raw}
        references = [link.get("spanID") for link in objects_field(raw, "references")]
        start = _time(_first(raw, "startTimeUnixNano", "start_time_unix_nano", "startTime", "start_time"))
        end = _time(_first(raw, "endTimeUnixNano", "end_time_unix_nano", "endTime", "end_time"))
        events = objects_field(raw, "events")
        yield TraceSpan(
            trace=as_text(_first(ids, "traceId", "trace_id", "traceID")),
            id=as_text(_first(ids, "spanId", "span_id", "spanID")),
            parent=as_text(_first(raw, "parentSpanId", "parent_span_id", "parent_id") or next(iter(references), "")),
            start=start,
            end=end or start + (as_count(raw.get("duration")) or 0),
            attributes=_attributes(raw.get("attributes") or raw.get("tags")),
            events=[(as_text(event.get("name")), _attributes(event.get("attributes"))) for event in events],
        )


def _raw_spans(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for item in value:
            yield from _raw_spans(item)
    elif isinstance(value, dict):
        named = _first({**as_object(value.get("context")), **value}, "spanId", "span_id", "spanID")
        if named and ("attributes" in value or "tags" in value or "name" in value):
            yield value
        else:
            for key in CONTAINERS:
                yield from _raw_spans(value.get(key))


def _first(raw: dict[str, Any], *keys: str) -> Any:
    return next((raw[key] for key in keys if raw.get(key)), None)


def _time(value: Any) -> int:
    """In the log's own unit, or in nanoseconds for an ISO time."""
    if isinstance(value, str) and "T" in value:
        return round((seconds(value) or 0) * 1e9)
    return as_count(value) or 0


def _attributes(raw: Any) -> dict[str, Any]:
    if isinstance(raw, list):
        pairs = checked_objects(raw, "'attributes'")
        return {as_text(pair.get("key")): _unwrapped(pair.get("value")) for pair in pairs}
    return {str(key): value for key, value in as_object(raw).items()}


def _unwrapped(value: Any) -> Any:
    """OTLP wraps each value in an object whose one key is its type."""
    if not isinstance(value, dict):
        return value
    shape = str(next(iter(value), ""))
    if shape.startswith("array"):
        return [_unwrapped(item) for item in list_field(object_field(value, shape), "values")]
    if shape.startswith("kvlist"):
        return _attributes(object_field(value, shape).get("values"))
    return value.get(shape)
