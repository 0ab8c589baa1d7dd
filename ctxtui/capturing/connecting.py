"""Connects to an upstream as the client would have: through the user's proxy, and with its certificate verified."""

import asyncio
import os
import socket
import ssl
from base64 import b64encode
from contextlib import suppress
from functools import cache
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import unquote, urlsplit

import certifi

from ctxtui.capturing.routes import Upstream

CERTIFICATE_VARIABLES = ("NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "CODEX_CA_CERTIFICATE")
TUNNEL_SECONDS = 30
SECOND_ADDRESS_SECONDS = 0.25


class Unreachable(Exception):
    """Its message is ours, since a library's can hold the address or the proxy's password."""


async def connect(upstream: Upstream, protocol: asyncio.Protocol) -> None:
    loop, address = asyncio.get_running_loop(), urlsplit(upstream.origin)
    host, port = address.hostname or "", address.port or (443 if upstream.is_secure else 80)
    options: dict[str, Any] = {}
    try:
        if upstream.is_secure:
            files = map(os.environ.get, ("SSL_CERT_FILE", *CERTIFICATE_VARIABLES))
            options = {"ssl": _trusted(*files), "server_hostname": host}
        if upstream.proxy:
            options["sock"] = await asyncio.to_thread(_through_proxy, upstream, host, port)
        else:
            options |= {"host": host, "port": port, "happy_eyeballs_delay": SECOND_ADDRESS_SECONDS}
        await loop.create_connection(lambda: protocol, **options)
    except ssl.SSLCertVerificationError:
        raise Unreachable("its certificate is not trusted. SSL_CERT_FILE names the ones to trust") from None
    except (socket.gaierror, UnicodeError):
        raise Unreachable("its name is not known") from None
    except (OSError, ValueError):
        raise Unreachable("the connection failed") from None


def proxy_headers(upstream: Upstream) -> dict[str, str]:
    """The login that is in the address of the user's proxy. It is for that proxy alone."""
    proxy = urlsplit(upstream.proxy or "")
    if not proxy.username:
        return {}
    login = unquote(f"{proxy.username}:{proxy.password or ''}")
    return {"Proxy-Authorization": f"Basic {b64encode(login.encode()).decode()}"}


def _through_proxy(upstream: Upstream, host: str, port: int) -> socket.socket:
    proxy = urlsplit(upstream.proxy or "")
    try:
        connection = HTTPConnection(proxy.hostname or "", proxy.port, timeout=TUNNEL_SECONDS)
        if upstream.is_secure:
            connection.set_tunnel(host, port, {"Host": f"{host}:{port}", **proxy_headers(upstream)})
        connection.connect()
    except (OSError, HTTPException, ValueError):
        raise Unreachable("your proxy is down, or refused") from None
    tunnel: socket.socket = connection.sock
    return tunnel


@cache
def _trusted(main_file: str | None, *more_files: str | None) -> ssl.SSLContext:
    """What the clients trust: the system's certificates, certifi's, and those that the user named for any of them."""
    context = ssl.create_default_context()
    for file in filter(None, {*more_files, None if main_file else certifi.where()}):
        with suppress(OSError):
            context.load_verify_locations(file)
    return context
