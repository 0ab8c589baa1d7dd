"""The panel that holds the bar, its ruler, the caption, the legend and the equation."""

from ctxtui.draw import captions
from ctxtui.draw.bar import Scale, bar, ruler
from ctxtui.draw.format import share
from ctxtui.draw.legend import equation, legend
from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Box, Line, Span, centred, first_fitting
from ctxtui.ledger.call_window import Extent
from ctxtui.playback.motion import Frame
from ctxtui.units import amount


def window_panel(frame: Frame, scale: Scale, bar_rows: int, palette: Palette, lit: Extent | None) -> Box:
    profile, width = frame.call.profile, scale.width
    lines = [
        *bar(frame, scale, bar_rows, palette, lit),
        ruler(frame, scale, palette, lit),
        *legend(profile, frame.figures, width, palette),
        centred(equation(frame.figures, width, palette), width),
    ]
    aside = [[Span(words, palette.muted)] for words in captions.outlook(profile, frame.call)]
    return Box(lines, _titles(frame, palette), aside, caption(frame, palette))


def compact_window_panel(frame: Frame, scale: Scale, palette: Palette, lit: Extent | None) -> Box:
    """For a screen with no room for borders. The caption takes the ruler's row."""
    width = scale.width
    lines = [
        *bar(frame, scale, 1, palette, lit),
        first_fitting(caption(frame, palette) or [ruler(frame, scale, palette, lit)], width),
        *legend(frame.call.profile, frame.figures, width, palette),
        equation(frame.figures, width, palette),
    ]
    return Box(lines)


def caption(frame: Frame, palette: Palette) -> list[Line]:
    """What is happening at this call, fullest wording first. Trouble outlasts the rest."""
    call = frame.call
    if frame.stage == "arriving":
        over = amount(-frame.figures.free, frame.figures.total_estimated)
        return [[Span(f"{over} over the window", palette.overflow, effect="bold")]] * (frame.figures.free < 0)
    left, entry = captions.departure(call), call.entry
    mark = (
        "▼ "
        if "compacted" in entry.losses or entry.call.compactions
        else "✕ "
        if entry.removed or entry.turned_away
        else ""
    )
    gone = [Span(mark + left, palette.text, effect="bold")] if left else []
    dot = [Span(" · ", palette.muted)] * bool(gone)
    if frame.stage == "settled" and (trouble := captions.trouble(call)):
        line = [Span(trouble, palette.overflow, effect="bold")]
        hint = [Span(" · p tries a policy", palette.muted, action="step_setting('policy', 1)")]
        hint *= bool(call.overflow and not call.profile.policy)
        return [[*gone, *dot, *line, *hint], [*line, *hint], line, [line[0]._replace(text=trouble.partition(":")[0])]]
    if call.window is None:
        return [[*gone, *dot, Span("w sets the window", palette.muted, action="toggle_what_if")]]
    return [gone, [gone[0]._replace(text=gone[0].text.partition(";")[0])]] if gone else []


def _titles(frame: Frame, palette: Palette) -> list[Line]:
    figures = frame.figures
    name = Span("Window", palette.text, effect="bold")
    size = Span(f"prompt {amount(figures.prompt, figures.total_estimated)}", palette.text)
    dot = Span(" · ", palette.muted)
    if figures.window is None:
        return [[name, dot, size], [size]]
    full = Span(f" ({share(figures.prompt, figures.window)})", palette.muted)
    # The header calls a log a record even at a last call that was never made, so the title says that.
    if not frame.call.sent and frame.call.number > 1 and frame.call.profile.calls[-2].usage:
        return [[name, dot, size, full, Span(" · not sent", palette.muted)], [name, dot, size, full], [size]]
    return [[name, dot, size, full], [size]]
