"""Copies of the state of a pass over the calls, from which it can go on in more than one way."""

from collections import deque
from copy import copy
from typing import TypeVar

State = TypeVar("State")


def with_own_containers(state: State) -> State:
    """A copy whose lists, dicts, sets and queues can change apart from the original's. Their items are shared."""
    other = object.__new__(type(state))
    for name, value in vars(state).items():
        setattr(other, name, copy(value) if isinstance(value, list | dict | set | deque) else value)
    return other
