"""The help screen's text."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Line, Span, fit
from ctxtui.draw.stack import fill_of
from ctxtui.draw.wrap import wrapped
from ctxtui.tui.keys import KEYS, key_label
from ctxtui.tui.views.view import View

COLUMN_CELLS = 36
PARTS = {
    "system": ("S", "system prompt, tool definitions and text that a harness injects"),
    "hidden": ("S", "not in the log: what the provider billed beyond the visible blocks"),
    "history": ("H", "history: earlier turns, thinking and tool calls"),
    "tool_results": ("D", "documents, images and tool results"),
    "message": ("M", "the latest message"),
    "reserve": ("R", "the room reserved for the reply"),
}
MARKS = {
    "reported": "the provider's own figure",
    "counted": "made with the model's own tokenizer and framing",
    "~1,600": "an estimate",
    "RECORDED": "what happened; AS WRITTEN is a call not yet sent",
    "WHAT-IF": "a replay under another model, window or policy",
    "✕ ▼ ╳": "an eviction, a compaction, an overflow",
}


def help_lines(width: int, palette: Palette, views: Sequence[View]) -> Iterator[Line]:
    def heading(words: str) -> Line:
        return [Span(words, palette.reply, effect="bold")]

    def entry(name: Line, words: str, indent: int = 10, room: int = width) -> Iterator[Line]:
        for number, row in enumerate(wrapped(words, room - indent)):
            yield [*fit([] if number else name, indent), Span(row)]

    listed = {title: [(key.shown, key.does) for key in keys] for title, keys in KEYS.items()}
    listed |= {
        f"In {view.title}": [(key_label(key), does) for key, does in view.keys.items() if does] for view in views
    }
    yield heading("The window W = S + H + D + M + R + free")
    for part, (letter, words) in PARTS.items():
        yield from entry([fill_of(part, palette).cell, Span(f" {letter}", palette.colour(part), effect="bold")], words)
    yield from ([], heading("Marks"))
    for mark, words in MARKS.items():
        yield from entry([Span(mark, effect="bold")], words)
    yield []
    columns: list[list[Line]] = [[] for _ in range(1 + (width >= 2 * COLUMN_CELLS))]
    cells = width // len(columns)
    for title, keys in listed.items():
        rows = [row for key, does in keys for row in entry([Span(key, effect="bold")], does, 7, cells - 2)]
        min(columns, key=len).extend([heading(title), *rows, []] if rows else [])
    for row in zip_longest(*columns, fillvalue=[]):
        yield [span for line in row for span in fit(line, cells)]
    yield heading("Mouse")
    mouse = "Click or drag the timeline, the bar, a row, a token or a slider. Double-click opens a block."
    yield from ([Span(row)] for row in wrapped(mouse, width))
