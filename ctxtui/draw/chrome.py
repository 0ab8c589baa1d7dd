"""The header and the footer."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxtui.analysis.moment import Moment
from ctxtui.draw import captions
from ctxtui.draw.numbers import amount
from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Line, Span, clip, first_fitting, spread, width_of
from ctxtui.draw.text import plain


class Hint(NamedTuple):
    key: str
    does: str
    action: str = ""


def title_row(name: str, moment: Moment | None, live: bool, width: int, palette: Palette) -> Line:
    logo = Span(" ctxtui  ", palette.reply, effect="bold")
    status = [Span("LIVE", palette.reply, effect="bold"), Span("  ")] if live else []
    if moment is None:
        return spread([logo, Span(plain(name), palette.text)], status, width)
    profile, call = moment.profile, moment.call
    words = captions.badge(profile, call)
    if profile.origin == "what-if":
        status.append(Span(f" {words} ", palette.documents, palette.background, "reverse", "flip"))
    else:
        status.append(Span(words, palette.text, effect="bold", action="what_if"))
    qualities = [[*status, Span(f"  {words} ", palette.muted)] for words in captions.quality(call)]
    right = qualities[0] if width >= 110 else qualities[-1]
    model, dot = Span(plain(profile.model.name), palette.text, action="choose_model"), Span(" · ", palette.muted)
    size = "unknown" if call.window is None else amount(call.window)
    window = Span(size, palette.text, action="what_if")
    own = (
        [Span(f" of {amount(profile.own_window)}", palette.muted)]
        if profile.own_window and profile.own_window != call.window
        else []
    )
    policy = [dot, Span(plain(profile.policy), palette.text, action="what_if")] if profile.policy else []
    labelled = [dot, model, dot, Span("window ", palette.muted), window]
    rests = [
        [*labelled, *own, *policy],
        [*labelled, *policy],
        [dot, model, dot, window, *policy],
        labelled,
        [dot, model, dot, window],
    ]
    room = width - width_of(right) - 1
    start = logo if width >= 80 else Span(" ")
    rest = first_fitting(rests, room - len(start.text) - min(len(name), 16))
    file = Span(
        clip(plain(name), max(8, room - len(start.text) - width_of(rest))), palette.text, effect="bold", action="open"
    )
    return spread([start, file, *rest], right, width)


def tab_row(tabs: Sequence[str], current: int, moment: Moment | None, state: str, width: int, palette: Palette) -> Line:
    def counter(wording: str, with_state: bool) -> Line:
        status = [Span(f"{state}  ", palette.muted, action="play")] if state and with_state else []
        if moment is None:
            return status
        place = Span(
            wording.format(moment.number, len(moment.profile.calls)), palette.text, effect="bold", action="play"
        )
        return [
            *status,
            Span("◀ ", palette.muted, action="step(-1)"),
            place,
            Span(" ▶ ", palette.muted, action="step(1)"),
        ]

    def labels(gap: str, named: bool) -> Line:
        line = []
        for index, tab in enumerate(tabs):
            label = f"[{index + 1} {tab}]" if index == current else f"{index + 1} {tab}" if named else str(index + 1)
            style = Span("", palette.text, effect="bold") if index == current else Span("", palette.muted)
            line += [Span(gap if index else " "), style._replace(text=label, action=f"view({index})")]
        return line

    full, brief = "call {:,} of {:,}", "{}/{}"
    # While calls play, the tabs keep still; while something loads, saying so matters more.
    loading = any(character.isdigit() for character in state.partition("×")[0])
    choices = [(labels("  ", True), counter(full, True)), (labels(" ", True), counter(full, loading))]
    choices += [(labels(" ", True), counter(brief, loading)), (labels("  ", False), counter(full, True))]
    return spread(*next((pair for pair in choices if width_of([*pair[0], *pair[1]]) < width), choices[-1]), width)


def footer(hints: Sequence[Hint], width: int, palette: Palette) -> Line:
    """As many hints as fit, most useful first. The last two always show."""

    def spans(shown: Sequence[Hint]) -> Line:
        gap = "  " if width < 110 else "   "
        return [
            span
            for key, does, action in shown
            for span in (
                Span(key, palette.text, None, "bold", action),
                Span(f" {does}{gap}", palette.muted, None, "", action),
            )
        ]

    right = spans(hints[-2:])
    right[-1] = right[-1]._replace(text=right[-1].text.rstrip() + " ")
    choices = [[Span(" "), *spans(hints[:count])] for count in range(len(hints) - 2, -1, -1)]
    return spread(first_fitting(choices, width - width_of(right) - 1), right, width)
