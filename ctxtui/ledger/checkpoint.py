"""Each pass over the calls can start again from a checkpoint, so a growing log costs what was added to it."""

from copy import copy
from typing import TypeVar

STRIDE = 128
State = TypeVar("State")


def settled(calls: int) -> int:
    """How many calls a checkpoint may cover. The last two can still change as lines arrive."""
    return max(0, calls - 2) // STRIDE * STRIDE


def forked(state: State) -> State:
    other = copy(state)
    vars(other).update({name: copy(value) for name, value in vars(state).items() if type(value) in (list, dict, set)})
    return other
