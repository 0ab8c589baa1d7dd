"""The viewer's actions that move through calls, blocks and views, by key and by mouse."""

from textual import events

from ctxtui.ledger.call_window import is_event
from ctxtui.tui.viewer import HEADER_ROWS, Viewer


class Navigator(Viewer):
    _dragging = False

    def action_step(self, calls: int) -> None:
        if self.view is self.views.what_if:
            self.view.slide(calls)
        else:
            self.go(self.state.call.number + calls)

    def go(self, number: int) -> None:
        """A key never waits: while an animation runs, as under a held key, it cuts straight to the call."""
        playhead = self.state.playhead
        playhead.playing, hurried = False, playhead.moving
        playhead.go(number, animate=not hurried)

    def action_end(self, direction: int) -> None:
        self.go(1 if direction < 0 else len(self.state.profile.calls))

    def action_event(self, direction: int) -> None:
        profile, number = self.state.profile, self.state.call.number
        later = range(number + 1, len(profile.calls) + 1) if direction > 0 else range(number - 1, 0, -1)
        event = next((call for call in later if is_event(profile, call)), None)
        if event is None:
            self.said = (
                f"Nothing is evicted, compacted or overflows {'after' if direction > 0 else 'before'} this call."
            )
            return
        self.state.playhead.playing = False
        self.state.playhead.go(event - 1, animate=False)
        self.state.playhead.go(event)

    def action_play(self) -> None:
        self.state.playhead.toggle()

    def action_speed(self, steps: int) -> None:
        self.state.playhead.change_speed(steps)

    def action_move(self, rows: int) -> None:
        assert self.view
        self.view.move(rows)

    def action_slide(self, steps: int) -> None:
        assert self.view
        self.view.slide(steps)

    def action_leap(self, direction: int) -> None:
        assert self.view
        self.view.leap(direction)

    async def action_enter(self) -> None:
        assert self.view
        if action := self.view.enter():
            await self.run_action(action)

    def action_view(self, index: int) -> None:
        self.view, block = self.views.tabs[index], self.state.block
        # Only a block in the window has tokens to show.
        if self.view is self.views.tokens and block and block.stays and block.id not in self.state.call.held:
            self.go(block.stays[-1].last)

    def action_zoom(self) -> None:
        self.state.zoomed = not self.state.zoomed

    def action_tall_bar(self) -> None:
        self.state.tall_bar = not self.state.tall_bar

    async def on_mouse_down(self, event: events.MouseDown) -> None:
        self.said = ""
        if action := self.canvas.action_at(event.screen_x, event.screen_y):
            await self.run_action(action)
        elif self.view and event.screen_y >= HEADER_ROWS:
            self._dragging = True
            self.view.press(event.screen_x, event.screen_y - HEADER_ROWS, dragging=False)
        self.repaint()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        self._dragging = self._dragging and bool(event.button)
        if self.view and self._dragging:
            self.view.press(event.screen_x, event.screen_y - HEADER_ROWS, dragging=True)
            self.repaint()

    async def on_click(self, event: events.Click) -> None:
        if event.chain == 2 and self.view and self.view.opens_at(event.screen_x, event.screen_y - HEADER_ROWS):
            await self.run_action("enter")

    async def on_mouse_scroll_down(self) -> None:
        await self.run_action("move(1)")

    async def on_mouse_scroll_up(self) -> None:
        await self.run_action("move(-1)")
