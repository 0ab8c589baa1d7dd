"""An HTTP archive, as browsers and proxies save it."""

from collections.abc import Callable
from typing import Any

from ctxtui.errors import InputError
from ctxtui.formats.reading import Reading
from ctxtui.formats.series.requests import RequestReader
from ctxtui.formats.traces.http import add_call
from ctxtui.formats.wire import media
from ctxtui.formats.wire.common import (
    as_list,
    as_object,
    as_text,
    as_tokens,
    checked_object,
    list_field,
    object_field,
    parsed,
)


def recognizes(record: Any) -> bool:
    return isinstance(as_object(as_object(record).get("log")).get("entries"), list)


def reader(reading: Reading) -> Callable[[Any], None]:
    requests = RequestReader(reading)

    def call(entry: Any) -> None:
        request = object_field(checked_object(entry, "an entry"), "request", required=True)
        response = as_object(entry.get("response"))
        sent, received = _body(request.get("postData")), _body(response.get("content"))
        pairs = map(as_object, as_list(request.get("headers")))
        headers = {as_text(pair.get("name")): pair.get("value") for pair in pairs}
        about = {"startedDateTime": entry.get("startedDateTime"), "headers": headers}
        add_call(requests, as_text(request.get("url")), sent, as_tokens(response.get("status")), received, about)

    def read(record: Any) -> None:
        log = object_field(checked_object(record, "a HAR"), "log", required=True)
        reading.each(list_field(log, "entries"), call, "entry")
        if not reading.threads:
            raise InputError("no request in this HAR holds messages for a model. Save it again with its content.")

    return read


def _body(content: Any) -> str | bytes:
    content = as_object(content)
    text = as_text(content.get("text"))
    if content.get("encoding") != "base64":
        return text
    # Polly.JS keeps a compressed body as a list of its chunks.
    pieces = parsed(text)
    return b"".join(media.decoded(piece) for piece in (pieces if isinstance(pieces, list) else [text]))
