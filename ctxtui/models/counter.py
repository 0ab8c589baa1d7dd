"""Token counts, each text tokenized once."""

from collections.abc import Callable, Iterable

from ctxtui.models.tokenizers.protocol import Tokenizer
from ctxtui.transcript import whole_characters

BATCH_CHARACTERS = 1_000_000

Progress = Callable[[int, int], object]
"""Called with the amount done and the amount in all."""


class Counter:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self._counts = {"": 0}

    def __call__(self, text: str) -> int:
        count = self._counts.get(text)
        if count is None:
            count = self._counts[text] = self.tokenizer.count_all([whole_characters(text)])[0]
        return count

    def prepare(self, texts: Iterable[str], progress: Progress | None = None) -> None:
        """Count many texts ahead of their use, in batches that use every core."""
        new = [text for text in dict.fromkeys(texts) if text not in self._counts]
        start = characters = 0
        for end, text in enumerate(new, 1):
            characters += len(text)
            if characters >= BATCH_CHARACTERS or end == len(new):
                self._counts.update(zip(new[start:end], self.tokenizer.count_all(new[start:end]), strict=True))
                start, characters = end, 0
                if progress:
                    progress(end, len(new))
