"""Keeps history outside the window, and brings back what each call is about."""

from collections.abc import Iterator, Mapping
from itertools import chain, takewhile

from ctxtui.copying import with_own_containers
from ctxtui.policies.bm25 import Query
from ctxtui.policies.cutting import is_plain_text
from ctxtui.policies.library import GAP
from ctxtui.policies.step import Step
from ctxtui.policies.steps.evict import shorten_newest
from ctxtui.policies.steps.retrieve import within
from ctxtui.policies.turns import ExchangeKey, Turns
from ctxtui.policies.window import PolicyWindow
from ctxtui.transcript import Block

# The default budget is this share of the room for history, but in a small window enough for a short turn.
BUDGET_SHARE, SHORT_TURN = 1 / 3, 250
MOST_EXCHANGES = 8
SENTENCE_ROOM = 60
# A passage needs this share of the best one's score.
LEAST_SCORE = 0.4
SEARCHED = ("user", "assistant", "tool_call", "tool_result", "document")

Texts = Mapping[int, str]
"""Blocks to bring back, each with as much of its text as comes."""


def recall(tokens: int | None = None) -> Step:
    """Store old history outside the window, and bring back the turns and results that match the question."""
    return Step(_Memory(tokens), on_overflow=True)


class _Memory:
    """Holds what any step has forgotten, so it can follow `keep-last` or `summarize` too."""

    def __init__(self, tokens: int | None) -> None:
        self._tokens = tokens
        self._stored = Turns()
        self._passages: dict[int, range] = {}
        self._taken = 0
        """How many of the window's forgotten blocks have been stored."""

    def __copy__(self) -> "_Memory":
        other = with_own_containers(self)
        other._stored = self._stored.copy()
        return other

    def __call__(self, window: PolicyWindow) -> None:
        window.put_away()
        _make_room(window, 0)
        if window.excess > 0:
            # They are whole again at the next call, and so are stored whole.
            with window.for_this_call_only():
                _keep_best_of_newest(window)
                shorten_newest(window)
        elif window.forgotten:
            for id, text in self._settle(window).items():
                window.recall(id, text)

    def _settle(self, window: PolicyWindow) -> Texts:
        """Choose what returns, and make room for it. What leaves for that may match better, so it is weighed too."""
        room = window.history_room
        budget = min(room, max(int(room * BUDGET_SHARE), SHORT_TURN) if self._tokens is None else self._tokens)
        query = window.query()
        while True:
            self._store(window)
            texts = self._choose(window, self._matching(window, query), budget)
            if not _make_room(window, _size(window, texts)):
                return texts

    def _store(self, window: PolicyWindow) -> None:
        for id in window.forgotten[self._taken :]:
            if window.can_recall(id):
                block = window.as_forgotten(id)
                self._stored.add(block)
                if block.kind in SEARCHED and block.text and not block.part.opaque:
                    self._passages[id] = window.library.add(id, block.text)
        self._taken = len(window.forgotten)

    def _matching(self, window: PolicyWindow, query: Query) -> dict[ExchangeKey, set[int]]:
        """The stored exchanges that match, best first, each with its passages that do."""
        matching: dict[ExchangeKey, set[int]] = {}
        scores, least = window.library.scores(query), 0.0
        for number in window.library.ranked(query):
            block = window.blocks[window.library.owners[number]]
            key, score = (block.turn, block.exchange), scores[number]
            if score < least or (len(matching) == MOST_EXCHANGES and key not in matching):
                break
            if number in self._passages.get(block.id, ()) and window.can_recall(block.id):
                least = least or score * LEAST_SCORE
                matching.setdefault(key, set()).add(number)
        return matching

    def _choose(self, window: PolicyWindow, matching: Mapping[ExchangeKey, set[int]], budget: int) -> Texts:
        """Each exchange in the fullest form that fits, and that leaves room for a sentence of the next."""
        chosen: dict[int, str] = {}
        passages = set(chain(*matching.values()))
        for rank, key in enumerate(matching, 1):
            blocks = self._needed(window, key, passages)
            for is_least, texts in self._forms(window, blocks, passages):
                longer = {id: text for id, text in texts.items() if id not in chosen or len(text) > len(chosen[id])}
                cost = _size(window, longer) - _size(window, {id: chosen[id] for id in longer if id in chosen})
                if cost <= budget - (0 if is_least or rank == len(matching) else SENTENCE_ROOM):
                    chosen |= longer
                    budget -= cost
                    break
        return chosen

    def _needed(self, window: PolicyWindow, key: ExchangeKey, passages: set[int]) -> list[Block]:
        """An exchange, with its turn's question and last reply, without which it would make no sense."""
        turn, exchange = key
        ids = self._stored.blocks(key) if exchange else []
        for id in self._stored.blocks((turn, 0)):
            if window.blocks[id].kind == "user" or not (exchange or passages.isdisjoint(self._passages.get(id, ()))):
                ids.append(id)
        if turn < window.turns.current and not window.turns.blocks((turn, 0)):
            ids += [id for id in self._stored.last_exchange(turn) if window.blocks[id].kind == "assistant"]
        return [window.as_forgotten(id) for id in dict.fromkeys(ids) if window.can_recall(id)]

    def _forms(self, window: PolicyWindow, blocks: list[Block], passages: set[int]) -> Iterator[tuple[bool, Texts]]:
        """The blocks whole, then by passage, then by sentence, each with whether that is their least."""
        yield False, {block.id: block.text for block in blocks}
        library, spoken = window.library, {block.id: block.text for block in blocks if block.kind != "thinking"}
        excerpts = {}
        for block in blocks:
            # An API refuses a tool call that was altered.
            if block.kind != "tool_call" and (whole := self._passages.get(block.id)) and is_plain_text(block):
                excerpts[block.id] = library.excerpt(passages.intersection(whole) or whole[:1], whole)
        yield False, spoken | excerpts
        sentences = {id: min(spoken[id], library.best_sentence(text), key=len) for id, text in excerpts.items()}
        yield True, spoken | sentences


