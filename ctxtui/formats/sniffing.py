"""Decides from the start of the input whether it is JSON or text, in the same way however it is chunked."""

import re
from typing import Literal

from ctxtui.formats.registry import recognize_json
from ctxtui.source.records import BLANKS, LineSplitter, is_record, values

OPENS_JSON = r"""[\s\[]*\{\s*(?:["}]|//|(?:role|messages|model|contents)\s*:)"""
MAY_OPEN_JSON = r"[\s\[]*(?:\]\s*|\{\s*(?:/|[a-z]{0,8}\s*))?"
OPENING_CHARACTERS = 256
LINES_SAMPLED = 64
MAX_LEADING_BLANKS = 1 << 24


class Sniffer:
    """The input is JSON if it opens as JSON does, or if most of its first lines are records of a known format.

    The second rule is for a log that starts with half a record, as `tail -c` leaves it, or with a program's chatter.
    """

    def __init__(self) -> None:
        self.kind: Literal["json", "text"] | None = None
        """None until it is decided."""
        self._opening: str | None = ""
        """The first characters after any blanks. None once they are known not to open JSON."""
        self._blanks = 0
        self._unsplit: list[str] = []
        self._lines = LineSplitter()
        self._record_lines = self._other_lines = 0
        self._has_cut_record = self._is_recognized = False

    def feed(self, text: str, *, final: bool = False) -> None:
        self._unsplit.append(text)
        if self._opening is not None:
            self._read_opening(self._opening, text)
        if self._opening is None:
            text, self._unsplit = "".join(self._unsplit), []
            for _, line in self._lines.feed(text + "\n" if final else text):
                if self.kind:
                    break
                self._read_line(line.strip(BLANKS))
        if final and self.kind is None:
            # Brackets alone are JSON that was cut off. A brace and a word are a placeholder in text.
            is_brackets = self._opening and not self._opening.rstrip()[-1:].isalpha()
            self.kind = "json" if is_brackets else "text"

    def _read_opening(self, opening: str, text: str) -> None:
        added = text if opening else text.lstrip(BLANKS)
        self._blanks += len(text) - len(added)
        self._opening = opening = (opening + added[:OPENING_CHARACTERS])[:OPENING_CHARACTERS]
        if self._blanks > MAX_LEADING_BLANKS:
            self.kind = "text"
        elif re.match(OPENS_JSON, opening):
            self.kind = "json"
        elif len(opening) == OPENING_CHARACTERS or not re.fullmatch(MAY_OPEN_JSON, opening):
            self._opening = None

    def _read_line(self, line: str) -> None:
        if is_record(line):
            self._record_lines += 1
            self._is_recognized = self._is_recognized or recognize_json(next(values(line, 0)).value) is not None
        elif line:
            self._other_lines += 1
            self._has_cut_record = self._other_lines == 1 and line.endswith(("}", "]"))
        if self._is_recognized and (self._record_lines > self._other_lines or self._has_cut_record):
            self.kind = "json"
        elif self._record_lines + self._other_lines == LINES_SAMPLED:
            self.kind = "text"
