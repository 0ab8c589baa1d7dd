"""What a reader writes to, and the two shapes that a reader's module can have."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from ctxtui.errors import InputError
from ctxtui.formats.builder import Splitter, ThreadBuilder
from ctxtui.transcript import Message, Part

LISTED_LINES = 10
# A reader takes a record's shape on trust; these are how a wrong one shows.
WRONG_SHAPE = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError)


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
        self.format: str | None = None
        """A reader may correct this as it learns more."""
        self.split, self._given = split, given
        self._given_parts = {_identity(part) for message in given for part in message.parts}
        self._damaged: list[str] = []
        self._damaged_lines = 0
        self._unknown: Counter[str] = Counter()
        self._warnings: dict[str, None] = {}

    def conversation(self) -> ThreadBuilder:
        thread = _GivenThread(self) if self._given else ThreadBuilder(self.split)
        for message in self._given:
            thread.given |= frozenset(ThreadBuilder.add(thread, message, place=len(thread.blocks) - 1e6))
        self.threads.append(thread)
        return thread

    def beyond_given(self, message: Message) -> Message:
        """The message without the instructions and tools that the command line has already put in."""
        if not self._given or message.role not in ("system", "developer"):
            return message
        parts = [part for part in message.parts if _identity(part) not in self._given_parts]
        return message if len(parts) == len(message.parts) else message._replace(parts=parts)

    def damaged(self, line: int, cause: str) -> None:
        self._damaged_lines += 1
        if len(self._damaged) < LISTED_LINES:
            self._damaged.append(f"line {line} skipped: {cause}")

    def each(self, items: Any, read: Callable[[Any], object], noun: str) -> None:
        """Read one item or a list of them, in which a damaged one is skipped unless all are."""
        items = items if isinstance(items, list) else [items]
        faults = []
        for number, item in enumerate(items, 1):
            try:
                read(item)
            except (InputError, *WRONG_SHAPE) as error:
                faults.append((number, as_input_error(error, self.format)))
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

    def warnings(self) -> list[str]:
        found = list(self._damaged)
        if self._damaged_lines > LISTED_LINES:
            found.append(f"{self._damaged_lines - LISTED_LINES:,} more damaged lines skipped")
        if self._unknown:
            kinds = ", ".join(f"{kind} ×{count}" for kind, count in self._unknown.most_common(LISTED_LINES))
            found.append(f"skipped records of unknown kinds: {kinds}")
        return [*found, *self._warnings]


class _GivenThread(ThreadBuilder):
    def __init__(self, reading: Reading) -> None:
        super().__init__(reading.split)
        self._reading = reading

    def add(self, message: Message, *, place: float | None = None) -> list[int]:
        return super().add(self._reading.beyond_given(message), place=place)


def as_input_error(error: Exception, format: str | None) -> InputError:
    if isinstance(error, InputError):
        return error
    detail = f"it has no {error!s:.40}" if isinstance(error, KeyError) else "a field has the wrong type"
    return InputError(f"this is not valid {format}: {detail}.")


def _identity(part: Part) -> str:
    return f"tool {part.name}" if part.kind == "tool_definition" else f"text {part.text.strip()}"


class JsonFormat(Protocol):
    """A module that reads JSON values: a file's one document, or its lines one by one."""

    def recognizes(self, record: Any) -> bool: ...

    def reader(self, reading: Reading) -> Callable[[Any], None]: ...


class TextFormat(Protocol):
    """A module that reads a whole text."""

    def recognizes(self, text: str) -> bool: ...

    def read(self, text: str, reading: Reading) -> None: ...