def _size(window: PolicyWindow, texts: Texts) -> int:
    return sum(window.recalled_size(id, text) for id, text in texts.items())


def _make_room(window: PolicyWindow, tokens: int) -> bool:
    """Store the oldest history until this many tokens are free. Returns whether any had to go."""
    before = window.effects
    while window.excess + tokens > 0 and (oldest := _oldest(window)):
        window.evict(oldest, "stored")
    return window.effects != before


def _oldest(window: PolicyWindow) -> list[int]:
    """The oldest exchange. A question stays until its last reply goes, and a summary until all else has."""
    turns = window.turns
    for at, key in enumerate(takewhile(lambda key: key[0] < turns.current, turns.keys)):
        if ids := [id for id in turns.blocks(key) if window.blocks[id].kind != "summary"]:
            if key[1]:
                return ids
            replies = [turns.blocks(later) for later in turns.keys[at + 1 : at + 3] if later[0] == key[0]]
            return replies[0] if len(replies) > 1 else [*ids, *chain(*replies)]
    return turns.oldest_finished() or turns.oldest()


def _keep_best_of_newest(window: PolicyWindow) -> None:
    """Cut the question's documents and the results just come to their best passages, if any fit."""
    library, turns, count = window.library, window.turns, window.counter.count
    newest = {id: window.block(id) for id in (*turns.question(), *turns.blocks(turns.pending))}
    long = {
        id: library.add(id, block.text)
        for id, block in newest.items()
        if block.kind in ("document", "tool_result") and is_plain_text(block)
    }
    scale = max((window.sizing(id)[1] for id in long), default=1)
    room = sum(window.tokens_of([id]) - window.sizing(id)[0] - count(GAP) for id in long) - window.excess
    matching = (number for number in library.ranked(window.query()) if number in long.get(library.owners[number], ()))
    kept = within(window, dict.fromkeys(chain(matching, *long.values())), int(room / scale), count)
    for id, whole in long.items() if kept else ():
        window.rewrite(id, min(newest[id].text, library.excerpt(kept.get(id, []), whole), key=len), "clipped")
