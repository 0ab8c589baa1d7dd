"""Sets block sizes against the usage in a log.

The growth between two reported prompts is the true size of what was added, and a final output count the true size of a
reply. Sizes bend to fit them as far as a tokenizer could be wrong. Any more than that is something that the log does
not show entering or leaving, and moves the hidden part.
"""

from collections.abc import Mapping, Sequence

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
    def __init__(self, keeps_thinking: bool) -> None:
        self.entries: list[Entry] = []
        self.tokens: list[int] = []
        self.estimated: list[bool] = []
        self.keeps_thinking = keeps_thinking
        self.visible = self.hidden = 0
        self.anchored = False
        self.true_tokens = self.guessed_tokens = PRIOR_TOKENS
        self.fixed: set[int] = set()
        """Blocks whose size stands, because an output count gave it or a call has held them."""
        self.thinking: dict[int, None] = {}
        self.dropped_thinking: set[int] = set()
        self.turn = 0

    def open(self, blocks: Sequence[Block], measured: Sizer) -> None:
        """Start from the measured sizes, but for those that earlier calls have settled."""
        tokens, estimated = list(measured.tokens), list(measured.estimated)
        for id in self.fixed if self.anchored else ():
            tokens[id], estimated[id] = self.tokens[id], self.estimated[id]
        self.blocks, self.measured, self.tokens, self.estimated = blocks, measured, tokens, estimated

    def enter(self, calls: Sequence[Call], use_usage: bool) -> None:
        for call, tail in zip(calls, self.measured.tails[len(self.entries) :], strict=False):
            self.entries.append(self._entry(call, tail, call.usage if use_usage else None))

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
        if self.anchored:
            self._scale(new)
        turn = self.turn
        for id in added:
            block = blocks[id]
            self.visible += tokens[id]
            self.turn = block.turn if block.turn > self.turn else self.turn
            if block.kind == "thinking":
                self.thinking[id] = None
        gap = usage.prompt - self.visible - tail - self.hidden if usage and self.anchored else None
        turned_away: Mapping[int, Reason] = NOTHING
        if self.thinking and self.turn != turn and (stale := self._stale_thinking(gap, new)):
            removed = {**removed, **self._drop(stale, set(added))}
            turned_away = {id: "thinking dropped" for id in added if id in stale}
            added, new = [id for id in added if id not in stale], [id for id in new if id not in stale]
        if usage:
            if self.anchored and not usage.rounded:
                self._absorb(usage.prompt - self.visible - tail - self.hidden, new)
            self.hidden = usage.prompt - self.visible - tail
            self.anchored = True
        self.fixed.update(new)
        reply, reported = self._size_reply(call.reply, usage), usage is not None and not usage.rounded
        approximate = not reported and (self.anchored or call.request.is_partial)
        return Entry(call, added, removed, tail, self.hidden, reply, reported, approximate, turned_away)

    def _stale_thinking(self, gap: int | None, new: Sequence[int]) -> set[int]:
        """The thinking that a new turn drops. Where the usage tells whether it did, that beats the model's rule."""
        if gap is None and self.keeps_thinking:
            return set()
        stale = {id for id in self.thinking if self.blocks[id].turn < self.turn}
        size = sum(self.tokens[id] for id in stale)
        if gap is not None and size > self._leeway(new):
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
                self.tokens[id] = round(self.measured.tokens[id] * self.true_tokens / self.guessed_tokens)

    def _leeway(self, ids: Sequence[int]) -> float:
        errors = (ESTIMATE_ERROR if self.measured.estimated[id] else COUNT_ERROR for id in ids)
        return sum(self.tokens[id] * error + FRAMING_ERROR for id, error in zip(ids, errors, strict=True))

    def _absorb(self, gap: int, new: Sequence[int]) -> None:
        """Give the new blocks as much of the gap as their own error explains."""
        opaque = [id for id in new if self.blocks[id].part.opaque]
        if opaque and gap > -sum(self.tokens[id] for id in opaque):
            self.visible += self._resize(opaque, gap)
        elif new and abs(gap) <= self._leeway(new) and gap > -sum(self.tokens[id] for id in new):
            self.visible += self._resize(new, gap)
            self._learn(new)

    def _size_reply(self, reply: Sequence[int], usage: Usage | None) -> int:
        if usage is None or usage.output is None or usage.rounded:
            return sum(map(self.tokens.__getitem__, reply))
        self._scale(reply)
        size = sum(self.tokens[id] for id in reply)
        if usage.output < size - self._leeway(reply):
            # A count taken while the reply was still streaming.
            return size
        thoughts = [id for id in reply if self.blocks[id].kind == "thinking"]
        said = [id for id in reply if id not in thoughts]
        gap = usage.output - (usage.thinking or 0) - sum(self.tokens[id] for id in said)
        if thoughts and usage.thinking is None:
            # A log holds a summary of the thinking or none of it, so thinking takes what the rest leaves.
            thinking, gap = max(gap, 0), min(gap, 0)
        else:
            thinking = usage.thinking or 0
        self._resize(thoughts, thinking - sum(self.tokens[id] for id in thoughts))
        self.fixed.update(thoughts)
        if abs(gap) <= self._leeway(said) and all(self.measured.estimated[id] for id in said):
            self._resize(said, gap)
            self.fixed.update(said)
            if not thoughts:
                self._learn(said)
        return usage.output

    def _resize(self, ids: Sequence[int], change: int) -> int:
        if change and ids:
            before = [self.tokens[id] for id in ids]
            for id, old, size in zip(ids, before, apportion(sum(before) + change, before), strict=True):
                self.tokens[id] = size
                self.estimated[id] = self.estimated[id] or size != old
        return change

    def _learn(self, ids: Sequence[int]) -> None:
        for id in ids:
            if self.measured.estimated[id]:
                self.true_tokens += self.tokens[id]
                self.guessed_tokens += self.measured.tokens[id]
