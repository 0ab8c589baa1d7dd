"""The passages of a replay's blocks, in one index that its steps share."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from ctxtui.copying import with_own_containers
from ctxtui.models.count_cache import CountCache
from ctxtui.policies.bm25 import Query, passages_of
from ctxtui.policies.searches import Searcher
from ctxtui.policies.words import SENTENCE_END

GAP = "\n[…]\n"


class Library:
    """Each text of a block is indexed once. Two steps can see different texts, if one between them clips."""

    def __init__(self, count: CountCache) -> None:
        self.passages: list[str] = []
        self.owners: list[int] = []
        """For each passage, its block."""
        self._shelved: dict[tuple[int, str], range] = {}
        self._blocks: set[int] = set()
        self._searcher = Searcher(count)
        self._searched = 0
        self._query: Query | None = None

    def copy(self) -> "Library":
        other = with_own_containers(self)
        other._searcher = self._searcher.copy()
        return other

    def add(self, id: int, text: str) -> range:
        """The numbers of a block's passages."""
        if (id, text) not in self._shelved:
            passages = passages_of(text)
            self._shelved[id, text] = range(len(self.passages), len(self.passages) + len(passages))
            self._blocks.add(id)
            self.passages += passages
            self.owners += [id] * len(passages)
        return self._shelved[id, text]

    def __contains__(self, id: int) -> bool:
        return id in self._blocks

    def scores(self, query: Query) -> Mapping[int, float]:
        """Of the passages that match."""
        return self._search(query).scores

    def ranked(self, query: Query) -> Sequence[int]:
        return self._search(query).ranked

    def _search(self, query: Query) -> Searcher:
        if query != self._query or self._searched < len(self.passages):
            self._searcher.search(self.passages[self._searched :], query)
            self._searched, self._query = len(self.passages), query
        return self._searcher

    def best_sentence(self, text: str) -> str:
        """The one that best matches the last query, marked as an excerpt. Only the mark if none does."""
        scores = {sentence: self._searcher.sentence_score(sentence) for sentence in SENTENCE_END.split(text)}
        best = max(scores, key=scores.__getitem__)
        return f"{best.strip()} {GAP.strip()}" if scores[best] else GAP.strip()

    def joined(self, numbers: Iterable[int]) -> str:
        """Some passages of one block, with a mark where others lay between them."""
        pieces: list[str] = []
        following = 0
        for number in sorted(numbers):
            if pieces and number != following:
                pieces.append(GAP)
            pieces.append(self.passages[number])
            following = number + 1
        return "".join(pieces)

    def excerpt(self, numbers: Collection[int], whole: range) -> str:
        """The same, with a mark at an end that is cut too."""
        if not numbers:
            return GAP.strip()
        before = "" if whole[0] in numbers else GAP.lstrip()
        after = "" if whole[-1] in numbers else GAP.rstrip()
        return f"{before}{self.joined(numbers)}{after}"
