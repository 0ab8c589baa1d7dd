"""What is known of one model."""

from collections.abc import Sequence
from typing import NamedTuple


class Model(NamedTuple):
    name: str
    window: int | None
    tokenizer: str
    """A name that `load_tokenizer` takes."""
    framing: str
    """The family whose rules frame its messages."""
    exact: bool = True
    """Whether the vocabulary and framing are the model's own, so that its numbers are counts."""
    long_window: int | None = None
    """A larger window that some accounts get."""
    reserve_counts: bool = True
    """Whether a request is refused when prompt and output cap together exceed the window."""
    keeps_thinking: bool = False
    """Whether the thinking of earlier turns stays in the prompt."""
    notes: Sequence[str] = ()
    """What was assumed about it, for the screen."""
