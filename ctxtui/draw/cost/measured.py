"""The measured speed of a capture's calls: in words, and as points against the size of their prompts."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxtui.draw.cost.charts import AXIS_CELLS, labelled_rule, merged, with_axes
from ctxtui.draw.cost.format import duration
from ctxtui.draw.format import short, tilde
from ctxtui.draw.palette import Palette
from ctxtui.draw.rows import beside, bold, halves, heading
from ctxtui.draw.spans import Line, Span
from ctxtui.ledger.call_window import CallWindow
from ctxtui.ledger.profile import CallProfile, Profile, cached_on_profile, measured
from ctxtui.ledger.speed import Speed

READ, CACHED, CHOSEN = "●", "○", "◆"


class Point(NamedTuple):
    call: CallProfile
    value: float


@cached_on_profile
def timed_calls(profile: Profile) -> list[tuple[CallProfile, Speed]]:
    return [(call, speed) for call in profile.calls if (speed := measured(profile, call))]


def wait_row(speed: Speed) -> tuple[str, str]:
    """A name and its figure."""
    if speed.first_token is None:
        return "whole reply in", duration(speed.duration)
    return "first token in", duration(speed.first_token)


def rate_figure(rate: float, estimated: bool = False) -> str:
    return f"{tilde(estimated)}{rate:,.{0 if rate >= 9.95 else 1}f}"


def speed_words(speed: Speed) -> str:
    """first token in 1.2 s, then 48 tokens/s"""
    wait = " ".join(wait_row(speed))
    if speed.tokens_per_second is None:
        return wait
    rate = f"{rate_figure(speed.tokens_per_second, speed.estimated)} tokens/s"
    return f"{wait}, {rate} overall" if speed.overall else f"{wait}, then {rate}"


def speed_charts(call: CallWindow, width: int, height: int, palette: Palette) -> list[Line]:
    """Both charts hold only the calls that were timed in the same way as this one, or else as the last."""
    timed = timed_calls(call.profile)
    own = measured(call.profile, call)
    like = own or timed[-1][1]
    is_streamed = like.first_token is not None
    waits = [
        Point(each, speed.duration if speed.first_token is None else speed.first_token)
        for each, speed in timed
        if (speed.first_token is not None) == is_streamed
    ]
    rates = [
        Point(each, speed.tokens_per_second)
        for each, speed in timed
        if speed.tokens_per_second and speed.overall == like.overall
    ]
    left, gap, right = halves(width)
    waited = "first token" if is_streamed else "whole reply"
    wait_titles = [f"Measured time to the {waited}", f"Measured {waited}", waited.capitalize()]
    rate_titles = ["Measured tokens a second", "Tokens/s"]
    if like.overall:
        rate_titles = ["Measured tokens a second, with the wait", "Tokens/s, with the wait", "Tokens/s"]
    own_wait = wait_row(own)[1] if own else ""
    own_rate = rate_figure(own.tokens_per_second, own.estimated) if own and own.tokens_per_second else ""
    longest, fastest = (max((point.value for point in points), default=0) for points in (waits, rates))
    first = [
        heading(wait_titles, own_wait and f"{CHOSEN} {own_wait}", left, palette),
        *_scatter(waits, call, duration(longest), left, height - 2, palette),
    ]
    second = [
        heading(rate_titles, own_rate and f"{CHOSEN} {own_rate}", right, palette),
        *_scatter(rates, call, rate_figure(fastest), right, height - 2, palette),
    ]
    return beside(first, second if rates else [], left + gap)


def speed_key(chosen: CallWindow, palette: Palette) -> list[Line]:
    """What the marks mean, fullest wording first."""
    marks = []
    if measured(chosen.profile, chosen):
        marks += [bold(f"  {CHOSEN}", palette.text), Span(" this call", palette.muted)]
    if any(_is_cached(call) for call, _ in timed_calls(chosen.profile)):
        marks += [Span(f"  {CACHED}", palette.history), Span(" mostly cached", palette.muted)]
    return [[Span(words, palette.muted), *marks] for words in ("each call, by its prompt's tokens", "by prompt")]


def _is_cached(call: CallProfile) -> bool:
    return call.usage is not None and 2 * call.usage.cache_read > call.usage.prompt


def _scatter(
    points: Sequence[Point], chosen: CallProfile, top: str, width: int, rows: int, palette: Palette
) -> list[Line]:
    """Both axes start at 0."""
    cells = max(1, width - AXIS_CELLS)
    highest = max((point.value for point in points), default=0) or 1
    longest = max((point.call.prompt for point in points), default=0) or 1
    grid = [[Span(" ")] * cells for _ in range(rows)]
    read, cached = Span(READ, palette.reply), Span(CACHED, palette.history)
    for call, value in sorted(points, key=lambda point: point.call.number == chosen.number):
        mark = bold(CHOSEN, palette.text) if call.number == chosen.number else cached if _is_cached(call) else read
        grid[round((1 - value / highest) * (rows - 1))][round(call.prompt / longest * (cells - 1))] = mark
    labels = [(cells, Span(short(longest), palette.muted)), (cells // 2, Span(f"╵{short(longest / 2)}", palette.muted))]
    return with_axes(
        list(map(merged, grid)), top, "0", labelled_rule(labels, cells, Span("─", palette.border)), palette
    )
