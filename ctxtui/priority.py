"""Puts the app's keys and frames before its background work.

Python runs one thread at a time, and gives each an equal share. So a long loop on another thread pauses while the
main one is busy, and an analysis also while the engine is. Outside the app nothing pauses.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event, current_thread, main_thread
from typing import TypeVar

LONGEST_PAUSE_SECONDS = 0.1
"""After this the work takes its share again, so that it ends even if the screen never rests."""

Item = TypeVar("Item")

main_thread_is_idle = Event()
main_thread_is_idle.set()
_engine_is_idle = Event()
_engine_is_idle.set()
_is_wanted: ContextVar[Callable[[], bool] | None] = ContextVar("is_wanted", default=None)
"""Set on the thread of an analysis, and on the engine's while it works ahead."""


class _Unwanted(BaseException):
    """Not an Exception, so that nothing on its way out takes it for a fault."""


@contextmanager
def only_while(is_wanted: Callable[[], bool]) -> Iterator[None]:
    """Leave the block early, at one of its pauses, once its result is no longer wanted."""
    token = _is_wanted.set(is_wanted)
    try:
        yield
    except _Unwanted:
        pass
    finally:
        _is_wanted.reset(token)


@contextmanager
def before_analyses() -> Iterator[None]:
    """For the engine's work on a profile, which is about to replace the one that is being analysed."""
    _engine_is_idle.clear()
    try:
        yield
    finally:
        _engine_is_idle.set()


def giving_way(items: Iterable[Item]) -> Iterable[Item]:
    """Wrap what a loop over every call or block runs through."""
    return items if current_thread() is main_thread() else _with_pauses(items)


def _with_pauses(items: Iterable[Item]) -> Iterator[Item]:
    is_wanted = _is_wanted.get()
    ahead = (_engine_is_idle, main_thread_is_idle) if is_wanted else (main_thread_is_idle,)
    is_first_idle, is_last_idle = ahead[0].is_set, ahead[-1].is_set
    for item in items:
        if not (is_first_idle() and is_last_idle()):
            for idle in ahead:
                if not idle.wait(LONGEST_PAUSE_SECONDS):
                    idle.set()
            # Only the main thread changes what is wanted, so there is no need to ask while it rests.
            if is_wanted and not is_wanted():
                raise _Unwanted
        yield item
