"""How long each call takes to play."""

from ctxtui.ledger.call_window import CallWindow, is_event
from ctxtui.ledger.profile import Profile
from ctxtui.playback.motion import ARRIVE, REST, SETTLE, writable

UNHURRIED_CALLS = 24
"""A log of more calls than this plays its quiet stretches faster."""
SHORTEST_REPLY_SECONDS, LONGEST_REPLY_SECONDS = 0.3, 1.1
TOKEN_SECONDS = 1 / 120


def reply_seconds(call: CallWindow) -> float:
    """How long the reply takes to fill its reserve."""
    return min(max(writable(call) * TOKEN_SECONDS, SHORTEST_REPLY_SECONDS), LONGEST_REPLY_SECONDS)


def speed_up(call: CallWindow) -> float:
    """How many times faster than usual this call plays. An eviction, compaction or overflow plays in full."""
    profile, number = call.profile, call.number
    factor = max(1, len(profile.calls) / UNHURRIED_CALLS)
    if not is_event(profile, number):
        return factor
    # In a long run of evictions, only the first few need their full length.
    recent = sum(is_event(profile, earlier) for earlier in range(max(1, number - UNHURRIED_CALLS), number))
    return factor if recent >= 3 else 1


def call_seconds(profile: Profile, after: int, last: int) -> list[float]:
    """About how long each call past `after`, up to `last`, takes at the usual speed."""
    lengths = []
    for number in range(after + 1, last + 1):
        call = CallWindow(profile, number)
        motion = SETTLE[1] if is_event(profile, number) else ARRIVE[1] + REST
        lengths.append((motion + reply_seconds(call)) / speed_up(call))
    return lengths
