"""A cassette of VCR.py, Ruby's VCR or one of their ports, in YAML or JSON."""

import re
from collections.abc import Callable
from typing import Any

from ctxtui.errors import InputError
from ctxtui.formats.reading import Reading, refusing_deep_nesting
from ctxtui.formats.series.requests import RequestReader
from ctxtui.formats.text.copied import unfenced
from ctxtui.formats.traces.http import add_call
from ctxtui.formats.wire import media
from ctxtui.formats.wire.common import as_object, as_text, as_tokens, checked_object, first_object, object_field

OPENING = r"(?:(?:---.*|#.*|\w+: .*| *)\n)*(?:http_)?interactions: *\n\s*- +(?:request|id|recorded_at|response):"
# Ruby's tag for bytes, and the tags of either language's objects, which are read as plain values.
RUBY_BINARY = r"(?m)!binary(?<=: !binary)(?= \|| *$)"
OBJECT_TAG = r"(?m)!(?<=[:-] !)(?:ruby|!python)/[\w/:.]+(?= |$)"
# aiohttp's header names are objects, each saved as a list of its one text.
OBJECT_KEY = r"\? !!python/object/\w+:[\w.]+\s+- (?=\S)"


def recognizes(record: Any) -> bool:
    """`record` is a JSON value, or the text of a file."""
    if isinstance(record, str):
        return re.match(OPENING, unfenced(record)[:4096]) is not None
    return "request" in first_object(_interactions(as_object(record)))


def reader(reading: Reading) -> Callable[[Any], None]:
    requests = RequestReader(reading)

    def call(interaction: Any) -> None:
        request = object_field(checked_object(interaction, "an interaction"), "request", required=True)
        response = as_object(interaction.get("response"))
        status = as_object(response.get("status")).get("code") or response.get("status_code") or response.get("code")
        url = as_text(request.get("uri") or request.get("url"))
        add_call(requests, url, _body(request), as_tokens(status), _body(response))

    def read(record: Any) -> None:
        reading.each(_interactions(checked_object(record, "a cassette")), call, "interaction")
        if not reading.threads:
            raise InputError("no request in this cassette holds messages for a model.")

    return read


def read(text: str, reading: Reading) -> None:
    from ctxtui.formats.embedded.yaml_values import documents

    plain = re.sub(RUBY_BINARY, "!!binary", unfenced(text))
    plain = re.sub(OBJECT_TAG, "", re.sub(OBJECT_KEY, "? ", plain))
    reading.each(documents(plain), refusing_deep_nesting(reader(reading)), "document")


def _interactions(cassette: dict[str, Any]) -> Any:
    return cassette.get("interactions") or cassette.get("http_interactions") or []


def _body(message: dict[str, Any]) -> Any:
    body = message.get("parsed_body") or message.get("body") or message.get("content")
    if isinstance(body, dict) and not body.keys().isdisjoint(("string", "base64_string")):
        body = media.decoded(body.get("base64_string")) or body.get("string")
    # A body that was saved as YAML goes back to JSON, since YAML has dates and other types of its own.
    return body if isinstance(body, bytes) else as_text(body)
