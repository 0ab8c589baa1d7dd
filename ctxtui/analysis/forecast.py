"""How soon the window will be full."""

from typing import Literal, NamedTuple

from ctxtui.ledger.profile import Profile

RECENT_CALLS = 10


class Forecast(NamedTuple):
    tokens: int
    """Added by each of the recent calls, on average."""
    more: int
    """How many more such calls fit."""
    unit: Literal["turn", "call"]
    """A chat makes one call a turn; an agent makes many."""


def forecast(profile: Profile, number: int) -> Forecast | None:
    """None at the first call, which gives no rate, and where the window is unknown."""
    calls = profile.calls[max(0, number - RECENT_CALLS - 1) : number]
    growths = [call.grew for call in calls[1:] if not call.compactions]
    free = calls[-1].free
    if free is None or sum(growths) <= 0:
        return None
    tokens = max(1, round(sum(growths) / len(growths)))
    is_chat = calls[-1].turn - calls[0].turn >= len(calls) - 1
    return Forecast(tokens, free // tokens, "turn" if is_chat else "call")
