"""OpenTelemetry traces of model calls."""

from collections.abc import Callable
from itertools import count
from typing import Any

from ctxtui.formats.reading import Reading
from ctxtui.formats.traces.calls import TracedCall, TracedCalls
from ctxtui.formats.traces.conventions import model_call
from ctxtui.formats.traces.spans import holds_spans, spans_in
from ctxtui.formats.wire.common import as_text


def recognizes(record: Any) -> bool:
    return holds_spans(record)


def reader(reading: Reading) -> Callable[[Any], None]:
    calls, numbers = TracedCalls(reading), count()

    def read(record: Any) -> None:
        for span in spans_in(record):
            name = f"{span.trace}/{span.id or next(numbers)}"
            calls.link(name, f"{span.trace}/{span.parent}")
            if call := model_call(span.attributes, span.events):
                errors = (fields.get("exception.message") for event, fields in span.events if event == "exception")
                calls.add(name, TracedCall(span.trace, span.start, span.end, call, as_text(next(errors, None))))

    return read
