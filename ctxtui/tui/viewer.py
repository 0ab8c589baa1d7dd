"""The screen of one conversation: its header, view and footer, and its clock. Subclasses add the actions."""

import time
from collections.abc import Callable
from itertools import islice
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.message import Message
from textual.screen import Screen

from ctxtui.api import pick_call
from ctxtui.draw import captions, chrome
from ctxtui.draw.bar import bar, scale_for
from ctxtui.draw.chrome import Hint
from ctxtui.draw.format import counted
from ctxtui.draw.layout import SMALLEST
from ctxtui.draw.spans import Line, Span, centred, clickable, fit_rows, spread
from ctxtui.draw.stack import fill_of
from ctxtui.draw.text import plain
from ctxtui.draw.wrap import wrapped
from ctxtui.errors import CtxtuiError
from ctxtui.formats.loader import Input
from ctxtui.playback.playhead import Playhead
from ctxtui.profiling.engine import EngineEvent, ProfileRequest, ProfileResult
from ctxtui.tui import keys
from ctxtui.tui.canvas import Canvas
from ctxtui.tui.dialogs import Look
from ctxtui.tui.link import Link
from ctxtui.tui.state import State
from ctxtui.tui.views.breakdown import BreakdownView
from ctxtui.tui.views.compare import CompareView
from ctxtui.tui.views.cost import CostView
from ctxtui.tui.views.findings import FindingsView
from ctxtui.tui.views.tokens import TokensView
from ctxtui.tui.views.view import View
from ctxtui.tui.views.what_if import WhatIfView
from ctxtui.tui.views.window import WindowView

FRAME_SECONDS = 1 / 60
HEADER_ROWS = 2
QUIET_LOAD_SECONDS = 0.2


class Start(NamedTuple):
    """How a conversation opens."""

    request: ProfileRequest = ProfileRequest()
    call: int | None = None
    play: bool = False
    animated: bool = True
    ask_which: bool = False
    """Offer the list, if the file holds several conversations."""


class Views(NamedTuple):
    window: WindowView
    tokens: TokensView
    breakdown: BreakdownView
    cost: CostView
    findings: FindingsView
    compare: CompareView
    what_if: WhatIfView

    @property
    def tabs(self) -> tuple[View, ...]:
        return self[:-1]


