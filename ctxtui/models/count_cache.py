"""Token counts, each text tokenized once."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from ctxtui.models.tokenizers.protocol import Tokenizer
from ctxtui.progress import Progress, report_progress
from ctxtui.transcript import whole_characters

BATCH_CHARACTERS = 1_000_000


class CountCache:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.token_bytes = cache(tokenizer.token_bytes)
        self._counts = {"": 0}

    def __call__(self, text: str) -> int:
        count = self._counts.get(text)
        if count is None:
            count = self._counts[text] = self.tokenizer.count_all([whole_characters(text)])[0]
        return count

    def prepare(self, texts: Iterable[str]) -> None:
        """Count many texts ahead of their use, in batches that use every core."""
        new = [text for text in dict.fromkeys(texts) if text not in self._counts]
        done = 0
        for batch in batches(new):
            self._counts.update(zip(batch, self.tokenizer.count_all(list(map(whole_characters, batch))), strict=True))
            done += len(batch)
            report_progress(Progress("counting", done, len(new)))


def batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    """Runs of texts that are long enough to be worth every core, and short enough for their tokens to be held."""
    start = characters = 0
    for end, text in enumerate(texts, 1):
        characters += len(text)
        if characters >= BATCH_CHARACTERS or end == len(texts):
            yield texts[start:end]
            start, characters = end, 0
