"""Wraps a text into rows."""

from collections.abc import Iterator

from rich.cells import cell_len

from ctxtui.draw.spans import Line, Span
from ctxtui.draw.text import plain


def text_rows(text: str, width: int) -> list[list[Line]]:
    """The rows of each of the text's lines."""
    return [[[Span(row)] for row in wrapped(line, width)] or [[]] for line in text.split("\n")]


def wrapped(text: str, width: int) -> Iterator[str]:
    """The text's rows, made only as far as they are read."""
    width, start = max(2, width), 0
    while start < len(text):
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        yield from _rows(plain(text[start:end].removesuffix("\r").expandtabs(4)), width)
        start = end + 1


def _rows(line: str, width: int) -> Iterator[str]:
    start = 0
    while True:
        row = line[start : start + width]
        while not row.isascii() and (excess := cell_len(row) - width) > 0:
            row = row[: -max(1, excess // 2)]
        if start + len(row) >= len(line):
            yield row
            return
        space = row.rfind(" ")
        row = row[: space + 1] if space > len(row) // 2 else row
        yield row
        start += len(row)
