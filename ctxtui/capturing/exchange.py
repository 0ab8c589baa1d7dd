"""One request and its reply as they passed the proxy, and the records that are made of them."""

import json
import re
import time
import zlib
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import brotli
import msgspec

from ctxtui.capturing.routes import Upstream
from ctxtui.source.captures import Fault, Received, Sent
from ctxtui.source.limits import MB
from ctxtui.source.zstd import zstd

LARGEST_BODY = 256 * MB
KEPT_HEADERS = (
    "user-agent", "anthropic-beta", "x-stainless-retry-count", "x-claude-code-session-id", "x-claude-code-agent-id",
    "x-claude-code-parent-agent-id", "session-id", "session_id", "thread-id", "x-codex-parent-thread-id",
    "x-codex-turn-metadata", "x-openai-subagent", "x-session-id", "x-parent-session-id", "x-interaction-type",
)  # fmt: skip
SECRET_NAME = r"(?i)auth|key|token|secret|cookie|password|sig"
# Local servers take any key, and a stand-in such as "placeholder" is also a word that a conversation may hold.
SHORTEST_KEY, SHORTEST_KEY_IN_ERROR = 12, 8
PROMPT_FIELDS = {"messages", "input", "contents", "prompt", "request", "generateContentRequest", "previous_response_id"}
MODEL_PATH = r"(?i)(/completions|/responses|/messages|generateContent|/api/chat|/api/generate)$"
OTHER_PATH = r"(?i)embed|/moderations|/audio/|/images/|/videos"
# Events that come before the model has made anything. The first of them can repeat the request's own words.
OPENING_EVENT = rb'"type": ?"response\.(created|queued|in_progress)"'
TOKEN = (
    rb'"(content|text|thinking|reasoning|reasoning_content|refusal|delta|partial_json|response)": ?"[^"]'
    rb'|"tool_calls": ?\[\s*\{|"functionCall"|"type": ?"(tool_use|function_call|custom_tool_call)"'
)
LAST_EVENT = rb'(?m)^data: ?\[DONE\]|"type": ?"(message_stop|response\.completed)"|"done": ?true|"finishReason": ?"'


Line = list[bytes]
"""In pieces, since copying a large body into one takes longer than packing it."""


class UnreadableBody(Exception):
    pass


class Body:
    """A body's chunks, each with the seconds after which it came."""

    def __init__(self, start: float) -> None:
        self._start, self._size = start, 0
        self._chunks: list[bytes] = []
        self.times: list[float] = []

    def add(self, chunk: bytes) -> None:
        self._size += len(chunk)
        if self._size <= LARGEST_BODY:
            self._chunks.append(chunk)
            self.times.append(time.perf_counter() - self._start)

    def lose(self) -> None:
        self._size = LARGEST_BODY + 1

    def unpacked(self, headers: Mapping[str, str]) -> list[bytes]:
        """What each chunk adds to the body."""
        if self._size > LARGEST_BODY:
            raise UnreadableBody
        unpack = _unpacker(headers.get("content-encoding", "").strip().lower())
        pieces, room = [], LARGEST_BODY
        for chunk in self._chunks:
            try:
                pieces.append(unpack(chunk, room))
            except (zlib.error, zstd.ZstdError, brotli.error):
                raise UnreadableBody from None
            if (room := room - len(pieces[-1])) <= 0:
                raise UnreadableBody
        return pieces


