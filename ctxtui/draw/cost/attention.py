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
from ctxtui.analysis.cost.position import BlockPosition, ReadingOrder, order_of
from ctxtui.draw import captions
from ctxtui.draw.cost.charts import area, category_fill, gauge, meter, picture, solid_fill
from ctxtui.draw.cost.page import PageInput
from ctxtui.draw.format import large, share, times
from ctxtui.draw.palette import Palette, mix
from ctxtui.draw.rows import beside, bold, figure_row, halves, heading, squeezed, wordings
from ctxtui.draw.spans import Box, Line, Span, selected, spread
from ctxtui.draw.stack import Fill, fill_of
from ctxtui.ledger.call_window import CallWindow
from ctxtui.ledger.profile import BlockProfile
from ctxtui.models.catalogue.prices import Price
from ctxtui.units import dollars


def attention_page(
    page: PageInput, price: Price | None, selection: BlockProfile | None, width: int, height: int, palette: Palette
) -> Box:
    """`price` adds what the length would cost. The selected block is brightened in the grid."""
    rows = min(height, width // 4 if width >= 140 else width * 9 // 40)
    gap = halves(width)[1]
    room, order = width - 2 * rows - gap, order_of(page.call)
    figures = _figures(page, price if height >= 12 else None, room, palette)
    blocks = _blocks(page, order, selection, room, max(1, height - len(figures) - 2), palette)
    lines = beside(
        _grid(page, order, selection, rows, palette), squeezed([*figures, [], *blocks], height), 2 * rows + gap
    )
    notes = ["each row is a token, reading those before it · the grey half is masked", "each row reads those before it"]
    if span := sliding_span(page.architecture):
        layers = "sliding layers of the stand-in" if page.stand_in else "sliding layers"
        notes = [f"{layers} keep only the bright band of {span:,}"]
    return Box(lines, footer=wordings(notes, palette.muted))


def _figures(page: PageInput, price: Price | None, width: int, palette: Palette) -> list[Line]:
    tokens, estimated = page.tokens, page.rough
    factors = growth(tokens)
    lines = [heading([f"Against {BASELINE_TOKENS:,} tokens"], "", width, palette)]
    for name, factor, colour in zip(("text", "attention"), factors, (palette.muted, palette.reply), strict=True):
        label = [Span(f"{name:<9}", palette.muted), bold(f"{times(factor, estimated):>11} ", palette.text)]
        bar = meter(factor / max(1, *factors), area(colour, palette), width - 21, palette)
        lines.append([*label, *bar])
    lines += [
        [],
        figure_row(
            ["pairs in the causal triangle", "causal pairs"], large(pairs_causal(tokens), estimated), width, palette
        ),
        figure_row(["pairs in the full grid", "full grid"], large(pairs_full(tokens), estimated), width, palette),
    ]
    if price:
        names = ["price with no cache, which follows the text", "price, uncached"]
        lines.append(figure_row(names, dollars(prompt_usd(price, tokens), estimated), width, palette))
    return lines


def in_reading_order(
    order: ReadingOrder, tokens: int, cells: int, selection: BlockProfile | None, palette: Palette
) -> list[Fill]:
    """The first `tokens` as the category at the middle of each cell. Neighbouring blocks differ in shade."""
    fills: list[Fill] = []
    before, shaded = None, False
    for stretch, run in groupby(order.at((cell + 0.5) * tokens / cells) for cell in range(cells)):
        fill = category_fill(stretch.part, palette) if stretch else _beyond_prompt(palette)
        shaded = bool(stretch and before and stretch.part == before.part) and not shaded
        if selection and stretch and stretch.block is selection:
            fill = solid_fill(mix(fill.tone, palette.text, 0.7), palette, "▚")
        else:
            fill = area(palette.faded(fill.tone, 0.2 if shaded else 0), palette, fill.cell.text)
        fills += [fill for _ in run]
        before = stretch
    return fills


def _beyond_prompt(palette: Palette) -> Fill:
    return solid_fill(palette.faded(palette.muted, 0.25), palette, "░")


def _grid(
    page: PageInput, order: ReadingOrder, selection: BlockProfile | None, rows: int, palette: Palette
) -> list[Line]:
    """The causal mask, with each row in the colour of its token's category."""
    side, span = 2 * rows, sliding_span(page.architecture)
    band = side if span is None else max(1, round(span * side / page.tokens))
    masked = fill_of("free", palette)
    fills = in_reading_order(order, page.tokens, side, selection, palette)

    def pixels(row: int) -> list[Fill]:
        fill = fills[row]
        far = max(0, row + 1 - band)
        faint = solid_fill(palette.faded(fill.tone, 0.6), palette, ":")
        return [faint] * far + [fill] * (row + 1 - far) + [masked] * (side - row - 1)

    return picture(pixels, rows, palette)


def _blocks(
    page: PageInput, order: ReadingOrder, selection: BlockProfile | None, width: int, count: int, palette: Palette
) -> list[Line]:
    """The blocks that add the most pairs, with their shares of the text and of the pairs."""
    tokens, pairs = page.tokens, pairs_causal(page.tokens)
    beyond = tokens > order.tokens
    stretches = order.heaviest(tokens, max(0, count - 1 if beyond else count))
    chosen = order.of(selection)
    if chosen and stretches and chosen.end <= tokens and chosen not in stretches:
        stretches[-1] = chosen
    entries = [
        (_name(each, page.call), category_fill(each.part, palette), each.start, each.end, each.block)
        for each in stretches
    ]
    if beyond:
        entries.insert(0, ("more text, past this prompt", _beyond_prompt(palette), order.tokens, tokens, None))
    cells = (width - 40) // 3 if width >= 56 else 0
    most = max((pairs_between(start, end) for _, _, start, end, _ in entries), default=1)
    columns = "   text   pairs" + " " * (cells + 1 if cells else 0)
    lines = [heading(["Who adds the pairs", "Blocks"], columns, width, palette)]
    estimated = page.call.parts_estimated
    for name, fill, start, end, block in entries:
        added = pairs_between(start, end)
        right = [
            Span(f"{share(end - start, tokens, estimated):>7}", palette.muted),
            Span(f"{share(added, pairs, estimated):>8}", palette.text),
        ]
        right += [Span(" "), *gauge(added / most, fill.tone, cells, palette)] if cells else []
        line = spread([fill.cell, Span(f" {name}", palette.text)], right, width)
        lines.append(selected(line, palette) if selection and block is selection else line)
    return lines


def _name(stretch: BlockPosition, call: CallWindow) -> str:
    return captions.numbered_label(stretch.block, call.profile) if stretch.block else "not in the log"
