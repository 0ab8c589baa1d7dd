"""Full, sliding, sparse and state-space layers side by side: which pairs each keeps, and how they grow."""

from collections.abc import Callable
from typing import NamedTuple

from ctxtui.analysis.cost.attention import pairs_causal, pairs_sliding, pairs_sparse, sliding_span
from ctxtui.draw.cost.charts import area, beside, chart, ink, picture, squeezed, wordings
from ctxtui.draw.cost.format import layer_kinds
from ctxtui.draw.cost.page import PageInput, whose_layers
from ctxtui.draw.format import large, share, short
from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Box, Line, Span, first_fitting
from ctxtui.draw.stack import Fill, fill_of
from ctxtui.draw.text import plain

EXAMPLE_SPAN = 1_024


class Design(NamedTuple):
    name: str
    reads: list[str]
    colour: str
    steps: Callable[[int], int]
    keeps: Callable[[int, int], bool]
    """Whether the mask's pixel is on, from its row and how far left of the diagonal it is."""
    unit: str = "pairs"


def curves_page(subject: PageInput, width: int, height: int, palette: Palette) -> Box:
    gap = 2 if width < 110 else 4
    cells = (width - 3 * gap) // 4
    own = _own(subject, width, palette)
    room = height - len(own) - 4 - (height >= 10) - 2 * (height >= 20)
    mask_rows = min(cells // 2, (room + 1) // 2) if room >= 7 else 0
    lines: list[Line] = []
    for index, design in enumerate(_designs(subject, 2 * mask_rows, palette)):
        column = _column(design, subject, cells, mask_rows, room - mask_rows, height >= 20, palette)
        lines = beside(lines, column, index * (cells + gap))
    scales = "bright curves share a scale, faint ones have their own"
    note = wordings([f"one layer, from 0 to n · {scales}", scales, "faint curves have their own scale"], palette.muted)
    return Box(squeezed([*lines, [], *own], height), footer=note)


def _designs(subject: PageInput, side: int, palette: Palette) -> list[Design]:
    span = sliding_span(subject.architecture) or EXAMPLE_SPAN
    band, stride = max(1, round(span * side / subject.tokens)), max(3, round(side**0.5))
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
            "steps",
        ),
    ]


def _column(
    design: Design, subject: PageInput, width: int, mask_rows: int, rows: int, airy: bool, palette: Palette
) -> list[Line]:
    tokens, fill, off = subject.tokens, area(design.colour, palette), fill_of("free", palette)
    steps, top = design.steps(tokens), pairs_causal(tokens)

    def pixels(row: int) -> list[Fill]:
        return [fill if at <= row and design.keeps(row, row - at) else off for at in range(2 * mask_rows)]

    growing = (design.steps(max(1, tokens * (cell + 1) // width)) for cell in range(width))
    heights = [[done / top, done / steps - done / top] for done in growing]
    shape = ink(palette.faded(design.colour, 0.4 if palette.textured else 0.8), palette, "░")
    counts = [f"{write(steps, subject.rough)} {design.unit}" for write in (large, short)]
    doubling = f"×{design.steps(2 * tokens) / steps:.1f}"
    air: list[Line] = [[]] * airy
    return [
        [Span(design.name, design.colour, effect="bold")],
        first_fitting(wordings(design.reads, palette.muted), width),
        *air,
        *picture(pixels, mask_rows, palette),
        *air,
        *chart(heights, [fill, shape], rows, palette),
        first_fitting(wordings(counts, palette.text), width),
        first_fitting(
            wordings([f"{doubling} at twice the text", f"{doubling} if doubled", f"{doubling} at 2n"], palette.muted),
            width,
        ),
    ]


def _own(subject: PageInput, width: int, palette: Palette) -> list[Line]:
    """Where the model at hand stands among them."""
    architecture, tokens = subject.architecture, subject.tokens
    if architecture is None:
        return [first_fitting(whose_layers(subject, palette), width)]
    mixing = [layer for layer in architecture.layers if layer.kind != "plain"]
    pairs = sum(pairs_sliding(tokens, layer.span) for layer in mixing if layer.heads)
    part = share(pairs, len(mixing) * pairs_causal(tokens))
    who = Span(
        f"The stand-in {plain(subject.model.name)} " if subject.stand_in else "This model ", palette.text, effect="bold"
    )
    endings = [
        f"does {part} of full attention, with layers: {', '.join(layer_kinds(architecture))}",
        f"does {part} of full attention",
        f"does {part}",
    ]
    return [first_fitting([[who, Span(ending, palette.text)] for ending in endings], width)]
