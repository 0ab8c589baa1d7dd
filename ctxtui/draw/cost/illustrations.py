"""Dilution and position. Neither measures the model at hand, and each says so on its border."""

from collections.abc import Sequence

from ctxtui.analysis.cost.dilution import NOISE_SCORE, RELEVANT_SCORES, Density, diluted
from ctxtui.analysis.cost.position import CURVES, PASSAGES, BlockPosition, ReadingOrder, order_of
from ctxtui.draw import captions
from ctxtui.draw.controls import hint, hint_text
from ctxtui.draw.cost.attention import in_reading_order
from ctxtui.draw.cost.charts import (
    AXIS_CELLS,
    area,
    category_fill,
    chart,
    choices,
    gauge,
    labelled_rule,
    merged,
    plot,
    solid_fill,
    with_axes,
)
from ctxtui.draw.cost.scale import LogScale
from ctxtui.draw.format import share
from ctxtui.draw.palette import Palette
from ctxtui.draw.rows import bold, heading, prose, squeezed, total_row
from ctxtui.draw.spans import Box, Line, Span, first_fitting, pad, spread
from ctxtui.ledger.call_window import CallWindow
from ctxtui.ledger.profile import BlockProfile, Profile
from ctxtui.units import amount, counted

ACCURACY_AXIS = (40, 80)
WHY_IT_FALLS = ("weights sum to 1, so noise takes from what matters", "weights sum to 1")


def dilution_page(
    noise: int, scale: LogScale, measured: Density | None, is_pending: bool, width: int, height: int, palette: Palette
) -> Box:
    """How noise takes softmax weight. `measured` is the density of this prompt's JSON results."""
    weights, alone = diluted(noise), diluted(0)[0]
    colours = (palette.reply, palette.history, palette.history, palette.documents)
    names = [f"{name}, score {score}" for name, score in zip(("best", "next", "third"), RELEVANT_SCORES, strict=True)]
    lost = f", {share(alone - weights[0], alone)} less" if noise else ""
    title = "The best token's weight" if width >= 53 else "Best token"
    lines = [total_row(title, f"{alone:.3f} → {_weight(weights[0])}{lost}", width, palette)]
    for name, weight, colour in zip([*names, f"noise, {amount(noise)} × {NOISE_SCORE}"], weights, colours, strict=True):
        bar = gauge(weight, colour, width - 29, palette)
        lines.append([Span(pad(name, 21), palette.muted), *bar, Span(f"{_weight(weight):>8}", palette.text)])
    first = [Span("Measuring…", palette.muted)] if is_pending else _measured_row(measured, width, palette)
    lines = [*squeezed([first, []], height - len(lines)), *lines]
    if (rows := height - len(lines) - 3) >= 2:
        cells = width - AXIS_CELLS
        heights = [[diluted(each)[0] / alone] for each in scale.across(cells)]
        cursor, marks, fills = scale.cell(noise, cells), scale.powers_of_ten(cells), [area(palette.reply, palette)]
        lines += [[], heading("Its weight against noise", WHY_IT_FALLS, width, palette)]
        lines += plot(heights, fills, rows, palette, top=f"{alone:.3f}", marks=marks, cursor=cursor)
    notes = ["the weights come from made-up scores, and not from your model", "the weights are from made-up scores"]
    return Box(squeezed(lines, height), footer=_illustration(notes, palette))


