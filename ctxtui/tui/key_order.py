"""Makes keys act in the order in which they were typed.

Textual passes a key to the focused widget and goes on to the next. In a burst, as from a script or a slow connection,
`/word` would then reach the view before the prompt had opened. So each key's work ends before the next key starts.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App
from textual.command import CommandPalette
from textual.widget import Widget
from textual.worker import WorkerError

from ctxtui.tui.keys import APP_KEYS

# A widget that closes while it is waited for may never answer.
LONGEST_WAIT_SECONDS = 0.5


async def deliver_key(app: App[Any], event: events.Key, forward: Callable[[events.Key], Awaitable[None]]) -> None:
    """Run the key's binding or, if it has none, `forward` it to the focused widget."""
    app.app_focus = True
    screen = app.screen
    if isinstance(screen, CommandPalette) and event.key == "enter":
        await _finish_search(app, screen)
    # A dialog hides the app's own keys from `active_bindings`, and Textual checks for them when it forwards a key.
    is_app_key = any(binding.key == event.key for binding in APP_KEYS)
    if not is_app_key and (active := screen.active_bindings.get(event.key)):
        await app.run_action(active.binding.action, active.node)
    else:
        await forward(event)
    # What the key set off rises from the focused widget to its screen, and may open or close another.
    if screen is not app.screen_stack[0]:
        for widget in (screen.focused or screen).ancestors_with_self[:-1]:
            if isinstance(widget, Widget) and screen.is_active:
                await _caught_up(widget)
    if app.screen is not screen:
        await _caught_up(app.screen)


async def _caught_up(widget: Widget) -> None:
    """Wait until the widget has handled the messages that it has now."""
    handled = asyncio.Event()
    if widget.call_later(handled.set):
        with suppress(TimeoutError):
            await asyncio.wait_for(handled.wait(), LONGEST_WAIT_SECONDS)


async def _finish_search(app: App[Any], palette: CommandPalette) -> None:
    for worker in [worker for worker in app.workers if worker.node is palette]:
        with suppress(WorkerError):
            await worker.wait()
