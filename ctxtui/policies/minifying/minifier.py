"""Decides what may be taken out of each block."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Literal

from ctxtui.policies.cutting import is_plain_text
from ctxtui.policies.minifying import lines, spelling
from ctxtui.subjects.sources import Sources
from ctxtui.transcript import Block, Kind

Waste = Literal["terminal codes", "indentation", "escapes", "markup", "progress", "repeats", "boilerplate"]
Removers = Sequence[tuple[Waste, Callable[[str], str]]]

KINDS: Sequence[Kind] = ("tool_result", "document", "system")
SHORTEST_BLOCK = 80
TERMINAL_CODES: Removers = [("terminal codes", spelling.without_terminal_codes)]
SPELLING: Removers = (
    *TERMINAL_CODES,
    ("indentation", spelling.without_json_spaces),
    ("escapes", spelling.without_needless_escapes),
    ("markup", spelling.without_markup_indentation),
)
FILE_ACTIONS = ("read", "edit", "write", "attach")
# In a call: a program or tool that prints part of a file, unless a pipe feeds it; or an argument that names a file.
SHOWS_A_FILE = (
    r"(?i)(?<!\|)(?<!\| )\b(?:cat|head|tail|sed|nl|awk|bat|less|grep|rg|diff|get-content|git (?:show|blame|log))\s"
    r"|^\w*(?:read|view|open)_?file|\bgit diff\b|\bxargs\b|\.read(?:_text|FileSync)?\("
    r'|"\w*(?:path|file|filename|regex)s?"\s*:'
)
REFORMATS = r"\| ?(?:jq|python3? -m json\.tool)\b[^;&]*$"
EDITING = r"(?i)edit|patch|replace|write|diff|bash|shell|command|terminal"
REMINDER = "\n<system-reminder>"


class Minifier:
    """Give it the blocks as they enter. A block's text never changes after that, so no cache is broken."""

    def __init__(
        self, blocks: Sequence[Block], sources: Sources, holds: Callable[[int], bool], *, is_log: bool
    ) -> None:
        """`is_log` says that the file is no request, and so may not list all the tools."""
        self._blocks, self._sources, self._is_log = blocks, sources, is_log
        self._boilerplate = lines.Boilerplate(holds)
        self.texts: dict[int, str] = {}
        self.wastes: Counter[Waste] = Counter()
        """How many characters of each were taken out."""

    def continued(self, blocks: Sequence[Block], sources: Sources, holds: Callable[[int], bool]) -> "Minifier":
        """A copy that goes on apart from this one, with the same blocks or more."""
        other = Minifier(blocks, sources, holds, is_log=self._is_log)
        other._boilerplate = self._boilerplate.continued(holds)
        other.texts, other.wastes = self.texts.copy(), self.wastes.copy()
        return other

    def minified(self, id: int, text: str) -> str:
        """`text` is the block's, as any step before has left it."""
        if id not in self.texts:
            may_change = len(text) >= SHORTEST_BLOCK and _is_minifiable(self._blocks[id])
            self.texts[id] = self._minified(self._blocks[id], text) if may_change else text
        return self.texts[id]

    def _minified(self, block: Block, text: str) -> str:
        boilerplate: Removers = [
            ("boilerplate", partial(self._boilerplate.without, block.id, may_be_all=block.injected))
        ]
        if not self._shows_a_file(block.id):
            spelt = TERMINAL_CODES if block.injected else SPELLING
            removers: Removers = [
                *spelt,
                ("progress", lines.without_progress),
                *boilerplate,
                ("repeats", lines.without_repeated_lines),
            ]
            shorter = removed(text, removers, self.wastes)
            return shorter if shorter.strip() else text
        # A file loses no line, and any that is not data keeps its spaces. One that may be edited stays as it is.
        end = text.rfind(REMINDER) if text.rstrip().endswith("\n</system-reminder>") else -1
        file, reminder = (text[:end], removed(text[end:], boilerplate, self.wastes)) if end >= 0 else (text, "")
        if not self._can_edit:
            file = removed(file, SPELLING if re.match(r"\s*[\[{<]", file) else TERMINAL_CODES, self.wastes)
        return file + reminder

    def _shows_a_file(self, id: int) -> bool:
        if self._sources.action(id) in FILE_ACTIONS:
            return True
        call = self._sources.call_of(id)
        called = "" if call is None else f"{self._blocks[call].name} {self._blocks[call].text}"
        return bool(called and re.search(SHOWS_A_FILE, called) and not re.search(REFORMATS, called))

    @cached_property
    def _can_edit(self) -> bool:
        return can_edit(self._blocks, is_log=self._is_log)


def can_edit(blocks: Sequence[Block], *, is_log: bool) -> bool:
    """Whether the model may go on to edit a file by exact match."""
    # Files that are only being sized have no agent behind them.
    if is_log and any(block.message.role == "assistant" for block in blocks):
        return True
    named = (block.text if block.standing else block.name for block in blocks)
    return any(map(re.compile(EDITING).search, named))


def _is_minifiable(block: Block) -> bool:
    return block.kind in KINDS and not block.standing and is_plain_text(block)


def removed(text: str, removers: Removers, wastes: Counter[Waste]) -> str:
    """The text after each remover. `wastes` gains the characters that each took out."""
    for waste, remove in removers:
        shorter = remove(text)
        wastes[waste] += len(text) - len(shorter)
        text = shorter
    return text
