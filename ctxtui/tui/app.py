"""The app: its theme, and which conversation is open."""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.app import App
from textual.binding import Binding, BindingType
from textual.filter import LineFilter, NoColor

from ctxtui.draw.palette import Palette, theme_files
from ctxtui.draw.text import plain
from ctxtui.errors import CtxtuiError
from ctxtui.formats.loader import Input
from ctxtui.profiling.engine import ProfileRequest
from ctxtui.profiling.scenario import Scenario
from ctxtui.settings import remember_theme
from ctxtui.tui.dialogs import Ask, Chooser
from ctxtui.tui.pickers import theme_picker
from ctxtui.tui.supposing import Supposer
from ctxtui.tui.themes import AsciiOnly, NearestOf256, for_terminal, palette_named, textual_theme
from ctxtui.tui.viewer import Start, Viewer

if TYPE_CHECKING:
    from ctxtui.formats.discovery import FoundLog

OPENING_POLLS, CLOSING_POLLS = 200, 40


class ContextApp(App[CtxtuiError | None]):
    """Exits with the error that left it nothing to show, if there was one."""

    TITLE = "ctxtui"
    ALLOW_SELECT = False
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True, show=False)]

    def __init__(
        self, source: Input, start: Start, palette: Palette, clock: Callable[[], float] = time.monotonic
    ) -> None:
        super().__init__()
        self._source, self._clock = source, clock
        self._start = start._replace(animated=start.animated and self.animation_level != "none")
        self._folder: Path | None = None
        self._picked = False
        self.viewer: Supposer | None = None
        self.palette = palette
        self._terminal: tuple[str | None, bool, bool] = "truecolor", False, False
        self._limits: list[LineFilter] = []
        self._wear(palette)

    def on_mount(self) -> None:
        source = self._source
        if source.path and source.path.is_dir():
            self._folder = source.path
        if self._folder or not (
            source.path or source.pipe is not None or source.options() or self._start.request.scenario.message
        ):
            self.action_pick()
        else:
            self._show(source, self._start)

    async def on_event(self, event: events.Event) -> None:
        """Keys in a burst, as from a script, wait while an earlier one opens or closes a dialog."""
        if isinstance(event, events.Key) and not event.is_forwarded:
            for _ in range(OPENING_POLLS):
                if self.screen.is_mounted:
                    break
                await asyncio.sleep(0.005)
        screen = (
            self.screen if isinstance(event, events.Key) and event.key == "enter" and not event.is_forwarded else None
        )
        await super().on_event(event)
        for _ in range(CLOSING_POLLS if isinstance(screen, Ask | Chooser) else 0):
            if self.screen is not screen:
                break
            await asyncio.sleep(0.005)

    def stop(self, status: int) -> None:
        """Leave with the terminal restored. Safe to call from a signal handler."""
        if self._loop is None:
            raise SystemExit(status)
        self._loop.call_soon_threadsafe(partial(self.exit, return_code=status))

    def on_viewer_unreadable(self, message: Viewer.Unreadable) -> None:
        if self._picked:
            self._close_viewer()
            self.action_pick("That could not be read." if self._redacting else plain(str(message.error)))
        else:
            self.exit(message.error)

    def action_pick(self, complaint: str = "") -> None:
        from ctxtui.tui.log_picker import LogPicker

        picker = LogPicker(self._folder, lambda: self.palette, redact=self._redacting)
        picker.complaint = complaint
        self.push_screen(picker, self._open)

    def _open(self, log: "FoundLog | None") -> None:
        if log is None:
            self.exit() if self.viewer is None else None
        elif log.format == "tour":
            from ctxtui.tui.player import tour

            self._close_viewer()
            self.viewer = tour(lambda: self.palette, self._clock, animated=self._start.animated)
            self.push_screen(self.viewer)
        elif log.path.is_dir():
            self._folder = log.path
            self.action_pick()
        else:
            # The command line's options were meant for its own file, if it named one.
            own = self._source.pipe is not None or bool(self._source.path and self._source.path.is_file())
            source = Input(follow=self._source.follow) if own else self._source
            scenario = Scenario(offline=self._start.request.scenario.offline) if own else self._start.request.scenario
            start = Start(
                ProfileRequest(scenario._replace(redact=self._redacting)), None, self._start.play, self._start.animated
            )
            self._picked = True
            self._close_viewer()
            self._show(source.at(log), start._replace(ask_which=True))

    @property
    def _redacting(self) -> bool:
        return (self.viewer.link.scenario if self.viewer else self._start.request.scenario).redact

    def _show(self, source: Input, start: Start) -> None:
        self.viewer = Supposer(source, start, lambda: self.palette, self._clock)
        self.push_screen(self.viewer)

    def _close_viewer(self) -> None:
        while len(self.screen_stack) > 1:
            self.pop_screen()
        self.viewer = None

    def action_next_theme(self) -> None:
        names = list(theme_files())
        self.action_set_theme(
            names[(names.index(self.palette.name) + 1) % len(names) if self.palette.name in names else 0]
        )

    def action_choose_theme(self) -> None:
        self.push_screen(theme_picker(lambda: self.palette), self.action_set_theme)

    def action_set_theme(self, name: str | None) -> None:
        if name is None or self.viewer is None:
            return
        try:
            self._wear(palette_named(name))
            self.viewer.said = f"Theme: {name}" + ("" if remember_theme(name) else " (it could not be saved)")
        except CtxtuiError as error:
            # The name moves on, so that one broken file does not stop the round.
            self.palette, self.viewer.link.problem = self.palette._replace(name=name), str(error)
        self.viewer.repaint()

    def restrict(self, *, ascii_only: bool) -> None:
        """Keep to what this terminal can show."""
        self._terminal = self.console.color_system, self.no_color, ascii_only
        self._limits = [*[AsciiOnly()] * ascii_only, *[NoColor()] * self.no_color]
        self._limits += [NearestOf256()] * (self.console.color_system == "256" and not self.no_color)
        self._wear(self.palette)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._limits]

    def _wear(self, palette: Palette) -> None:
        self.palette = for_terminal(palette, *self._terminal)
        theme = textual_theme(self.palette)
        self.register_theme(theme)
        self.theme = theme.name
