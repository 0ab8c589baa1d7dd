"""What the screen asks of a view. Coordinates are the view's own."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from ctxtui.draw.bar import bar, scale_for
from ctxtui.draw.chrome import Hint
from ctxtui.draw.spans import Line, Span
from ctxtui.tui.state import State

FAR = 1 << 30


class View(ABC):
    title: str
    hints: Sequence[Hint] = ()
    later_hints: Sequence[Hint] = ()
    """Shown only if there is room after the hints that every view shares."""
    keys: Mapping[str, str] = MappingProxyType({})
    """Keys that mean something of their own here, and what they do."""

    def __init__(self, state: State) -> None:
        self.state = state

    @abstractmethod
    def paint(self, width: int, height: int) -> list[Line]: ...

    @abstractmethod
    def move(self, rows: int) -> None:
        """Up and down."""

    def slide(self, steps: int) -> None:
        """Sideways, where there is something to slide."""
        return

    def key(self, key: str) -> str:
        """Answers one of `keys`, and returns any action that the screen is to take."""
        return ""

    def back(self) -> bool:
        """Steps out one level for Esc. False if there is none."""
        return False

    def leap(self, direction: int) -> None:
        """To the next or the previous group."""
        self.move(direction)

    def opens_at(self, x: int, y: int) -> bool:
        """Whether a double click here is Enter."""
        return False

    def press(self, x: int, y: int, dragging: bool) -> None:
        return

    def enter(self) -> str:
        """Does what Enter does here, and returns any action that the screen is to take."""
        return "read"

    def thin_bar(self, width: int) -> Line:
        """The one-row bar that heads every view but the first."""
        state = self.state
        frame = state.playhead.frame()
        return [Span("  "), *bar(frame, scale_for(frame, width - 4, state.zoom), 1, state.palette, state.lit)[0]]
