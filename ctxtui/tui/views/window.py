"""The bar, the timeline, the blocks and the next token."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal

from ctxtui.analysis.cost.money import Spend
from ctxtui.draw.block_list import BlockListing, block_list, listing, natural_top
from ctxtui.draw.spans import Box
from ctxtui.ledger.profile import Profile
from ctxtui.tui.background import Background, Latest
from ctxtui.tui.keys import key, list_keys
from ctxtui.tui.views.view import View, clamp
from ctxtui.tui.widgets.panels import BarPanel, BlockPreview, Readout, Timeline
from ctxtui.tui.widgets.scrolling import ScrollingList, keeping_in_sight

FRAMES_PER_READING = 4
"""While playback skips calls, the panels under the bar are drawn on one frame in this many."""


class WindowView(View):
    NAME = "window"
    TITLE = "Window"
    BINDINGS: ClassVar[list[BindingType]] = [
        *list_keys("block", "block"),
        key("enter", "open_row", "Read the block's whole text, or unfold a run of blocks", "open"),
    ]

    def __init__(self, background: Background) -> None:
        super().__init__(background)
        session = self.session
        self._spent: Latest[Profile, Spend | None] = Latest(background)
        self._listing: BlockListing | None = None
        self._listed_unfolded: frozenset[int] = frozenset()
        self._bar, self._timeline = BarPanel(session), Timeline(session)
        # The stylesheet shows one of the two, by the screen's height.
        self._readouts = Readout(session, self._spent), Readout(session, self._spent)
        self._blocks = ScrollingList(
            session,
            self._paint_blocks,
            id="blocks",
            classes="panel",
            on_press=self._select_row,
            double_click="open_row",
        )
        self._preview = BlockPreview(session)
        self._last_number = 0
        self._frames_skipping = 0

    def compose(self) -> ComposeResult:
        yield self._bar
        yield Horizontal(self._timeline, self._readouts[0], classes="middle")
        yield Horizontal(self._blocks, self._preview, self._readouts[1], classes="lower")

    def sync(self) -> None:
        self._bar.fit_to(*self.room)
        self.redraw(self._bar)
        if not self._is_between_readings():
            self._sync_blocks()
            self.redraw(self._timeline, *self._readouts)

    def _is_between_readings(self) -> bool:
        """Nobody can read panels that fast, and on a huge log they would cost the bar its frame rate."""
        number = self.session.call.number
        skipping = self.session.playhead.playing and self.session.real_time and number > self._last_number + 1
        self._last_number = number
        self._frames_skipping = self._frames_skipping + 1 if skipping and self._listing else 0
        return self._frames_skipping % FRAMES_PER_READING != 0

    def _sync_blocks(self) -> None:
        session, state = self.session, self.session.state
        if self._listing is None or self._listing.call is not session.call or self._listed_unfolded != state.unfolded:
            self._listing, self._listed_unfolded = listing(session.call, state.unfolded), state.unfolded
        self._follow_selection(self._listing)
        self.set_class(session.scripted and state.selected is not None, "-selecting")
        anchor = id(session.profile), session.call.number, state.selected, session.playhead.playing
        self._blocks.show(len(self._listing.rows), self._place_blocks, anchor)
        if self._preview.display:
            self._preview.show_block(session.block or next(reversed(session.call.blocks), None))

    def forget(self) -> None:
        self._listing = None
        self._spent.clear()
        self._blocks.clear()
        self._preview.clear()

    def action_move(self, rows: int) -> None:
        state, listed = self.session.state, self._listing.rows if self._listing else ()
        if state.selected in listed:
            index = listed.index(state.selected) + rows
        else:
            index = self._blocks.top if rows > 0 else self._blocks.top + self._blocks.size.height - 1
        state.selected = listed[clamp(index, len(listed))] if listed else None

    async def action_open_row(self) -> None:
        assert self._listing
        state = self.session.state
        if state.selected not in self._listing.rows:
            self.action_move(1)
        if state.selected in self._listing.folds:
            self.session.select(state.selected)
        else:
            await self.run_action("screen.read_block")

    def _select_row(self, x: int, row: int) -> None:
        assert self._listing
        self.session.state.selected = self._listing.rows[row]

    def _follow_selection(self, listed: BlockListing) -> None:
        """A copy that takes the selected block's place takes the selection too."""
        session, block = self.session, self.session.block
        if block and block.id not in session.call.held and block.id not in listed.rows:
            recorded = session.profile.recorded_id(block.id)
            copies = (held.id for held in session.call.blocks if held.block.origin == recorded)
            session.state.selected = next(copies, recorded)

    def _place_blocks(self, top: int, height: int) -> int:
        if self._listing is None:
            return 0
        selected = self.session.state.selected
        if selected in self._listing.rows and not self.session.playhead.playing:
            row = self._listing.rows.index(selected)
            return keeping_in_sight(row, row, top, height)
        return natural_top(self._listing, height)

    def _paint_blocks(self, top: int, width: int, height: int) -> Box:
        session = self.session
        if self._listing is None:
            return Box([])
        frame = session.playhead.frame()
        return block_list(self._listing, frame, top, session.state.selected, width, height, session.palette)
