"""Which rules a prompt follows: its family's in data/families.toml, then its server's in data/servers.toml.

A command needs a few of their tables. To keep start-up short, only those are parsed, and only likely patterns compiled.
"""

import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

Rules = Mapping[str, Any]

DATA = Path(__file__).parent / "data"
BASE = "chatml"
"""The family that every other one starts from."""


def family_names() -> Collection[str]:
    return _family_texts().keys()


def family_of(key: str) -> str | None:
    """The last family whose pattern is in a name's key."""
    patterns = ((name, _written(text, "match").strip("'")) for name, text in reversed(_family_texts().items()))
    return next((name for name, pattern in patterns if _matches(pattern, key)), None)


@lru_cache(256)
def rules_for(family: str, key: str, server: str, features: frozenset[str] = frozenset()) -> Rules:
    """`features` are those of one request. A table's `when` holds what each of them changes."""
    rules: dict[str, Any] = {}
    changed = (rule for rule in _likely_rules(family, server) if fits(rule, family, key, server))
    for table in (*_ancestry(family), *changed):
        rules |= table
        for needed, changes in table.get("when", {}).items():
            if features.issuperset(needed.split(", ")):
                rules |= changes
    return rules


def fits(rule: Rules, family: str, key: str, server: str) -> bool:
    is_listed = server in rule.get("server", [server]) and family in rule.get("family", [family])
    return is_listed and server not in rule.get("except", ()) and bool(re.search(rule.get("match", ""), key))


def _matches(pattern: str, key: str) -> bool:
    """Each choice in a family's pattern holds a word of three letters or more."""
    return any(word in key for word in re.findall("[a-z]{3,}", pattern)) and bool(re.search(pattern, key))


def _ancestry(family: str) -> list[Rules]:
    table = _parsed(_family_texts()[family])
    return [table] if family == BASE else [*_ancestry(table.get("like", BASE)), table]


@cache
def _likely_rules(family: str, server: str) -> Sequence[Rules]:
    """The servers' rules, without those that list only other servers or other families."""

    def may_list(text: str, setting: str, name: str) -> bool:
        listed = _written(text, setting)
        return not listed or f'"{name}"' in listed

    texts = (text for _, text in _tables("servers.toml"))
    return [_parsed(text) for text in texts if may_list(text, "server", server) and may_list(text, "family", family)]


def _written(text: str, setting: str) -> str:
    """A setting as a table's text has it, which must be on one line. Empty if it is not set."""
    return text.partition(f"\n{setting} = ")[2].partition("\n")[0]


@cache
def _parsed(text: str) -> Rules:
    return tomllib.loads(text)


@cache
def _family_texts() -> dict[str, str]:
    return dict(_tables("families.toml"))


@cache
def _tables(file: str) -> Sequence[tuple[str, str]]:
    """The name and the text of each table."""
    tables = (DATA / file).read_text("utf-8").split("\n[")[1:]
    return [(heading.strip('[]"'), f"\n{text}") for heading, text in (table.split("\n", 1) for table in tables)]
