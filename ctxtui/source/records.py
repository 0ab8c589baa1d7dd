"""Cuts text, arriving in any chunks, into JSON values: one document, several in a row, or one a line."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ctxtui.errors import InputError
from ctxtui.source import limits

# Joined files leave byte-order marks between records, crashes leave NULs, and JSON text sequences put RS.
BLANKS = " \t\r\n\0\x1e\ufeff"
SPACE = re.compile(r"[\s\0\ufeff]*")
DECODER = json.JSONDecoder(strict=False)
NEXT_DOCUMENT = r"\n[}\]]\s*(?=[{\[])"
CUT_OFF = "It was cut off: export it again."


class Record(NamedTuple):
    line: int
    value: Any
    """A JSON value, or the InputError of a damaged line."""


class Records:
    def __init__(self) -> None:
        self._pending: list[str] = []
        self._size = 0
        self._line = 1
        """Of the first pending character."""
        self._by_line = False
        self._documents = 0
        self._open = False
        """The pending text starts with a value that spans lines and has not ended."""
        self._wasted = 0
        """Characters parsed in vain to see whether it had."""

    @property
    def streaming(self) -> bool:
        return self._by_line or self._documents > 1

    def feed(self, text: str) -> Iterator[Record]:
        tail = self._pending[-1][-4:] if self._pending else ""
        if text:
            self._pending.append(text)
            self._size += len(text)
        if self._may_close(tail + text) if self._open else "\n" in text:
            yield from self._drain(final=False)
        limits.RECORD.check(self._size, self._line)

    def finish(self) -> Iterator[Record]:
        """Raises InputError if the input was one document, and is broken."""
        yield from self._drain(final=True)

    def _may_close(self, text: str) -> bool:
        """Each try parses the value from its start, so the tries are rationed to keep the work linear."""
        if "\n}" in text or "\n]" in text or (self._by_line and "\n{" in text):
            return self._wasted <= 4 * self._size
        return text.endswith(("}\n", "]\n", "}\r\n", "]\r\n")) and self._wasted <= self._size

    def _drain(self, *, final: bool) -> Iterator[Record]:
        text, done = "".join(self._pending), 0
        self._pending = []
        while (start := _skip_space(text, done)) < len(text):
            self._line += text.count("\n", done, start)
            done = start
            records, end = self._next(text, start, final=final)
            if end == start:
                break
            self._open, self._wasted = False, 0
            self._line += text.count("\n", start, end)
            done = end
            if text[done : done + 2] == "\n" or (final and done == len(text)):
                # A file can be one line, which need not be held while its value is read.
                text, done = text[done:], 0
            yield from records
        self._pending, self._size = [_from(text, done, len(text))], len(text) - done

    def _next(self, text: str, start: int, *, final: bool) -> tuple[list[Record], int]:
        """The records from `start` on, and where they end. They end at `start` if more text is needed."""
        end = _line_end(text, start)
        if end == len(text) and not final:
            return [], start
        line = _from(text, start, end + 1)
        try:
            records = list(values(line, self._line))
        except InputError as error:
            damage = error
        else:
            self._by_line = self._by_line or isinstance(records[0].value, dict | list)
            return records, end
        if self._by_line and line.strip() not in ("{", "["):
            return [Record(self._line, damage)], end
        following = _skip_space(text, end)
        after = _line_end(text, following)
        if after == len(text) and not final and not self._open:
            return [], start
        unfinished = line.rstrip().endswith(("[", "{", ",", ":")) and not self._by_line
        if not unfinished and text[following - 1 : following] == "\n" and is_record(text[following:after]):
            return [Record(self._line, damage)], end
        return self._document(text, start, damage, final=final)

    def _document(self, text: str, start: int, first_line: InputError, *, final: bool) -> tuple[list[Record], int]:
        if not final and not self._open:
            self._open, self._size = True, len(text) - start
            if not self._may_close(text[start:]):
                return [], start
        try:
            value, end = _value(text, start, self._line)
        except InputError as error:
            damage = error
        else:
            records, line_end = [Record(self._line, value)], _line_end(text, start)
            # The whole values of a line that breaks further on are taken together, so that it is parsed only twice.
            with suppress(InputError):
                while (after := _skip_space(text, end)) < line_end and text[after] in "{[":
                    value, end = _value(text, after, self._line)
                    records.append(Record(self._line, value))
            self._documents += len(records)
            return records, end
        following = None if self._by_line else re.compile(NEXT_DOCUMENT).search(text, start)
        if following and not _lines_follow(text[start : following.start()]):
            return [Record(self._line, damage)], following.end()
        if not final:
            self._wasted += len(text) - start
            return [], start
        if _lines_follow(text[start : start + (1 << 22)]):
            self._by_line = True
            return [Record(self._line, first_line)], _line_end(text, start)
        if self.streaming or (self._documents and text[start] in "{["):
            return [Record(self._line, damage)], len(text)
        raise damage


def values(text: str, line: int) -> Iterator[Record]:
    """Every value in a text that starts on `line`. Raises InputError where it is broken."""
    counted = 0
    start = _skip_space(text, 0)
    while start < len(text):
        line += text.count("\n", counted, start)
        counted = start
        value, end = _value(text, start, line)
        yield Record(line, value)
        start = _skip_space(text, end)


def is_record(line: str) -> bool:
    """Whether this is a whole line of a log."""
    try:
        return line.startswith(("{", "[{")) and bool(list(values(line, 0)))
    except InputError:
        return False


def _value(text: str, start: int, line: int) -> tuple[Any, int]:
    try:
        return DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        place = min(error.pos, len(text.rstrip()))
        raise InputError(
            _cause(error), line + text.count("\n", start, place), place - text.rfind("\n", 0, place)
        ) from None
    except RecursionError:
        raise InputError(f"JSON is nested past the limit of {limits.NESTING} levels.", line) from None
    except ValueError:
        raise InputError("JSON holds a number too long to read.", line) from None


def _skip_space(text: str, start: int) -> int:
    match = SPACE.match(text, start)
    return match.end() if match else start


def _from(text: str, start: int, end: int) -> str:
    """A slice, indented so that an error in it has its true column."""
    indent = 0 if text.startswith("\n", start) else start - text.rfind("\n", 0, start) - 1
    return " " * indent + text[start:end]


def _line_end(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def _cause(error: json.JSONDecodeError) -> str:
    if error.msg.startswith("Unterminated string"):
        return f"JSON ends inside a string. {CUT_OFF}"
    if _skip_space(error.doc, error.pos) == len(error.doc):
        return f"JSON ends before it is closed. {CUT_OFF}"
    return f"broken JSON: {error.msg[0].lower()}{error.msg[1:].removesuffix(' at')}."


def _lines_follow(text: str) -> bool:
    """Whether a log goes on after the damaged first line. The items of a list would have commas between them."""
    lines = [line.rstrip() for line in text.split("\n", 50)[1:50] if line.strip()]
    if not lines or lines[-1].lstrip()[:1] in "]}":
        return False
    return sum(line.startswith("{") and line.endswith("}") for line in lines) * 2 > len(lines)
