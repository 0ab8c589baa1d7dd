"""Runs the app with no terminal and on a virtual clock, and gives what it shows at each frame."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager

from ctxtui.playback.timing import call_seconds
from ctxtui.record.cells import Grid, Shot
from ctxtui.tui.app import ContextApp
from ctxtui.tui.screenshot import IdleSelector, draw_now, screenshot

FRAMES_A_SECOND = 25
"""A GIF counts time in hundredths of a second, which this divides evenly."""
LONGEST_SECONDS = 20
LEAD_IN_SECONDS, LEAD_OUT_SECONDS = 0.6, 2.0

ProgressBar = Callable[[int, int], object]
"""Takes the frames done and the frames in all."""


class Recorder:
    """The app runs only inside this object's methods, so between them the session can be changed freely."""

    def __init__(self, app: ContextApp, runner: asyncio.Runner, selector: IdleSelector, progress: ProgressBar) -> None:
        self.app, self.session = app, app.session
        self._runner, self._selector, self._progress = runner, selector, progress

    def still(self, after_seconds: float = 0) -> Grid:
        """The screen, once time has passed and all the work that it asks for is done."""
        return self._runner.run(self._next_frame(after_seconds, None))

    def roll(self, seconds: float, rate: float = 1) -> Iterator[Shot]:
        """`rate` is the app's seconds to each of the recording's. Equal frames become one shot."""
        total = max(1, round(seconds * FRAMES_A_SECOND))
        grid, frames = self.still(), 1
        for done in range(1, total):
            new = self._runner.run(self._next_frame(rate / FRAMES_A_SECOND, grid))
            if new != grid:
                yield Shot(grid, frames / FRAMES_A_SECOND)
                grid, frames = new, 0
            frames += 1
            self._progress(done + 1, total)
        yield Shot(grid, frames / FRAMES_A_SECOND)

    def calls(self, first: int, last: int, speed: float, duration: float | None) -> Iterator[Shot]:
        """It rests on the first call, plays to the last and rests there. One call alone is shown arriving."""
        playhead, after = self.session.playhead, first if first < last else first - 1
        natural = LEAD_IN_SECONDS + sum(call_seconds(self.session.profile, after, last)) + LEAD_OUT_SECONDS
        usual = min(natural, LONGEST_SECONDS)
        seconds = duration or usual / speed
        shortened, lead_in = min(1, seconds / usual), 0.0
        if first < last:
            lead_in = round(LEAD_IN_SECONDS * shortened * FRAMES_A_SECOND + 0.5) / FRAMES_A_SECOND
            playhead.go(first, animate=False)
            yield Shot(self.still(), lead_in)
        frames = max(1, round((seconds - lead_in - LEAD_OUT_SECONDS * shortened) * FRAMES_A_SECOND))
        playing = frames / FRAMES_A_SECOND
        playhead.play_for(playing, after, last)
        yield from self.roll(playing)
        yield Shot(self.still(playing), max(seconds - lead_in - playing, 1 / FRAMES_A_SECOND))

    async def _next_frame(self, seconds: float, previous: Grid | None) -> Grid:
        """With `previous`, nothing but time has touched the session since that frame."""
        if previous is None:
            self.app.sync()
        updates = self.app.updates_drawn
        self.app.advance(seconds)
        while self.app.is_running:
            await self._selector.idle()
            if draw_now(self.app.main):
                continue
            if not self.app.background.running:
                break
            await self.app.background.finished()
        if previous and self.app.updates_drawn == updates:
            return previous
        return screenshot(self.app.main)


@contextmanager
def recording(app: ContextApp, size: tuple[int, int], progress: ProgressBar) -> Iterator[Recorder]:
    """`app` is one without real time."""
    app.session.sharing = True
    selector, running = IdleSelector(), AsyncExitStack()
    # One runner keeps one context, in which Textual finds the active app.
    with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selector)) as runner:
        runner.run(running.enter_async_context(app.run_test(size=size)))
        try:
            yield Recorder(app, runner, selector, progress)
        finally:
            runner.run(running.aclose())
