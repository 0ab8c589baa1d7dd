"""A step, with what it acts on, so that one that changed nothing can say why."""

from collections.abc import Callable, Collection, Sequence
from copy import copy
from typing import Generic, NamedTuple, TypeVar

from ctxtui.policies.window import PolicyWindow
from ctxtui.subjects.sources import Sources
from ctxtui.transcript import Block

Memory = TypeVar("Memory")


class Step(NamedTuple):
    """Its words are shown on a redacted profile too, so they may hold figures, but no text of the user's."""

    run: Callable[[PolicyWindow], None]
    """What it does at each call. One that remembers earlier calls is an object that `copy.copy` can copy."""
    why_idle: str = "a call is over, but holds nothing that it may remove"
    """Why it changed nothing, although there were blocks of its kinds, and a call overflowed if it waits for that."""
    kinds: Collection[str] = ()
    """The kinds of block that it acts on. Empty for all."""
    on_overflow: bool = False
    """It acts only on a call that does not fit."""
    oldest_first: bool = False
    """It evicts the oldest turn whole, before all else, whenever the call would not fit even without it."""


class ReadingAhead:
    """What a step does, where that depends on later calls too."""

    notes: Sequence[str] = ()
    """What it has found amiss with its parameters."""

    def read_ahead(self, blocks: Sequence[Block], sources: Sources, replayed: int) -> bool:
        """Take in a whole thread, or a longer version of the last one, whose first blocks have been replayed.

        Returns whether it would still do the same to those.
        """
        raise NotImplementedError


class Remembering(Generic[Memory]):
    """What a step does, with the list, dict or queue that it keeps from call to call."""

    def __init__(self, run: Callable[[PolicyWindow, Memory], None], memory: Memory) -> None:
        self._run, self._memory = run, memory

    def __call__(self, window: PolicyWindow) -> None:
        self._run(window, self._memory)

    def __copy__(self) -> "Remembering[Memory]":
        return Remembering(self._run, copy(self._memory))
