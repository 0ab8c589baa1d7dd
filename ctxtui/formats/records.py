"""Cuts text, arriving in any chunks, into JSON values."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from ctxtui.errors import InputError

SPACE = re.compile(r"\s*")
DECODER = json.JSONDecoder(strict=False)


class Record(NamedTuple):
    line: int
    value: Any
    """A JSON value, or the InputError of a damaged line."""


class Records:
    """JSONL is streamed a line at a time. Anything else waits for the end of the input."""

    def __init__(self) -> None:
        self._pending: list[str] = []
        self._line = 0
        self._by_line: bool | None = None

    def feed(self, text: str) -> Iterator[Record]:
        if self._by_line is False or "\n" not in text:
            self._pending.append(text)
            return
        *lines, rest = "".join([*self._pending, text]).split("\n")
        self._pending = [rest]
        for index, line in enumerate(lines):
            self._line += 1
            try:
                yield from list(_values(line, self._line))
            except InputError as damage:
                if not self._by_line:
                    self._by_line = False
                    self._line -= 1
                    self._pending = ["\n".join([*lines[index:], rest])]
                    return
                yield Record(self._line, damage)
            else:
                self._by_line = self._by_line or bool(line.strip()) or None

    def finish(self) -> Iterator[Record]:
        text, self._pending = "".join(self._pending), []
        try:
            yield from list(_values(text, self._line + 1))
        except InputError as damage:
            if not self._by_line and not _mostly_json_lines(text):
                raise
            self._by_line = True
            yield from self.feed(text + "\n") if "\n" in text else [Record(self._line + 1, damage)]


def _values(text: str, line: int) -> Iterator[Record]:
    first_line, start, counted = line, _skip_space(text, 0), 0
    while start < len(text):
        line += text.count("\n", counted, start)
        counted = start
        try:
            value, end = DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(_cause(error, text), first_line + error.lineno - 1, error.colno) from None
        except RecursionError:
            raise InputError("JSON is nested too deeply to read.", line) from None
        yield Record(line, value)
        start = _skip_space(text, end)


def _skip_space(text: str, start: int) -> int:
    match = SPACE.match(text, start)
    return match.end() if match else start


def _cause(error: json.JSONDecodeError, text: str) -> str:
    if error.msg.startswith("Unterminated string"):
        return "JSON ends inside a string. It was cut off: export it again."
    if not text[error.pos :].strip():
        return "JSON ends before it is closed. It was cut off: export it again."
    return f"broken JSON: {error.msg[0].lower()}{error.msg[1:].removesuffix(' at')}."


def _mostly_json_lines(text: str) -> bool:
    """A log whose first line is damaged, as `tail -c` leaves it."""
    lines = [line.rstrip() for line in text.split("\n", 50)[1:50] if line.strip()]
    return sum(line.startswith("{") and line.endswith("}") for line in lines) * 2 > len(lines)


def json_lines(chunks: Iterable[bytes]) -> Iterator[Record]:
    """Exactly one record for each line, blank and damaged ones too."""
    chunks = iter(chunks)
    head = next(chunks, b"")
    pending: list[str] = []
    number = 0
    for text in codecs.iterdecode(chain([head], chunks), json.detect_encoding(head), "replace"):
        *ends, rest = text.split("\n")
        for end in ends:
            number += 1
            yield _only_value("".join([*pending, end]), number)
            pending = []
        pending.append(rest)
    if last := "".join(pending).strip():
        yield _only_value(last, number + 1)


def _only_value(text: str, line: int) -> Record:
    try:
        records = list(_values(text, line))
    except InputError as damage:
        return Record(line, damage)
    return records[0] if len(records) == 1 else Record(line, InputError("a line must hold one request body.", line))
