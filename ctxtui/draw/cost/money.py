"""What each call cost, and the running total."""

from collections.abc import Sequence
from itertools import accumulate, count
from typing import NamedTuple

from ctxtui.analysis.cost.money import Bill, Spend, spend
from ctxtui.draw.cost.charts import (
    AXIS_CELLS,
    area,
    beside,
    chart,
    figure_row,
    halves,
    heading,
    prose,
    squeezed,
    with_axes,
)
from ctxtui.draw.cost.format import dollars
from ctxtui.draw.cost.scale import axis
from ctxtui.draw.format import share, short
from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Box, Line, Span, clickable, spread
from ctxtui.draw.stack import Fill
from ctxtui.draw.text import plain
from ctxtui.draw.timeline import Columns
from ctxtui.ledger.call_window import CallWindow
from ctxtui.ledger.profile import Profile, cached_on_profile
from ctxtui.units import amount, counted

KINDS = ("cache read", "cache write", "fresh input", "output", "subagents")
WIDEST_COLUMN = 8


class Books(NamedTuple):
    """One item for each call."""

    amounts: Sequence[Sequence[float]]
    """By kind."""
    uncached: Sequence[float]
    """The main thread's running total if nothing were cached."""
    delegated: Sequence[float]
    """The running total of the subagents and side calls."""


def money_page(call: CallWindow, spent: Spend | None, waiting: bool, width: int, height: int, palette: Palette) -> Box:
    if spent is None:
        return Box(prose("Reading the prices…", width, palette) if waiting else _unpriced(call, width, height, palette))
    left, gap, right = halves(width)
    books = _books(call.profile)
    lines = beside(_call(call, spent, books, left, palette), _total(call, spent, books, right, palette), left + gap)
    room = height - len(lines) - 1
    if room >= 16:
        upper = (room - 5) // 2
        lines += [[], *_chart(call, spent, False, width, upper, palette)]
        lines += [[], *_chart(call, spent, True, width, room - 5 - upper, palette)]
    elif room >= 4:
        charts = [_chart(call, spent, bool(side), cells, room - 2, palette) for side, cells in enumerate((left, right))]
        lines += [[], *beside(charts[0], charts[1], left + gap)]
    elif room >= 2:
        lines += _chart(call, spent, False, width, room, palette)[1:]
    return Box(squeezed(lines, height), footer=_basis(spent.bills[call.number - 1], palette))


def call_at(profile: Profile, priced: bool, cell: int, width: int, height: int) -> int:
    """The call under a cell of the charts."""
    left, gap, right = halves(width)
    if priced and 4 <= height - len(KINDS) - 2 < 16:
        cell, width = (cell, left) if cell < left + gap else (cell - left - gap, right)
    return _columns(len(profile.calls), width).call_at(cell - AXIS_CELLS)


@cached_on_profile
def _books(profile: Profile) -> Books:
    spent = spend(profile)
    assert spent
    amounts = [
        (bill.read_usd, bill.write_usd, bill.plain_usd, bill.output_usd, more)
        for bill, more in zip(spent.bills, spent.delegated, strict=True)
    ]
    uncached = accumulate(bill.uncached_usd * bill.due for bill in spent.bills)
    return Books(amounts, list(uncached), list(accumulate(spent.delegated)))


def _fills(palette: Palette) -> list[Fill]:
    colours = (palette.history, palette.system, palette.documents, palette.reply, palette.muted)
    return [area(colour, palette, texture) for colour, texture in zip(colours, "█▓▒░╱", strict=True)]


def _call(call: CallWindow, spent: Spend, books: Books, width: int, palette: Palette) -> list[Line]:
    bill, amounts = spent.bills[call.number - 1], books.amounts[call.number - 1]
    state = ", rejected" if call.rejected else "" if call.sent else ", if sent"
    title = [Span(f"Call {call.number:,}{state}", palette.text, effect="bold")]
    total = dollars(sum(amounts), bill.estimated) if bill.price else "no price"
    lines = [spread(title, [Span(total, palette.reply, effect="bold")], width)]
    counts = (bill.cache_read, bill.cache_write, max(0, bill.prompt - bill.cache_read - bill.cache_write), bill.output)
    names = (*KINDS[:-1], "other calls") if call.profile.thread.side_calls else KINDS
    for name, fill, usd, tokens in zip(names, _fills(palette), amounts, (*counts, None), strict=True):
        if tokens is None and not books.delegated[-1]:
            lines.append([])
            continue
        rough = bill.output_estimated if name == "output" else bill.input_estimated
        rough = spent.estimated_at(call.number) if tokens is None else rough
        right = [Span(amount(tokens, rough), palette.muted)] if tokens and width >= 35 else []
        figure = dollars(usd, rough) if bill.price or tokens is None else "?"
        right.append(Span(f" {figure:>11}", palette.text if usd else palette.muted))
        lines.append(spread([fill.cell, Span(f" {name}", palette.muted)], right, width))
    return lines


