"""Steps that weigh documents and tool results against what the call is about."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import chain, islice

from ctxtui.copying import with_own_containers
from ctxtui.errors import CtxtuiError
from ctxtui.policies.bm25 import Query, best_first
from ctxtui.policies.cutting import is_plain_text
from ctxtui.policies.library import GAP
from ctxtui.policies.step import Remembering, Step
from ctxtui.policies.window import PolicyWindow

RETRIEVED = ("document", "tool_result")
# A passage that was passed over returns only from among this many of the best, which bounds a call's work.
MOST_RETURNING = 32
# The search for a passage that is small enough ends after this many that are not.
MOST_MISFITS = 8
DOCUMENT_FRAMING = 8
NOT_RETRIEVED = "[tool result not retrieved]"
# A result this short says how its call went, and a placeholder would save next to nothing.
SHORT_RESULT_CHARACTERS = 120
# An agent's query is long, so nearly every result has some word of it. One needs this share of the best score.
RESULT_SCORE = 0.25


def retrieve(tokens: int | None = None, characters: int | None = None, kind: Collection[str] = RETRIEVED) -> Step:
    """Keep only the passages of documents and tool results that best match the question, within a budget."""
    if not kind or not set(kind) <= set(RETRIEVED):
        raise CtxtuiError("its kind is document, tool_result or both")
    why = "every passage matches and fits its budget"
    if "tool_result" in kind:
        why += ", or is in a result that is short or not yet read"
    return Step(_Retriever(tokens, characters, kind), why, kind)


class _Retriever:
    def __init__(self, tokens: int | None, characters: int | None, kinds: Collection[str]) -> None:
        self._tokens, self._characters, self._kinds = tokens, characters, kinds
        self._passages: dict[int, range] = {}
        self._showing: dict[int, list[int]] = {}
        """The passages that were chosen at the last call."""
        self._passed_over: set[int] = set()
        """The documents that it removed. A result leaves a placeholder, and once that is gone, so is its call."""
        self._left: dict[int, str] = {}
        """The text that it left of each result. One that another step has changed since is that step's to keep."""
        self._unread: list[int] = []
        self._query: Query = ()

    def __copy__(self) -> "_Retriever":
        return with_own_containers(self)

    def __call__(self, window: PolicyWindow) -> None:
        new = self._take_in(window)
        if not self._passages:
            return
        asked, self._query = self._query, window.query()
        if not new and asked == self._query:
            return
        here = [id for id in dict.fromkeys([*self._showing, *new]) if self._holds(window, id)]
        chosen = self._choose(window, here, new)
        for id in here:
            if id not in chosen:
                self._pass_over(window, id)
        for id, numbers in chosen.items():
            if numbers != self._showing.get(id) or id in new:
                self._show(window, id, numbers)
        self._showing = chosen

    def _take_in(self, window: PolicyWindow) -> Collection[int]:
        """Index the documents that have just entered, and the results that the model has read by now."""
        due = [id for id in window.due(earlier=False) if window.block(id).kind in self._kinds]
        waiting = [id for id in dict.fromkeys([*self._unread, *due]) if window.holds(id)]
        self._unread = [id for id in waiting if window.is_unread(id)]
        new = dict.fromkeys(id for id in waiting if not window.is_unread(id) and _is_retrievable(window, id))
        for id in new:
            self._passages[id] = window.library.add(id, window.block(id).text)
            if window.blocks[id].kind == "tool_result":
                self._left[id] = window.block(id).text
        return new

    def _holds(self, window: PolicyWindow, id: int) -> bool:
        return window.holds(id) and (id not in self._left or window.block(id).text == self._left[id])

    def _choose(self, window: PolicyWindow, here: list[int], new: Collection[int]) -> dict[int, list[int]]:
        room = self._tokens if self._characters is None else self._characters
        size = len if self._characters is not None else window.counter.count
        matching = self._matching(window, new)
        if room is None:
            spare = window.tokens_of(here) - window.excess - DOCUMENT_FRAMING * len(here)
            best = size(window.library.passages[matching[0]]) + size(GAP) if matching else 0
            room = min(spare, max(window.limit // 4, best))
        # Where nothing matches, the openings of what is here are a better guess than nothing.
        candidates = matching or (number for id in here for number in self._passages[id])
        return within(window, candidates, room, size)

    def _matching(self, window: PolicyWindow, new: Collection[int]) -> list[int]:
        """Best first: the matching passages that are in the window or have just come, and the best of the others."""
        owners, scores = window.library.owners, window.library.scores(self._query)
        ranked, held, passed_over = window.library.ranked(self._query), window.held, self._passed_over
        # Most matches can be in blocks that another step has removed, so they are passed quickly.
        possible = (number for number in ranked if owners[number] in passed_over or owners[number] in held)
        available = filter(partial(self._is_available, window), possible)
        best = list(islice(available, MOST_RETURNING))
        staying = (numbers for id, numbers in self._showing.items() if self._holds(window, id) and id not in new)
        numbers = {*best, *chain(*staying, *map(self._passages.__getitem__, new))} & scores.keys()
        least = scores[best[0]] * RESULT_SCORE if best else 0
        return [
            number
            for number in best_first(scores, numbers)
            if scores[number] >= least or window.blocks[owners[number]].kind == "document"
        ]

    def _is_available(self, window: PolicyWindow, number: int) -> bool:
        id = window.library.owners[number]
        is_outside = id in self._passed_over and window.is_recorded(id)
        return number in self._passages.get(id, ()) and (is_outside or self._holds(window, id))

    def _pass_over(self, window: PolicyWindow, id: int) -> None:
        if id in self._left:
            self._left[id] = NOT_RETRIEVED
            window.rewrite(id, NOT_RETRIEVED, "not retrieved")
        else:
            self._passed_over.add(id)
            window.evict([id], "not retrieved")

    def _show(self, window: PolicyWindow, id: int, numbers: list[int]) -> None:
        self._passed_over.discard(id)
        if id in self._left:
            text = self._left[id] = window.library.excerpt(numbers, self._passages[id])
        else:
            text = window.library.joined(numbers)
        if text == window.blocks[id].text:
            window.restore(id)
        else:
            window.rewrite(id, text if id in self._left else text.rstrip() + "\n\n", "not retrieved")


def within(
    window: PolicyWindow, candidates: Iterable[int], room: int, size: Callable[[str], int]
) -> dict[int, list[int]]:
    """By block, the first of these passages that fit in `room` together."""
    library, gap, misfits = window.library, size(GAP), 0
    chosen: defaultdict[int, list[int]] = defaultdict(list)
    for number in candidates:
        if (cost := size(library.passages[number]) + gap) <= room:
            chosen[library.owners[number]].append(number)
            room -= cost
        elif (misfits := misfits + 1) == MOST_MISFITS:
            break
    return {id: sorted(numbers) for id, numbers in chosen.items()}


def _is_retrievable(window: PolicyWindow, id: int) -> bool:
    block = window.block(id)
    if block.kind == "document":
        return bool(block.text)
    return len(block.text) > SHORT_RESULT_CHARACTERS and is_plain_text(block)


def edges(documents: int = 4) -> Step:
    """Move pinned instructions and the best-matching documents to the start and the end."""

    def step(window: PolicyWindow, last_asked: deque[str]) -> None:
        new = [id for id in window.due(earlier=False) if window.block(id).kind == "document" and window.block(id).text]
        if not (new or window.library.passages or window.pinned):
            return
        library, before, asked = window.library, last_asked.pop(), window.question()
        last_asked.append(asked)
        for id in new:
            if id not in library:
                library.add(id, window.block(id).text)
        has_news = any(id in window.pinned or window.is_question(id) for id in window.arrivals())
        if not new and not has_news and asked == before:
            return
        pinned = [
            id for id in window.protected if id in window.pinned and _movable(window, id) and not window.is_question(id)
        ]
        best = _best_documents(window, [(asked, 1)], documents)
        question = window.turns.question()
        if not question:
            return
        # Places with fractions fall between those of the recorded blocks.
        last = max(question, key=lambda id: window.blocks[id].place)
        end = window.blocks[last].place + (-0.4 if window.is_question(last) else 0.4)
        oldest = window.turns.blocks(window.turns.keys[0])
        start = min(window.blocks[id].place for id in (*oldest, *question, *pinned)) - 0.4
        wanted = {id: start + rank / 1000 for rank, id in enumerate([*sorted(pinned), *best[::2]])}
        wanted |= {id: end - rank / 1000 for rank, id in enumerate(best[1::2])}
        for id in {*window.places, *wanted}:
            if window.places.get(id) != wanted.get(id):
                window.move(id, wanted.get(id))

    return Step(Remembering(step, deque([""])), "no message is pinned, and no document matches the question")


def _best_documents(window: PolicyWindow, query: Query, most: int) -> list[int]:
    best: dict[int, None] = {}
    for id in map(window.library.owners.__getitem__, window.library.ranked(query)):
        if len(best) == most:
            break
        if window.holds(id) and window.blocks[id].kind == "document" and _movable(window, id):
            best[id] = None
    return list(best)


def _movable(window: PolicyWindow, id: int) -> bool:
    block = window.blocks[id]
    return block.message.role == "user" and not block.part.call_id
