"""What a reader writes to, and the two protocols that a reader's module can follow."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from ctxtui.errors import InputError
from ctxtui.formats.builder import Splitter, ThreadBuilder
from ctxtui.formats.overrides import GivenParts
from ctxtui.formats.wire.common import one_or_many, parsed
from ctxtui.source.limits import NESTING
from ctxtui.transcript import STANDING_ROLES, Message, Note

Result = TypeVar("Result")

LISTED_LINES = 10
# Messages from the command line go before anything that a reader places.
GIVEN_PLACE = -1e6


class Reading:
    """The reading of one input: its conversations so far, and warnings about what was skipped.

    `given` holds the instructions and tools from the command line, which start every conversation.
    """

    def __init__(self, name: str, path: Path | None, split: Splitter, given: Sequence[Message] = ()) -> None:
        self.name = name
        self.path = path
        """None for a pipe."""
        self.line = 0
        """Where the record being read starts."""
        self._threads: list[ThreadBuilder] = []
        self._deferred: dict[Callable[[], None], None] = {}
        self.on_snapshot: Callable[[], None] = lambda: None
        """Called before `threads` is read. A reader sets it to order its records, or to read its subagents' files."""
        self.format: str | None = None
        """A reader may correct this as it learns more."""
        self.split, self._given = split, given
        self._given_parts = GivenParts(given)
        self.overridden: set[str] = set()
        """The file's texts that were left out for those."""
        self._damaged: list[Note] = []
        self._damaged_lines = 0
        self._unknown: Counter[str] = Counter()
        self._warnings: dict[str, None] = {}

    @property
    def threads(self) -> list[ThreadBuilder]:
        """The conversations so far."""
        deferred, self._deferred = self._deferred, {}
        for write in deferred:
            write()
        return self._threads

    def defer(self, write: Callable[[], None]) -> None:
        """Have `write` bring `threads` up to date, once, when that is next read."""
        self._deferred[write] = None

    def conversation(self) -> ThreadBuilder:
        """Start another conversation."""
        self._threads.append(self.new_thread())
        return self._threads[-1]

    def new_thread(self) -> ThreadBuilder:
        """A conversation that is not among `threads` yet."""
        return _GivenThread(self, self._given) if self._given else ThreadBuilder(self.split)

    def beyond_given(self, message: Message) -> Message:
        """The message without the instructions and tools that the command line has already put in."""
        if not self._given or message.role not in STANDING_ROLES:
            return message
        parts = [part for part in message.parts if not self._given_parts.include(part)]
        self.overridden.update(part.text for part in message.parts if self._given_parts.include(part))
        return message if len(parts) == len(message.parts) else message._replace(parts=parts)

    def damaged(self, line: int, cause: str) -> None:
        """Count a line that was skipped."""
        self._damaged_lines += 1
        if len(self._damaged) < LISTED_LINES:
            self._damaged.append(Note("damaged line", f"line {line} skipped: {cause}", line))

    def each(self, items: Any, read: Callable[[Any], object], noun: str) -> None:
        """Read one item or a list of them, in which a damaged one is skipped unless all are."""
        items = one_or_many(items)
        faults = []
        for number, item in enumerate(items, 1):
            try:
                read(item)
            except InputError as error:
                faults.append((number, error))
        if faults and len(faults) == len(items):
            raise faults[0][1]
        for number, fault in faults[:LISTED_LINES]:
            self.warn(f"{noun} {number} skipped: {fault.cause}")
        if len(faults) > LISTED_LINES:
            self.warn(f"{len(faults) - LISTED_LINES:,} more skipped")

    def unknown(self, kind: object) -> None:
        """Count a record of a kind that the reader does not know."""
        self._unknown[str(kind)[:40]] += 1

    def warn(self, warning: str) -> None:
        self._warnings[warning] = None

    def warnings(self) -> list[Note]:
        found = []
        if self._damaged_lines > LISTED_LINES:
            found.append(f"{self._damaged_lines - LISTED_LINES:,} more damaged lines skipped")
        if self._unknown:
            kinds = ", ".join(f"{kind} ×{count}" for kind, count in self._unknown.most_common(LISTED_LINES))
            found.append(f"skipped records of unknown kinds: {kinds}")
        return [*self._damaged, *(Note("warning", text) for text in (*found, *self._warnings))]


class _GivenThread(ThreadBuilder):
    """A thread that starts with the command line's messages, and leaves out the file's copies of them."""

    def __init__(self, reading: Reading, given: Sequence[Message]) -> None:
        super().__init__(reading.split)
        self._reading = reading
        for message in given:
            self.given |= frozenset(super().add(message, place=GIVEN_PLACE + len(self.blocks)))

    def add(self, message: Message, *, place: float | None = None) -> list[int]:
        return super().add(self._reading.beyond_given(message), place=place)


def refusing_deep_nesting(read: Callable[[Any], Result]) -> Callable[[Any], Result]:
    """Turn a stack overflow into an `InputError`, if the record's depth explains it. Otherwise it is a bug."""

    def guarded(record: Any) -> Result:
        try:
            return read(record)
        except RecursionError:
            if not _is_too_deep(record):
                raise
            raise InputError(f"it is nested past the limit of {NESTING} levels.") from None

    return guarded


def _is_too_deep(record: Any) -> bool:
    to_visit = [(record, 0)]
    while to_visit:
        value, depth = to_visit.pop()
        if depth > NESTING:
            return True
        value = parsed(value)
        if isinstance(value, dict):
            value = list(value.values())
        if isinstance(value, list | tuple):
            to_visit += [(item, depth + 1) for item in value]
    return False


class JsonFormat(Protocol):
    """A module that reads JSON values: a file's one document, or its lines one by one.

    Both functions take any value. They raise `InputError` for one that they cannot read, and nothing else.
    """

    def recognizes(self, record: Any) -> bool: ...

    def reader(self, reading: Reading) -> Callable[[Any], None]: ...


class TextFormat(Protocol):
    """A module that reads a whole text."""

    def recognizes(self, text: str) -> bool: ...

    def read(self, text: str, reading: Reading) -> None: ...
