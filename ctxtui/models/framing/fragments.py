"""Counts a prompt that is written as fragments, so that their tokens add up to those of the whole text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, groupby, pairwise
from typing import Literal, NamedTuple

from ctxtui.models.count_cache import CountCache, batches
from ctxtui.models.framing.protocol import Addition, Piece
from ctxtui.models.tokenizers.protocol import Tokenizer
from ctxtui.transcript import whole_characters

RunKey = tuple[Tokenizer, tuple[str, ...]]
"""A tokenizer, and the texts of the fragments between two special tokens."""


class Fragment(NamedTuple):
    """Part of a prompt's text, before it is counted. Counting makes it a `Piece`."""

    block: int
    text: str
    form: Literal["content", "framing", "marker", "unseen"]
    tokens: int = 0
    """The size of an unseen fragment."""
    exact: bool = True
    addition: Addition | None = None


class Marker(str):
    """The text of a piece that is one special token."""


class Excerpt(str):
    """The text of a piece that was tokenized with its neighbours. Alone it could split differently."""

    tokenizer: Tokenizer
    run: tuple[str, ...]
    tokens: slice


class FragmentCounter:
    """Turns fragments into pieces, and caches where each one's tokens start.

    Tokens merge across everything but a special token, so each run of text between two is tokenized whole.
    """

    def __init__(self) -> None:
        self._cuts: dict[RunKey, list[int]] = {}

    def __call__(self, fragments: Iterable[Fragment], count: CountCache) -> list[Piece]:
        present = (fragment for fragment in fragments if fragment.text or fragment.form == "content")
        runs = [list(run) for _, run in groupby(present, key=_is_text)]
        after_marker = getattr(count.tokenizer, "after_marker", count.tokenizer)
        keys: dict[int, RunKey] = {}
        alone = []
        for index, run in enumerate(runs):
            if _is_text(run[0]):
                tokenizer = after_marker if index else count.tokenizer
                if len(run) == 1 and tokenizer is count.tokenizer:
                    alone.append(run[0].text)
                else:
                    keys[index] = tokenizer, tuple([fragment.text for fragment in run])
        count.prepare(alone)
        self._prepare({key: runs[index] for index, key in keys.items() if key not in self._cuts})
        pieces: list[Piece] = []
        for index, run in enumerate(runs):
            if index in keys:
                pieces += self._excerpts(run, keys[index])
            elif _is_text(run[0]):
                pieces.append(_piece(run[0], count(run[0].text), run[0].text))
            else:
                pieces += map(_fixed_size_piece, run)
        return pieces

    def _prepare(self, runs: Mapping[RunKey, Sequence[Fragment]]) -> None:
        for tokenizer in {tokenizer for tokenizer, _ in runs}:
            keys = [key for key in runs if key[0] is tokenizer]
            wholes = [whole_characters("".join(texts)) for _, texts in keys]
            rows = chain.from_iterable(map(tokenizer.encode_all, batches(wholes)))
            self._cuts.update((key, _cuts(runs[key], ids, tokenizer)) for key, ids in zip(keys, rows, strict=True))

    def _excerpts(self, run: Sequence[Fragment], key: RunKey) -> Iterator[Piece]:
        tokenizer, texts = key
        for fragment, (start, stop) in zip(run, pairwise(self._cuts[key]), strict=True):
            text = Excerpt(fragment.text)
            text.tokenizer, text.run, text.tokens = tokenizer, texts, slice(start, stop)
            yield _piece(fragment, stop - start, text)


def _is_text(fragment: Fragment) -> bool:
    return fragment.form in ("content", "framing")


def _piece(fragment: Fragment, tokens: int, text: str) -> Piece:
    form: Literal["content", "framing"] = "content" if fragment.form == "content" else "framing"
    return Piece(fragment.block, tokens, text, form, fragment.exact, fragment.addition)


def _fixed_size_piece(fragment: Fragment) -> Piece:
    if fragment.form == "marker":
        return _piece(fragment, 1, Marker(fragment.text))
    return Piece(fragment.block, fragment.tokens, fragment.text, "unseen", fragment.exact, fragment.addition)


def _cuts(run: Sequence[Fragment], ids: Sequence[int], tokenizer: Tokenizer) -> list[int]:
    """The index of each fragment's first token, then the total.

    It walks in from both ends to the longest fragment, whose own tokens are never looked at.
    """
    sizes = [len(fragment.text.encode(errors="replace")) for fragment in run]
    longest = sizes.index(max(sizes))
    # SentencePiece starts a text with a space of its own.
    if ids and tokenizer.token_bytes(ids[0]).startswith(b" ") and not run[0].text.startswith(" "):
        sizes[0] += 1
    before = _tokens_before_boundaries(run[: longest + 1], sizes[:longest], iter(ids), len(ids), tokenizer)
    left = len(ids) - before[-1]
    after = _tokens_before_boundaries(run[longest:][::-1], sizes[:longest:-1], reversed(ids), left, tokenizer)
    return [*before, *(len(ids) - taken for taken in reversed(after))]


def _tokens_before_boundaries(
    run: Sequence[Fragment], sizes: Sequence[int], ids: Iterator[int], limit: int, tokenizer: Tokenizer
) -> list[int]:
    """How many tokens lie before each boundary. One that straddles a boundary goes to the content there."""
    cuts, taken, reached = [0], 0, 0
    for (fragment, following), end in zip(pairwise(run), accumulate(sizes), strict=True):
        while reached < end and taken < limit:
            reached += len(tokenizer.token_bytes(next(ids)))
            taken += 1
        straddles_into_content = reached > end and fragment.form != "content" and following.form == "content"
        cuts.append(max(cuts[-1], taken - 1 if straddles_into_content else taken))
    return cuts
