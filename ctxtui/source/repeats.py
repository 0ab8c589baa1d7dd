"""Parses the lines of a log of whole requests, each of which repeats the history in the one before.

An object in a list is parsed once. When its text comes again it is only compared, and the same object is given.
"""

import json
import re
from typing import Any

DECODER = json.JSONDecoder(strict=False)
SHORTEST_LINE = 1 << 13
MOST_CHARACTERS_KEPT = 1 << 25
# A record, the request in it, and the request inside a wrapper of the API's own.
DEPTH = 3
KEY = re.compile(r'[{,] ?("[^"\\]*"): ?')
SEPARATOR = re.compile(", ?")


class Repeated(dict[str, Any]):
    """An object that many records may share, so that what a reader makes of it is worth keeping with it."""

    read_by: object = None
    reading: Any = None


class _Item:
    """An object in a list, with its text from the comma or bracket before it."""

    __slots__ = ("line", "next", "text", "value")

    def __init__(self, text: str, value: Repeated | None) -> None:
        self.text, self.value = text, value
        self.next: _Item | None = None
        """What last came after it."""
        self.line = 0
        """The last that held it. Readers tell messages apart by identity, so no line is given one twice."""


class RepeatParser:
    def __init__(self) -> None:
        self._starts: dict[str, _Item] = {}
        """By a list's key, what stands before its first item."""
        self._items: dict[str, _Item] = {}
        self._characters = self._line = 0

    def parse(self, line: str) -> dict[str, Any] | None:
        """None for a line that is short, or is anything but one sound object as `json.dumps` spaces it."""
        if len(line) < SHORTEST_LINE or not line.startswith('{"'):
            return None
        if self._characters > MOST_CHARACTERS_KEPT:
            self._forget()
        self._line += 1
        try:
            record, end = self._object(line, 0, DEPTH)
        except (ValueError, RecursionError):
            return None
        return None if line[end:].strip() else record

    def _forget(self) -> None:
        # The items can link in a circle, which would stay in memory.
        for item in self._items.values():
            item.next = None
        self._starts, self._items, self._characters = {}, {}, 0

    def _object(self, line: str, at: int, depth: int) -> tuple[dict[str, Any], int]:
        """The object that starts at `at`, and where it ends."""
        fields: dict[str, Any] = {}
        while (match := KEY.match(line, at)) and line[at] == ("," if fields else "{"):
            key, at = match[1][1:-1], match.end()
            if line.startswith('[{"', at):
                fields[key], at = self._list(line, at, key)
            elif depth > 1 and line.startswith('{"', at) and KEY.match(line, at):
                fields[key], at = self._object(line, at, depth - 1)
            else:
                fields[key], at = DECODER.raw_decode(line, at)
        if not line.startswith("}", at):
            raise ValueError
        return fields, at + 1

    def _list(self, line: str, start: int, key: str) -> tuple[list[Any], int]:
        values: list[Any] = []
        before, at = self._starts.setdefault(key, _Item("", None)), start
        while True:
            item = before.next
            if item is None or item.line == self._line or not line.startswith(item.text, at):
                if line.startswith("]", at):
                    return values, at + 1
                item = before.next = self._item(line, at, is_first=at == start)
            values.append(item.value)
            item.line = self._line
            before, at = item, at + len(item.text)

    def _item(self, line: str, at: int, *, is_first: bool) -> _Item:
        separator = SEPARATOR.match(line, at)
        if not (is_first or separator):
            raise ValueError
        value, end = DECODER.raw_decode(line, separator.end() if separator else at + 1)
        if not isinstance(value, dict):
            raise ValueError
        text = line[at:end]
        if text not in self._items or self._items[text].line == self._line:
            self._items[text] = _Item(text, Repeated(value))
            self._characters += len(text)
        return self._items[text]