class Viewer(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = list(keys.BINDINGS)
    own_keys: tuple[keys.Key, ...] = ()
    """What a kind of screen adds to the command palette."""

    class Heard(Message):
        def __init__(self, news: EngineEvent) -> None:
            super().__init__()
            self.news = news

    class Unreadable(Message):
        def __init__(self, error: CtxtuiError) -> None:
            super().__init__()
            self.error = error

    def __init__(self, source: Input, start: Start, look: Look, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__()
        self.look, self._start, self._clock = look, start, clock
        self.link = Link(source, start.request, lambda news: self.post_message(self.Heard(news)))
        self.canvas = Canvas(self._paint, look)
        self.views: Views
        self.view: View | None = None
        self.said = ""
        """A line for the user, which the next key clears."""
        self._opened = clock()
        self._last_tick: float | None = None
        self._landed = False

    def compose(self) -> ComposeResult:
        yield self.canvas

    def on_mount(self) -> None:
        self._frames = self.set_interval(FRAME_SECONDS, self.tick, pause=True)
        self.set_timer(QUIET_LOAD_SECONDS, self.repaint)
        self.call_after_refresh(self.link.start)

    def on_unmount(self) -> None:
        self.link.stop()

    def on_viewer_heard(self, heard: Heard) -> None:
        try:
            self.link.hear(heard.news, self.view.state.playhead if self.view else None)
            if isinstance(heard.news, ProfileResult):
                self.answered(heard.news)
        except CtxtuiError as error:
            self.post_message(self.Unreadable(error))
        self.repaint()

    def answered(self, answer: ProfileResult) -> None:
        start, profile = self._start, answer.profile
        if profile is None or (start.call and answer.growing and start.call > len(profile.calls)):
            return
        if self.view is None:
            number = pick_call(profile, start.call).call
            state = State(Playhead(profile, number, animated=start.animated), self.look, self.in_background)
            self.view = window = WindowView(state)
            self.views = Views(
                window,
                TokensView(state),
                BreakdownView(state),
                CostView(state),
                FindingsView(state),
                CompareView(state, self.link),
                WhatIfView(window, self.link),
            )
            if start.play:
                state.playhead.toggle()
        self.state.inspector = self.link.inspector
        if not answer.growing and not self._landed:
            self._landed, playhead, calls = True, self.state.playhead, profile.calls
            # A log often ends with a tool result that was never sent. The last call that was billed says more.
            billed = (
                len(calls) > 1
                and calls[-2].reported
                and not calls[-1].sent
                and not self.link.source.options()
                and not self.link.scenario.message
            )
            if billed and start.call is None and playhead.at_end and not playhead.playing:
                playhead.go(len(calls) - 1, animate=False)
        if start.ask_which and answer.complete:
            self._start = start._replace(ask_which=False)
            if len(answer.transcript.conversations) > 1:
                self.call_later(self.run_action, "open")

    def in_background(self, work: Callable[[], object]) -> None:
        def run() -> None:
            self._do(work)
            self.call_later(self.repaint)

        self.run_worker(run, thread=True)

    def _do(self, work: Callable[[], object]) -> None:
        try:
            work()
        except CtxtuiError as error:
            self.said = str(error)

    @property
    def busy(self) -> bool:
        """Whether an answer or some background work is still to come."""
        link = self.link
        waiting = link.waiting or bool(link.answer and not link.answer.complete)
        return waiting or any(not worker.is_finished for worker in self.workers)

    def repaint(self) -> None:
        """Frames are drawn while something moves, and none at rest."""
        self.canvas.repaint()
        if not (self.view and self.view.state.playhead.moving):
            self._last_tick = None
            self._frames.pause()
        elif self._last_tick is None:
            self._last_tick = self._clock()
            self._frames.resume()

    def tick(self) -> None:
        if self.view and self._last_tick is not None:
            before, self._last_tick = self._last_tick, self._clock()
            self.view.state.playhead.advance(self._last_tick - before)
        self.repaint()

    async def run_action(self, action: str) -> None:  # type: ignore[override]
        await self.app.run_action(action, self)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Runs before every action. Until there is a conversation, most have nothing to act on."""
        self.call_later(self.repaint)
        return self.view is not None or action in ("press", "help", "open")

    async def action_press(self, key: str) -> None:
        self.said = self.link.problem = ""
        if self.view and key in self.view.keys:
            await self.run_action(f"view_key({key!r})")
        elif key in keys.ACTIONS:
            await self.run_action(keys.ACTIONS[key])

    async def action_view_key(self, key: str) -> None:
        assert self.view
        if action := self.view.key(key):
            await self.run_action(action)

    @property
    def state(self) -> State:
        assert self.view
        return self.view.state

    def _paint(self, width: int, height: int) -> list[Line]:
        palette, view = self.look(), self.view
        if view:
            view.state.outdated = self.link.waiting
        if view and (width < SMALLEST[0] or height < SMALLEST[1]):
            frame = view.state.playhead.frame()
            total = f"{captions.prompt_size(frame.call)} tokens"
            sliver = bar(frame, scale_for(frame, max(12, width), view.state.zoom), 1, palette)
            return [*sliver, [Span(total)], [Span("needs {}×{}".format(*SMALLEST), palette.muted)]]
        call, answer = view.state.call if view else None, self.link.answer
        live = ""
        if answer and answer.growing and answer.complete and not self.link.problem:
            live = "LIVE" if view is None or view.state.playhead.at_end else "PAUSED: end rejoins"
        tabs = self.views.tabs if view else ()
        header = [
            chrome.title_row(self.link.title, self._within(), call, live, width, palette),
            chrome.tab_row(
                [tab.title for tab in tabs],
                tabs.index(view) if view in tabs else 0,
                call,
                self._status(),
                width,
                palette,
            ),
        ]
        footer = [*self._notes(width), chrome.footer(self._hints(), width, palette)]
        rows = height - len(header) - len(footer)
        body = view.paint(width, rows) if view else self._waiting(width)
        lines = [*header, *fit_rows(body, rows), *footer]
        # A message lies over the last rows, so that nothing jumps when it comes and goes.
        message = self._message(width)
        end = height - (len(message) < len(footer))
        lines[end - len(message) : end] = message
        return lines

    def _within(self) -> str:
        answer = self.link.answer
        if answer is None or answer.profile is None:
            return ""
        count, request = len(answer.transcript.conversations), answer.request
        return f" {request.conversation or count}/{count}" * (count > 1) + " ↳ subagent" * bool(request.subagents)

    def _status(self) -> str:
        if self.view is None:
            return ""
        playhead = self.state.playhead
        speed = f"×{playhead.speed:g}" if playhead.speed != 1 else ""
        return self.link.working or f"{'playing' * playhead.playing} {speed}".strip()

    def _hints(self) -> list[Hint]:
        always = [Hint("?", "help", "help"), Hint("q", "quit", "app.quit")]
        if self.view is None:
            return [Hint("o", "open", "open"), *always]
        if self.view is self.views.what_if:
            return [*self.view.hints, *always]
        profile = self.state.profile
        play = Hint("space", "pause" if self.state.playhead.playing else "play", "play")
        here = [Hint("esc", "parent", "back")] if self.link.request.subagents else []
        here += [Hint("a", "subagents", "subagent")] if profile.thread.subagents else []
        small = self.state.call.prompt * 5 < (profile.model.window or 0)
        here += (
            [Hint("s", "whole window" if self.state.zoomed else "zoom", "zoom")] if small or self.state.zoomed else []
        )
        here += [Hint("o", "conversations", "open")] if profile.source.conversations > 1 else []
        shared = [Hint("r", "recorded", "flip")] * (profile.origin == "what-if")
        shared += [Hint("w", "what-if", "what_if"), Hint("/", "find", "find")]
        own = [*self.view.hints, *here]
        # The first view is where people learn what there is; the others need their own keys first.
        middle = (
            [play, *here[:1], *shared, *self.view.hints, *here[1:]]
            if self.view is self.views.window
            else [*own, play, *shared]
        )
        return [Hint("←→", "call", "step(1)"), *middle, *self.view.later_hints, *always]

    def _message(self, width: int) -> list[Line]:
        palette = self.look()
        if self.link.problem:
            return [[Span(f" {row}", palette.overflow)] for row in islice(wrapped(self.link.problem, width - 2), 3)]
        if self.said:
            first, _, aside = self.said.partition("\n")
            rows = [[Span(f" {row}", palette.text)] for row in islice(wrapped(first, width - 2), 3)]
            return rows + [[Span(f" {plain(aside)}", palette.muted)]] * bool(aside)
        return []

    def _notes(self, width: int) -> list[Line]:
        palette = self.look()
        notes = [*self.state.profile.warnings, *self.state.profile.notes] if self.view else []
        # The limits matter where the window is being changed.
        shown = [note for note in notes if not note.startswith("Limits:") or self.view is self.views.what_if]
        if not shown:
            return []
        more = [Span("i", palette.text, effect="bold"), Span(f" {counted(len(notes), 'note')} ", palette.muted)]
        return [clickable(spread([Span(f" {plain(shown[0])}", palette.muted, effect="italic")], more, width), "notes")]

    def _waiting(self, width: int) -> list[Line]:
        palette, answer, source = self.look(), self.link.answer, self.link.source
        words = self.link.working or ("Waiting for input" if source.pipe is not None or source.follow else "Reading")
        if answer and not answer.growing:
            words = f"No messages in {plain(self.link.title)}. o opens another."
        elif self._clock() - self._opened < QUIET_LOAD_SECONDS and not answer:
            words = ""
        free = fill_of("free", palette).cell
        track = [Span("  "), free._replace(text=free.text * (width - 4))]
        return [[], track, track, [], centred([Span(words, palette.muted)], width)]
