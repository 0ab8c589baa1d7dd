"""The header's rows, and progress in words."""

from typing import NamedTuple

from ctxtui.draw import captions
from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import Line, Span, clip, first_fitting, spread, width_of
from ctxtui.draw.text import plain
from ctxtui.ledger.call_window import CallWindow
from ctxtui.policies.policy import parse_policy
from ctxtui.progress import Progress
from ctxtui.units import amount

SMALLEST = (60, 15)
"""The columns and rows that the screen needs."""
SHORTEST_NAME = 14
METER_CELLS = 20
SMALLEST_METERED_BYTES = 100_000


class Title(NamedTuple):
    name: str
    thread: str
    """Which conversation or subagent of the file it is."""
    live: str
    badge: str


def has_room(columns: int, rows: int) -> bool:
    return columns >= SMALLEST[0] and rows >= SMALLEST[1]


def title_row(title: Title, call: CallWindow | None, width: int, palette: Palette) -> Line:
    """Where there is little room, facts are left out whole. Only the file's name is ever cut."""
    logo = Span(" ctxtui  ", palette.reply, effect="bold")
    right: Line = []
    if title.live:
        colour = palette.reply if title.live == "LIVE" else palette.muted
        right += [Span(title.live, colour, effect="bold", action="last_call"), Span("  ")]
    if call is None:
        return spread([logo, Span(plain(title.name))], right, width)
    if call.profile.origin == "what-if":
        right.append(Span(f" {title.badge} ", palette.documents, palette.background, "reverse", "flip"))
    else:
        right.append(Span(title.badge, effect="bold", action="flip"))
    right.append(Span(f"  {captions.quality(call)[0 if width >= 110 else -1]} ", palette.muted))

    choices = _facts(call, palette)
    room = width - width_of(right) - 1 - len(title.thread)
    name_cells = min(len(title.name), SHORTEST_NAME)
    start = logo if width_of(choices[3]) + len(logo.text) + name_cells <= room else Span(" ")
    facts = first_fitting(choices, room - len(start.text) - name_cells)
    name = Span(clip(plain(title.name), room - len(start.text) - width_of(facts)), effect="bold", action="open")
    return spread([start, name, Span(title.thread, palette.documents), *facts], right, width)


def _facts(call: CallWindow, palette: Palette) -> list[Line]:
    """The model, window and policy, from the fullest wording to none."""

    def fact(text: str, action: str = "toggle_what_if", label: str = "") -> Line:
        return [Span(f" · {label}", palette.muted), Span(plain(text), action=action)] if text else []

    profile = call.profile
    size = amount(call.window) if call.window else "unknown"
    model, window = fact(profile.model.name, "choose_model"), fact(size, label="window ")
    own_window: Line = []
    if profile.own_window and profile.own_window != call.window:
        own_window = [Span(f" of {amount(profile.own_window)}", palette.muted)]
    policy, last_step = fact(profile.policy or ""), fact(_last_step(profile.policy or ""))
    return [
        [*model, *window, *own_window, *policy],
        [*model, *window, *policy],
        [*model, *window, *last_step],
        [*model, *fact(size), *last_step],
        [*model, *last_step],
        model,
        [],
    ]


def _last_step(policy: str) -> str:
    """A policy in short: its last step, and how many others it has."""
    steps = parse_policy(policy).steps
    if not steps:
        return ""
    name = clip(steps[-1].name or steps[-1].text, 18)
    return f"{name} +{len(steps) - 1}" if len(steps) > 1 else name


def call_counter(call: CallWindow, activity: str, width: int, palette: Palette) -> Line:
    def counter(place: str, before: str = "") -> Line:
        return [
            Span(f"{before}  " if before else "", palette.muted, action="play"),
            Span("◀ ", palette.muted, action="step(-1)"),
            Span(place, effect="bold", action="play"),
            Span(" ▶ ", palette.muted, action="step(1)"),
        ]

    number, count = call.number, len(call.profile.calls)
    full, brief = f"call {number:,} of {count:,}", f"{number}/{count}"
    return first_fitting([counter(full, activity), counter(full), counter(brief)], width)


def progress_words(progress: Progress) -> str:
    if progress.activity == "counting":
        return f"counting {progress.done:,} of {progress.total or progress.done:,} blocks"
    if progress.activity == "reading":
        return f"reading, {progress.done / 1e6:,.1f} MB so far"
    return f"downloading {plain(progress.name)}"


def download_row(progress: Progress, width: int, palette: Palette) -> Line:
    words = [Span(f" Downloading {plain(progress.name)}…")]
    # A model's small files come too quickly for a meter.
    if progress.total is None or progress.total < SMALLEST_METERED_BYTES:
        return words
    filled = min(METER_CELLS, progress.done * METER_CELLS // progress.total)
    meter = [Span("━" * filled, palette.reply), Span("─" * (METER_CELLS - filled), palette.border)]
    size = Span(f" {progress.done / 1e6:,.1f} of {progress.total / 1e6:,.1f} MB ", palette.muted)
    return spread(words, [*meter, size], width)
