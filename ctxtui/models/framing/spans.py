"""Turns a prompt's text into pieces whose tokens add up to those of the whole."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, groupby, pairwise
from typing import Literal, NamedTuple

from ctxtui.models.count_cache import CountCache, batches
from ctxtui.models.framing.protocol import Piece
from ctxtui.models.tokenizers.protocol import Tokenizer
from ctxtui.transcript import whole_characters

Key = tuple[Tokenizer, tuple[str, ...]]
"""The texts of a run, and what tokenizes them."""


class Span(NamedTuple):
    block: int
    text: str
    form: Literal["content", "framing", "marker", "unseen"]
    tokens: int = 0
    """The size of an unseen span."""
    exact: bool = True


class Marker(str):
    """The text of a piece that is one special token."""


class Excerpt(str):
    """The text of a piece that was tokenized with its neighbours. Alone it could split differently."""

    tokenizer: Tokenizer
    run: tuple[str, ...]
    tokens: slice


class Weigher:
    """Tokens merge across everything but a special token, so each run of text between two is tokenized whole."""

    def __init__(self) -> None:
        self._cuts: dict[Key, list[int]] = {}

    def __call__(self, spans: Iterable[Span], count: CountCache) -> list[Piece]:
        present = (span for span in spans if span.text or span.form == "content")
        runs = [list(run) for _, run in groupby(present, key=_is_text)]
        later = getattr(count.tokenizer, "after_marker", count.tokenizer)
        keys: dict[int, Key] = {}
        alone = []
        for index, run in enumerate(runs):
            if _is_text(run[0]):
                tokenizer = later if index else count.tokenizer
                if len(run) == 1 and tokenizer is count.tokenizer:
                    alone.append(run[0].text)
                else:
                    keys[index] = tokenizer, tuple([span.text for span in run])
        count.prepare(alone)
        self._prepare({key: runs[index] for index, key in keys.items() if key not in self._cuts})
        pieces: list[Piece] = []
        for index, run in enumerate(runs):
            if index in keys:
                pieces += self._excerpts(run, keys[index])
            elif _is_text(run[0]):
                pieces.append(_piece(run[0], count(run[0].text), run[0].text))
            else:
                pieces += map(_sized, run)
        return pieces

    def _prepare(self, runs: Mapping[Key, Sequence[Span]]) -> None:
        for tokenizer in {tokenizer for tokenizer, _ in runs}:
            keys = [key for key in runs if key[0] is tokenizer]
            wholes = [whole_characters("".join(texts)) for _, texts in keys]
            rows = chain.from_iterable(map(tokenizer.encode_all, batches(wholes)))
            self._cuts.update((key, _cuts(runs[key], ids, tokenizer)) for key, ids in zip(keys, rows, strict=True))

    def _excerpts(self, run: Sequence[Span], key: Key) -> Iterator[Piece]:
        tokenizer, texts = key
        for span, (start, stop) in zip(run, pairwise(self._cuts[key]), strict=True):
            text = Excerpt(span.text)
            text.tokenizer, text.run, text.tokens = tokenizer, texts, slice(start, stop)
            yield _piece(span, stop - start, text)


def _is_text(span: Span) -> bool:
    return span.form in ("content", "framing")


def _piece(span: Span, tokens: int, text: str) -> Piece:
    return Piece(span.block, tokens, text, "content" if span.form == "content" else "framing", span.exact)


def _sized(span: Span) -> Piece:
    if span.form == "marker":
        return _piece(span, 1, Marker(span.text))
    return Piece(span.block, span.tokens, span.text, "unseen", span.exact)


def _cuts(run: Sequence[Span], ids: Sequence[int], tokenizer: Tokenizer) -> list[int]:
    """The index of each span's first token, then the total.

    It walks in from both ends to the longest span, whose own tokens are never looked at.
    """
    sizes = [len(span.text.encode(errors="replace")) for span in run]
    longest = sizes.index(max(sizes))
    # SentencePiece starts a text with a space of its own.
    added = bool(ids) and tokenizer.token_bytes(ids[0]).startswith(b" ") and not run[0].text.startswith(" ")
    sizes[0] += added
    before = _walk(run[: longest + 1], sizes[:longest], iter(ids), len(ids), tokenizer)
    left = len(ids) - before[-1]
    after = _walk(run[longest:][::-1], sizes[:longest:-1], reversed(ids), left, tokenizer)
    return [*before, *(len(ids) - taken for taken in reversed(after))]


def _walk(run: Sequence[Span], sizes: Sequence[int], ids: Iterator[int], limit: int, tokenizer: Tokenizer) -> list[int]:
    """How many tokens lie before each boundary. One that straddles a boundary goes to the content there."""
    cuts, taken, reached = [0], 0, 0
    for (span, following), end in zip(pairwise(run), accumulate(sizes), strict=True):
        while reached < end and taken < limit:
            reached += len(tokenizer.token_bytes(next(ids)))
            taken += 1
        yields = reached > end and span.form != "content" and following.form == "content"
        cuts.append(max(cuts[-1], taken - yields))
    return cuts
