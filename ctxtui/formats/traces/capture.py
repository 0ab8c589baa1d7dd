"""What `ctxtui run` recorded. `source/captures.py` has the format."""

from collections.abc import Callable
from typing import Any

from ctxtui.errors import CtxtuiError, InputError
from ctxtui.formats.reading import Reading
from ctxtui.formats.series.logged import LoggedRequest
from ctxtui.formats.series.requests import RequestReader
from ctxtui.formats.traces.http import add_request, add_response
from ctxtui.formats.wire.common import MOST_SECONDS, as_count, as_text, as_tokens, checked_object, first_object
from ctxtui.source.captures import VERSION
from ctxtui.transcript import Timing

MARK = "ctxtui_capture"


def recognizes(record: Any) -> bool:
    return MARK in first_object(record)


def reader(reading: Reading) -> Callable[[Any], None]:
    requests = RequestReader(reading)
    waiting: dict[int | None, LoggedRequest] = {}

    def read(value: Any) -> None:
        record = checked_object(value, "a line of a capture")
        if MARK in record:
            _check_version(record[MARK], reading.name)
            # Captures may have been joined, and each numbers its calls from 1.
            waiting.clear()
        elif "request" in record:
            about = {"time": record.get("time"), "headers": record.get("headers")}
            if request := add_request(requests, as_text(record.get("url")), record["request"], about):
                request.timing = Timing()
                waiting[as_count(record.get("call"))] = request
        elif "response" not in record:
            reading.unknown("neither a request nor a reply")
        elif request := waiting.pop(as_count(record.get("call")), None):
            request.fault = as_text(record.get("fault"))
            request.timing = Timing(_seconds(record.get("first_token")), _seconds(record.get("duration")))
            add_response(requests, request, as_tokens(record.get("status")), record["response"])
            request.timing = request.timing._replace(hides_thinking=_hides_thinking(request))

    # `jq -s` makes one list of the lines.
    return lambda value: reading.each(value, read, "line")


def _check_version(version: Any, name: str) -> None:
    if type(version) is not int:
        raise InputError("its version is not a number.")
    # An InputError would skip this line alone, and the rest would be misread.
    if version > VERSION:
        cause = f"this capture's format is version {version}, and this ctxtui reads up to version {VERSION}"
        raise CtxtuiError(f"{name}: {cause}. Upgrade ctxtui to open it.")


def _hides_thinking(request: LoggedRequest) -> bool:
    thoughts = [unit.part for unit in request.reply if unit.part.kind == "thinking"]
    usage = request.answer.usage if request.answer else None
    return any(part.opaque for part in thoughts) or bool(usage and usage.thinking and not thoughts)


def _seconds(value: Any) -> float | None:
    return round(value, 6) if type(value) in (int, float) and 0 <= value < MOST_SECONDS else None
