"""Ranks passages against a query by BM25, in time that is linear however many queries there are."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from copy import copy
from functools import cache, partial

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
Posting = tuple[int, float]
"""A passage that holds a stem, with the stem's weight there."""


class Lexicon:
    """What is known of words and passages whatever index holds them. Each is worked out once, so indexes share one."""

    def __init__(self, rarity: Callable[[str], float] = lambda word: 1) -> None:
        """`rarity` weighs a query's word, beside what the passages show of it."""
        self.stems, self.rarity = Stems(), cache(rarity)
        self.terms = cache(partial(_terms, self.stems))


def _terms(stems: Stems, passage: str) -> Counter[str]:
    return Counter(stems.of(passage))


class PassageIndex:
    """An inverted index, kept in memory only. Passages are numbered from 0, in the order added."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._rarity, self._stems, self._terms_of = lexicon.rarity, lexicon.stems, lexicon.terms
        self._postings: defaultdict[str, list[Posting]] = defaultdict(list)
        """By stem, oldest first."""
        self._held: list[Collection[str]] = []
        """The stems of each passage that the postings hold."""
        self._size = self._terms = 0
        self.allowance = FIRST_ALLOWANCE

    def copy(self) -> "PassageIndex":
        """The two share their postings. So once one is used, any that has more passages than it must not be."""
        return copy(self)

    def add(self, passages: Sequence[str], only: Set[str] | None = None) -> None:
        """`only` is the stems that will be asked for, if that is known."""
        found: list[Mapping[str, int]] = list(map(self._terms_of, passages))
        lengths = [sum(counts.values()) for counts in found]
        if only is not None:
            found = [{stem: counts[stem] for stem in counts.keys() & only} for counts in found]
        first, postings = self._size, self._own_postings()
        self._held += found
        self._size += len(passages)
        self._terms += sum(lengths)
        self.allowance += sum(map(len, found)) // 2
        for number, (counts, length) in enumerate(zip(found, lengths, strict=True), first):
            damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * length * self._size / max(1, self._terms))
            # Most stems come once, and so can share a posting.
            once = number, 1 / (1 + damping)
            for stem, count in counts.items():
                postings[stem].append(once if count == 1 else (number, count / (count + damping)))

    def _own_postings(self) -> defaultdict[str, list[Posting]]:
        """Take out what a copy has added."""
        while len(self._held) > self._size:
            for stem in self._held.pop():
                self._postings[stem].pop()
                if not self._postings[stem]:
                    del self._postings[stem]
        return self._postings

    def weights(self, query: Query) -> dict[str, float]:
        """The query's stems that some passage holds, each with its weight."""
        asked: dict[str, float] = {}
        postings, stems, rarity = self._own_postings(), self._stems, self._rarity
        for text, weight in query:
            words = _words_asked(text)
            # A long text must not drown a short one, such as the question beside a stack trace.
            share = weight / math.sqrt(max(1, len(words) / SHORT_TEXT_WORDS))
            for word in words:
                for stem in stems[word]:
                    if stem in postings and (own := share * rarity(word)) > asked.get(stem, -1):
                        asked[stem] = own
        for stem, own in asked.items():
            count = len(postings[stem])
            asked[stem] = own * math.log(1 + (self._size - count + 0.5) / (count + 0.5))
        return asked

    def scores(self, weights: dict[str, float]) -> dict[int, float]:
        """The passages that match, each with its score.

        Rare words are read first. Once many queries have used up the allowance, a common word counts only in the
        newest passages that hold it.
        """
        telling = sorted(weights, key=weights.__getitem__, reverse=True)[:MOST_TERMS]
        lengths = dict(zip(telling, map(len, map(self._postings.__getitem__, telling)), strict=True))
        self.allowance += QUERY_ALLOWANCE
        effort = allowed = self.allowance // 4
        scores: dict[int, float] = {}
        for done, stem in enumerate(sorted(telling, key=lengths.__getitem__)):
            newest, weight, most = self._postings[stem], weights[stem], effort // (len(telling) - done)
            if len(newest) > most:
                newest = newest[len(newest) - most :]
            for number, share in newest:
                scores[number] = scores.get(number, 0.0) + weight * share
            effort -= len(newest)
        self.allowance -= allowed - effort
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
