"""The screen of one conversation: header, view and footer, the clock, and the keys that every view shares."""

import time
from collections.abc import Callable
from itertools import islice
from typing import ClassVar, NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.message import Message
from textual.screen import Screen

from ctxtui.analysis.moment import is_event
from ctxtui.api import pick_call
from ctxtui.draw import captions, chrome
from ctxtui.draw.bar import bar, scale_for
from ctxtui.draw.chrome import Hint
from ctxtui.draw.layout import SMALLEST
from ctxtui.draw.numbers import counted
from ctxtui.draw.playback import Playhead
from ctxtui.draw.spans import Line, Span, centred, clickable, spread
from ctxtui.draw.stack import fill_of
from ctxtui.draw.text import plain
from ctxtui.draw.wrap import wrapped
from ctxtui.errors import CtxtuiError
from ctxtui.live.engine import Answer, Input, News, Question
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

    question: Question = Question()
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
        def __init__(self, news: News) -> None:
            super().__init__()
            self.news = news

    class Unreadable(Message):
        def __init__(self, error: CtxtuiError) -> None:
            super().__init__()
            self.error = error

    def __init__(self, source: Input, start: Start, look: Look, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__()
        self.look, self._start, self._clock = look, start, clock
        self.link = Link(source, start.question, lambda news: self.post_message(self.Heard(news)))
        self.canvas = Canvas(self._paint, look)
        self.views: Views
        self.view: View | None = None
        self.said = ""
        """A line for the user, which the next key clears."""
        self._opened = clock()
        self._last_tick: float | None = None
        self._dragging = False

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
            if isinstance(heard.news, Answer):
                self.answered(heard.news)
        except CtxtuiError as error:
            self.post_message(self.Unreadable(error))
        self.repaint()

    def answered(self, answer: Answer) -> None:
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
        if start.ask_which and answer.complete:
            self._start = start._replace(ask_which=False)
            if len(answer.transcript.conversations) > 1:
                self.call_later(self.run_action, "open")

    def in_background(self, work: Callable[[], object]) -> None:
        def run() -> None:
            try:
                work()
            except CtxtuiError as error:
                self.said = str(error)
            self.call_later(self.repaint)

        self.run_worker(run, thread=True)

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

    def action_step(self, calls: int) -> None:
        if self.view is self.views.what_if:
            self.view.slide(calls)
        else:
            self.go(self.state.moment.number + calls)

    def go(self, number: int) -> None:
        """A key never waits: while an animation runs, as under a held key, it cuts straight to the call."""
        playhead = self.state.playhead
        playhead.playing, hurried = False, playhead.moving
        playhead.go(number, animate=not hurried)

    def action_end(self, direction: int) -> None:
        self.go(1 if direction < 0 else len(self.state.profile.calls))

    def action_event(self, direction: int) -> None:
        profile, number = self.state.profile, self.state.moment.number
        later = range(number + 1, len(profile.calls) + 1) if direction > 0 else range(number - 1, 0, -1)
        event = next((call for call in later if is_event(profile, call)), None)
        if event is None:
            self.said = (
                f"Nothing is evicted, compacted or overflows {'after' if direction > 0 else 'before'} this call."
            )
            return
        self.state.playhead.playing = False
        self.state.playhead.go(event - 1, animate=False)
        self.state.playhead.go(event)

    def action_play(self) -> None:
        self.state.playhead.toggle()

    def action_speed(self, steps: int) -> None:
        self.state.playhead.change_speed(steps)

    def action_move(self, rows: int) -> None:
        assert self.view
        self.view.move(rows)

    def action_slide(self, steps: int) -> None:
        assert self.view
        self.view.slide(steps)

    def action_leap(self, direction: int) -> None:
        assert self.view
        self.view.leap(direction)

    async def action_enter(self) -> None:
        assert self.view
        if action := self.view.enter():
            await self.run_action(action)

    def action_view(self, index: int) -> None:
        self.view = self.views.tabs[index]

    def action_zoom(self) -> None:
        self.state.zoomed = not self.state.zoomed

    def action_tall_bar(self) -> None:
        self.state.tall_bar = not self.state.tall_bar

    async def on_mouse_down(self, event: events.MouseDown) -> None:
        self.said = ""
        if action := self.canvas.action_at(event.screen_x, event.screen_y):
            await self.run_action(action)
        elif self.view and event.screen_y >= HEADER_ROWS:
            self._dragging = True
            self.view.press(event.screen_x, event.screen_y - HEADER_ROWS, dragging=False)
        self.repaint()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        self._dragging = self._dragging and bool(event.button)
        if self.view and self._dragging:
            self.view.press(event.screen_x, event.screen_y - HEADER_ROWS, dragging=True)
            self.repaint()

    async def on_click(self, event: events.Click) -> None:
        if event.chain == 2 and self.view and self.view.opens_at(event.screen_x, event.screen_y - HEADER_ROWS):
            await self.run_action("enter")

    on_mouse_scroll_down = lambda self: self.run_action("move(1)")  # noqa: E731
    on_mouse_scroll_up = lambda self: self.run_action("move(-1)")  # noqa: E731

    def _paint(self, width: int, height: int) -> list[Line]:
        palette, view = self.look(), self.view
        if view and (width < SMALLEST[0] or height < SMALLEST[1]):
            frame = view.state.playhead.frame()
            total = f"{captions.prompt_size(frame.moment.call)} tokens"
            sliver = bar(frame, scale_for(frame, width, view.state.zoom), 1, palette)
            return [*sliver, [Span(total)], [Span("needs {}×{}".format(*SMALLEST), palette.muted)]]
        moment, answer = view.state.moment if view else None, self.link.answer
        live = bool(answer and answer.growing and answer.complete)
        tabs = self.views.tabs if view else ()
        header = [
            chrome.title_row(self._title(), moment, live, width, palette),
            chrome.tab_row(
                [tab.title for tab in tabs],
                tabs.index(view) if view in tabs else 0,
                moment,
                self._status(),
                width,
                palette,
            ),
        ]
        footer = [*self._notes(width), chrome.footer(self._hints(), width, palette)]
        rows = height - len(header) - len(footer)
        body = view.paint(width, rows) if view else self._waiting(width)
        lines = [*header, *[*body, *[[]] * rows][:rows], *footer]
        # A message lies over the last rows, so that nothing jumps when it comes and goes.
        message = self._message(width)
        end = height - (len(message) < len(footer))
        lines[end - len(message) : end] = message
        return lines

    def _title(self) -> str:
        answer, title = self.link.answer, self.link.title
        if answer is None or answer.profile is None:
            return title
        count, question = len(answer.transcript.conversations), answer.question
        return (
            title
            + (f" {question.conversation}/{count}" if count > 1 else "")
            + " ↳ subagent" * bool(question.subagents)
        )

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
        here = [Hint("esc", "parent", "back")] if self.link.question.subagents else []
        here += [Hint("a", "subagents", "subagent")] if profile.thread.subagents else []
        small = self.state.moment.call.prompt * 5 < (profile.model.window or 0)
        here += (
            [Hint("s", "whole window" if self.state.zoomed else "zoom", "zoom")] if small or self.state.zoomed else []
        )
        here += [Hint("o", "conversations", "open")] if profile.source.conversations > 1 else []
        later = [Hint("/", "find", "find"), Hint("r", "recorded", "flip")][: 1 + (profile.origin == "what-if")]
        first, rest = self.view.hints[:1], self.view.hints[1:]
        return [
            Hint("←→", "call", "step(1)"),
            play,
            *first,
            *here,
            Hint("w", "what-if", "what_if"),
            *rest,
            *later,
            *always,
        ]

    def _message(self, width: int) -> list[Line]:
        palette = self.look()
        if self.link.problem:
            return [[Span(f" {row}", palette.overflow)] for row in islice(wrapped(self.link.problem, width - 2), 3)]
        if self.said:
            first, *rest = (f" {plain(row)}" for row in self.said.split("\n", 1))
            return [[Span(first, palette.text)], *([Span(row, palette.muted)] for row in rest)]
        return []

    def _notes(self, width: int) -> list[Line]:
        palette = self.look()
        notes = [*self.state.profile.warnings, *self.state.profile.notes] if self.view else []
        if not notes:
            return []
        more = [Span("i", palette.text, effect="bold"), Span(f" {counted(len(notes), 'note')} ", palette.muted)]
        return [clickable(spread([Span(f" {plain(notes[0])}", palette.muted, effect="italic")], more, width), "notes")]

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
