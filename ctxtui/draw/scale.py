"""How many tokens the bar's width stands for: the window or, where the prompts would be a sliver of it, fewer."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from ctxtui.ledger.call_window import CallWindow, Extent
from ctxtui.ledger.profile import CallProfile, Profile, cached_on_profile, for_each_call
from ctxtui.playback.motion import Frame

FAR_OVER = 0.3
"""Past this share of the window, an overflow would be mostly out of sight, so the bar is scaled to the prompt."""
SMALL = 1 / 3
"""A conversation that stays under this share of its window is magnified."""
SLIVER = 1 / 8
"""The calls after a compaction get a scale of their own if they stay under this share of the conversation's."""
FITTED, CLOSE_UP = 0.28, 1.6
"""In a scene, a prompt under the first share of the bar gets a bar the second times its length."""
ROUND_LENGTHS = (1, 1.2, 1.4, 1.6, 1.8, 2, 2.2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9, 10)


class Scale(NamedTuple):
    """Maps `tokens` to the first `track` cells. The rest of `width` is a gutter for overflow."""

    tokens: float
    track: int
    width: int
    walled: bool
    """The track is the window, and ends in the wall: the line that marks the window's end."""

    def cells(self, tokens: float) -> float:
        return tokens * self.track / self.tokens

    def columns(self, extent: Extent) -> tuple[int, int]:
        """The first cell of an extent and the one after its last. It has at least one."""
        first = min(int(self.cells(extent.start)), self.track - 1)
        return first, min(self.track, max(first + 1, round(self.cells(extent.end))))


class Mark(NamedTuple):
    """Where the agent compacts its history."""

    tokens: int
    colour: str

    def column(self, scale: Scale) -> int | None:
        """None if it is out of sight, or where the wall is."""
        column = int(scale.cells(self.tokens))
        return column if column < scale.track else None


def scale_for(frame: Frame, width: int, zoom: int | None = None) -> Scale:
    """`zoom` is a length to show in place of the window."""
    profile, window = frame.call.profile, frame.window
    track = max(1, width - max(9, width // 9))
    if window and not zoom and frame.call.overflow <= FAR_OVER * window:
        can_overflow = profile.policy or profile.longest > window
        return Scale(window, track if can_overflow else max(1, width - 1), width, True)
    if zoom and not frame.call.overflow:
        return Scale(zoom, track, width, False)
    return Scale(max(1, zoom or 0, frame.figures.prompt + frame.figures.reserve), track, width, False)


def is_magnified(frame: Frame, scale: Scale) -> bool:
    return not scale.walled and scale.tokens < (frame.window or 0)


def inner_wall(frame: Frame, scale: Scale) -> int | None:
    """The wall's cell, where the bar is scaled to a prompt that overflows."""
    if scale.walled or not frame.window or not frame.call.overflow or frame.window >= scale.tokens:
        return None
    return min(scale.track - 1, int(scale.cells(frame.window)))


def zoom_for(
    call: CallWindow, *, playing: bool = False, moving: bool = False, wanted: bool | None = None
) -> int | None:
    """The length that the bar shows in place of the window, if it does. It is the same all through a playback.

    `wanted` is the user's choice, if they have made one.
    """
    lengths, window = lengths_from(call.profile), call.window
    # The call before counts too, since the animation starts from it. Once a compaction has played, it does not.
    first = call.number if call.compactions and not moving else max(1, call.number - 1)
    whole, rest = lengths[0], lengths[first - 1]
    is_small = window is None or whole < SMALL * window
    length = whole
    if not playing and rest < SLIVER * (whole if is_small or window is None else window):
        is_small, length = True, rest
    if window is None:
        return _rounded_up(length)
    if not (is_small if wanted is None else wanted):
        return None
    return min(window, _rounded_up(length)) if length <= window else length


@cached_on_profile
def lengths_from(profile: Profile) -> list[int]:
    """For each call, the most that it or a later one takes on the bar, before its policy acts."""
    return list(accumulate(reversed(_lengths(profile, profile.peak.prompt)), max))[::-1]


@for_each_call
def _lengths(profile: Profile, call: CallProfile, peak: int) -> int:
    return _length(call, peak)


def fitted_length(calls: Sequence[CallProfile], profile: Profile) -> int:
    """A length for the bar at which these calls fill a good part of it. The window, wherever that is so."""
    window, whole = calls[-1].window, lengths_from(profile)[0]
    peak = max(call.prompt for call in calls)
    needed = max(_length(call, peak) for call in calls)
    # Steps share the conversation's one scale where they can, so that the bar is seen to grow.
    shared = window if window and whole >= SMALL * window else _rounded_up(whole)
    return shared if peak >= FITTED * shared else min(shared, _rounded_up(round(max(needed, CLOSE_UP * peak))))


def _length(call: CallProfile, peak: int) -> int:
    # A reserve far larger than the prompts runs off the end, or they would be slivers again.
    return call.prompt + max(0, call.entry.taken) + min(call.reserve, max(call.entry.reply, peak // 2))


def _rounded_up(tokens: int) -> int:
    """A round length leaves room to grow, so a live log's scale seldom changes."""
    power = 10.0 ** math.floor(math.log10(max(10, tokens)))
    return next(round(power * factor) for factor in ROUND_LENGTHS if power * factor >= tokens)
