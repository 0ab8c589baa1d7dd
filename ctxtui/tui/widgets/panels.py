"""The bar, the timeline and the readout. Each answers the mouse in whichever view holds it."""

from functools import partial

from ctxtui.analysis.cost.money import Spend, spend
from ctxtui.analysis.summary import failed_tool_calls
from ctxtui.draw import captions
from ctxtui.draw.bar import bar
from ctxtui.draw.block_list import HIDDEN
from ctxtui.draw.homes import with_short_paths
from ctxtui.draw.readout import readout, readout_line
from ctxtui.draw.scale import Scale, is_magnified, scale_for
from ctxtui.draw.spans import Box, Span
from ctxtui.draw.timeline import call_clicked, timeline
from ctxtui.draw.window_panel import compact_window_panel, panel_scale, window_panel
from ctxtui.draw.wrap import text_rows
from ctxtui.ledger.profile import BlockProfile, Profile
from ctxtui.tui.background import Latest
from ctxtui.tui.session import Session
from ctxtui.tui.widgets.canvas import Canvas
from ctxtui.tui.widgets.scrolling import TextPane

PREVIEW_CHARACTERS = 20_000


class Bar(Canvas):
    """The bar alone, in one row. A click selects the block under it."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, self._paint, on_press=self._select, double_click="read_block")

    def scale(self, width: int) -> Scale:
        return scale_for(self.session.playhead.frame(), width, self.session.zoom)

    def _paint(self, width: int, height: int) -> Box:
        session, frame = self.session, self.session.playhead.frame()
        return Box(bar(frame, self.scale(width), 1, session.palette, session.selected_extent))

    def _select(self, x: int, y: int, dragging: bool) -> None:
        call = self.session.call
        token = (x + 0.5) / self.scale(self.size.width).cells(1) / call.scale
        sizes = call.profile.sized.tokens
        under = (id for id, start in call.starts.items() if start <= token < start + sizes[id])
        self.session.select(next(under, HIDDEN if 0 <= token < call.parts["hidden"] else None))


class BarPanel(Bar):
    """The bar with its ruler, legend and caption."""

    def scale(self, width: int) -> Scale:
        return panel_scale(self.session.playhead.frame(), width, self.session.zoom)

    def fit_to(self, width: int, height: int) -> None:
        """Take a height that suits a view of this size."""
        session = self.session
        if not self.has_border:
            magnified = is_magnified(session.playhead.frame(), self.scale(width - 2))
            self.styles.height = 4 if magnified else 3
            return
        rows = 10 if height >= 44 else 8 if height >= 27 else 7
        self.styles.height = rows + (max(0, height - rows - 10) // 2 if session.state.tall_bar else 0)

    def _paint(self, width: int, height: int) -> Box:
        session, frame = self.session, self.session.playhead.frame()
        if not self.has_border:
            return compact_window_panel(frame, self.scale(width), session.palette, session.selected_extent)
        return window_panel(frame, self.scale(width), height, session.palette, session.selected_extent)

    def _select(self, x: int, y: int, dragging: bool) -> None:
        # The ruler under the bar counts as part of it. The whole window and the legend do not.
        session, (width, height) = self.session, self.size
        rows = height - 1
        if is_magnified(session.playhead.frame(), self.scale(width)):
            rows -= 1
        if dragging or y < rows:
            super()._select(x, y, dragging)


class Timeline(Canvas):
    """Every call as a column. A click, a drag or the wheel moves the playhead."""

    def __init__(self, session: Session, failed: Latest[Profile, int] | None = None) -> None:
        """`failed` counts the failed tool calls, for a timeline that says how many there were."""
        super().__init__(session, self._paint, on_press=self._go)
        self._failed = failed

    def redraw(self) -> None:
        if self._failed and self.session.ready:
            self._failed.request(self.session.profile, partial(failed_tool_calls, self.session.profile))
        super().redraw()

    def _paint(self, width: int, height: int) -> Box:
        session, search = self.session, self.session.state.search
        lifetime = session.block.spans if session.block else []
        if search.block is not None and search.block == session.state.selected:
            lifetime = list(search.spans)
        failed = (self._failed and self._failed.value) or 0
        return timeline(session.profile, session.call.number, width, height, session.palette, lifetime, failed)

    def _go(self, x: int, y: int, dragging: bool) -> None:
        on_axis = not dragging and y == self.size.height - 1
        self.session.go(call_clicked(self.session.profile, self.size.width, x, on_axis), animate=not dragging)

    async def on_mouse_scroll_down(self) -> None:
        await self._turn_wheel(1)

    async def on_mouse_scroll_up(self) -> None:
        await self._turn_wheel(-1)

    async def _turn_wheel(self, calls: int) -> None:
        # A brush of the wheel is no reason to stop a talk.
        if not self.session.scripted:
            await self.run_nearest_action(f"step({calls})")


class Readout(Canvas):
    """What the next token costs."""

    def __init__(self, session: Session, spent: Latest[Profile, Spend | None]) -> None:
        super().__init__(session, self._paint)
        self._spent = spent

    def redraw(self) -> None:
        if self.session.ready:
            self._spent.request(self.session.profile, partial(spend, self.session.profile))
        super().redraw()

    def _paint(self, width: int, height: int) -> Box:
        session, frame = self.session, self.session.playhead.frame()
        spent = self._spent.get(session.profile)
        if not self.has_border:
            return Box([readout_line(frame, width, session.palette, spent)])
        return readout(frame, width, height, session.palette, session.state.stand_in, spent)


class BlockPreview(TextPane):
    """The start of a block's text, beside a list."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, self._labels_of_block)
        self._heading = self._kind = ""

    def show_block(self, block: BlockProfile | None, heading: str = "Block") -> None:
        text = block.text or block.label if block else ""
        if block and self.session.sharing:
            text = with_short_paths(text, self.session.profile.sources.root)
        if len(text) > PREVIEW_CHARACTERS:
            text = f"{text[:PREVIEW_CHARACTERS]}\n… and {len(text) - PREVIEW_CHARACTERS:,} more characters"
        self._heading = f"{heading} {self.session.profile.sized.number(block.id)}" if block else ""
        self._kind = captions.kind_name(block) if block else ""
        self.show_text((self._heading, text), partial(text_rows, text))

    def _labels_of_block(self) -> Box:
        palette = self.session.palette
        return Box([], [[Span(self._heading, effect="bold")]], [[Span(self._kind, palette.muted)]])
