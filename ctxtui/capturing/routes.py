"""The proxy's routing table: which of its addresses stands for which upstream. It forwards nowhere else."""

import ipaddress
import re
from collections.abc import Container
from contextlib import suppress
from string import punctuation
from typing import NamedTuple
from urllib.parse import SplitResult, quote, urlsplit
from urllib.request import getproxies, proxy_bypass

from ctxtui.errors import CtxtuiError

LOOPBACK = "127.0.0.1"
# Some gateways take their key as a part of the path.
KEY_IN_PATH = r"(?<=/)(?=[^/]*\d)[\w.~%+=-]{20,}(?=/|$)"


class Upstream(NamedTuple):
    origin: str
    """The scheme, host and port."""
    path: str
    """With no slash at its end."""
    proxy: str | None
    """The user's own proxy for this host."""

    @property
    def is_secure(self) -> bool:
        return self.origin.startswith("https:")

    @property
    def keys(self) -> list[str]:
        return re.findall(KEY_IN_PATH, self.path)

    def without_keys(self, url: str = "") -> str:
        """Its address, or one under it, as it may be written or printed."""
        rest = url.removeprefix(self.origin + self.path).partition("?")[0]
        return self.origin + re.sub(KEY_IN_PATH, "-", self.path) + rest


class Route(NamedTuple):
    upstream: Upstream
    version: str = ""
    """Such as /v1, for a client that takes it to be in the base URL where others add it themselves."""
    by_header: tuple[str, Upstream] | None = None
    """Where a request goes instead if it has this header, which shows another kind of login."""


class Destination(NamedTuple):
    upstream: Upstream
    url: str
    own_path: str
    """The proxy's path that stands for the upstream's origin."""


class Routes:
    def __init__(self, port: int, prefix: str = "") -> None:
        """`prefix` starts every path, with its slash, so that only a program that was told it can use the proxy."""
        self._port, self._prefix = port, prefix
        self.own_hosts = [f"{host}:{port}".removesuffix(":80") for host in (LOOPBACK, "localhost")]
        self.origin = f"http://{LOOPBACK}:{port}"
        self.table: dict[str, Route] = {}
        """By the start of the path, after the prefix."""

    def add(self, name: str, url: str, version: str = "", by_header: tuple[str, str] | None = None) -> str:
        """Route to a base URL, and return the one to use in its place.

        That keeps the URL's user, path and query, so a client does with them whatever it did before.
        """
        if url.replace(user_of(url), "", 1).startswith(f"{self.origin}{self._prefix}/"):
            return url
        route = Route(upstream_at(url), version, by_header and (by_header[0], upstream_at(by_header[1])))
        start, number = f"/{name}", 1
        while self.table.setdefault(start, route) != route:
            number += 1
            start = f"/{name}-{number}"
        parts = urlsplit(url)
        path = self._prefix + start + parts.path
        return parts._replace(scheme="http", netloc=f"{user_of(url)}{LOOPBACK}:{self._port}", path=path).geturl()

    def find(self, target: str, headers: Container[str]) -> Destination | None:
        """`target` is a request's path and query."""
        for start, route in list(self.table.items()):
            if not is_under(target, self._prefix + start):
                continue
            upstream, rest = route.upstream, target.removeprefix(self._prefix + start)
            if route.version and is_under(rest, "/messages"):
                rest = route.version + rest
            if route.by_header and route.by_header[0] in headers:
                upstream, rest = route.by_header[1], rest.removeprefix(upstream.path)
            # A program with a fixed address may or may not have the upstream's path in it.
            url = upstream.origin + (rest if is_under(rest, upstream.path) else upstream.path + rest)
            return Destination(upstream, url, self._prefix + start)
        return None


def is_under(target: str, start: str) -> bool:
    return target == start or target.startswith((f"{start}/", f"{start}?"))


def user_of(url: str) -> str:
    """The user and password in an address with their @, or nothing."""
    found = re.match(r"\w+://([^/?#]*@)", url)
    return found[1] if found else ""


def upstream_at(url: str) -> Upstream:
    """Raises CtxtuiError with words that follow the setting's name. They never quote the address."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise CtxtuiError("is not an address such as http://localhost:8080/v1")
    host = parts.netloc.rpartition("@")[2]
    return Upstream(
        f"{parts.scheme}://{host}", quote(parts.path.rstrip("/"), safe=punctuation), _users_proxy(parts, host)
    )


def _users_proxy(parts: SplitResult, host: str) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(host):
        return None
    # The standard library knows names in NO_PROXY, and most clients know ranges too.
    for entry in proxies.get("no", "").split(","):
        with suppress(ValueError):
            if ipaddress.ip_address(parts.hostname or "") in ipaddress.ip_network(entry.strip(), strict=False):
                return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if not proxy.lower().startswith("http://"):
        raise CtxtuiError("is reached through a SOCKS or TLS proxy, and ctxtui can use only one that starts http://")
    return proxy
