"""Text against attention: the grid, its causal triangle, and who adds the pairs."""

from itertools import groupby

from ctxtui.analysis.cost.attention import (
    BASELINE_TOKENS,
    growth,
    pairs_between,
    pairs_causal,
    pairs_full,
    sliding_span,
)
from ctxtui.analysis.cost.money import prompt_usd
from ctxtui.analysis.cost.position import Order, Stretch, order_of
from ctxtui.draw import captions
from ctxtui.draw.cost.charts import (
    area,
    beside,
    figure_row,
    gauge,
    halves,
    heading,
    ink,
    meter,
    part_ink,
    picture,
    squeezed,
)
from ctxtui.draw.cost.format import dollars
from ctxtui.draw.cost.page import PageInput
from ctxtui.draw.format import large, share, times
from ctxtui.draw.palette import Palette, mix
from ctxtui.draw.spans import Box, Line, Span, selected, spread
from ctxtui.draw.stack import Fill, fill_of
from ctxtui.ledger.profile import BlockProfile
from ctxtui.models.catalogue.prices import Price


def attention_page(
    subject: PageInput, price: Price | None, lit: BlockProfile | None, width: int, height: int, palette: Palette
) -> Box:
    rows = min(height, width // 4 if width >= 140 else width * 9 // 40)
    gap = halves(width)[1]
    room, order = width - 2 * rows - gap, order_of(subject.call)
    figures = _figures(subject, price if height >= 12 else None, room, palette)
    blocks = _blocks(subject, order, lit, room, max(1, height - len(figures) - 2), palette)
    lines = beside(_grid(subject, order, lit, rows, palette), squeezed([*figures, [], *blocks], height), 2 * rows + gap)
    notes = ["each row is a token, reading those before it · the grey half is masked", "each row reads those before it"]
    if span := sliding_span(subject.architecture):
        notes = [f"sliding layers{' of the stand-in' * bool(subject.stand_in)} keep only the bright band of {span:,}"]
    return Box(lines, footer=[[Span(note, palette.muted)] for note in notes])


def _figures(subject: PageInput, price: Price | None, width: int, palette: Palette) -> list[Line]:
    tokens, rough = subject.tokens, subject.rough
    factors = growth(tokens)
    lines = [heading([f"Against {BASELINE_TOKENS:,} tokens"], "", width, palette)]
    for name, factor, colour in zip(("text", "attention"), factors, (palette.muted, palette.reply), strict=True):
        label = [Span(f"{name:<9}", palette.muted), Span(f"{times(factor, rough):>11} ", palette.text, effect="bold")]
        bar = meter(factor / max(1, *factors), area(colour, palette), width - 21, palette)
        lines.append([*label, *bar])
    lines += [
        [],
        figure_row(
            ["pairs in the causal triangle", "causal pairs"], large(pairs_causal(tokens), rough), width, palette
        ),
        figure_row(["pairs in the full grid", "full grid"], large(pairs_full(tokens), rough), width, palette),
    ]
    if price:
        names = ["price with no cache, which follows the text", "price, uncached"]
        lines.append(figure_row(names, dollars(prompt_usd(price, tokens), rough), width, palette))
    return lines


def in_reading_order(order: Order, tokens: int, cells: int, lit: BlockProfile | None, palette: Palette) -> list[Fill]:
    """The first `tokens` as the part at the middle of each cell. Neighbouring blocks of one part differ in shade."""
    fills: list[Fill] = []
    before, shaded = None, False
    for stretch, run in groupby(order.at((cell + 0.5) * tokens / cells) for cell in range(cells)):
        fill = part_ink(stretch.part, palette) if stretch else _more(palette)
        shaded = bool(stretch and before and stretch.part == before.part) and not shaded
        if lit and stretch and stretch.block is lit:
            fill = ink(mix(fill.tone, palette.text, 0.7), palette, "▚")
        else:
            fill = area(palette.faded(fill.tone, 0.2 * shaded), palette, fill.cell.text)
        fills += [fill for _ in run]
        before = stretch
    return fills


def _more(palette: Palette) -> Fill:
    """Text beyond the prompt."""
    return ink(palette.faded(palette.muted, 0.25), palette, "░")


def _grid(subject: PageInput, order: Order, lit: BlockProfile | None, rows: int, palette: Palette) -> list[Line]:
    side, span = 2 * rows, sliding_span(subject.architecture)
    band = side if span is None else max(1, round(span * side / subject.tokens))
    masked = fill_of("free", palette)
    fills = in_reading_order(order, subject.tokens, side, lit, palette)

    def pixels(row: int) -> list[Fill]:
        fill = fills[row]
        far = max(0, row + 1 - band)
        faint = ink(palette.faded(fill.tone, 0.6), palette, ":")
        return [faint] * far + [fill] * (row + 1 - far) + [masked] * (side - row - 1)

    return picture(pixels, rows, palette)


def _blocks(
    subject: PageInput, order: Order, lit: BlockProfile | None, width: int, count: int, palette: Palette
) -> list[Line]:
    tokens, pairs = subject.tokens, pairs_causal(subject.tokens)
    beyond = tokens > order.tokens
    stretches = order.heaviest(tokens, max(0, count - beyond))
    chosen = order.of(lit)
    if chosen and stretches and chosen.end <= tokens and chosen not in stretches:
        stretches[-1] = chosen
    entries = [(_name(each), part_ink(each.part, palette), each.start, each.end, each.block) for each in stretches]
    if beyond:
        entries.insert(0, ("more text, past this prompt", _more(palette), order.tokens, tokens, None))
    cells = (width - 40) // 3 if width >= 56 else 0
    most = max((pairs_between(start, end) for _, _, start, end, _ in entries), default=1)
    columns = "   text   pairs" + " " * (cells + bool(cells))
    lines = [heading(["Who adds the pairs", "Blocks"], columns, width, palette)]
    mark = "~" * subject.call.parts_estimated
    for name, fill, start, end, block in entries:
        added = pairs_between(start, end)
        right = [
            Span(f"{mark + share(end - start, tokens):>7}", palette.muted),
            Span(f"{mark + share(added, pairs):>8}", palette.text),
        ]
        right += [Span(" "), *gauge(added / most, fill.tone, cells, palette)] if cells else []
        line = spread([fill.cell, Span(f" {name}", palette.text)], right, width)
        lines.append(selected(line, palette) if lit and block is lit else line)
    return lines


def _name(stretch: Stretch) -> str:
    return f"{stretch.block.id} {captions.label_of(stretch.block)}" if stretch.block else "not in the log"
