"""What a reader writes to, and the two shapes that a reader's module can have."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from ctxtui.formats.builder import Splitter, ThreadBuilder
from ctxtui.transcript import Message

LISTED_LINES = 10


class Reading:
    def __init__(self, name: str, path: Path | None, split: Splitter, given: Sequence[Message] = ()) -> None:
        self.name = name
        self.path = path
        """None for a pipe."""
        self.line = 0
        """Where the record being read starts."""
        self.threads: list[ThreadBuilder] = []
        self.on_snapshot: Callable[[], None] = lambda: None
        """For a reader that must see all records before it can order them."""
        self._split, self._given = split, given
        self._damaged: list[str] = []
        self._unknown: Counter[str] = Counter()
        self._warnings: dict[str, None] = {}

    def conversation(self) -> ThreadBuilder:
        thread = ThreadBuilder(self._split)
        for message in self._given:
            thread.given |= frozenset(thread.add(message, place=len(thread.blocks) - 1e6))
        self.threads.append(thread)
        return thread

    def damaged(self, line: int, cause: str) -> None:
        self._damaged.append(f"line {line} skipped: {cause}")

    def unknown(self, kind: object) -> None:
        """Count a record of a kind that the reader does not know."""
        self._unknown[str(kind)[:40]] += 1

    def warn(self, warning: str) -> None:
        self._warnings[warning] = None

    def warnings(self) -> list[str]:
        found = self._damaged[:LISTED_LINES]
        if len(self._damaged) > LISTED_LINES:
            found.append(f"{len(self._damaged) - LISTED_LINES:,} more damaged lines skipped")
        if self._unknown:
            kinds = ", ".join(f"{kind} ×{count}" for kind, count in self._unknown.most_common(LISTED_LINES))
            found.append(f"skipped records of unknown kinds: {kinds}")
        return [*found, *self._warnings]


class JsonFormat(Protocol):
    """A module that reads JSON values: a file's one document, or its lines one by one."""

    def recognizes(self, record: Any) -> bool: ...

    def reader(self, reading: Reading) -> Callable[[Any], None]: ...


class TextFormat(Protocol):
    """A module that reads a whole text."""

    def recognizes(self, text: str) -> bool: ...

    def read(self, text: str, reading: Reading) -> None: ...
