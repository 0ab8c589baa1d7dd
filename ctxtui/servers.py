"""Tells who serves a request, from its address or its model's spelling. servers.toml has the patterns."""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from ctxtui.errors import CtxtuiError, suggestion

OTHER = "other"
"""The server at an address that is not known, such as a gateway or a local one."""


def server_names() -> list[str]:
    return [*_servers(), OTHER]


def parse_server(typed: str) -> str:
    name = typed.strip().lower()
    if name in server_names():
        return name
    names = sorted(server_names())
    raise CtxtuiError(f"unknown server {typed!r}.{suggestion(name, names)} Choose from {', '.join(names)}.")


@lru_cache(256)
def server_at(url: str) -> str:
    """Empty if the address has no host."""
    found = re.match(r"(?:https?|wss?)://(?:[^/?#]*@)?([^/?#]+)([^?#]*)", url.strip().lower())
    if found is None:
        return ""
    address = found[1].removesuffix(":443") + (found[2] or "/")
    return next((name for name, server in _servers().items() if re.match(server["address"], address)), OTHER)


@lru_cache(256)
def server_of(model: str | None, stated: str = "") -> str:
    """The server that an address or the user has `stated`, if it is a known one, or else the one that spells
    the model so. Empty if nothing says."""
    if not model or stated not in ("", OTHER):
        return stated
    prefix, *rest = re.split("[/:]", model, maxsplit=1)
    by_prefix = [name for name, server in _servers().items() if rest and prefix in server.get("prefixes", ())]
    if by_prefix:
        return by_prefix[0]
    spellings = ((name, server["spelling"]) for name, server in _servers().items() if "spelling" in server)
    return next((name for name, spelling in spellings if re.search(spelling, model)), stated)


@lru_cache(256)
def server_called(provider: str) -> str:
    """The server behind the name that an agent or a library has for a provider."""
    name = {"google": "gemini"}.get(provider, provider)
    return name if not name or name in _servers() else server_of(f"{name}/", OTHER)


@cache
def _servers() -> dict[str, dict[str, Any]]:
    import tomllib

    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
