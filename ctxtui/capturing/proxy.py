"""The reverse proxy. It passes bytes on as they come, and hands what it saw to the writers."""

import asyncio
import logging
import os
import socket
import ssl
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from typing import Any
from urllib.parse import urljoin

import aiohttp
import certifi
from aiohttp import web
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from ctxtui.capturing.exchange import LARGEST_BODY, Exchange
from ctxtui.capturing.routes import LOOPBACK, Destination, Routes, Upstream, is_under
from ctxtui.capturing.writer import Writer
from ctxtui.source.captures import Fault

# These describe one connection, and so end at the proxy.
HOP_HEADERS = (
    "connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te", "trailer",
    "transfer-encoding", "upgrade", "host", "expect",
)  # fmt: skip
# aiohttp adds these unless it is told not to.
AUTOMATIC_REQUEST_HEADERS = ("Accept", "Accept-Encoding", "Content-Type", "User-Agent")
AUTOMATIC_REPLY_HEADERS = ("Content-Type", "Date", "Server")
HEADER_LIMITS: dict[str, Any] = {"max_line_size": 1 << 16, "max_field_size": 1 << 16}
UPLOAD_TYPES = ("multipart/", "audio/", "image/", "video/")
CERTIFICATE_VARIABLES = ("NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "CODEX_CA_CERTIFICATE")
WRITING_SECONDS = 0.1
"""How long the end of a reply waits to be in the file, so that a call that has finished survives a kill."""


class Reply(web.StreamResponse):
    """Has only the headers that the upstream sent."""

    def __init__(self, upstream: aiohttp.ClientResponse) -> None:
        super().__init__(status=upstream.status, reason=upstream.reason, headers=_end_to_end(upstream.headers))
        self.absent = [name for name in AUTOMATIC_REPLY_HEADERS if name not in upstream.headers]


class Proxy:
    """Make and use it on the thread of its event loop. `writers` may change meanwhile."""

    def __init__(self, routes: Routes, writers: Sequence[Writer]) -> None:
        self._routes, self._writers = routes, writers
        self._hosts = {f"{host}:{routes.port}".removesuffix(":80") for host in (LOOPBACK, "localhost")}
        # `trust_env` stays off, since it would add passwords from .netrc. Each upstream has the user's proxy.
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=_trusted_certificates()),
            timeout=aiohttp.ClientTimeout(),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=AUTOMATIC_REQUEST_HEADERS,
            auto_decompress=False,
            **HEADER_LIMITS,
        )
        application = web.Application()
        application.router.add_route("*", "/{path:(?s:.*)}", self._handle)
        application.on_response_prepare.append(_drop_automatic_headers)
        # aiohttp's log quotes addresses and headers.
        silent = logging.Logger("ctxtui proxy", logging.CRITICAL + 1)
        self._runner = web.AppRunner(
            application,
            handler_cancellation=True,
            auto_decompress=False,
            access_log=None,
            logger=silent,
            shutdown_timeout=0.1,
            **HEADER_LIMITS,
        )

    async def start(self, listener: socket.socket) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, listener, backlog=socket.SOMAXCONN).start()

    async def stop(self) -> None:
        await self._runner.cleanup()
        await self._session.close()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        headers = request.headers
        # Node's fetch sends Sec-Fetch-Mode. Only a browser sends these two.
        if "Origin" in headers or "Sec-Fetch-Site" in headers or headers.get("Host", "").lower() not in self._hosts:
            return _error(403, "it serves programs on this machine, and no web page")
        if not (destination := self._routes.find(request.raw_path, headers)):
            return _error(404, "this is not one of its addresses")
        if headers.get("Upgrade", "").lower() == "websocket":
            return await self._tunnel(request, destination)
        return await self._forward(request, destination)

    async def _forward(self, request: web.Request, destination: Destination) -> web.StreamResponse:
        upstream, url, _ = destination
        is_upload = request.content_type.startswith(UPLOAD_TYPES) or (request.content_length or 0) > LARGEST_BODY
        is_recorded = request.method == "POST" and not is_upload
        body = await request.content.read() if is_recorded else b""
        exchange = Exchange(upstream, url, request.headers, body)
        writers = list(self._writers) if is_recorded else []
        for writer in writers:
            writer.sent(exchange)

        async def finish(fault: Fault | None = None) -> None:
            if exchange.duration is None:
                exchange.end(fault)
                if writing := [asyncio.wrap_future(writer.received(exchange)) for writer in writers]:
                    await asyncio.wait(writing, timeout=WRITING_SECONDS)

        try:
            async with self._session.request(
                request.method,
                URL(url, encoded=True),
                headers=_end_to_end(request.headers),
                data=(BytesIO(body) if is_recorded else request.content) if request.body_exists else None,
                proxy=upstream.proxy,
                allow_redirects=False,
            ) as answer:
                exchange.status, exchange.reply_headers = answer.status, answer.headers
                reply = Reply(answer)
                if "Location" in reply.headers and 300 <= answer.status < 400:
                    reply.headers["Location"] = _redirected(reply.headers["Location"], destination, request.host)
                await reply.prepare(request)
                async for chunk in answer.content.iter_any():
                    if writers:
                        exchange.receive(chunk)
                    # With a stated length, the client is done at this chunk.
                    if answer.content.at_eof() and answer.content_length:
                        await finish()
                    await reply.write(chunk)
                await finish()
                return reply
        except (aiohttp.ClientConnectorError, aiohttp.ClientHttpProxyError, aiohttp.InvalidURL) as error:
            await finish("unreachable")
            return _unreachable(upstream, error)
        except (aiohttp.ClientError, OSError):
            connection = request.transport
            if connection and not connection.is_closing():
                await finish("broken" if exchange.status else "unreachable")
                # Hang up as the upstream did, so that half a reply never passes for a whole one.
                connection.close()
            raise asyncio.CancelledError from None
        finally:
            await finish("cancelled")

    async def _tunnel(self, request: web.Request, destination: Destination) -> web.StreamResponse:
        """A WebSocket's messages are passed on, and not recorded."""
        upstream, url, _ = destination
        if "codex" in request.headers.get("originator", "").lower():
            # At this status Codex posts the same calls instead, at once.
            return _error(426, "it records posts, and not WebSockets")
        headers = _end_to_end(request.headers)
        protocols = [name.strip() for name in headers.get("Sec-WebSocket-Protocol", "").split(",") if name]
        for name in ("Key", "Version", "Extensions", "Protocol"):
            headers.popall(f"Sec-WebSocket-{name}", None)
        try:
            server = await self._session.ws_connect(
                URL(url, encoded=True), headers=headers, protocols=protocols, proxy=upstream.proxy, max_msg_size=0
            )
        except aiohttp.WSServerHandshakeError as error:
            return _error(error.status if error.status >= 400 else 502, "the upstream refused the WebSocket")
        except aiohttp.ClientError as error:
            return _unreachable(upstream, error)
        async with server:
            client = web.WebSocketResponse(protocols=[server.protocol] if server.protocol else [], max_msg_size=0)
            await client.prepare(request)
            await asyncio.gather(_relay(client, server), _relay(server, client))
        return client


