"""What a token costs: the next one, for the Window view, and the one under the Tokens view's cursor."""

from collections.abc import Callable
from typing import NamedTuple

from ctxtui.analysis.cost.attention import BASELINE_TOKENS, growth, keys_attended, pairs_causal, sliding_span
from ctxtui.analysis.cost.bill import Bill
from ctxtui.analysis.cost.memory import kv_bytes, kv_bytes_per_token
from ctxtui.analysis.cost.money import Spend
from ctxtui.draw.cost.format import dollars, running_dollars
from ctxtui.draw.cost.layers import cache_size, missing
from ctxtui.draw.cost.measured import rate_figure, wait_row
from ctxtui.draw.cost.page import CHOOSE, stand_in_for
from ctxtui.draw.format import large, share, times
from ctxtui.draw.palette import Palette
from ctxtui.draw.rows import Wordings, bold, facts, figure_row, wordings
from ctxtui.draw.spans import Box, Line, Span, clickable, first_fitting
from ctxtui.draw.text import plain
from ctxtui.ledger.profile import measured
from ctxtui.models.model import Model
from ctxtui.playback.motion import Frame
from ctxtui.units import amount

FigureWriter = Callable[[int, bool], str]
"""Takes the tokens so far, and whether they are estimated."""


class ReadoutRow(NamedTuple):
    rank: int
    """If not all fit, those with the highest rank are left out. A row with no names is blank."""
    names: Wordings = ""
    values: Wordings = ""
    action: str = ""
    """What a click does, on a figure that is not known."""


def readout(
    frame: Frame, width: int, height: int, palette: Palette, stand_in: Model | None = None, spent: Spend | None = None
) -> Box:
    """The "Next token" panel: attention, KV memory and money, in as many rows as fit."""
    call, estimated = frame.call, frame.figures.total_estimated
    rows = [*_attention(frame), ReadoutRow(20), *_memory(frame, stand_in)]
    rows += [ReadoutRow(21), *_money(frame, spent)] if spent else []
    if call.entry.reply:
        is_reported = call.usage and call.usage.output
        reply = amount(call.entry.reply, call.parts_estimated and not is_reported)
        rows += [ReadoutRow(22), ReadoutRow(7, "reply", f"{frame.written:,} of {reply}" if frame.written else reply)]
    if speed := measured(call.profile, call):
        rows.append(ReadoutRow(1, *wait_row(speed)))
        if speed.tokens_per_second:
            names = ("tokens/s, with the wait", "tokens/s overall") if speed.overall else "tokens/s"
            rows.append(ReadoutRow(3, names, rate_figure(speed.tokens_per_second, speed.estimated)))
    kept = sorted(sorted(range(len(rows)), key=lambda index: rows[index].rank)[:height])
    lines = [
        clickable(figure_row(names, values, width, palette, known=not action), action) if names else []
        for _, names, values, action in (rows[index] for index in kept)
    ]
    number = Span(f"no. {amount(call.prompt + frame.written + 1, estimated)}", palette.muted)
    footer = wordings(["pairs: per head, full attention", "pairs are per head"], palette.muted)
    return Box(lines, [[bold("Next token", palette.text)]], [[number]], footer)


def readout_line(frame: Frame, width: int, palette: Palette) -> Line:
    tokens, estimated = frame.call.prompt + frame.written, frame.figures.total_estimated
    start = f"{_keys(tokens, estimated)} keys  {_pairs(tokens, estimated)} pairs"
    architecture = frame.call.profile.model.architecture
    memory = f"  KV {cache_size(kv_bytes(architecture, tokens), architecture, estimated)}" if architecture else ""
    against = f"  text {_text_growth(tokens, estimated)}  attention {_attention_growth(tokens, estimated)}"
    choices = [start + memory + against, start + memory, start]
    return first_fitting([[Span("next  ", palette.muted), Span(words, palette.text)] for words in choices], width)


