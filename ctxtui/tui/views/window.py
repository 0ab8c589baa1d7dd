"""The bar, the timeline, the blocks and the next token."""

from ctxtui.analysis.cost.money import Spend, spend
from ctxtui.draw import captions
from ctxtui.draw.bar import Scale, bar, ruler, scale_for
from ctxtui.draw.block_list import HIDDEN, Listing, block_list, listing, natural_top
from ctxtui.draw.chrome import Hint
from ctxtui.draw.layout import Area, assembled, window_layout
from ctxtui.draw.legend import equation, legend, legend_shape
from ctxtui.draw.panel import opening_rows, scrolled
from ctxtui.draw.readout import readout, readout_line
from ctxtui.draw.spans import Box, Line, Span, boxed, first_fitting
from ctxtui.draw.timeline import call_clicked, timeline
from ctxtui.draw.window_panel import caption, window_panel
from ctxtui.playback.motion import Frame
from ctxtui.tui.later import Later
from ctxtui.tui.state import State
from ctxtui.tui.views.view import FAR, View

NOWHERE = Area(0, 0, 0, 0)


class WindowView(View):
    title = "Window"
    hints = (Hint("↑↓", "block", "move(1)"),)
    later_hints = (Hint("enter", "open", "enter"), Hint("e", "next event", "event(1)"))

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._unfolded: set[int] = set()
        self._listing: Listing | None = None
        self._top = 0
        self._bar = self._calls = self._blocks = NOWHERE
        self._scale = Scale(1, 1, 1, False)
        self._dragging_calls = False
        self._spend = Later(state, spend)

    @property
    def listed(self) -> Listing:
        if self._listing is None or self._listing.call is not self.state.call:
            self._listing = listing(self.state.call, self._unfolded)
        return self._listing

    def paint(self, width: int, height: int, covered_from: int = FAR) -> list[Line]:
        """Panels that start at row `covered_from` or lower will not be seen."""
        state, palette = self.state, self.state.palette
        frame = state.playhead.frame()
        layout = window_layout(width, height, legend_shape(state.profile, width - 4)[0], state.tall_bar)
        if layout is None:
            return self._paint_small(frame, width, height)
        self._bar = layout.window.inside._replace(height=layout.bar_rows + 1)
        self._calls, self._blocks = layout.calls.inside, layout.blocks.inside
        self._scale = scale_for(frame, self._bar.width, state.zoom)
        boxes = [
            (layout.window, window_panel(frame, self._scale, layout.bar_rows, palette, state.lit)),
            (layout.calls, self._timeline()),
            (
                layout.readout,
                readout(
                    frame,
                    *layout.readout.inside[2:],
                    palette,
                    state.stand_in,
                    self._money(layout.readout.inside.height),
                ),
            ),
        ]
        if layout.blocks.y < covered_from:
            boxes.append((layout.blocks, self._block_list(frame)))
        if layout.text:
            boxes.append((layout.text, self._text(layout.text.inside)))
        return assembled([(area, boxed(box, area.width, area.height, palette)) for area, box in boxes], height)

    def upper_rows(self, width: int, height: int, leave: int) -> int:
        """The rows of the whole panels at the top that have at least `leave` rows under them."""
        layout = window_layout(width, height, legend_shape(self.state.profile, width - 4)[0], self.state.tall_bar)
        ends = [area.y + area.height for area in (layout.window, layout.calls)] if layout else []
        return max((end for end in ends if end <= height - leave), default=max(2, height - leave))

    def opens_at(self, x: int, y: int) -> bool:
        return self._blocks.holds(x, y) or self._bar.holds(x, y)

    def move(self, rows: int) -> None:
        listed = self.listed.rows
        if self.state.selected in listed:
            index = listed.index(self.state.selected) + rows
        else:
            index = self._top if rows > 0 else self._top + self._blocks.height - 1
        self.state.selected = listed[min(max(0, index), len(listed) - 1)] if listed else None

    def enter(self) -> str:
        if self.state.selected not in self.listed.rows:
            self.move(1)
        if self.state.selected in self.listed.folds:
            self.reveal(self.state.selected)
            return ""
        return "read"

    def reveal(self, block: int) -> None:
        self._unfolded.add(block)
        self._listing = None

    def press(self, x: int, y: int, dragging: bool) -> None:
        state = self.state
        self._dragging_calls = self._dragging_calls if dragging else self._calls.holds(x, y)
        if self._dragging_calls:
            on_axis = not dragging and y == self._calls.y + self._calls.height - 1
            state.playhead.playing = False
            state.playhead.go(
                call_clicked(state.profile, self._calls.width, x - self._calls.x, on_axis), animate=not dragging
            )
        elif self._blocks.holds(x, y) and (index := self._top + y - self._blocks.y) < len(self.listed.rows):
            state.selected = self.listed.rows[index]
        elif self._bar.holds(x, y):
            at = (x - self._bar.x + 0.5) / self._scale.cells(1)
            under = (id for id, (start, end) in state.call.extents.items() if start <= at < end)
            state.selected = next(under, HIDDEN if at < state.call.parts["hidden"] else None)

    def _follow_the_selection(self) -> None:
        """A copy that takes the selected block's place takes the selection too."""
        state, profile = self.state, self.state.profile
        if state.block and state.block.id not in state.call.held and state.selected not in self.listed.rows:
            recorded = profile.recorded_id(state.block.id)
            copies = (block.id for block in state.call.blocks if block.block.origin == recorded)
            state.selected = next(copies, recorded)

    def _paint_small(self, frame: Frame, width: int, height: int) -> list[Line]:
        state, palette, room = self.state, self.state.palette, width - 2
        self._scale = scale_for(frame, room, state.zoom)
        lines = [
            *bar(frame, self._scale, 1, palette, state.lit),
            first_fitting(caption(frame, palette) or [ruler(frame, self._scale, palette, state.lit)], room),
            *legend(state.profile, frame.figures, room, palette),
            equation(frame.figures, room, palette),
        ]
        self._bar, self._calls = Area(1, 0, room, 1), Area(1, len(lines), room, 1)
        lines += [*self._timeline().lines, readout_line(frame, room, palette)]
        self._blocks = Area(1, len(lines), room, max(0, height - len(lines)))
        return [[Span(" "), *line] for line in (*lines, *self._block_list(frame).lines)]

    def _money(self, rows: int) -> Spend | None:
        """Loading the prices takes a moment, which is not spent where there is no room to show them."""
        return self._spend.get(self.state.profile) if rows > 5 else None

    def _timeline(self) -> Box:
        state = self.state
        lifetime = state.traced[1] if state.traced[0] == state.selected else state.block.spans if state.block else ()
        return timeline(state.profile, state.call.number, *self._calls[2:], state.palette, lifetime)

    def _block_list(self, frame: Frame) -> Box:
        self._follow_the_selection()
        listed, chosen, height = self.listed, self.state.selected, self._blocks.height
        if chosen in listed.rows and not self.state.playhead.playing:
            self._top = scrolled(self._top, listed.rows.index(chosen), len(listed.rows), height)
        else:
            self._top = natural_top(listed, height)
        return block_list(listed, frame, self._top, chosen, self._blocks.width, height, self.state.palette)

    def _text(self, area: Area) -> Box:
        """The selected block, or else the newest."""
        state, palette = self.state, self.state.palette
        block = state.block or next(reversed(state.call.blocks), None)
        if block is None:
            return Box([])
        rows = opening_rows(block, area.width, area.height)
        title = [Span(f"Block {block.id}", palette.text, effect="bold")]
        return Box(rows, [title], [[Span(captions.kind_name(block), palette.muted)]])
