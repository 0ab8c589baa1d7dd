"""How fast a call was answered, from what a recorder measured."""

from typing import NamedTuple

from ctxtui.ledger.sized_thread import Entry

# A stream that comes in less time than this came in one piece, and shows nothing of the model's pace.
SHORTEST_STREAM_SECONDS = 0.02


class Speed(NamedTuple):
    """The fields are those of the JSON."""

    first_token: float | None
    """Seconds from the request. None for a reply that was not streamed."""
    duration: float
    tokens_per_second: float | None
    overall: bool
    """The rate is over the whole call, with the wait for the first token, because the writing could not be timed."""
    estimated: bool
    """The server did not report the reply's size, so the rate rests on our count."""


def speed_of(entry: Entry) -> Speed | None:
    """None for a call that was not timed, or that failed."""
    call, timing = entry.call, entry.call.timing
    if timing is None or not timing.duration or call.failure:
        return None
    reported = call.usage.output if call.usage else None
    tokens = reported or entry.reply
    streamed = 0 if timing.first_token is None else timing.duration - timing.first_token
    is_overall = timing.hides_thinking or tokens < 2 or streamed < SHORTEST_STREAM_SECONDS
    rate = tokens / timing.duration if is_overall else (tokens - 1) / streamed
    return Speed(timing.first_token, timing.duration, round(rate, 2) if tokens else None, is_overall, not reported)
