"""What a step can see of a call, and what it can do to it."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain

from ctxtui.copying import with_own_containers
from ctxtui.ledger.sizes import lay_out
from ctxtui.models.token_counter import TokenCounter
from ctxtui.policies.bm25 import Query
from ctxtui.policies.contents import FORGETTING, Contents
from ctxtui.policies.cutting import resized, sizing
from ctxtui.policies.left_out import LeftOut
from ctxtui.policies.library import Library
from ctxtui.transcript import Block, Kind, Message, Part, Reason, Request

MOST_SUMMARY_FRAMING = 5
# In an agent's query, beside the question's 1: what the model last said and called, and the results that it got.
REPLY_WEIGHT, RESULT_WEIGHT = 1.0, 0.4
RESULT_QUERY_CHARACTERS = 500


class PolicyWindow:
    """A block goes by its recorded id. `blocks[id]` is the recorded block, and `block(id)` what stands for it now."""

    def __init__(self, contents: Contents, counter: TokenCounter, *, size: int, capacity: int) -> None:
        self._look_at(contents)
        self.counter = counter
        self.library = Library(counter.count)
        self._copies: dict[tuple[int, str, int | None], int] = {}
        self.size = size
        self.capacity = capacity
        """The longest prompt that the model takes."""
        self.without_thinking = False
        """Set by a step that removes thinking."""
        self.may_part_pairs = False
        """Set by a step that can remove a tool call and leave its result, or the reverse."""
        self.parted: set[int] = set()
        """The blocks that may have lost their partner in that way."""
        self.reshaped = False
        """Whether a step has done more than remove whole messages, which can change the framing."""
        self.is_last_step = False
        """Whether the step that is running is."""
        self.start_call(0, Request(), capacity)

    def copy(self, contents: Contents) -> "PolicyWindow":
        """The same window, on a copy of its contents."""
        other = with_own_containers(self)
        other._look_at(contents)
        other.library = self.library.copy()
        return other

    def _look_at(self, contents: Contents) -> None:
        self._contents = contents
        self.blocks, self.turns, self.places = contents.blocks, contents.turns, contents.places
        self.pinned, self.protected, self.bare = contents.pinned, contents.protected, contents.bare
        self.forgotten, self.put_away = contents.forgotten, contents.put_away

    def start_call(self, number: int, request: Request, limit: int) -> None:
        self.call_number = number
        """From 1."""
        self.request = request
        self.limit = limit
        """The longest prompt that leaves room for this call's reserve."""
        # What the steps report about this call.
        self.rejected = self.compacted = self.cut_in_framing = False
        self.note = ""
        self.left_out: LeftOut | None = None

    # What a step can see.

    @property
    def prompt(self) -> int:
        return self._contents.prompt

    @property
    def hidden(self) -> int:
        return self._contents.hidden

    @property
    def excess(self) -> int:
        return self._contents.prompt - self.limit

    @property
    def history_room(self) -> int:
        """What the limit leaves beside all that steps must keep."""
        turns, contents = self.turns, self._contents
        questions = (turns.blocks((number, 0)) for number in {turns.current, turns.latest})
        kept = self.tokens_of(chain(self.protected, turns.blocks(turns.pending), *questions))
        return self.limit - kept - contents.hidden - contents.framing

    @property
    def effects(self) -> int:
        """It changes whenever a step does something."""
        return self._contents.effects + self.rejected

    @property
    def held(self) -> Collection[int]:
        return self._contents.shown.keys()

    def holds(self, id: int) -> bool:
        return id in self._contents.shown

    def is_recorded(self, id: int) -> bool:
        """Whether the recorded call holds it, whatever a step has done to it."""
        return self.holds(id) or id in self._contents.altered

    def is_question(self, id: int) -> bool:
        return self._contents.is_question(id)

    def is_unread(self, id: int) -> bool:
        """Whether it is a tool result that this call is the first to carry."""
        block = self.blocks[id]
        return block.kind == "tool_result" and (block.turn, block.exchange) == self.turns.pending

    def can_recall(self, id: int) -> bool:
        contents = self._contents
        return contents.altered.get(id) in FORGETTING and id not in contents.shown

    def as_forgotten(self, id: int) -> Block:
        """A block that can be recalled, as the steps had left it, under its recorded id."""
        shown = self._contents.as_forgotten[id]
        return self.blocks[id] if shown == id else self.blocks[shown]._replace(id=id)

    def recalled_size(self, id: int, text: str) -> int:
        shown = self._contents.as_forgotten[id]
        return self._contents.tokens[shown] if text == self.blocks[shown].text else self._size_with(id, text)

    def block(self, id: int) -> Block:
        return self.blocks[self._contents.shown[id]]

    def tokens_of(self, ids: Iterable[int]) -> int:
        tokens, shown = self._contents.tokens, self._contents.shown
        return sum(tokens[shown[id]] for id in ids)

    def sizing(self, id: int) -> tuple[int, float]:
        """A block's framing tokens, and the scale from a count of its text to the rest of its size."""
        return sizing(self.blocks[id], self._contents.tokens[id], self._contents.estimated[id], self.counter.count)

    def place(self, id: int) -> float:
        return self.places.get(id, self.blocks[id].place)

    def ordered(self, ids: Iterable[int] | None = None) -> list[int]:
        """These blocks, or all that are held, in the prompt's order."""
        return sorted(self._contents.shown if ids is None else ids, key=self.place)

    def question(self) -> str:
        """The text of the latest question."""
        candidates = [*self.turns.question(), *self._held_pins()]
        return " ".join(self.block(id).text for id in self.ordered(candidates) if self.is_question(id))

    def query(self) -> Query:
        """What the call is about: its question and, where tools are in use, what the model did last and got back."""
        turns, query = self.turns, [(self.question(), 1.0)]
        newest = turns.newest_reply()
        # The question's own exchange and one reply make a turn without tools.
        if newest and (turns.pending or turns.length(newest[0]) > 2):
            for block in map(self.block, turns.blocks(newest)):
                is_result = block.kind == "tool_result"
                query.append(
                    (block.text[:RESULT_QUERY_CHARACTERS], RESULT_WEIGHT) if is_result else (block.text, REPLY_WEIGHT)
                )
        return query

    def arrivals(self) -> list[int]:
        """The blocks that entered at this call, and are still held."""
        shown = self._contents.shown
        return [id for id in self._contents.changes.arrived if id in shown]

    def changed(self) -> list[int]:
        """The blocks that have entered, left, changed or moved at this call, even if they are now as they were."""
        changes = self._contents.changes
        return [*changes.before_call, *changes.moved]

    def watched(self) -> list[int]:
        """The blocks on which the call's note and framing can depend, and those that a step has acted on."""
        contents = self._contents
        harmed = [*self.protected, *self.turns.question(), *self.parted]
        return [*harmed, *contents.rendering.causes, *contents.changes.before_steps]

    def due(self, earlier: bool) -> Iterator[int]:
        """The unprotected blocks that a step should look at now. Each is due once, at the call where it enters.

        The user's words, and with `earlier` all blocks, are due only when their turn is over.
        """
        changes, shown = self._contents.changes, self._contents.shown
        for id in changes.aged:
            if (earlier or self.blocks[id].kind == "user") and id in shown and id not in self.protected:
                yield id
        for id in changes.arrived:
            block = self.blocks[id]
            waits = (earlier or block.kind == "user") and block.turn == self.turns.latest
            if not waits and id in shown and id not in self.protected:
                yield id

    def queue(self, waiting: deque[int], kind: Kind) -> None:
        """Add the due blocks of a kind to a step's queue, which stays oldest first even if old blocks return."""
        due = [id for id in self.due(earlier=False) if self.blocks[id].kind == kind]
        waiting.extend(due)
        if not self._contents.changes.recorded.issuperset(due):
            ordered = self.ordered(set(waiting))
            waiting.clear()
            waiting.extend(ordered)

    def with_partners(self, id: int) -> list[int]:
        """A tool call with its results, or any other block alone."""
        block = self.blocks[id]
        if not block.part.call_id:
            return [id]
        others = [*self.turns.blocks((block.turn, block.exchange)), *self._held_pins()]
        pair = (block.part.call_id, block.exchange)
        return [other for other in others if (self.blocks[other].part.call_id, self.blocks[other].exchange) == pair]

    def _held_pins(self) -> list[int]:
        return [id for id in self.pinned if id in self.protected]

    # What a step can do.

    def evict(self, ids: Iterable[int], reason: Reason = "evicted") -> None:
        contents = self._contents
        for id in list(ids):
            if id in contents.shown:
                if self.may_part_pairs and self.blocks[id].part.call_id:
                    self.parted.update(self.with_partners(id))
                contents.alter(id, None, reason)

    def rewrite(self, id: int, text: str, reason: Reason, tokens: int | None = None) -> None:
        """Put a copy with this text where a block was. It is sized from the text, unless `tokens` is given."""
        if not (self.holds(id) and text == self.block(id).text and tokens is None):
            self._contents.alter(id, self._copy(id, text, tokens), reason)

    def recall(self, id: int, text: str) -> None:
        """Bring a forgotten block back for this call, with this much of its text."""
        contents, shown = self._contents, self._contents.as_forgotten[id]
        contents.recalled[id] = contents.altered[id]
        contents.alter(id, shown if text == self.blocks[shown].text else self._copy(id, text), "stored")
        self.reshaped = True

    def _copy(self, id: int, text: str, tokens: int | None = None) -> int:
        """The same text is always the same block, which keeps a prompt's cache and a replay's memory."""
        if (id, text, tokens) in self._copies:
            return self._copies[id, text, tokens]
        contents, recorded = self._contents, self.blocks[id]
        kind, part = recorded.kind, recorded.part
        if kind == "image" or (kind == "document" and part.opaque):
            kind = "tool_result" if part.call_id else "user"
            part = Part(kind, text, call_id=part.call_id)
        elif recorded.text == part.text:
            part = part._replace(text=text, opaque=False)
        copy = recorded._replace(kind=kind, text=text, part=part, origin=id)
        if part is recorded.part or kind != recorded.kind:
            self.reshaped = True
        size = self._size_with(id, text) if tokens is None else tokens
        self._copies[id, text, tokens] = contents.add_block(copy, size, contents.estimated[id])
        return self._copies[id, text, tokens]

    def _size_with(self, id: int, text: str) -> int:
        return resized(self.sizing(id), self.counter.count(text))

    def restore(self, id: int) -> None:
        """Bring a block back as it was recorded."""
        if id in self._contents.altered:
            self._contents.alter(id, id, "restored")

    def write_summary(self, text: str, *, name: str, turn: int, place: float) -> None:
        contents, part = self._contents, Part("summary", text, name)
        message = Message("user", [part])
        block = Block(0, "summary", text, name, part=part, message=message, turn=turn, exchange=0, place=place)
        pieces = lay_out([block], self.request._replace(body={}), self.counter)
        count = self.counter.count(text)
        framing = min(MOST_SUMMARY_FRAMING, sum(piece.tokens for piece in pieces if piece.block == 0) - count)
        id = contents.add_block(block, count + max(0, framing), not self.counter.exact)
        contents.summaries.add(id)
        contents.changes.before_steps[id] = None
        contents.show(id, id, "compacted")
        self.reshaped = self.compacted = True

    def move(self, id: int, place: float | None) -> None:
        """Give a block a new place. None puts it back where it was recorded."""
        if place is None:
            self.places.pop(id, None)
        else:
            self.places[id] = place
        self._contents.changes.moved[id] = self.place(id)
        self._contents.effects += 1
        self.reshaped = True

    def cut_hidden(self, tokens: int) -> None:
        self._contents.hidden -= tokens
        self._contents.prompt -= tokens
        self._contents.effects += tokens > 0

    def was_absent(self, ids: Iterable[int]) -> None:
        """The last call went without these blocks, though they were held."""
        self._contents.changes.before_call.update(dict.fromkeys(ids))

    def stays_absent(self, ids: Iterable[int]) -> None:
        """Both the last call and this one go without these blocks, so nothing is recorded of them."""
        for id in ids:
            self._contents.changes.before_call.pop(id, None)

    @contextmanager
    def for_this_call_only(self) -> Iterator[None]:
        """What is evicted or rewritten inside this is back in the next call."""
        self._contents.temporary = True
        yield
        self._contents.temporary = False


StepFunction = Callable[[PolicyWindow], None]
"""What a step does at each call."""
