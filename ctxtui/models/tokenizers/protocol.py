"""What the rest of the program knows of a tokenizer."""

from collections.abc import Sequence
from typing import Protocol


class Tokenizer(Protocol):
    """Text that spells a special token is ordinary text, and no token is added around it."""

    @property
    def name(self) -> str: ...

    def encode(self, text: str) -> list[int]: ...

    def count_all(self, texts: Sequence[str]) -> list[int]:
        """The length of each text. Long work lets other threads run."""
        ...

    def token_bytes(self, id: int) -> bytes: ...
