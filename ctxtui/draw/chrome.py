"""The header and the footer."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxtui.draw import captions
from ctxtui.draw.format import amount
from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Line, Span, clip, first_fitting, spread, width_of
from ctxtui.draw.text import plain
from ctxtui.ledger.call_window import CallWindow


class Hint(NamedTuple):
    key: str
    does: str
    action: str = ""


def title_row(name: str, within: str, call: CallWindow | None, live: str, width: int, palette: Palette) -> Line:
    """`within` says which thread of the file it is. Only names are ever cut."""
    logo = Span(" ctxtui  ", palette.reply, effect="bold")
    status = [
        Span(live, palette.reply if live == "LIVE" else palette.muted, None, "bold", "end(1)"),
        Span("  "),
    ] * bool(live)
    if call is None:
        return spread([logo, Span(plain(name), palette.text)], status, width)
    profile = call.profile
    words = captions.badge(profile, call)
    if profile.origin == "what-if":
        status.append(Span(f" {words} ", palette.documents, palette.background, "reverse", "flip"))
    else:
        status.append(Span(words, palette.text, effect="bold", action="flip"))
    right = [*status, Span(f"  {captions.quality(call)[0 if width >= 110 else -1]} ", palette.muted)]

    def fact(text: str, action: str, label: str = "") -> Line:
        return [Span(f" · {label}", palette.muted), Span(plain(text), palette.text, action=action)] * bool(text)

    size, steps = amount(call.window) if call.window else "unknown", (profile.policy or "").split(",")
    window = fact(size, "what_if", "window ")
    other = profile.own_window if profile.own_window != call.window else None
    own = [Span(f" of {amount(other)}", palette.muted)] if other else []
    model, policy = fact(profile.model.name, "choose_model"), fact(profile.policy or "", "what_if")
    last_step = fact(clip(steps[-1].partition(":")[0], 18) + f" +{len(steps) - 1}" * (len(steps) > 1), "what_if")
    rests = [[*model, *window, *own, *policy], [*model, *window, *policy], [*model, *window, *last_step]]
    rests += [[*model, *fact(size, "what_if"), *last_step], [*model, *last_step], model, []]
    room = width - width_of(right) - 1 - len(within)
    least = min(len(name), 14)
    start = logo if width_of(rests[3]) + len(logo.text) + least <= room else Span(" ")
    rest = first_fitting(rests, room - len(start.text) - least)
    file = Span(clip(plain(name), room - len(start.text) - width_of(rest)), palette.text, effect="bold", action="open")
    return spread([start, file, Span(within, palette.documents), *rest], right, width)


def tab_row(
    tabs: Sequence[str], current: int, call: CallWindow | None, state: str, width: int, palette: Palette
) -> Line:
    def counter(wording: str, with_state: bool) -> Line:
        status = [Span(f"{state}  ", palette.muted, action="play")] if state and with_state else []
        if call is None:
            return status
        place = Span(wording.format(call.number, len(call.profile.calls)), palette.text, effect="bold", action="play")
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
                # Of a pair of arrows, the first goes the other way.
                Span(
                    key[:1],
                    palette.text,
                    None,
                    "bold",
                    action.replace("(1)", "(-1)") if key in ("←→", "↑↓") else action,
                ),
                Span(key[1:], palette.text, None, "bold", action),
                Span(f" {does}{gap}", palette.muted, None, "", action),
            )
        ]

    right = spans(hints[-2:])
    right[-1] = right[-1]._replace(text=right[-1].text.rstrip() + " ")
    choices = [[Span(" "), *spans(hints[:count])] for count in range(len(hints) - 2, -1, -1)]
    return spread(first_fitting(choices, width - width_of(right) - 1), right, width)
