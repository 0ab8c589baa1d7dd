"""The constants of each provider's counting, looked up by model.

A provider's file is a list of `[[rule]]` tables. Each one that fits a model overrides those before it. `since` is the
first version that a rule fits, and `match` a pattern that the model's id must hold.
"""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

Rules = dict[str, Any]


@cache
def rules_for(provider: str, name: str) -> Rules:
    """An id that states no version, such as an alias for the latest model, gets the newest rules."""
    document = _document(provider)
    found = re.search(document["version"], name)
    version = (int(found[1]), int(found[2] or 0)) if found else (999, 0)
    rules: Rules = {}
    for rule in document["rule"]:
        if version >= tuple(rule.get("since", ())) and re.search(rule.get("match", ""), name):
            rules = overridden(rules, rule)
    return rules


def overridden(rules: Rules, changes: Rules) -> Rules:
    merged = {key: overridden(rules.get(key, {}), new) for key, new in changes.items() if isinstance(new, dict)}
    return rules | changes | merged


@cache
def _document(provider: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "data" / f"{provider}.toml").read_text("utf-8"))
