"""Opens the app on a virtual clock, so that a test sees the same frame every time."""

import asyncio
from contextlib import asynccontextmanager
from pathlib import Path

from ctxtui.bundled import bundled
from ctxtui.draw.palette import load_palette
from ctxtui.draw.spans import text_of
from ctxtui.formats.loader import Input
from ctxtui.profiling.engine import ProfileRequest
from ctxtui.tui import viewer
from ctxtui.tui.app import ContextApp
from ctxtui.tui.canvas import Canvas
from ctxtui.tui.viewer import Start
from tests.conversations import scenario_with

# Frames are drawn when a test lets time pass, and not by the real clock as well.
viewer.FRAME_SECONDS = 3600


class Driver:
    """`file` is a sample's name or a path, and `scenario` takes Scenario's fields."""

    def __init__(self, file, *, call=None, theme="dark", play=False, follow=False, **scenario):
        self.now = 0.0
        source = Input(file if isinstance(file, Path) else bundled("samples") / file, follow=follow)
        start = Start(ProfileRequest(scenario_with(**scenario)), call, play)
        self.app = ContextApp(source, start, load_palette(theme), lambda: self.now)
        self.pilot = None

    @asynccontextmanager
    async def running(self, size=(80, 24)):
        async with self.app.run_test(size=size) as self.pilot:
            await self.settle()
            yield self

    def snapshot(self, snap_compare, *steps, size=(80, 24)):
        async def before(pilot):
            self.pilot = pilot
            await self.settle()
            await self.do(*steps)

        return snap_compare(self.app, terminal_size=size, run_before=before)

    async def do(self, *steps):
        """Each step is a key to press, or seconds to let pass."""
        for step in steps:
            if isinstance(step, str):
                await self.pilot.press(step)
            else:
                self.now += step
                self.app.viewer.tick()
            await self.settle()

    async def settle(self):
        await self.until(lambda: not self.app.viewer.busy)
        await self.pilot.pause()
        self.app.viewer.repaint()
        await self.until(lambda: not self.app.viewer.busy)

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.005)

    @property
    def text(self):
        """What the top screen's canvas shows."""
        return "\n".join(text_of(line) for line in self.app.screen.query_one(Canvas).lines)

    @property
    def state(self):
        return self.app.viewer.state