def _total(call: CallWindow, spent: Spend, books: Books, width: int, palette: Palette) -> list[Line]:
    index, bill = call.number - 1, spent.bills[call.number - 1]
    rough, delegated = spent.estimated_at(call.number), books.delegated[index]
    total = Span(dollars(spent.running[index], rough), palette.reply, effect="bold")
    calls = len(spent.bills)
    rows: list[tuple[Sequence[str], str]] = [
        (["with no cache it would be", "with no cache"], dollars(books.uncached[index] + delegated, rough))
    ]
    if delegated:
        has_side_calls = bool(call.profile.thread.side_calls)
        wordings = ["of it, subagents and side calls", "of it, other calls"] if has_side_calls else ["of it, subagents"]
        rows.append((wordings, dollars(delegated, rough)))
    if index + 1 < calls:
        rows.append(([f"all {calls:,} calls"], dollars(spent.running[-1], spent.estimated_at(calls))))
    if spent.unpriced:
        rows.append((["left out, with no price", "no price"], counted(spent.unpriced, "call")))
    if bill.price and bill.rates != bill.price.rates:
        above = max(tier.above for tier in bill.price.tiers if bill.prompt > tier.above)
        rows.append(
            (
                [f"long-context rate, over {above:,}", "long-context rate"],
                f"×{bill.rates.input / bill.price.rates.input:g}",
            )
        )
    if bill.prompt:
        cached = "~" * bill.input_estimated + share(bill.cache_read, bill.prompt)
        rows.append((["this prompt, read from cache", "from cache"], cached))
    lines = [spread([Span("So far", palette.text, effect="bold")], [total], width)]
    return lines + [figure_row(names, value, width, palette) for names, value in rows[: len(KINDS)]]


def _columns(calls: int, width: int) -> Columns:
    room = width - AXIS_CELLS
    each = min(WIDEST_COLUMN, room // calls)
    return Columns(calls, each * calls if each >= 3 else room)


@cached_on_profile
def _heights(profile: Profile, running: bool, width: int) -> tuple[float, list[Sequence[float]]]:
    """Where calls share a cell, the dearest shows."""
    spent, amounts = spend(profile), _books(profile).amounts
    assert spent
    if running:
        due = ([usd * bill.due for usd in row] for row, bill in zip(amounts, spent.bills, strict=True))
        amounts = list(accumulate(due, lambda sums, row: [sum(pair) for pair in zip(sums, row, strict=True)]))
    columns = _columns(len(amounts), width)
    cells: list[Sequence[float]] = [(0,) * len(KINDS)] * columns.width
    for number, row in enumerate(amounts, 1):
        for cell in columns.cells(number):
            cells[cell] = max(row, cells[cell], key=sum)
    top = max(map(sum, cells))
    return top, [[usd / (top or 1) for usd in row] for row in cells]


def _chart(call: CallWindow, spent: Spend, running: bool, width: int, rows: int, palette: Palette) -> list[Line]:
    top, heights = _heights(call.profile, running, width)
    columns = _columns(len(spent.bills), width)
    here = columns.cells(call.number)
    foot = _calls_axis(columns, call.number, palette)
    title, why = ("Each call", ["each pays for its whole prompt again", "linear in the prompt"])
    if running:
        title, why = ("Running total", ["quadratic in the calls, while the prompt grows", "quadratic in calls"])
    drawn = chart(heights, _fills(palette), rows, palette, here.stop)
    label = dollars(top) if len(dollars(top)) < AXIS_CELLS else f"${top:.1e}"
    return [heading(title, why, width, palette), *with_axes(drawn, label, "0", foot, palette)]


def _calls_axis(columns: Columns, call: int, palette: Palette) -> Line:
    def middle(number: int) -> int:
        cells = columns.cells(number)
        return cells[(len(cells) - 1) // 2]

    steps = (factor * 10**power for power in count() for factor in (1, 2, 5))
    step = next(step for step in steps if step * columns.width >= 8 * columns.calls)
    marks = [(middle(number), f"{number:,}") for number in range(step, columns.calls + 1, step)]
    return axis(marks, middle(call), columns.width + AXIS_CELLS, palette)


def _unpriced(call: CallWindow, width: int, height: int, palette: Palette) -> list[Line]:
    """With no price, the tokens that one would be paid on."""
    calls = call.profile.calls
    sent = list(accumulate(each.prompt for each in calls))
    why = f"No price is known for {plain(call.profile.model.name)}. A model that you run yourself has none."
    offer = [Span("m", palette.reply, effect="bold"), Span(" prices this conversation on another model", palette.reply)]
    so_far = amount(sent[call.number - 1], call.quality == "estimated")
    lines = [*prose(why, width, palette), clickable(offer, "choose_model"), []]
    lines.append(heading(["Tokens in all prompts so far"], so_far, width, palette))
    columns = _columns(len(calls), width)
    heights = [[0.0]] * columns.width
    for number in {columns.call_at(cell) for cell in range(columns.width)}:
        for cell in columns.cells(number):
            heights[cell] = [sent[number - 1] / max(1, sent[-1])]
    rows, here = max(1, height - len(lines) - 1), columns.cells(call.number)
    drawn = chart(heights, _fills(palette)[:1], rows, palette, here.stop)
    return [*lines, *with_axes(drawn, short(sent[-1]), "0", _calls_axis(columns, call.number, palette), palette)]


def _basis(bill: Bill, palette: Palette) -> list[Line]:
    if bill.price is None:
        return [[Span(f"no price is known for {plain(bill.model)}", palette.muted)]]
    how = "estimated tokens and caching" if bill.input_estimated else "reported usage"
    how = "reported prompt, estimated reply" if bill.output_estimated and not bill.input_estimated else how
    seller = f" ({plain(bill.price.seller)})" if bill.price.seller else ""
    rates = f"${bill.rates.input:g} in, ${bill.rates.output or 0:g} out a million"
    notes = [
        f"{how}, at today's list price of {plain(bill.model)}{seller}: {rates}",
        f"{how}, at today's list price{seller}",
        f"{how}, at list prices",
    ]
    return [[Span(note, palette.muted)] for note in notes]
