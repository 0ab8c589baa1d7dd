"""The playhead: which call shows, and how far its animation has got. Whoever owns it supplies the time."""

from ctxtui.ledger.call_window import CallWindow, is_event
from ctxtui.ledger.profile import Profile
from ctxtui.playback.motion import Frame, Transition, still, writable

SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16)
# A log of more calls than this plays its quiet stretches faster.
UNHURRIED_CALLS = 24
REPLY_SECONDS = (0.3, 1.1)
TOKEN_SECONDS = 1 / 120


class Playhead:
    def __init__(self, profile: Profile, number: int, *, animated: bool = True) -> None:
        self.call = CallWindow(profile, number)
        self.animated = animated
        self.playing = False
        self.speed: float = 1
        self._transition: Transition | None = None
        self._elapsed = 0.0

    @property
    def moving(self) -> bool:
        return self.playing or self._transition is not None

    @property
    def at_end(self) -> bool:
        return self.call.number == len(self.call.profile.calls)

    def frame(self) -> Frame:
        if self._transition and self._elapsed < self._transition.seconds:
            return self._transition.frame(self._elapsed) if self.animated else still(self.call)
        if self._transition is None or not self.animated:
            return still(self.call)
        progress = min(1, (self._elapsed - self._transition.seconds) / self._reply_seconds())
        return still(self.call, round(writable(self.call) * progress))

    def go(self, number: int, profile: Profile | None = None, *, animate: bool = True) -> None:
        """Move to a call. A move that interrupts another finishes it first."""
        profile = profile or self.call.profile
        number = min(max(1, number), len(profile.calls))
        if profile is self.call.profile and number == self.call.number:
            self.finish()
            return
        before = self.frame() if profile is not self.call.profile or self.playing else still(self.call)
        self.call = CallWindow(profile, number)
        moves = self.playing or (animate and self.animated)
        self._transition, self._elapsed = Transition(before, self.call) if moves else None, 0

    def grow(self, profile: Profile) -> None:
        """The same conversation with more in it. A playhead at its end moves to the new end."""
        number, last = self.call.number, len(profile.calls)
        follows = self.at_end and not self.playing
        if follows and last == number + 1:
            self.call = CallWindow(profile, number)
            self.go(last)
        elif self.playing and number < last:
            self.call = CallWindow(profile, number)
        else:
            self.go(last if follows else number, profile)

    def finish(self) -> None:
        if not self.playing:
            self._transition = None

    def toggle(self) -> None:
        """Pausing settles the call; playing from the end starts again."""
        self.playing = not self.playing
        if not self.playing:
            self._transition = None
        elif self.at_end:
            self.call = CallWindow(self.call.profile, 1)
            self._transition, self._elapsed = Transition(None, self.call), 0
        else:
            self.go(self.call.number + 1)

    def change_speed(self, steps: int) -> None:
        self.speed = SPEEDS[min(max(0, SPEEDS.index(self.speed) + steps), len(SPEEDS) - 1)]

    def advance(self, seconds: float) -> None:
        while self._transition and seconds > 0:
            rate = self.speed * self._hurry() if self.playing else 1
            length = self._transition.seconds + (self._reply_seconds() if self.playing else 0)
            left = (length - self._elapsed) / rate
            self._elapsed += min(seconds, left) * rate
            seconds -= left
            if seconds < 0:
                return
            if self.playing and not self.at_end:
                number = self._next_call(seconds * rate / length)
                seconds = seconds if number == self.call.number + 1 else 0
                self.go(number)
            else:
                self.playing, self._transition = False, None

    def _next_call(self, calls_behind: float) -> int:
        """Quiet calls too brief to be seen are passed over. An event never is, nor the call before it."""
        profile, first = self.call.profile, self.call.number + 1
        last = min(len(profile.calls), first + int(calls_behind))
        return next((max(first, number - 1) for number in range(first, last + 1) if is_event(profile, number)), last)

    def _reply_seconds(self) -> float:
        return min(max(writable(self.call) * TOKEN_SECONDS, REPLY_SECONDS[0]), REPLY_SECONDS[1])

    def _hurry(self) -> float:
        profile, number = self.call.profile, self.call.number
        hurry = max(1, len(profile.calls) / UNHURRIED_CALLS)
        if not is_event(profile, number):
            return hurry
        # In a long run of evictions, only the first few need their full length.
        recent = sum(is_event(profile, earlier) for earlier in range(max(1, number - UNHURRIED_CALLS), number))
        return hurry if recent >= 3 else 1
