"""Reconciles the counted sizes of blocks with the usage in a log.

The growth between two reported prompts is the true size of what was added, and a final output count the true size of a
reply. Sizes are adjusted to match, by as much as a tokenizer could be wrong. A larger gap is text that the log does not
show, and goes to the hidden category.
"""

from collections.abc import Mapping, Sequence
from copy import copy

from ctxtui.ledger.sized_thread import Entry
from ctxtui.ledger.sizes import Sizer, apportion
from ctxtui.transcript import NOTHING, Block, Call, Reason, Usage

# How far a size may be off: a share of it, and some tokens of framing for each block.
ESTIMATE_ERROR = 0.4
COUNT_ERROR = 0.02
FRAMING_ERROR = 24
# The scale of estimates starts at 1, with the weight of this many tokens of evidence.
PRIOR_TOKENS = 300


class Reconciler:
    """Turns calls into entries, in order, adjusting `tokens` as each call's usage is seen."""

    def __init__(self, keeps_thinking: bool) -> None:
        self.entries: list[Entry] = []
        self.tokens: list[int] = []
        self.estimated: list[bool] = []
        self.keeps_thinking = keeps_thinking
        self.visible = self.hidden = 0
        self.has_usage = False
        """Whether any call so far had usage."""
        self.reported_tokens = self.estimated_tokens = PRIOR_TOKENS
        """Their ratio scales new estimates."""
        self.fixed: set[int] = set()
        """Blocks whose size stands, because an output count gave it or a call has held them."""
        self.thinking: dict[int, None] = {}
        self.dropped_thinking: set[int] = set()
        self.turn = 0

    def copy(self) -> "Reconciler":
        other = copy(self)
        other.entries, other.tokens, other.estimated = self.entries.copy(), self.tokens.copy(), self.estimated.copy()
        other.fixed, other.thinking = self.fixed.copy(), self.thinking.copy()
        other.dropped_thinking = self.dropped_thinking.copy()
        return other

    def start(self, blocks: Sequence[Block], measured: Sizer) -> None:
        """Start from the measured sizes, but for those that earlier calls have settled."""
        tokens, estimated = list(measured.tokens), list(measured.estimated)
        if self.has_usage:
            for id in self.fixed:
                tokens[id], estimated[id] = self.tokens[id], self.estimated[id]
        self.blocks, self.measured, self.tokens, self.estimated = blocks, measured, tokens, estimated

    def add_calls(self, calls: Sequence[Call], use_usage: bool) -> None:
        for call, tail in zip(calls, self.measured.tails[len(self.entries) :], strict=False):
            self.entries.append(self._entry(call, tail, _measured(call) if use_usage else None))

    def _entry(self, call: Call, tail: int, usage: Usage | None) -> Entry:
        tokens, blocks = self.tokens, self.blocks
        added, removed = call.added, call.removed
        if removed:
            removed = {id: why for id, why in removed.items() if id not in self.dropped_thinking}
            self.dropped_thinking.difference_update(call.removed)
            for id in removed:
                self.visible -= tokens[id]
                self.thinking.pop(id, None)
        new = [id for id in added if id not in self.fixed]
        if self.has_usage:
            self._scale(new)
        turn = self.turn
        for id in added:
            block = blocks[id]
            self.visible += tokens[id]
            if block.turn > self.turn:
                self.turn = block.turn
            if block.kind == "thinking":
                self.thinking[id] = None
        gap = usage.prompt - self.visible - tail - self.hidden if usage and self.has_usage else None
        turned_away: Mapping[int, Reason] = NOTHING
        if self.thinking and self.turn != turn and (stale := self._stale_thinking(gap, new)):
            removed = {**removed, **self._drop(stale, set(added))}
            turned_away = {id: "thinking dropped" for id in added if id in stale}
            added, new = [id for id in added if id not in stale], [id for id in new if id not in stale]
        if usage:
            if self.has_usage and not usage.rounded:
                self._absorb(usage.prompt - self.visible - tail - self.hidden, new)
            self.hidden = usage.prompt - self.visible - tail
            self.has_usage = True
        self.fixed.update(new)
        reply, reported = self._size_reply(call.reply, usage), usage is not None and not usage.rounded
        approximate = not reported and (self.has_usage or call.request.is_partial)
        return Entry(call, added, removed, tail, self.hidden, reply, reported, approximate, turned_away)

    def _stale_thinking(self, gap: int | None, new: Sequence[int]) -> set[int]:
        """The thinking that a new turn drops. Where the usage tells whether it did, that beats the model's rule."""
        if gap is None and self.keeps_thinking:
            return set()
        stale = {id for id in self.thinking if self.blocks[id].turn < self.turn}
        size = sum(self.tokens[id] for id in stale)
        if gap is not None and size > self._tolerance(new):
            self.keeps_thinking = abs(gap) < abs(gap + size)
        return set() if self.keeps_thinking else stale

    def _drop(self, stale: set[int], just_added: set[int]) -> dict[int, Reason]:
        for id in stale:
            self.visible -= self.tokens[id]
            del self.thinking[id]
        self.dropped_thinking |= stale
        return dict.fromkeys(sorted(stale - just_added), "thinking dropped")

    def _scale(self, ids: Sequence[int]) -> None:
        for id in ids:
            if self.measured.estimated[id]:
                self.tokens[id] = round(self.measured.tokens[id] * self.reported_tokens / self.estimated_tokens)

    def _tolerance(self, ids: Sequence[int]) -> float:
        """By how many tokens the sizes of these blocks may be wrong."""
        errors = (ESTIMATE_ERROR if self.measured.estimated[id] else COUNT_ERROR for id in ids)
        return sum(self.tokens[id] * error + FRAMING_ERROR for id, error in zip(ids, errors, strict=True))

    def _absorb(self, gap: int, new: Sequence[int]) -> None:
        """Give the new blocks as much of the gap as their own error explains."""
        opaque = [id for id in new if self.blocks[id].part.opaque]
        if opaque and gap > -sum(self.tokens[id] for id in opaque):
            self.visible += self._resize(opaque, gap)
        elif new and abs(gap) <= self._tolerance(new) and gap > -sum(self.tokens[id] for id in new):
            self.visible += self._resize(new, gap)
            self._learn(new)

    def _size_reply(self, reply: Sequence[int], usage: Usage | None) -> int:
        """The size of a reply. Where its output count is final, its blocks are adjusted to that."""
        if usage is None or usage.output is None or usage.rounded:
            return sum(map(self.tokens.__getitem__, reply))
        self._scale(reply)
        size = sum(self.tokens[id] for id in reply)
        if usage.output < size - self._tolerance(reply):
            # A count taken while the reply was still streaming.
            return size
        thoughts = [id for id in reply if self.blocks[id].kind == "thinking"]
        answer = [id for id in reply if id not in thoughts]
        gap = usage.output - (usage.thinking or 0) - sum(self.tokens[id] for id in answer)
        if thoughts and usage.thinking is None:
            # A log holds a summary of the thinking or none of it, so thinking takes what the rest leaves.
            thinking, gap = max(gap, 0), min(gap, 0)
        else:
            thinking = usage.thinking or 0
        self._resize(thoughts, thinking - sum(self.tokens[id] for id in thoughts))
        self.fixed.update(thoughts)
        if abs(gap) <= self._tolerance(answer) and all(self.measured.estimated[id] for id in answer):
            self._resize(answer, gap)
            self.fixed.update(answer)
            if not thoughts:
                self._learn(answer)
        return usage.output

    def _resize(self, ids: Sequence[int], change: int) -> int:
        if change and ids:
            before = [self.tokens[id] for id in ids]
            for id, old, size in zip(ids, before, apportion(sum(before) + change, before), strict=True):
                self.tokens[id] = size
                self.estimated[id] = self.estimated[id] or size != old
        return change

    def _learn(self, ids: Sequence[int]) -> None:
        """Update the scale of estimates from blocks whose true size is now known."""
        for id in ids:
            if self.measured.estimated[id]:
                self.reported_tokens += self.tokens[id]
                self.estimated_tokens += self.measured.tokens[id]


def _measured(call: Call) -> Usage | None:
    """The server may have counted a prompt that it then refused."""
    if call.failure and call.failure.prompt:
        return Usage(call.failure.prompt)
    return call.usage
