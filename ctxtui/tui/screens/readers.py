"""The texts that can be opened and read: a block, the notes and the help."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import zip_longest

from ctxtui.draw import captions
from ctxtui.draw.basis import basis
from ctxtui.draw.block_list import HIDDEN
from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Line, Span, fit
from ctxtui.draw.stack import fill_of
from ctxtui.draw.wrap import text_rows, wrapped
from ctxtui.tui.commands import SCENE_GROUP, Command
from ctxtui.tui.screens.dialogs import Reader
from ctxtui.tui.session import Session
from ctxtui.units import amount

NOT_IN_THE_LOG = (
    "The provider billed this many tokens more than the log shows. In a coding agent's log they are mostly its system "
    "prompt and tool definitions.\n\nTo name them, give those texts with --system and --tools, or one captured request "
    "of the same agent with --request."
)
CATEGORIES = {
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
MOUSE = (
    "Click or drag the timeline, the bar, a row, a token or a slider. Double-click opens a block. The wheel scrolls "
    "what is under the pointer. Drag over a block's text to select it, and ctrl+c copies it."
)
COLUMN_CELLS = 50
KEY_CELLS = 12


def block_reader(session: Session) -> Reader | None:
    """The selected block's whole text. None if nothing is selected."""
    if session.state.selected == HIDDEN:
        size = f"{amount(session.call.parts['hidden'], True)} tokens"
        return Reader(session, "Not in the log", partial(text_rows, NOT_IN_THE_LOG), asides=[size])
    block = session.block
    if block is None:
        return None
    size = f"{amount(block.tokens, block.estimated)} tokens"
    return Reader(
        session,
        f"Block {session.profile.recorded_number(block.id)} · {captions.kind_name(block)}",
        partial(text_rows, block.text or block.label),
        asides=[f"{size} · {captions.life_story(block)}", size],
        block_text=block.text,
    )


def notes_reader(session: Session) -> Reader:
    profile = session.profile
    facts = f"Read as {profile.source.format}, and sized with {profile.tokenizer}."
    rests_on = [f"Basis: {' · '.join(phrases)}."] if (phrases := basis(profile)) else []
    paragraphs = [facts, *rests_on, *profile.warnings, *profile.notes]
    return Reader(session, "Notes", partial(text_rows, "\n\n".join(paragraphs)))


def help_reader(session: Session, groups: Mapping[str, Sequence[Command]]) -> Reader:
    return Reader(session, "Help", lambda width: [[line] for line in _help(groups, width, session.palette)])


def _help(groups: Mapping[str, Sequence[Command]], width: int, palette: Palette) -> Iterator[Line]:
    def heading(words: str) -> Line:
        return [Span(words, palette.reply, effect="bold")]

    def key_rows(title: str, cells: int) -> Iterator[Line]:
        yield heading(title)
        for command in groups[title]:
            words = f"{command.does}. {command.remark}" if command.remark else command.does
            yield from _entry([Span(command.keys, effect="bold")], words, cells)
        yield []

    if SCENE_GROUP in groups:
        yield from key_rows(SCENE_GROUP, width)
    yield heading("The window W = S + H + D + M + R + free")
    for category, (letter, words) in CATEGORIES.items():
        name = [fill_of(category, palette).cell, Span(f" {letter}", palette.colour(category), effect="bold")]
        yield from _entry(name, words, width)
    yield from ([], heading("Marks"))
    for mark, words in MARKS.items():
        yield from _entry([Span(mark, effect="bold")], words, width)
    yield from ([], heading("Mouse"))
    yield from ([Span(row)] for row in wrapped(MOUSE, width))
    yield []
    columns: list[list[Line]] = [[] for _ in range(2 if width >= 2 * COLUMN_CELLS else 1)]
    cells = width // len(columns)
    for title in groups:
        if title != SCENE_GROUP:
            min(columns, key=len).extend(key_rows(title, cells - 2))
    for row in zip_longest(*columns, fillvalue=[]):
        yield [span for line in row for span in fit(line, cells)]


def _entry(name: Line, words: str, width: int) -> Iterator[Line]:
    for number, row in enumerate(wrapped(words, width - KEY_CELLS)):
        yield [*fit([] if number else name, KEY_CELLS), Span(row)]
