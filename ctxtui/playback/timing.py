"""A playhead that can also play a stretch of calls in exactly a given time."""

from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from ctxtui.ledger.call_window import CallWindow, is_event
from ctxtui.playback.motion import ARRIVE, REST, SETTLE, Transition
from ctxtui.playback.playhead import Playhead

BRIEF_SECONDS = 0.2
"""Calls briefer than this would flicker, so they are shown settled, and one at a time for this long."""


class Run(NamedTuple):
    after: int
    starts: list[float]
    """When each call starts, then when the last one ends."""


class Director(Playhead):
    _run: Run | None = None
    _now = 0.0
    _playing_call = 0

    def lengths(self, after: int, last: int) -> list[float]:
        """About how long each call past `after` takes at the usual speed."""
        profile, found = self.call.profile, []
        for number in range(after + 1, last + 1):
            at = Director(profile, number)
            motion = SETTLE[1] if is_event(profile, number) else ARRIVE[1] + REST
            found.append((motion + at._reply_seconds()) / at._hurry())
        return found

    def run(self, after: int, last: int, seconds: float) -> None:
        """Play from the end of call `after`, or from an empty window for 0, to the end of call `last`."""
        starts = list(accumulate(self.lengths(after, last), initial=0.0))
        self._run = Run(after, [start * seconds / starts[-1] for start in starts])
        self._now, self._playing_call, self.playing = 0, 0, True
        self.advance(0)

    def halt(self) -> None:
        self._run, self.playing, self._transition = None, False, None

    def advance(self, seconds: float) -> None:
        if self._run is None:
            super().advance(seconds)
            return
        self._now += seconds
        after, starts = self._run
        index = bisect_right(starts, self._now) - 1
        if index == len(starts) - 1:
            self.halt()
            self.go(after + index, animate=False)
            return
        if starts[index + 1] - starts[index] < BRIEF_SECONDS:
            number = after + bisect_right(starts, self._now // BRIEF_SECONDS * BRIEF_SECONDS)
            self._transition, self._playing_call = None, 0
            if number != self.call.number:
                self.call = CallWindow(self.call.profile, number)
            return
        if (number := after + index + 1) != self._playing_call:
            self._begin(number)
        assert self._transition
        share = (self._now - starts[index]) / (starts[index + 1] - starts[index])
        self._elapsed = share * (self._transition.seconds + self._reply_seconds())

    def _begin(self, number: int) -> None:
        profile, before = self.call.profile, None
        if number > 1:
            if self._playing_call != number - 1:
                self.call, self._transition = CallWindow(profile, number - 1), None
            self._elapsed = float("inf")
            before = self.frame()
        self.call, self._playing_call = CallWindow(profile, number), number
        self._transition = Transition(before, self.call)
