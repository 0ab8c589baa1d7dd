"""Encodes each different word once, for SentencePiece, which takes ten times as long over a text as other back ends."""

import re
from abc import abstractmethod
from array import array
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from itertools import chain, filterfalse

from ctxtui.models.tokenizers.protocol import Tokenizer, batches
from ctxtui.priority import giving_way

STRETCH_CHARACTERS = 16_000
MOST_REMEMBERED = 150_000
SPACES = " ▁"


def packed(ids: Iterable[int]) -> bytes:
    """Ids in a form that is small, and quick to join."""
    return array("I", ids).tobytes()


def before_inner_spaces(tokens: Iterable[str]) -> str:
    """The characters that some token holds with a space after them."""
    spanning = (token for token in tokens if "▁" in token[1:] or " " in token[1:])
    return "".join(sorted({letter for token in spanning for letter in re.findall("[^▁ ](?=[▁ ])", token)}))


class ByWords(Tokenizer):
    """Gives the ids that whole texts would get, by cutting them at each space that no token can span.

    That is any space but one after another, or after a character of `joining`. `adds_space` is whether the vocabulary
    starts each text with a space of its own.
    """

    def __init__(self, *, adds_space: bool, joining: str) -> None:
        self._space = "" if adds_space else " "
        self._cut = re.compile(f" (?<=[^{re.escape(SPACES + joining)}] )(?!\\Z)")
        self._known: dict[str, bytes] | None = None
        """The ids of each word with the space before it."""

    @abstractmethod
    def encode_packed(self, texts: Sequence[str]) -> list[bytes]:
        """The `packed` ids of each text, which is not cut."""

    def remembering(self) -> Tokenizer:
        other = copy(self)
        other._known = {}
        return other

    def encode(self, text: str) -> list[int]:
        return list(self.encode_all([text])[0])

    def encode_all(self, texts: Sequence[str]) -> Sequence[Sequence[int]]:
        # A text's first word has no space before it, and so is not remembered with the others.
        cuts = list(map(self._cut.search, texts))
        first_words = [text[: cut.start()] if cut else text for text, cut in zip(texts, cuts, strict=True)]
        rows = [array("I", ids) for ids in self.encode_packed(first_words)]
        known = {} if self._known is None else self._known
        for batch in batches(self._stretches(texts, cuts), size=lambda stretch: len(stretch[1])):
            split = [self._cut.split(stretch) for _, stretch in giving_way(batch)]
            if len(known) > MOST_REMEMBERED:
                # Another thread may still be reading the old one.
                known = {}
                self._known = None if self._known is None else known
            new = list(set(filterfalse(known.__contains__, chain.from_iterable(split))))
            known.update(zip(new, self.encode_packed([self._space + word for word in new]), strict=True))
            for (index, _), words in giving_way(zip(batch, split, strict=True)):
                rows[index].frombytes(b"".join(map(known.__getitem__, words)))
        return rows

    def _stretches(self, texts: Sequence[str], cuts: Sequence[re.Match[str] | None]) -> Iterator[tuple[int, str]]:
        """What follows each text's first cut, with its index. A long one comes in parts, to hold few words at once."""
        for index, (text, cut) in enumerate(zip(texts, cuts, strict=True)):
            while cut:
                start, cut = cut.end(), self._cut.search(text, cut.end() + STRETCH_CHARACTERS)
                yield index, text[start : cut.start() if cut else None]