def token_costs(
    position: int,
    estimated: bool,
    model: Model,
    stand_in: Model | None,
    bill: Bill | None,
    width: int,
    palette: Palette,
) -> list[Line]:
    """Two rows for the token at `position`: its attention, then its memory and price."""
    architecture = (stand_in or model).architecture
    keys, span = amount(position, estimated), sliding_span(architecture)
    reads = [f"{keys} keys" if position > 1 else f"{keys} key"]
    if span and span < position:
        reads = [f"{keys} keys, {span:,} in sliding layers", f"{keys}, sliding {span:,}", *reads]
    pairs = large(pairs_causal(position), estimated)
    attention = [[("position", keys), ("attends to", words), ("pairs so far", pairs)] for words in reads[:1]]
    attention += [[("position", keys), ("attends to", words), ("pairs", pairs)] for words in reads]
    attention += [[("position", keys), ("pairs so far", pairs)]]
    memory = [[("KV memory", f"{missing(model)}; b picks a stand-in")], [("KV", missing(model))]]
    if architecture:
        whose = f" of stand-in {plain(stand_in.name)}" if stand_in else ""
        held = cache_size(kv_bytes(architecture, position), architecture, estimated)
        adds = ("adds", cache_size(kv_bytes_per_token(architecture, position), architecture))
        memory = [[(f"KV{whose or ' so far'}", held), adds], [(f"KV{whose}", held)]]
        if stand_in:
            memory.append([("stand-in's KV", held)])
    prices: list[list[tuple[str, str]]] = [[]]
    if bill and bill.price and bill.prompt:
        how, usd = bill.token_price(position)
        figure = dollars(usd, bill.input_estimated or estimated)
        prices = [[("price", f"{figure} as {how}")], [("price", figure)]]
    costs = [[*kv, *price] for kv in memory for price in prices]
    return [first_fitting([facts(row, palette) for row in rows], width) for rows in (attention, costs)]


def _keys(tokens: int, estimated: bool) -> str:
    return amount(keys_attended(tokens + 1), estimated)


def _pairs(tokens: int, estimated: bool) -> str:
    return large(pairs_causal(tokens), estimated)


def _text_growth(tokens: int, estimated: bool) -> str:
    return times(growth(tokens)[0], estimated)


def _attention_growth(tokens: int, estimated: bool) -> str:
    return times(growth(tokens)[1], estimated)


def _values(frame: Frame, figure: FigureWriter) -> list[str]:
    """While a policy acts, the figure as asked and as sent."""
    estimated = frame.figures.total_estimated
    value = figure(frame.call.prompt + frame.written, estimated)
    return [f"{figure(frame.figures.prompt, estimated)} → {value}", value] if frame.asked else [value]


def _attention(frame: Frame) -> list[ReadoutRow]:
    rows = [ReadoutRow(0, ("keys attended", "keys"), _values(frame, _keys))]
    if span := sliding_span(frame.call.profile.model.architecture):
        sliding = _values(
            frame, lambda tokens, estimated: amount(keys_attended(tokens + 1, span), estimated and tokens < span)
        )
        rows.append(ReadoutRow(6, "  in sliding layers", sliding))
    return [
        *rows,
        ReadoutRow(1, ("pairs so far", "pairs"), _values(frame, _pairs)),
        ReadoutRow(5, (f"text vs {BASELINE_TOKENS:,} tokens", "text vs 1k"), _values(frame, _text_growth)),
        ReadoutRow(4, (f"attention vs {BASELINE_TOKENS:,}", "attention"), _values(frame, _attention_growth)),
    ]


def _memory(frame: Frame, chosen: Model | None) -> list[ReadoutRow]:
    model = frame.call.profile.model
    stand_in = stand_in_for(model, chosen)
    architecture = (stand_in or model).architecture
    if architecture is None:
        return [ReadoutRow(9, "KV memory", missing(model), CHOOSE)]
    held = _values(frame, lambda tokens, estimated: cache_size(kv_bytes(architecture, tokens), architecture, estimated))
    if stand_in:
        names = (f"KV, stand-in {plain(stand_in.name)}", "KV of the stand-in")
        return [ReadoutRow(9, "KV memory", missing(model), CHOOSE), ReadoutRow(2, names, held)]
    each = kv_bytes_per_token(architecture, frame.call.prompt + frame.written + 1)
    return [
        ReadoutRow(2, ("KV memory", "KV"), held),
        ReadoutRow(8, "  this token adds", cache_size(each, architecture)),
    ]


def _money(frame: Frame, spent: Spend) -> list[ReadoutRow]:
    number = frame.call.number
    bill = spent.bills[number - 1]
    names = ("so far, incomplete", "so far") if spent.is_short_at(number) else ("all calls so far", "so far")
    total = ReadoutRow(3, names, running_dollars(spent, number))
    if bill.price is None:
        return [total]
    rows = []
    if bill.rates.output:
        rows.append(ReadoutRow(11, "price, as output", dollars(bill._replace(output=1).output_usd)))
    rows.append(ReadoutRow(6, "this prompt", dollars(bill.input_usd, bill.input_estimated)))
    if bill.cache_read:
        rows.append(ReadoutRow(10, "  read from cache", share(bill.cache_read, bill.prompt, bill.input_estimated)))
    return [*rows, total]
