"""Runs a screen on a virtual clock, and gives what it shows at each frame."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ctxtui.record.cells import Grid, Shot, grid_of
from ctxtui.tui.stage import Stage

FRAMES_A_SECOND = 25
"""A GIF counts time in hundredths of a second, which this divides evenly."""
LONGEST_SECONDS = 20
LEAD_IN, LEAD_OUT = 0.6, 2.0


class Camera(NamedTuple):
    stage: Stage
    width: int
    height: int
    progress: Callable[[int, int], object] = lambda done, total: None

    def still(self) -> Grid:
        stage = self.stage
        return grid_of(stage.painted(self.width, self.height), self.width, stage.look(), stage.state.profile)

    def roll(self, seconds: float, rate: float = 1) -> Iterator[Shot]:
        """`rate` is the screen's seconds to each of the film's. Equal frames become one shot."""
        total = max(1, round(seconds * FRAMES_A_SECOND))
        grid, frames = self.still(), 1
        for done in range(1, total):
            self.stage.let_pass(rate / FRAMES_A_SECOND)
            if (new := self.still()) != grid:
                yield Shot(grid, frames / FRAMES_A_SECOND)
                grid, frames = new, 0
            frames += 1
            self.progress(done + 1, total)
        yield Shot(grid, frames / FRAMES_A_SECOND)

    def calls(self, first: int, last: int, speed: float, duration: float | None) -> Iterator[Shot]:
        """It rests on the first call, plays to the last and rests there. One call alone is shown arriving."""
        director, after = self.stage.director, first - (first == last)
        usual = min(LEAD_IN + sum(director.lengths(after, last)) + LEAD_OUT, LONGEST_SECONDS)
        seconds = duration or usual / speed
        lead_in, lead_out = (rest * min(1, seconds / usual) for rest in (LEAD_IN * (first < last), LEAD_OUT))
        if lead_in:
            director.go(first, animate=False)
            yield Shot(self.still(), lead_in := round(lead_in * FRAMES_A_SECOND + 0.5) / FRAMES_A_SECOND)
        playing = max(1, round((seconds - lead_in - lead_out) * FRAMES_A_SECOND)) / FRAMES_A_SECOND
        director.run(after, last, playing)
        yield from self.roll(playing)
        self.stage.let_pass(playing)
        yield Shot(self.still(), max(seconds - lead_in - playing, 1 / FRAMES_A_SECOND))
