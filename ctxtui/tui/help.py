"""The help screen's text."""

from collections.abc import Iterator, Sequence

from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Line, Span, fit, pad
from ctxtui.draw.stack import fill_of
from ctxtui.draw.wrap import wrapped
from ctxtui.tui.keys import KEYS, key_label
from ctxtui.tui.views.view import View

COLUMN_CELLS = 50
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

    def entry(name: Line, words: str) -> Iterator[Line]:
        for number, row in enumerate(wrapped(words, width - 10)):
            yield [*fit([] if number else name, 10), Span(row)]

    listed = {title: [(key.shown, key.does) for key in keys] for title, keys in KEYS.items()}
    listed |= {
        f"In {view.title}": [(key_label(key), does) for key, does in view.keys.items() if does] for view in views
    }
    sections = [
        [heading(title), *([Span(pad(key, 7), effect="bold"), Span(does)] for key, does in keys), []]
        for title, keys in listed.items()
        if keys
    ]
    if width >= 2 * COLUMN_CELLS:
        left, right = ([line for section in sections[side::2] for line in section] for side in (0, 1))
        for row in range(max(len(left), len(right))):
            yield [span for side in (left, right) for span in fit(side[row] if row < len(side) else [], COLUMN_CELLS)]
    else:
        yield from (line for section in sections for line in section)
    yield heading("The window W = S + H + D + M + R + free")
    for part, (letter, words) in PARTS.items():
        yield from entry([fill_of(part, palette).cell, Span(f" {letter}", palette.colour(part), effect="bold")], words)
    yield from ([], heading("Marks"))
    for mark, words in MARKS.items():
        yield from entry([Span(mark, effect="bold")], words)
    yield from ([], heading("Mouse"))
    mouse = "Click or drag the timeline, the bar, a row, a token or a slider. Double-click opens a block."
    yield from ([Span(row)] for row in wrapped(mouse, width))
