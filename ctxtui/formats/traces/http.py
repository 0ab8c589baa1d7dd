"""Recorded HTTP traffic. Only the bodies of model calls are shown: headers, cookies and addresses can hold keys."""

import zlib
from collections.abc import Iterator
from typing import Any

from ctxtui.formats.series.labels import labels_of
from ctxtui.formats.series.logged import LoggedRequest
from ctxtui.formats.series.requests import RequestReader, outcome_of
from ctxtui.formats.wire import media
from ctxtui.formats.wire.common import Reply, as_object, as_text, parsed
from ctxtui.formats.wire.errors import failure_of
from ctxtui.formats.wire.exchanges import Exchange, Response, find_exchange, with_model
from ctxtui.transcript import Failure

# Endpoints whose bodies look like a model call's, and are not.
NO_CALLS = (
    "/count_tokens", "/count-tokens", ":countTokens", ":computeTokens", "/input_tokens", "/tokenize", "/apply-template",
    "/embeddings", "/api/embed", "/moderations", "/audio/", "/cachedContents",
)  # fmt: skip
CHAT_APIS = {"/chat/completions": "openai-chat", "/v1/messages": "anthropic"}
LARGEST_BODY = 1 << 28
GZIP_OR_ZLIB = (b"\x1f\x8b", b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
UNREADABLE = "A response is damaged, or is compressed other than with gzip, so its reply and usage are missing."
NOT_UNDERSTOOD = "A response is in no shape that is known, so its reply and usage are missing."


def add_call(requests: RequestReader, url: str, request: Any, status: int, response: Any, about: Any = None) -> None:
    """Add one request and its response, if it is a model call. A body is bytes, text or a parsed value."""
    if logged := add_request(requests, url, request, about):
        add_response(requests, logged, status, response)


def add_request(requests: RequestReader, url: str, request: Any, about: Any) -> LoggedRequest | None:
    """None if it is no model call.

    `about` may have the request's time and `headers`, which are searched for the ids that say whose call it is.
    """
    url = url.partition("?")[0]
    if any(path in url for path in NO_CALLS):
        return None
    exchange = _exchange(url, parsed(_unpacked(request)))
    if exchange is None:
        return None
    body = with_model(exchange.body, None, url)
    return requests.exchange(Exchange(exchange.api, body, url=url), labels_of(body, about))


def add_response(requests: RequestReader, request: LoggedRequest, status: int, response: Any) -> None:
    body = _unpacked(response)
    if status >= 400:
        requests.answer(request, failure_of(as_text(body), status))
    elif outcome := outcome_of(body):
        requests.answer(request, outcome)
    elif request.fault not in ("", "cancelled"):
        requests.answer(request, Failure())
    elif request.timing:
        # It is over, and the server may well have billed it.
        requests.answer(request, Response(Reply(())))
        if not request.fault:
            request.note(NOT_UNDERSTOOD)
    elif response and body is None:
        request.note(UNREADABLE)


def _exchange(url: str, request: Any) -> Exchange | None:
    """The address tells the API more surely than the body's shape does, which for plain text is the same in several."""
    body = as_object(request)
    # Web apps have an /api/chat of their own.
    is_chat = url.endswith("/api/chat") and (":11434/" in url or {"model", "stream"} <= body.keys())
    if is_chat or (url.endswith("/api/generate") and "model" in body):
        # With nothing to read, it only loads or unloads the model.
        return Exchange("ollama", body) if body.get("messages") or body.get("prompt") else None
    exchange = find_exchange(request)
    if exchange and "messages" in body:
        return exchange._replace(api=next((api for end, api in CHAT_APIS.items() if url.endswith(end)), exchange.api))
    return exchange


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