async def _relay(source: Any, sink: Any) -> None:
    with suppress(ConnectionError):
        while (message := await source.receive()).type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
            await (sink.send_str if message.type is aiohttp.WSMsgType.TEXT else sink.send_bytes)(message.data)
        is_orderly = message.type is aiohttp.WSMsgType.CLOSE
        code = (message.data or aiohttp.WSCloseCode.OK) if is_orderly else aiohttp.WSCloseCode.GOING_AWAY
        await sink.close(code=code, message=(message.extra or "").encode())


def _end_to_end(headers: CIMultiDictProxy[str]) -> CIMultiDict[str]:
    dropped = {*HOP_HEADERS, *(name.strip() for name in headers.get("Connection", "").lower().split(","))}
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in dropped)


async def _drop_automatic_headers(_: web.Request, reply: web.StreamResponse) -> None:
    for name in reply.absent if isinstance(reply, Reply) else ():
        reply.headers.popall(name, None)


def _redirected(location: str, destination: Destination, own_host: str) -> str:
    """A redirect within the upstream stays within the proxy. A client drops its key when it is sent to another host."""
    upstream, url, own_path = destination
    location = urljoin(url, location)
    is_within = is_under(location, upstream.origin + upstream.path)
    return f"http://{own_host}{own_path}{location.removeprefix(upstream.origin)}" if is_within else location


def _unreachable(upstream: Upstream, error: Exception) -> web.Response:
    """The error's own message is not used, since it can hold the address or the proxy's password."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        cause = "its certificate is not trusted. SSL_CERT_FILE names the ones to trust"
    elif isinstance(error, aiohttp.ClientProxyConnectionError | aiohttp.ClientHttpProxyError):
        cause = "your proxy is down, or refused"
    elif isinstance(error, aiohttp.ClientConnectorDNSError):
        cause = "its name is not known"
    else:
        cause = "the connection failed"
    return _error(502, f"it could not reach {upstream.origin}: {cause}")


def _error(status: int, cause: str) -> web.Response:
    return web.json_response({"error": {"type": "ctxtui", "message": f"ctxtui's recorder: {cause}."}}, status=status)


def _trusted_certificates() -> ssl.SSLContext:
    """What the clients trust: the system's certificates, certifi's, and those that the user named for any of them."""
    context = ssl.create_default_context()
    files = [os.environ.get(name) for name in CERTIFICATE_VARIABLES]
    for file in {*files, None if os.environ.get("SSL_CERT_FILE") else certifi.where()}:
        if file:
            with suppress(OSError):
                context.load_verify_locations(file)
    return context
