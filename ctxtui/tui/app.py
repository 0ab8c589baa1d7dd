"""The app: its theme, and which conversation is open."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import ClassVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.theme import Theme

from ctxtui.draw.palette import Palette, load_palette, theme_files
from ctxtui.errors import CtxtuiError
from ctxtui.live.engine import Input
from ctxtui.tui.explorer import Explorer
from ctxtui.tui.keys import KEYS
from ctxtui.tui.viewer import Start, Viewer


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
        self.viewer: Explorer | None = None
        self._wear(palette)

    def on_mount(self) -> None:
        self.viewer = Explorer(self._source, self._start, lambda: self.palette, self._clock)
        self.push_screen(self.viewer)

    def stop(self, status: int) -> None:
        """Leave with the terminal restored. Safe to call from a signal handler."""
        if self._loop is None:
            raise SystemExit(status)
        self._loop.call_soon_threadsafe(partial(self.exit, return_code=status))

    def on_viewer_unreadable(self, message: Viewer.Unreadable) -> None:
        self.exit(message.error)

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
