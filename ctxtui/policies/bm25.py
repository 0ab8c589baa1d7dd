"""Ranks passages against a query by BM25, in time that is linear however many queries there are."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from copy import copy
from functools import cache, partial
from itertools import compress, islice
from typing import NamedTuple

from ctxtui.policies.words import Stems, words_of

PASSAGE_CHARACTERS = 700
# BM25's usual k1 and b.
SATURATION, LENGTH_WEIGHT = 1.2, 0.75
MOST_TERMS = 64
QUERY_END_CHARACTERS = 2_000
SHORT_TEXT_WORDS = 10
# Every call of a tool has the same names for its arguments.
ARGUMENT_NAME = r'"\w+":'
# How many postings the queries may read: at first, and more for each query. Every two that are added earn one too.
FIRST_ALLOWANCE, QUERY_ALLOWANCE = 100_000, 200

Query = Sequence[tuple[str, float]]
"""Texts, each with the weight of its words."""


class Terms(NamedTuple):
    """Of one passage."""

    stems: tuple[str, ...]
    counts: tuple[int, ...]
    length: int


class Lexicon:
    """What is known of words and passages whatever index holds them. Each is worked out once, so indexes share one."""

    def __init__(self, rarity: Callable[[str], float] = lambda word: 1) -> None:
        """`rarity` weighs a query's word, beside what the passages show of it."""
        self.stems, self.rarity = Stems(), cache(rarity)
        self.terms = cache(partial(_terms, self.stems))


def _terms(stems: Stems, passage: str) -> Terms:
    counts = Counter(stems.of(passage))
    return Terms(tuple(counts), tuple(counts.values()), counts.total())


def _among(wanted: Container[str], terms: Terms) -> Terms:
    is_wanted = list(map(wanted.__contains__, terms.stems))
    return Terms(tuple(compress(terms.stems, is_wanted)), tuple(compress(terms.counts, is_wanted)), terms.length)


class PassageIndex:
    """An inverted index, kept in memory only. Passages are numbered from 0, in the order added."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._rarity, self._stems, self._terms_of = lexicon.rarity, lexicon.stems, lexicon.terms
        self._postings: defaultdict[str, dict[int, float]] = defaultdict(dict)
        """By stem, the passages that hold it, oldest first, each with the stem's weight there."""
        self._held: list[Terms] = []
        """The passages that the postings hold."""
        self._size = self._terms = 0
        self._allowance = FIRST_ALLOWANCE

    def copy(self) -> "PassageIndex":
        """The two share their postings. So once one is used, any that has more passages than it must not be."""
        return copy(self)

    def add(self, passages: Sequence[str], only: Container[str] | None = None) -> None:
        """`only` is the stems that will be asked for, if that is known."""
        found = list(map(self._terms_of, passages))
        if only is not None:
            found = [_among(only, terms) for terms in found]
        first, postings = self._size, self._own_postings()
        self._held += found
        self._size += len(passages)
        self._terms += sum(terms.length for terms in found)
        self._allowance += sum(len(terms.stems) for terms in found) // 2
        for number, (stems, counts, length) in enumerate(found, first):
            damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * length * self._size / max(1, self._terms))
            for stem, count in zip(stems, counts, strict=True):
                postings[stem][number] = count / (count + damping)

    def _own_postings(self) -> defaultdict[str, dict[int, float]]:
        """Take out what a copy has added."""
        while len(self._held) > self._size:
            for stem in self._held.pop().stems:
                self._postings[stem].popitem()
                if not self._postings[stem]:
                    del self._postings[stem]
        return self._postings

    def weights(self, query: Query) -> dict[str, float]:
        """The query's stems that some passage holds, each with its weight."""
        asked: dict[str, float] = {}
        postings = self._own_postings()
        for text, weight in query:
            words = _words_asked(text)
            # A long text must not drown a short one, such as the question beside a stack trace.
            share = weight / math.sqrt(max(1, len(words) / SHORT_TEXT_WORDS))
            for word in words:
                for stem in self._stems[word]:
                    if stem in postings and (own := share * self._rarity(word)) > asked.get(stem, -1):
                        asked[stem] = own
        found = ((stem, len(postings[stem])) for stem in asked)
        return {stem: asked[stem] * math.log(1 + (self._size - count + 0.5) / (count + 0.5)) for stem, count in found}

    def scores(self, weights: dict[str, float]) -> dict[int, float]:
        """The passages that match, each with its score.

        Rare words are read first. Once many queries have used up the allowance, a common word counts only in the
        newest passages that hold it.
        """
        telling = sorted(weights, key=weights.__getitem__, reverse=True)[:MOST_TERMS]
        telling.sort(key=lambda stem: len(self._postings[stem]))
        self._allowance += QUERY_ALLOWANCE
        effort = self._allowance // 4
        scores: dict[int, float] = {}
        for done, stem in enumerate(telling):
            postings, weight = self._postings[stem], weights[stem]
            read = min(len(postings), effort // (len(telling) - done))
            for number, share in islice(reversed(postings.items()), read):
                scores[number] = scores.get(number, 0) + weight * share
            effort -= read
            self._allowance -= read
        return scores

    def score(self, text: str, weights: dict[str, float]) -> float:
        """Of a sentence, which need not be in the index."""
        return sum(weights.get(stem, 0) for stem in dict.fromkeys(self._stems.of(text)))


def best_first(scores: Mapping[int, float], numbers: Iterable[int] | None = None) -> list[int]:
    """These passages, or all. Of two that tie, the earlier."""
    return sorted(sorted(scores if numbers is None else numbers), key=scores.__getitem__, reverse=True)


def ranked(question: str, passages: Sequence[str], lexicon: Lexicon) -> list[int]:
    index = PassageIndex(lexicon)
    index.add(passages, {stem for word in _words_asked(question) for stem in lexicon.stems[word]})
    return best_first(index.scores(index.weights([(question, 1)])))


def _words_asked(text: str) -> Collection[str]:
    if len(text) > 2 * QUERY_END_CHARACTERS:
        text = f"{text[:QUERY_END_CHARACTERS]} {text[-QUERY_END_CHARACTERS:]}"
    return dict.fromkeys(words_of(re.sub(ARGUMENT_NAME, " ", text)))


def passages_of(text: str) -> list[str]:
    """Stretches that join to the text, cut at a paragraph, line, sentence or word where there is one."""
    found, start = [], 0
    while len(text) - start > PASSAGE_CHARACTERS:
        least, most = start + PASSAGE_CHARACTERS // 4, start + PASSAGE_CHARACTERS
        cuts = (
            at + len(mark) for mark in ("\n\n", "\n", ". ", "。", " ") if (at := text.rfind(mark, least, most)) >= 0
        )
        end = next(cuts, most)
        found.append(text[start:end])
        start = end
    return [*found, text[start:]]
