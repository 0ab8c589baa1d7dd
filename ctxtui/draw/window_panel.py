"""The panel that holds the bar, its ruler, the caption, the legend and the equation."""

from ctxtui.draw import captions
from ctxtui.draw.bar import Scale, bar, ruler
from ctxtui.draw.format import share
from ctxtui.draw.legend import equation, legend
from ctxtui.draw.palette import Palette
from ctxtui.draw.rows import bold, wordings
from ctxtui.draw.spans import Box, Line, Span, centred, first_fitting
from ctxtui.ledger.call_window import Extent
from ctxtui.playback.motion import Frame
from ctxtui.units import amount


def window_panel(frame: Frame, scale: Scale, bar_rows: int, palette: Palette, selection: Extent | None) -> Box:
    profile, width = frame.call.profile, scale.width
    lines = [
        *bar(frame, scale, bar_rows, palette, selection),
        ruler(frame, scale, palette, selection),
        *legend(profile, frame.figures, width, palette),
        centred(equation(frame.figures, width, palette), width),
    ]
    aside = wordings(captions.outlook(profile, frame.call), palette.muted)
    return Box(lines, _titles(frame, palette), aside, caption(frame, palette))


def compact_window_panel(frame: Frame, scale: Scale, palette: Palette, selection: Extent | None) -> Box:
    """For a screen with no room for borders. The caption takes the ruler's row."""
    width = scale.width
    lines = [
        *bar(frame, scale, 1, palette, selection),
        first_fitting(caption(frame, palette) or [ruler(frame, scale, palette, selection)], width),
        *legend(frame.call.profile, frame.figures, width, palette),
        equation(frame.figures, width, palette),
    ]
    return Box(lines)


def caption(frame: Frame, palette: Palette) -> list[Line]:
    """What is happening at this call, fullest wording first. A failure is the last thing to be left out."""
    call = frame.call
    if frame.stage == "arriving":
        over = amount(-frame.figures.free, frame.figures.total_estimated)
        return [[bold(f"{over} over the window", palette.overflow)]] if frame.figures.free < 0 else []
    left, entry = captions.departure(call), call.entry
    mark = ""
    if "compacted" in entry.losses or entry.call.compactions:
        mark = "▼ "
    elif entry.removed or entry.turned_away:
        mark = "✕ "
    gone = [Span(mark + left, palette.text, effect="bold")] if left else []
    dot = [Span(" · ", palette.muted)] if gone else []
    if frame.stage == "settled" and (trouble := captions.trouble(call)):
        line = [bold(trouble, palette.overflow)]
        hint = []
        if call.overflow and not call.profile.policy:
            hint = [Span(" · p tries a policy", palette.muted, action="step_setting('policy', 1)")]
        return [[*gone, *dot, *line, *hint], [*line, *hint], line, [line[0]._replace(text=trouble.partition(":")[0])]]
    if call.window is None:
        return [[*gone, *dot, Span("w sets the window", palette.muted, action="toggle_what_if")]]
    return [gone, [gone[0]._replace(text=gone[0].text.partition(";")[0])]] if gone else []


def _titles(frame: Frame, palette: Palette) -> list[Line]:
    figures = frame.figures
    name = bold("Window", palette.text)
    size = Span(f"prompt {amount(figures.prompt, figures.total_estimated)}", palette.text)
    dot = Span(" · ", palette.muted)
    if figures.window is None:
        return [[name, dot, size], [size]]
    full = Span(f" ({share(figures.prompt, figures.window)})", palette.muted)
    # The header calls a log a record even at a last call that was never made, so the title says that.
    is_waiting = frame.call.entry.call.is_waiting
    if is_waiting or (not frame.call.sent and frame.call.number > 1 and frame.call.profile.calls[-2].usage):
        state = Span(" · no reply yet" if is_waiting else " · not sent", palette.muted)
        return [[name, dot, size, full, state], [name, dot, size, full], [size]]
    return [[name, dot, size, full], [size]]
