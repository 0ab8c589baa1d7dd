"""A cheap copy of work in progress, which can go on while the original does too."""

from copy import copy
from typing import TypeVar

State = TypeVar("State")


def forked(state: State) -> State:
    other = copy(state)
    vars(other).update({name: copy(value) for name, value in vars(state).items() if type(value) in (list, dict, set)})
    return other
