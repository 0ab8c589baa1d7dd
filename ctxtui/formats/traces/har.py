"""An HTTP archive. Only the bodies of model calls are read: headers, cookies and addresses can hold keys."""

import zlib
from collections.abc import Callable, Iterator
from typing import Any

from ctxtui.errors import InputError
from ctxtui.formats.reading import Reading
from ctxtui.formats.series.requests import RequestReader
from ctxtui.formats.wire import media
from ctxtui.formats.wire.common import as_count, as_object, as_text, checked_object, list_field, object_field, parsed
from ctxtui.formats.wire.exchanges import find_exchange, with_model

# Endpoints whose bodies look like a model call's, and are not.
NO_CALLS = ("/count_tokens", ":countTokens", "/input_tokens", "/embeddings", "/moderations", "/api/embed", "/audio/")
LARGEST_BODY = 1 << 28


def recognizes(record: Any) -> bool:
    return isinstance(as_object(as_object(record).get("log")).get("entries"), list)


def reader(reading: Reading) -> Callable[[Any], None]:
    requests = RequestReader(reading)

    def call(entry: Any) -> None:
        request = object_field(checked_object(entry, "an entry"), "request", required=True)
        response = as_object(entry.get("response"))
        url = as_text(request.get("url")).partition("?")[0]
        exchange = find_exchange(parsed(_body(request.get("postData"))))
        if exchange is None or any(path in url for path in NO_CALLS):
            return
        status = as_count(response.get("status")) or 0
        answer = None if status >= 400 else _body(response.get("content"))
        api = "ollama" if url.endswith("/api/chat") and ":11434/" in url else exchange.api
        body = with_model(exchange.body, None, url)
        conversation = requests.exchange(exchange._replace(api=api, body=body, response=answer))
        conversation.failed = status >= 400
        if conversation.failed:
            conversation.note(f"A request was refused with HTTP {status}.")

    def read(record: Any) -> None:
        log = object_field(checked_object(record, "a HAR"), "log", required=True)
        entries = sorted(list_field(log, "entries"), key=lambda entry: as_text(as_object(entry).get("startedDateTime")))
        reading.each(entries, call, "entry")
        if not reading.threads:
            raise InputError("no request in this HAR holds messages for a model. Save it again with its content.")

    return read


def _body(content: Any) -> Any:
    """A request's or a response's body, as text or as the events of an Amazon stream."""
    content = as_object(content)
    text = as_text(content.get("text"))
    if content.get("encoding") != "base64":
        return text
    # Polly.JS keeps a compressed body as a list of its chunks.
    pieces = parsed(text)
    data = b"".join(media.decoded(piece) for piece in (pieces if isinstance(pieces, list) else [text]))
    if "eventstream" in as_text(content.get("mimeType")):
        return list(_amazon_events(data))
    if data.startswith(b"\x1f\x8b"):
        try:
            data = zlib.decompressobj(wbits=31).decompress(data, LARGEST_BODY)
        except zlib.error:
            return None
    return data.decode(errors="replace")


def _amazon_events(data: bytes) -> Iterator[Any]:
    """Each frame is two lengths, a checksum, headers, a JSON payload and a checksum."""
    start = 0
    while (length := int.from_bytes(data[start : start + 4])) >= 16:
        end_of_headers = start + 12 + int.from_bytes(data[start + 4 : start + 8])
        headers, payload = data[start + 12 : end_of_headers], data[end_of_headers : start + length - 4]
        event = as_object(parsed(payload.decode(errors="replace")))
        named = headers.partition(b":event-type\x07")[2]
        name = named[2 : 2 + int.from_bytes(named[:2])].decode(errors="replace")
        yield parsed(media.decoded(event["bytes"]).decode(errors="replace")) if "bytes" in event else {name: event}
        start += length
