"""Recorded HTTP traffic. Only the bodies of model calls are shown: headers, cookies and addresses can hold keys."""

import zlib
from collections.abc import Iterator
from typing import Any

from ctxtui.formats.series.labels import labels_of
from ctxtui.formats.series.requests import RequestReader
from ctxtui.formats.wire import media
from ctxtui.formats.wire.common import as_object, as_text, parsed
from ctxtui.formats.wire.errors import failure_of
from ctxtui.formats.wire.exchanges import find_exchange, with_model

# Endpoints whose bodies look like a model call's, and are not.
NO_CALLS = ("/count_tokens", ":countTokens", "/input_tokens", "/embeddings", "/moderations", "/api/embed", "/audio/")
LARGEST_BODY = 1 << 28
GZIP_OR_ZLIB = (b"\x1f\x8b", b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
UNREADABLE = "A response is damaged, or is compressed other than with gzip, so its reply and usage are missing."


def add_call(requests: RequestReader, url: str, request: Any, status: int, response: Any, about: Any = None) -> None:
    """Add one request and its response, if it is a model call. A body is bytes, text or a parsed value.

    `about` may have the request's time and `headers`, which are searched for the ids that say whose call it is.
    """
    url = url.partition("?")[0]
    exchange = find_exchange(parsed(_unpacked(request)))
    if exchange is None or any(path in url for path in NO_CALLS):
        return
    answer = _unpacked(response)
    api = "ollama" if url.endswith("/api/chat") and ":11434/" in url else exchange.api
    body = with_model(exchange.body, None, url)
    exchange = exchange._replace(api=api, body=body, response=None if status >= 400 else answer, url=url)
    logged = requests.exchange(exchange, labels_of(body, about))
    if status >= 400:
        logged.failure = failure_of(as_text(answer), status)
    elif response and answer is None:
        logged.note(UNREADABLE)


def _unpacked(body: Any) -> Any:
    """Bytes as text, or as the events of an Amazon stream. None if they are neither."""
    if not isinstance(body, bytes):
        return body
    try:
        if body.startswith(GZIP_OR_ZLIB):
            body = zlib.decompressobj(wbits=47).decompress(body, LARGEST_BODY)
        if body.startswith(b"\0") and b":event-type" in body[:256]:
            return list(_amazon_events(body))
        text = body.decode(errors="replace")
    except zlib.error:
        return None
    return None if "\ufffd" in text[:16] else text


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
