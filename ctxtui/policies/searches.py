"""Searches a growing list of passages. A replay that makes the same searches as an earlier one takes its answers.

A finding is priced by replaying the policy with one more step, which often leaves every search as it was.
"""

from array import array
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ctxtui.copying import with_own_containers
from ctxtui.models.count_cache import CountCache
from ctxtui.policies.bm25 import FIRST_ALLOWANCE, Lexicon, PassageIndex, Query, best_first
from ctxtui.policies.words import rarity

MOST_KEPT_SCORES = 500_000

Search = tuple[tuple[str, ...], tuple[tuple[str, float], ...]]
"""The passages that were added since the last search, and the query."""


class _Answer(NamedTuple):
    weights: dict[str, float]
    ranked: Sequence[int]
    scores: Sequence[float]
    """In the same order."""
    allowance: int
    """What the index had left."""
    following: dict[Search, "_Answer"]
    """An answer depends on all the searches before it, so those that came next are kept under it."""


class _Shared:
    """Among the replays of a conversation."""

    def __init__(self, count: CountCache) -> None:
        self.lexicon = Lexicon(partial(rarity, encode=count.tokenizer.encode))
        self.start = _Answer({}, (), (), FIRST_ALLOWANCE, {})
        self.kept_scores = 0


_shared: WeakKeyDictionary[CountCache, _Shared] = WeakKeyDictionary()
"""Each is freed with its conversation's counts."""


class Searcher:
    def __init__(self, count: CountCache) -> None:
        self._shared = _shared.setdefault(count, _Shared(count))
        self._index = PassageIndex(self._shared.lexicon)
        self._answer = self._shared.start
        self._unindexed: list[Sequence[str]] = []
        """The passages of the searches that needed no index."""
        self.scores: Mapping[int, float] = {}
        """Of the passages that match the last query."""

    def copy(self) -> "Searcher":
        other = with_own_containers(self)
        other._index = self._index.copy()
        return other

    @property
    def ranked(self) -> Sequence[int]:
        return self._answer.ranked

    def search(self, new_passages: Sequence[str], query: Query) -> None:
        search, before = (tuple(new_passages), tuple(query)), self._answer
        if known := before.following.get(search):
            self._unindexed.append(new_passages)
            self._answer, self.scores = known, dict(zip(known.ranked, known.scores, strict=True))
            return
        for passages in self._unindexed:
            self._index.add(passages)
        self._unindexed, self._index.allowance = [], before.allowance
        self._index.add(new_passages)
        weights = self._index.weights(query)
        self.scores = self._index.scores(weights)
        ranked = best_first(self.scores)
        self._answer = _Answer(weights, ranked, (), self._index.allowance, {})
        if self._shared.kept_scores < MOST_KEPT_SCORES:
            self._shared.kept_scores += len(ranked) + len(weights) + 1
            scores = array("d", [self.scores[number] for number in ranked])
            self._answer = before.following[search] = self._answer._replace(scores=scores)

    def sentence_score(self, sentence: str) -> float:
        """Against the last query."""
        return self._index.score(sentence, self._answer.weights)