class Exchange:
    def __init__(self, upstream: Upstream, url: str, headers: Mapping[str, str]) -> None:
        """Headers' names are in lower case."""
        self._upstream, self._url, self._headers = upstream, url, headers
        self._time, self._start = time.time(), time.perf_counter()
        self.request, self.reply = Body(self._start), Body(self._start)
        self.status: int | None = None
        self.reply_headers: Mapping[str, str] = {}
        self.duration: float | None = None
        self._fault: Fault | None = None

    def end(self, fault: Fault | None) -> None:
        if self.duration is None:
            self.duration, self._fault = time.perf_counter() - self._start, fault

    def sent_line(self, call: int) -> Line | None:
        """None if this is no model call. Raises UnreadableBody if it is one by its address, and not by its body."""
        path = urlsplit(self._url).path
        try:
            body = b"".join(self.request.unpacked(self._headers))
        except UnreadableBody:
            body = b""
        if (fields := _fields(body)) is None:
            if re.search(MODEL_PATH, path):
                raise UnreadableBody
            return None
        if not re.search(MODEL_PATH, path) and (PROMPT_FIELDS.isdisjoint(fields) or re.search(OTHER_PATH, path)):
            return None
        # Codex's metadata has the addresses of git remotes, which can hold a password.
        kept = {name: value for name, value in self._headers.items() if name in KEPT_HEADERS}
        headers = {name: re.sub(r"//[^/@\s\"]*@", "//", value) for name, value in kept.items()}
        url = self._upstream.without_keys(self._url)
        sent = Sent(call=call, time=round(self._time, 4), url=url, headers=headers, request={})
        return self._line(sent, "request", body)

    def received_line(self, call: int) -> tuple[Line, bool]:
        """The line, and whether it has the reply's body."""
        duration = round(self.duration or 0, 4)
        received = Received(call=call, status=self.status, first_token=None, duration=duration, response=None)
        if self._fault:
            received["fault"] = self._fault
        try:
            pieces = self.reply.unpacked(self.reply_headers)
        except UnreadableBody:
            return self._line(received, "response", b"null"), False
        body = b"".join(pieces)
        value = _parsed(body)
        is_stream = "stream" in self.reply_headers.get("content-type", "") or not isinstance(value, dict)
        if is_stream and self.status == 200:
            received["first_token"] = self._first_token(pieces)
            # Some clients hang up as soon as they have the last event.
            if self._fault == "cancelled" and re.search(LAST_EVENT, body):
                del received["fault"]
        if not isinstance(value, dict | list):
            body = json.dumps(body.decode(errors="replace"), ensure_ascii=False).encode()
        return self._line(received, "response", body), True

    def _first_token(self, pieces: list[bytes]) -> float | None:
        unfinished = b""
        for seconds, piece in zip(self.reply.times, pieces, strict=True):
            *lines, unfinished = (unfinished + piece).split(b"\n")
            if any(re.search(TOKEN, line) and not re.search(OPENING_EVENT, line) for line in lines):
                return round(seconds, 4)
        return None

    def _line(self, record: Mapping[str, Any], field: str, body: bytes) -> Line:
        """The record with `body`, which is JSON, as its last field. So the body's own spelling is kept."""
        start = json.dumps({name: value for name, value in record.items() if name != field}, separators=(",", ":"))
        # In JSON, a line can break only between values.
        line = [f'{start[:-1]},"{field}":'.encode(), body.replace(b"\n", b"").replace(b"\r", b""), b"}\n"]
        # An upstream's error may quote the key, and so may a file that an agent has read.
        for key in self._keys():
            line = [piece.replace(key.encode(), b"[key]") for piece in line]
        return line

    def _keys(self) -> list[str]:
        fields = [*self._headers.items(), *parse_qsl(urlsplit(self._url).query)]
        values = [*(value for name, value in fields if re.search(SECRET_NAME, name)), *self._upstream.keys]
        shortest = SHORTEST_KEY_IN_ERROR if (self.status or 0) >= 400 else SHORTEST_KEY
        words = re.findall(r"[\w.~+/-]+", " ".join(values), re.ASCII)
        # Replacing a number could damage the JSON around it.
        return [word for word in words if len(word) >= shortest and word.strip("0123456789.eE+-")]


def _fields(body: bytes) -> set[str] | None:
    """The names in a JSON object. None for anything else."""
    try:
        # This checks the values, though not their UTF-8, without building them. It takes a quarter of the time.
        if not body.isascii():
            body.decode()
        return set(msgspec.json.decode(body, type=dict[str, msgspec.Raw]))
    except (ValueError, RecursionError):
        # Python also reads what clients write and JSON forbids: NaN, and half of an emoji.
        return set(value) if isinstance(value := _parsed(body), dict) else None


def _parsed(body: bytes) -> Any:
    try:
        return json.loads(body.decode())
    except (ValueError, RecursionError):
        return None


def _unpacker(encoding: str) -> Callable[[bytes, int], bytes]:
    """A function of the next chunk, and of the most that it may give."""
    if encoding in ("", "identity"):
        return lambda chunk, _: chunk
    if encoding == "br":
        stream = brotli.Decompressor()
        return lambda chunk, most: bytes(stream.process(chunk, output_buffer_limit=most))
    if encoding not in ("gzip", "x-gzip", "deflate", "zstd"):
        raise UnreadableBody
    start: Callable[[], Any] = zstd.ZstdDecompressor if encoding == "zstd" else lambda: zlib.decompressobj(wbits=47)
    frame = start()

    def unpack(chunk: bytes, most: int) -> bytes:
        nonlocal frame
        piece = b""
        # A server may pack each event by itself.
        while chunk and len(piece) < most:
            frame = start() if frame.eof else frame
            piece += frame.decompress(chunk, most - len(piece))
            chunk = frame.unused_data
        return piece

    return unpack
