"""Which rules a prompt follows: its family's in data/families.toml, then its server's in data/servers.toml."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

Rules = Mapping[str, Any]

BASE = "chatml"
"""The family that every other one starts from."""


@cache
def families() -> dict[str, Rules]:
    return _read("families.toml")


def family_of(key: str) -> str | None:
    """The last family whose pattern is in a name's key."""
    matching = (name for name, family in reversed(families().items()) if re.search(family.get("match", "$."), key))
    return next(matching, None)


@lru_cache(256)
def rules_for(family: str, key: str, server: str, features: frozenset[str] = frozenset()) -> Rules:
    """`features` are those of one request. A table's `when` holds what each of them changes."""
    rules: dict[str, Any] = {}
    for table in (*_ancestry(family), *(rule for rule in server_rules() if fits(rule, family, key, server))):
        rules |= table
        for needed, changes in table.get("when", {}).items():
            if features.issuperset(needed.split(", ")):
                rules |= changes
    return rules


def _ancestry(family: str) -> list[Rules]:
    table = families()[family]
    return [table] if family == BASE else [*_ancestry(table.get("like", BASE)), table]


def fits(rule: Rules, family: str, key: str, server: str) -> bool:
    is_listed = server in rule.get("server", [server]) and family in rule.get("family", [family])
    return is_listed and server not in rule.get("except", ()) and bool(re.search(rule.get("match", ""), key))


@cache
def server_rules() -> Sequence[Rules]:
    return tuple(_read("servers.toml")["rule"])


def _read(file: str) -> dict[str, Any]:
    import tomllib

    return tomllib.loads((Path(__file__).parent / "data" / file).read_text("utf-8"))
