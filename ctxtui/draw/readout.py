"""What the next token costs."""

from collections.abc import Callable, Sequence

from ctxtui.analysis.attention import BASELINE_TOKENS, growth, keys_attended, pairs_causal
from ctxtui.draw.motion import Frame
from ctxtui.draw.numbers import amount, large, times
from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Box, Line, Span, first_fitting, spread, width_of

Figure = Callable[[int, bool], str]
"""From the tokens so far, and whether they are estimated."""

FIGURES: Sequence[tuple[Sequence[str], Figure]] = (
    (("keys attended", "keys"), lambda tokens, rough: amount(keys_attended(tokens + 1), rough)),
    (("pairs so far", "pairs"), lambda tokens, rough: large(pairs_causal(tokens), rough)),
    ((f"text vs {BASELINE_TOKENS:,} tokens", "text vs 1k"), lambda tokens, rough: times(growth(tokens)[0], rough)),
    ((f"attention vs {BASELINE_TOKENS:,}", "attention"), lambda tokens, rough: times(growth(tokens)[1], rough)),
)


def readout(frame: Frame, width: int, height: int, palette: Palette) -> Box:
    call, rough = frame.moment.call, frame.figures.total_estimated
    tokens = call.prompt + frame.written
    lines = []
    for names, figure in FIGURES:
        value = figure(tokens, rough)
        values = [f"{figure(frame.figures.prompt, rough)} → {value}", value] if frame.asked else [value]
        lines.append(_row(names, values, width, palette))
    if call.entry.reply:
        reply = amount(call.entry.reply, call.parts_estimated and not (call.entry.call.usage or (0, None))[1])
        progress = f"{frame.written:,} of {reply}" if frame.written else reply
        lines += [[]] * (height > 6) + [_row(["reply"], [progress], width, palette)]
    number = Span(f"no. {amount(tokens + 1, rough)}", palette.muted)
    footer = [[Span("per head, with full attention", palette.muted)]]
    return Box(lines, [[Span("Next token", palette.text, effect="bold")]], [[number]], footer)


def readout_line(frame: Frame, width: int, palette: Palette) -> Line:
    tokens, rough = frame.moment.call.prompt + frame.written, frame.figures.total_estimated
    keys, pairs, text, attention = (figure(tokens, rough) for _, figure in FIGURES)
    choices = [f"{keys} keys  {pairs} pairs  text {text}  attention {attention}", f"{keys} keys  {pairs} pairs"]
    return first_fitting([[Span("next  ", palette.muted), Span(words, palette.text)] for words in choices], width)


def _row(names: Sequence[str], values: Sequence[str], width: int, palette: Palette) -> Line:
    value = first_fitting([[Span(value, palette.text)] for value in values], width - len(names[-1]) - 1)
    name = first_fitting([[Span(name, palette.muted)] for name in names], width - width_of(value) - 1)
    return spread(name, value, width)
