"""Each pass over the calls can start again from a checkpoint, so a growing log costs what was added to it."""

STRIDE = 128


def settled(calls: int) -> int:
    """How many calls a checkpoint may cover. The last two can still change as lines arrive."""
    return max(0, calls - 2) // STRIDE * STRIDE
