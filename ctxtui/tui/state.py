"""What every view shares: the playhead, the selection and the look."""

from collections.abc import Callable
from threading import Lock

from ctxtui.analysis.inspector import Inspector
from ctxtui.draw.block_list import HIDDEN
from ctxtui.draw.palette import Palette
from ctxtui.ledger.call_window import CallWindow, Extent
from ctxtui.ledger.profile import BlockProfile, Profile
from ctxtui.models.model import Model
from ctxtui.playback.playhead import Playhead

Background = Callable[[Callable[[], object]], object]


class State:
    def __init__(self, playhead: Playhead, palette: Callable[[], Palette], in_background: Background) -> None:
        self.in_background = in_background
        """Runs work off the UI thread, then repaints."""
        self.background_turn = Lock()
        """Busy threads share one interpreter, so each extra one only takes time from the keys."""
        self.outdated = False
        """Another profile is on its way."""
        self.playhead = playhead
        self.inspector: Inspector
        self._palette = palette
        self.selected: int | None = None
        """A block's id, or HIDDEN."""
        self.stand_in: Model | None = None
        """An open model whose architecture stands in for one that is not public."""
        self.traced: tuple[int | None, list[tuple[int, int]]] = None, []
        """The block that a search found, and the runs of calls that held the phrase."""
        self.zoomed = False
        self.tall_bar = False

    @property
    def palette(self) -> Palette:
        return self._palette()

    @property
    def call(self) -> CallWindow:
        return self.playhead.call

    @property
    def profile(self) -> Profile:
        return self.call.profile

    @property
    def block(self) -> BlockProfile | None:
        blocks = self.profile.blocks
        return blocks[self.selected] if self.selected is not None and 0 <= self.selected < len(blocks) else None

    @property
    def lit(self) -> Extent | None:
        """The selection's place on the bar, once that is still."""
        if self.selected is None or self.playhead.moving:
            return None
        if self.selected == HIDDEN:
            return Extent(0, self.call.parts["hidden"])
        return self.call.extents.get(self.selected)

    @property
    def zoom(self) -> int | None:
        """The length that the bar shows in place of the window, if it does."""
        if self.zoomed or self.call.window is None:
            return self.profile.longest
        return None