def position_page(
    call: CallWindow, curve_index: int, selection: BlockProfile | None, width: int, height: int, palette: Palette
) -> Box:
    """A published curve of accuracy against a fact's position, over this prompt's blocks."""
    curve, order, cells = CURVES[curve_index], order_of(call), width - AXIS_CELLS
    low, high = ACCURACY_AXIS
    key = hint([Span("v ", palette.text, effect="bold")], palette, "next_option('curve')")
    models = first_fitting(
        [
            [*key, *choices([each.model for each in CURVES], curve_index, "set_option('curve', {})", palette, "  ")],
            [*key, Span(curve.model, palette.reply, action="next_option('curve')")],
        ],
        width - 36,
    )
    title = [bold("Right answers, by the fact's place", palette.text)]
    task = (
        f"{curve.model} answered questions from 20 passages, about 4k tokens, as the one with the answer moved. "
        f"With no passages it scored {curve.without_passages}%. This predicts nothing about your model."
    )
    text = [[], *prose(task, width, palette)] if height >= 14 else []
    bar_rows = 2 if height >= 24 else 1
    rows = max(1, height - len(text) - bar_rows - 5)
    heights = [[(curve.at(cell / (cells - 1)) - low) / (high - low)] for cell in range(cells)]
    points = [
        (round((passage - 1) / (PASSAGES[-1] - 1) * (cells - 1)), Span(f"{accuracy}%", palette.text))
        for passage, accuracy in zip(PASSAGES, curve.accuracy, strict=True)
    ]
    drawn = chart(heights, [solid_fill(palette.faded(palette.reply, 0.55), palette)], rows, palette)
    foot = labelled_rule([(cell - 2, label) for cell, label in points], cells, Span("─", palette.border))
    stretch = order.of(selection)
    lines = [
        spread(title, models, width),
        *with_axes(drawn, f"{high}%", f"{low}%", foot, palette),
        *_prompt_bar(order, stretch, cells, bar_rows, palette),
        _selection_row(call.profile, order, stretch, width, palette),
        *text,
    ]
    notes = ["Liu et al., Lost in the Middle (2023), on NaturalQuestions", "Liu et al., Lost in the Middle, 2023"]
    return Box(lines, footer=_illustration(notes, palette))


def _measured_row(density: Density | None, width: int, palette: Palette) -> Line:
    if density is None:
        words = ["no JSON result here has a known use, so the noise is an example", "nothing; the noise is an example"]
    else:
        useful = share(density.useful, density.total, density.estimated)
        noise = counted(density.noise, "noise token")
        words = [
            f"{useful} of the JSON results here is useful, as inferred: {noise} to 3 that matter",
            f"{useful} of the JSON results here is useful: {noise} to 3",
            f"{useful} of the JSON is useful",
        ]
    return first_fitting([[bold("Measured: ", palette.reply), Span(each, palette.text)] for each in words], width)


def _weight(weight: float) -> str:
    return f"{weight:.3f}" if weight >= 0.0005 or not weight else "<0.001"


def _prompt_bar(
    order: ReadingOrder, selection: BlockPosition | None, cells: int, rows: int, palette: Palette
) -> list[Line]:
    fills = in_reading_order(order, order.tokens, cells, selection.block if selection else None, palette)
    bar = merged([fill.cell for fill in fills])
    pointer: Line = []
    if selection:
        start = min(cells - 1, int(selection.start * cells / order.tokens))
        size = max(1, round(selection.end * cells / order.tokens) - start)
        pointer = [Span(" " * (AXIS_CELLS + start)), Span("▔" * size if size > 1 else "▲", palette.text)]
    labels = ["prompt", *[""] * (rows - 1)]
    return [*([Span(f"{label:>{AXIS_CELLS - 1}} ", palette.muted), *bar] for label in labels), pointer]


def _selection_row(
    profile: Profile, order: ReadingOrder, stretch: BlockPosition | None, width: int, palette: Palette
) -> Line:
    if stretch is None or stretch.block is None:
        return [Span("In reading order." + hint_text(" h, l or a click picks a block.", palette), palette.muted)]
    depth = (stretch.start + stretch.end) / 2 / order.tokens
    name = [category_fill(stretch.part, palette).cell, Span(f" {captions.numbered_label(stretch.block, profile)}")]
    return spread(name, [bold(f"{depth:.0%} of the way in", palette.text)], width)


def _illustration(notes: Sequence[str], palette: Palette) -> list[Line]:
    label = bold("Illustration", palette.documents)
    return [[label, Span(f": {note}", palette.muted)] for note in notes]
