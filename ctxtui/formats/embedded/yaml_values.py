"""Parses YAML to the values that JSON would give."""

from contextlib import suppress
from typing import Any

import yaml

from ctxtui.errors import InputError
from ctxtui.formats.wire.common import as_list
from ctxtui.source import limits

VALUES_PER_CHARACTER = 20


class Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        """Keys stay text, as in JSON, even such as `200` and `no`."""
        self.flatten_mapping(node)
        for key, _ in node.value:
            key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


class QuickLoader(Loader):
    """Takes its events from libyaml, which is ten times as fast. `CSafeLoader` would crash on deep nesting."""

    def __init__(self, text: str) -> None:
        super().__init__("")
        events = yaml.CSafeLoader(text)
        vars(self).update(check_event=events.check_event, peek_event=events.peek_event, get_event=events.get_event)


def documents(text: str) -> list[Any]:
    """The values of a YAML text. Raises InputError if it is broken or too large."""
    limits.YAML.check(len(text))
    try:
        found = _loaded(text)
    # PyYAML lets these built-in errors through for a value that does not fit its tag, such as `!!bool maybe`.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"broken YAML: {getattr(error, 'problem', None) or 'a value cannot be read'}."
        raise InputError(cause, mark.line + 1 if mark else 0, mark.column + 1 if mark else 0) from None
    # Aliases of aliases let a few lines stand for gigabytes.
    to_visit, allowed = [found], VALUES_PER_CHARACTER * len(text) + 1000
    while to_visit:
        value = to_visit.pop()
        inner = list(value.values()) if isinstance(value, dict) else as_list(value)
        to_visit += inner
        if (allowed := allowed - len(inner)) < 0:
            raise InputError("its YAML aliases expand without end.")
    return found


def _loaded(text: str) -> list[Any]:
    # libyaml refuses JSON's escapes for an emoji, and says less about what is broken.
    if yaml.__with_libyaml__:
        with suppress(yaml.YAMLError):
            return list(yaml.load_all(text, QuickLoader))
    return list(yaml.load_all(text, Loader))
