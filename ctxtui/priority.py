"""Puts the app's keys and frames before its background work.

Python runs one thread at a time, and gives each an equal share. So a long loop on another thread pauses while the
main one is busy. Outside the app nothing marks it as busy, and nothing pauses.
"""

from collections.abc import Iterable, Iterator
from threading import Event, current_thread, main_thread
from typing import TypeVar

LONGEST_PAUSE_SECONDS = 0.1
"""After this the work takes its share again, so that it ends even if the screen never rests."""

Item = TypeVar("Item")

main_thread_is_idle = Event()
main_thread_is_idle.set()


def giving_way(items: Iterable[Item]) -> Iterable[Item]:
    """Wrap what a loop over every call or block runs through."""
    return items if current_thread() is main_thread() else _with_pauses(items)


def _with_pauses(items: Iterable[Item]) -> Iterator[Item]:
    is_idle = main_thread_is_idle.is_set
    for item in items:
        if not is_idle() and not main_thread_is_idle.wait(LONGEST_PAUSE_SECONDS):
            main_thread_is_idle.set()
        yield item
