"""The reverse proxy: each connection from a client is paired with one to an upstream.

A request gets a new path and Host. The reply's bytes are passed on as they come, and are parsed only to be recorded.
When either side hangs up, so does the other. httptools does the parsing, and calls the `on_` methods. A whole server
and client, as in aiohttp, add several times the delay.
"""

import asyncio
import json
import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import urljoin

import httptools

from ctxtui.capturing.connecting import Unreachable, connect, proxy_headers
from ctxtui.capturing.exchange import Exchange
from ctxtui.capturing.routes import Destination, Routes, Upstream, is_under
from ctxtui.capturing.writer import Writer
from ctxtui.source.captures import Fault

UPLOAD_TYPES = ("multipart/", "audio/", "image/", "video/")
KEEPALIVE_SECONDS = 60


class Side(asyncio.Protocol):
    """One of a pair of connections, and the head of the message that is arriving on it."""

    def __init__(self, other: "Side | None") -> None:
        self.other = other
        self.transport: Any = None
        self.on_message_begin()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = transport
        connection = transport.get_extra_info("socket")
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A router may drop a connection that is silent while the model thinks.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if hasattr(socket, "TCP_KEEPIDLE"):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, KEEPALIVE_SECONDS)

    def pause_writing(self) -> None:
        if self.other and self.other.transport:
            self.other.transport.pause_reading()

    def resume_writing(self) -> None:
        if self.other and self.other.transport:
            self.other.transport.resume_reading()

    def write(self, data: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(data)

    def on_message_begin(self) -> None:
        self.lines: list[tuple[str, str]] = []
        """The headers as they came."""
        self.headers: dict[str, str] = {}
        """The same by their names in lower case, with repeats joined."""

    def on_header(self, raw_name: bytes, raw_value: bytes) -> None:
        name, value = raw_name.decode("latin-1"), raw_value.decode("latin-1")
        self.lines.append((name, value))
        name = name.lower()
        self.headers[name] = f"{self.headers[name]}, {value}" if name in self.headers else value


class ClientSide(Side):
    other: "UpstreamSide | None"

    def __init__(self, routes: Routes, writers: Sequence[Writer]) -> None:
        """`writers` may change. A call is recorded by those that are there as it starts."""
        super().__init__(None)
        self._routes, self._all_writers = routes, writers
        self._parser = httptools.HttpRequestParser(self)
        self._upgrade = ""
        self.is_tunnel = False
        """Whether the pair has become a WebSocket, whose bytes are not parsed or recorded."""
        self.writers: list[Writer] = []
        self.exchange: Exchange | None = None
        """The call in progress."""
        self._is_sent = False
        self._own_reply = b""
        """A refusal, which is sent once the whole request has come."""

    def data_received(self, data: bytes) -> None:
        if self.is_tunnel and self.other:
            self.other.write(data)
            return
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade as stop:
            self._parse_without_upgrade(data[stop.args[0] :])
        except httptools.HttpParserError:
            self.transport.close()

    def connection_lost(self, _: Exception | None) -> None:
        if self.other:
            self.other.hang_up()
        self.finish("cancelled")

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._target = ""

    def on_url(self, piece: bytes) -> None:
        self._target += piece.decode("latin-1")

    def on_headers_complete(self) -> None:
        if self._parser.should_upgrade():
            return
        if self.exchange:
            raise httptools.HttpParserError("a request came before the last one's reply")
        self.method, self._is_sent, self._own_reply = self._parser.get_method().decode(), False, b""
        headers, upgrade, self._upgrade = self.headers, self._upgrade, ""
        is_own_host = headers.get("host", "").lower() in self._routes.own_hosts
        # Node's fetch sends Sec-Fetch-Mode. Only a browser sends these two.
        if "origin" in headers or "sec-fetch-site" in headers or not is_own_host:
            self._own_reply = self._error(403, "it serves programs on this machine, and no web page")
        elif not (destination := self._routes.find(self._target, headers)):
            self._own_reply = self._error(404, "this is not one of its addresses")
        elif upgrade == "websocket" and "codex" in headers.get("originator", "").lower():
            # At this status Codex posts the same calls instead, at once.
            self._own_reply = self._error(426, "it records posts, and not WebSockets")
        else:
            self._forward_head(destination, is_websocket=upgrade == "websocket")

    def on_body(self, piece: bytes) -> None:
        if self.exchange and self.writers:
            self.exchange.request.add(piece)
        if self.other and not self._own_reply:
            self.other.write(b"%x\r\n%s\r\n" % (len(piece), piece) if "transfer-encoding" in self.headers else piece)

    def on_message_complete(self) -> None:
        if self._parser.should_upgrade():
            return
        if self.other and not self._own_reply and "transfer-encoding" in self.headers:
            self.other.write(b"0\r\n\r\n")
        self._is_sent = True
        if self.exchange:
            for writer in self.writers:
                writer.sent(self.exchange)
            if self.exchange.duration is not None:
                self.finish(None)
        self.write(self._own_reply)

    def finish(self, fault: Fault | None) -> None:
        """The reply has ended. It is recorded once the request has too, since an upstream may answer early."""
        if self.exchange:
            self.exchange.end(fault)
            if self._is_sent:
                for writer in self.writers:
                    writer.received(self.exchange)
                self.exchange = None

    def fail(self, cause: str) -> None:
        """There is no connection to the upstream."""
        self.other = None
        self._own_reply = self._error(502, f"it could not reach {self.destination.upstream.origin}: {cause}")
        self.finish("unreachable")
        if self._is_sent:
            self.write(self._own_reply)

    def _forward_head(self, destination: Destination, *, is_websocket: bool) -> None:
        self.destination = destination
        upstream, url, _ = destination
        if self.other and not (self.other.upstream == upstream and self.other.is_parsing):
            self.other.hang_up()
        self.other = self.other or UpstreamSide(self, upstream)
        host = upstream.origin.partition("://")[2]
        lines = [(name, host if name.lower() == "host" else value) for name, value in self.lines]
        if is_websocket:
            lines.append(("Upgrade", "websocket"))
        if upstream.proxy and not upstream.is_secure:
            self.other.write(self._head(url, [*lines, *proxy_headers(upstream).items()]))
        else:
            target = url.removeprefix(upstream.origin)
            self.other.write(self._head(target if target.startswith("/") else f"/{target}", lines))
        self.exchange = Exchange(upstream, url, self.headers)
        is_upload = self.headers.get("content-type", "").startswith(UPLOAD_TYPES)
        self.writers = list(self._all_writers) if self.method == "POST" and not is_upload else []

    def _parse_without_upgrade(self, rest: bytes) -> None:
        """The parser stops at a request to change protocol, even at one with a body, as Java's for HTTP/2 has."""
        if self._parser.get_method() == b"CONNECT":
            self.transport.close()
            return
        self._upgrade = self.headers["upgrade"].lower()
        head = self._head(self._target, [line for line in self.lines if line[0].lower() != "upgrade"])
        self._parser = httptools.HttpRequestParser(self)
        self.data_received(head + rest)

    def _head(self, target: str, lines: list[tuple[str, str]]) -> bytes:
        first = f"{self._parser.get_method().decode()} {target} HTTP/{self._parser.get_http_version()}"
        return "\r\n".join([first, *(f"{name}: {value}" for name, value in lines), "", ""]).encode("latin-1")

    def _error(self, status: int, cause: str) -> bytes:
        body = json.dumps({"error": {"type": "ctxtui", "message": f"ctxtui's recorder: {cause}."}})
        head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nContent-Type: application/json\r\n"
        return f"{head}Content-Length: {len(body)}\r\n\r\n{'' if self.method == 'HEAD' else body}".encode()


class UpstreamSide(Side):
    other: ClientSide | None

    def __init__(self, client: ClientSide, upstream: Upstream) -> None:
        super().__init__(client)
        self.upstream = upstream
        self.is_parsing = True
        """If not, the end of a reply cannot be told, so the next request needs a new connection."""
        self._parser = httptools.HttpResponseParser(self)
        self._unsent: list[bytes] = []
        self._held = b""
        """A reply's head, until it is whole."""
        self._is_in_head = False
        self._location = ""
        self._connecting = asyncio.create_task(self._connect())

    async def _connect(self) -> None:
        try:
            await connect(self.upstream, self)
        except Unreachable as error:
            if self.other:
                self.other.fail(str(error))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.write(b"".join(self._unsent))
        self._unsent.clear()

    def write(self, data: bytes) -> None:
        if self.transport:
            super().write(data)
        else:
            self._unsent.append(data)

    def hang_up(self) -> None:
        """Leave the pair, and close."""
        if self.other:
            self.other.other = None
        self.other = None
        self._unsent.clear()
        self._connecting.cancel()
        if self.transport:
            self.transport.close()

    def data_received(self, data: bytes) -> None:
        if not (client := self.other):
            return
        if self.is_parsing:
            # Parsing first puts a call in the file before its client can think it finished.
            try:
                self._parser.feed_data(data)
            except httptools.HttpParserUpgrade:
                self.is_parsing, client.is_tunnel = False, True
            except httptools.HttpParserError:
                self.is_parsing = self._is_in_head = False
                if client.exchange:
                    client.exchange.reply.lose()
                client.finish(None)
        self._held += data
        if not self._is_in_head:
            data, self._held = self._held, b""
            if self._location:
                line, self._location = f"\nLocation: {self._location}".encode("latin-1"), ""
                data = re.sub(rb"(?i)\nlocation:[^\r\n]*", lambda _: line, data, count=1)
            client.write(data)

    def connection_lost(self, error: Exception | None) -> None:
        if not (client := self.other):
            return
        if error and not self.upstream.is_secure:
            # A server that refuses a large request unread makes our sending fail, with its reply still to be read.
            with suppress(OSError), self.transport.get_extra_info("socket").dup() as connection:
                self.data_received(connection.recv(1 << 20))
        if not client.exchange or not client.exchange.status:
            client.finish("unreachable")
        else:
            ends_by_closing = self.headers.keys().isdisjoint(("content-length", "transfer-encoding"))
            client.finish(None if ends_by_closing and not error else "broken")
        client.transport.close()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._is_in_head = True

    def on_headers_complete(self) -> None:
        self._is_in_head = False
        status = self._parser.get_status_code()
        if not (client := self.other) or not client.exchange or status < 200:
            return
        client.exchange.status, client.exchange.reply_headers = status, self.headers
        if 300 <= status < 400 and "location" in self.headers:
            self._location = _redirected(self.headers["location"], client.destination, client.headers["host"])
        if client.method == "HEAD":
            # The parser would wait for the body whose length is stated.
            self.is_parsing = False
            client.finish(None)

    def on_body(self, piece: bytes) -> None:
        if self.other and self.other.exchange and self.other.writers:
            self.other.exchange.reply.add(piece)

    def on_message_complete(self) -> None:
        if self.other and self._parser.get_status_code() >= 200:
            self.other.finish(None)


def _redirected(location: str, destination: Destination, own_host: str) -> str:
    """A redirect within the upstream stays within the proxy. A client drops its key when it is sent to another host."""
    upstream, url, own_path = destination
    location = urljoin(url, location)
    is_within = is_under(location, upstream.origin + upstream.path)
    return f"http://{own_host}{own_path}{location.removeprefix(upstream.origin)}" if is_within else location
