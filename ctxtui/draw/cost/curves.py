"""Full, sliding, sparse and state-space layers side by side: which pairs each keeps, and how they grow."""

from collections.abc import Callable
from typing import NamedTuple

from ctxtui.analysis.cost.attention import attending, pairs_causal, pairs_in, pairs_sliding, pairs_sparse, sliding_span
from ctxtui.draw.cost.charts import area, chart, picture, solid_fill
from ctxtui.draw.cost.layers import layer_kinds
from ctxtui.draw.cost.page import PageInput, whose_layers
from ctxtui.draw.format import large, share, short, tilde
from ctxtui.draw.palette import Palette
from ctxtui.draw.rows import beside, blank_rows, bold, squeezed, wordings
from ctxtui.draw.spans import Box, Line, Span, first_fitting
from ctxtui.draw.stack import Fill, fill_of
from ctxtui.draw.text import plain

EXAMPLE_SPAN = 1_024


class Design(NamedTuple):
    """A kind of layer."""

    name: str
    reads: list[str]
    colour: str
    steps: Callable[[int], int]
    """Its work on a text of this many tokens."""
    keeps: Callable[[int, int], bool]
    """Whether the mask's pixel is on, from its row and how far left of the diagonal it is."""
    unit: str = "pairs"


def curves_page(page: PageInput, width: int, height: int, palette: Palette) -> Box:
    gap = 2 if width < 110 else 4
    cells = (width - 3 * gap) // 4
    own = _own_layers(page, width, palette)
    blanks = 3 if height >= 20 else 1 if height >= 10 else 0
    room = height - len(own) - 4 - blanks
    mask_rows = min(cells // 2, (room + 1) // 2) if room >= 7 else 0
    lines: list[Line] = []
    for index, design in enumerate(_designs(page, 2 * mask_rows, palette)):
        column = _column(design, page, cells, mask_rows, room - mask_rows, height >= 20, palette)
        lines = beside(lines, column, index * (cells + gap))
    scales = "bright curves share a scale, faint ones have their own"
    note = wordings([f"one layer, from 0 to n · {scales}", scales, "faint curves have their own scale"], palette.muted)
    return Box(squeezed([*lines, [], *own], height), footer=note)


def _designs(page: PageInput, side: int, palette: Palette) -> list[Design]:
    span = sliding_span(page.architecture) or EXAMPLE_SPAN
    band, stride = max(1, round(span * side / page.tokens)), max(3, round(side**0.5))
    return [
        Design("Full", ["reads every token", "reads all"], palette.reply, pairs_causal, lambda row, back: True),
        Design(
            "Sliding",
            [f"reads the last {span:,}", f"last {span:,}"],
            palette.history,
            lambda tokens: pairs_sliding(tokens, span),
            lambda row, back: back < band,
        ),
        Design(
            "Sparse",
            ["reads near and strided", "near + strided", "strided"],
            palette.documents,
            pairs_sparse,
            lambda row, back: back < 2 or (row - back) % stride == 0,
        ),
        Design(
            "State-space",
            ["updates one state", "one state"],
            palette.system,
            lambda tokens: tokens,
            lambda row, back: back == 0,
            unit="steps",
        ),
    ]


def _column(
    design: Design, page: PageInput, width: int, mask_rows: int, rows: int, spaced: bool, palette: Palette
) -> list[Line]:
    tokens, fill, off = page.tokens, area(design.colour, palette), fill_of("free", palette)
    steps, top = design.steps(tokens), pairs_causal(tokens)

    def pixels(row: int) -> list[Fill]:
        return [fill if at <= row and design.keeps(row, row - at) else off for at in range(2 * mask_rows)]

    growing = (design.steps(max(1, tokens * (cell + 1) // width)) for cell in range(width))
    heights = [[done / top, done / steps - done / top] for done in growing]
    shape = solid_fill(palette.faded(design.colour, 0.4 if palette.textured else 0.8), palette, "░")
    counts = [f"{write(steps, page.rough)} {design.unit}" for write in (large, short)]
    factor = design.steps(2 * tokens) / steps
    doubled = [f"×{factor:.1f} {when}" for when in ("at twice the text", "if doubled", "at 2n")]
    gap = blank_rows(1 if spaced else 0)
    return [
        [bold(design.name, design.colour)],
        first_fitting(wordings(design.reads, palette.muted), width),
        *gap,
        *picture(pixels, mask_rows, palette),
        *gap,
        *chart(heights, [fill, shape], rows, palette),
        first_fitting(wordings(counts, palette.text), width),
        first_fitting(wordings(doubled, palette.muted), width),
    ]


def _own_layers(page: PageInput, width: int, palette: Palette) -> list[Line]:
    """Where the model at hand stands among them."""
    architecture, tokens = page.architecture, page.tokens
    if architecture is None:
        return [first_fitting(whose_layers(page, palette), width)]
    who = Span(
        f"The stand-in {plain(page.model.name)} " if page.stand_in else "This model ", palette.text, effect="bold"
    )
    kinds = ", ".join(layer_kinds(architecture))
    if (layers := attending(architecture)) is None:
        endings = [f"does an unknown share of full attention, with layers: {kinds}", "does an unknown share"]
    else:
        pairs = sum(count * pairs_in(layer, tokens) for layer, count in layers.items())
        mixing = sum(layer.kind != "plain" for layer in architecture.layers)
        percent = tilde(bool(architecture.assumed)) + share(pairs, mixing * pairs_causal(tokens))
        endings = [f"does {percent} of full attention{end}" for end in (f", with layers: {kinds}", "")]
        endings.append(f"does {percent}")
    return [first_fitting([[who, Span(ending, palette.text)] for ending in endings], width)]
