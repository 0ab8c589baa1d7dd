"""Decides from the start of the input whether it is JSON, with the same verdict however it is chunked."""

import re
from typing import Literal

from ctxtui.formats.registry import recognize_json
from ctxtui.source.records import BLANKS, is_record, values

Verdict = Literal["json", "text"]

OPENS_JSON = r"""[\s\[]*\{\s*(?:["}]|//|(?:role|messages|model|contents)\s*:)"""
UNDECIDED = r"[\s\[]*(?:\]\s*|\{\s*(?:/|[a-z]{0,8}\s*))?"
OPENING_CHARACTERS = 256
LINES_ASKED = 64
BLANKS_ASKED = 1 << 24


class Sniffer:
    def __init__(self) -> None:
        self.verdict: Verdict | None = None
        self.texts: list[str] = []
        """All that was fed."""
        self._opening: str | None = ""
        """None once it is known not to be that of JSON."""
        self._blanks = 0
        self._line: list[str] = []
        self._records = self._others = 0
        self._cut_record = self._recognized = False

    def feed(self, text: str) -> None:
        self.texts.append(text)
        if self._opening is not None:
            seen = text if self._opening else text.lstrip(BLANKS)
            self._blanks += len(text) - len(seen)
            self._opening = (self._opening + seen[:OPENING_CHARACTERS])[:OPENING_CHARACTERS]
            if self._blanks > BLANKS_ASKED:
                self.verdict = "text"
            elif re.match(OPENS_JSON, self._opening):
                self.verdict = "json"
            elif len(self._opening) == OPENING_CHARACTERS or not re.fullmatch(UNDECIDED, self._opening):
                self._opening, text = None, "".join(self.texts)
        if self._opening is None:
            self._read_lines(text)

    def finish(self) -> None:
        if self._opening is None:
            self._read_lines("\n")
        elif self._opening and not self._opening.rstrip()[-1:].isalpha():
            self.verdict = "json"
        self.verdict = self.verdict or "text"

    def _read_lines(self, text: str) -> None:
        """A log may start with half a record, as `tail -c` leaves it, or with a program's chatter."""
        start = 0
        while self.verdict is None and (end := text.find("\n", start)) >= 0:
            if line := "".join([*self._line, text[start:end]]).strip(BLANKS):
                self._judge(line)
            self._line, start = [], end + 1
        if self.verdict is None:
            self._line.append(text[start:])

    def _judge(self, line: str) -> None:
        if is_record(line):
            self._records += 1
            self._recognized = self._recognized or recognize_json(next(values(line, 0)).value) is not None
        else:
            self._others += 1
            self._cut_record = self._others == 1 and line.endswith(("}", "]"))
        if self._recognized and self._records + self._cut_record > self._others:
            self.verdict = "json"
        elif self._records + self._others == LINES_ASKED:
            self.verdict = "text"
