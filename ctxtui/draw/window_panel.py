"""The panel that holds the bar, its ruler, the caption, the legend and the equation."""

from ctxtui.analysis.moment import Extent
from ctxtui.draw import captions
from ctxtui.draw.bar import Scale, bar, ruler
from ctxtui.draw.legend import equation, legend
from ctxtui.draw.motion import Frame
from ctxtui.draw.numbers import amount, share
from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Box, Line, Span, centred


def window_panel(frame: Frame, scale: Scale, bar_rows: int, palette: Palette, lit: Extent | None) -> Box:
    profile, width = frame.moment.profile, scale.width
    lines = [
        *bar(frame, scale, bar_rows, palette, lit),
        ruler(frame, scale, palette, lit),
        *legend(profile, frame.figures, width, palette),
        centred(equation(frame.figures, width, palette), width),
    ]
    aside = [[Span(words, palette.muted)] for words in captions.outlook(profile, frame.moment.call)]
    words = caption(frame, palette)
    return Box(lines, _titles(frame, palette), aside, [words] if words else ())


def caption(frame: Frame, palette: Palette) -> Line:
    """What is happening at this call."""
    moment = frame.moment
    if frame.stage == "arriving":
        over = amount(-frame.figures.free, frame.figures.total_estimated)
        return [Span(f"{over} over the window", palette.overflow, effect="bold")] if frame.figures.free < 0 else []
    line = []
    if left := captions.departure(moment):
        line.append(Span(f"{'▼' if 'compacted' in left else '✕'} {left}", palette.text, effect="bold"))
    if frame.stage == "settled" and (trouble := captions.trouble(moment)):
        line += [Span(" · " * bool(line), palette.muted), Span(trouble, palette.overflow, effect="bold")]
        if moment.call.overflow and not moment.profile.policy:
            line.append(Span(": p tries a policy", palette.muted, action="cycle_policy"))
    elif moment.call.window is None:
        line += [Span(" · " * bool(line), palette.muted), Span("w sets the window", palette.muted, action="what_if")]
    return line


def _titles(frame: Frame, palette: Palette) -> list[Line]:
    figures = frame.figures
    name = Span("Window", palette.text, effect="bold")
    size = Span(f"prompt {amount(figures.prompt, figures.total_estimated)}", palette.text)
    dot = Span(" · ", palette.muted)
    if figures.window is None:
        return [[name, dot, size], [size]]
    full = Span(f" ({share(figures.prompt, figures.window)})", palette.muted)
    return [[name, dot, size, full], [size]]
