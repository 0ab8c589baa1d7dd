"""A JSONL log reads the same after `jq -s` has made one array of it."""

from collections.abc import Callable
from typing import Any

from ctxtui.formats.reading import Reading

Line = dict[str, Any]
LINES_TRIED = 50


def any_line(recognizes: Callable[[Line], bool]) -> Callable[[Any], bool]:
    """Extend a test of one line to an array of lines."""

    def recognizes_any(record: Any) -> bool:
        lines = record[:LINES_TRIED] if isinstance(record, list) else [record]
        return any(isinstance(line, dict) and recognizes(line) for line in lines)

    return recognizes_any


def each_line(read: Callable[[Line], None], reading: Reading) -> Callable[[Any], None]:
    """Extend a reader of one line to an array of lines."""

    def read_each(record: Any) -> None:
        for line in record if isinstance(record, list) else [record]:
            if isinstance(line, dict):
                read(line)
            else:
                reading.unknown("not an object")

    return read_each
