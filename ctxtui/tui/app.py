"""The app: its theme, and which conversation is open."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.theme import Theme

from ctxtui.draw.palette import Palette, load_palette, theme_files
from ctxtui.draw.text import plain
from ctxtui.errors import CtxtuiError
from ctxtui.live.engine import Input
from ctxtui.tui.keys import KEYS
from ctxtui.tui.supposing import Supposer
from ctxtui.tui.viewer import Start, Viewer

if TYPE_CHECKING:
    from ctxtui.formats.discovery import FoundLog


class ContextApp(App[CtxtuiError | None]):
    """Exits with the error that left it nothing to show, if there was one."""

    TITLE = "ctxtui"
    ALLOW_SELECT = False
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
        self._wear(palette)

    def on_mount(self) -> None:
        source = self._source
        if source.path and source.path.is_dir():
            self._folder = source.path
        if self._folder or not (source.path or source.pipe is not None or source.companions or source.words):
            self.action_pick()
        else:
            self._show(source, self._start)

    def stop(self, status: int) -> None:
        """Leave with the terminal restored. Safe to call from a signal handler."""
        if self._loop is None:
            raise SystemExit(status)
        self._loop.call_soon_threadsafe(partial(self.exit, return_code=status))

    def on_viewer_unreadable(self, message: Viewer.Unreadable) -> None:
        if self._picked:
            self._close_viewer()
            self.action_pick(plain(str(message.error)))
        else:
            self.exit(message.error)

    def action_pick(self, complaint: str = "") -> None:
        from ctxtui.tui.log_picker import LogPicker

        picker = LogPicker(self._folder, lambda: self.palette)
        picker.complaint = complaint
        self.push_screen(picker, self._open)

    def _open(self, log: "FoundLog | None") -> None:
        if log is None:
            self.exit() if self.viewer is None else None
        elif log.path.is_dir():
            self._folder = log.path
            self.action_pick()
        else:
            # The command line's options were meant for its own file, if it named one.
            own = self._source.pipe is not None or bool(self._source.path and self._source.path.is_file())
            source = Input(follow=self._source.follow) if own else self._source
            start = Start(animated=self._start.animated) if own else self._start
            self._picked = True
            self._close_viewer()
            self._show(source.at(log), start._replace(ask_which=True))

    def _show(self, source: Input, start: Start) -> None:
        self.viewer = Supposer(source, start, lambda: self.palette, self._clock)
        self.push_screen(self.viewer)

    def _close_viewer(self) -> None:
        while len(self.screen_stack) > 1:
            self.pop_screen()
        self.viewer = None

    def action_next_theme(self) -> None:
        names = list(theme_files())
        self._wear(load_palette(names[(names.index(self.palette.name) + 1) % len(names)]))
        if self.viewer:
            self.viewer.repaint()

    def get_system_commands(self, screen: Screen[object]) -> Iterator[SystemCommand]:
        if isinstance(screen, Viewer):
            for key in (key for keys in KEYS.values() for key in keys):
                yield SystemCommand(key.does, key.shown, partial(screen.run_action, key.action))

    def _wear(self, palette: Palette) -> None:
        self.palette = palette._replace(textured=self.no_color or self.console.color_system in ("standard", "windows"))
        theme = Theme(
            f"ctxtui-{palette.name}",
            primary=palette.reply,
            secondary=palette.muted,
            accent=palette.documents,
            error=palette.overflow,
            foreground=palette.text,
            background=palette.background,
            surface=palette.track,
            panel=palette.track,
            dark=palette.dark,
            variables={"border-blurred": palette.border},
        )
        self.register_theme(theme)
        self.theme = theme.name
