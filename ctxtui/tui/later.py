"""A value that is too slow to work out while painting."""

from collections.abc import Callable
from typing import Generic, TypeVar

from ctxtui.tui.state import State

Key = TypeVar("Key")
Value = TypeVar("Value")


class Later(Generic[Key, Value]):
    """Works on one key at a time, so a drag through many starts no pile of threads."""

    def __init__(self, state: State, work: Callable[[Key], Value | None]) -> None:
        self._state, self._work = state, work
        self._done: tuple[Key, Value | None] | None = None
        self._working = False

    def ready(self, key: Key) -> bool:
        return self._done is not None and self._done[0] is key

    def get(self, key: Key) -> Value | None:
        """None until the value is there. The screen is repainted when it is."""
        done = self._done
        if done and done[0] is key:
            return done[1]
        if not self._working:
            self._working = True
            self._state.in_background(lambda: self._run(key))
        return None

    def _run(self, key: Key) -> None:
        value = None
        try:
            value = self._work(key)
        finally:
            self._done, self._working = (key, value), False
