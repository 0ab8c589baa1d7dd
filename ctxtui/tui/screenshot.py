"""Reads what a screen shows, and waits for a headless one to come to rest.

Textual has no public way to do either exactly, so this file uses its private names.
"""

import asyncio
import selectors
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from rich.style import Style
from textual.screen import Screen

from ctxtui.draw.masking import secrets_of
from ctxtui.draw.palette import Palette
from ctxtui.draw.spans import EFFECTS, Line, Span
from ctxtui.record.cells import Grid, grid_of
from ctxtui.tui.screens.conversation import ConversationScreen
from ctxtui.tui.what_if import command_line


def screen_lines(screen: Screen[Any], palette: Palette) -> list[Line]:
    return [
        [Span(text, *_look(style, palette)[1:]) for text, style, _ in strip]
        for strip in screen._compositor.render_strips()
    ]


def screenshot(screen: ConversationScreen) -> Grid:
    """The screen's cells, with secrets masked. It must have been drawn while the session was `sharing`."""
    session = screen.session
    secrets = secrets_of(session.profile if session.ready else None, _quoted_texts(screen))
    return grid_of(screen_lines(screen, session.palette), screen.size.width, session.palette, secrets)


def _quoted_texts(screen: ConversationScreen) -> Iterator[str]:
    """The texts outside the profile that the screen may show in part."""
    session = screen.session
    yield from (session.state.search.phrase, session.scenario.message or "")
    yield from (variant.policy.text for variant in session.state.compare.variants if variant.policy)
    if session.status:
        yield from (session.status.text, session.status.detail)
    if session.ready:
        yield command_line(session)
    if screen.player:
        yield screen.player.scene.title
        yield from ("".join(phrase.text for phrase in step.caption) for step in screen.player.scene.steps)


@lru_cache(maxsize=4096)
def _look(style: Style | None, palette: Palette) -> Span:
    """A span with this style and no text."""
    if style is None:
        return Span("")
    colour, background = (each.get_truecolor().hex.upper() if each else None for each in (style.color, style.bgcolor))
    span = Span("", colour, None if background == palette.background.upper() else background)
    return next((span._replace(effect=effect) for effect in EFFECTS if getattr(style, effect)), span)


def draw_now(screen: Screen[Any]) -> bool:
    """Lay out and draw what has changed, without waiting for the screen's timer. False if nothing had."""
    # A screen under a dialog is always marked for repainting.
    needs_paint = screen._dirty_widgets or (screen._repaint_required and screen.is_active)
    if not (needs_paint or screen._layout_required or screen._scroll_required or screen._callbacks):
        return False
    screen._on_timer_update()
    return True


class IdleSelector(selectors.DefaultSelector):
    """Tells when an event loop has run all that it can, and would next wait for a timer or a thread."""

    def __init__(self) -> None:
        super().__init__()
        self._waiter: asyncio.Future[None] | None = None

    async def idle(self) -> None:
        self._waiter = asyncio.get_running_loop().create_future()
        await self._waiter

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if self._waiter and timeout != 0:
            waiter, self._waiter, timeout = self._waiter, None, 0
            if not waiter.cancelled():
                waiter.set_result(None)
        return super().select(timeout)
