"""Reconciles the counted sizes of blocks with the usage in a log.

The growth between two reported prompts is the true size of what was added, and a final output count the true size of a
reply. Sizes are adjusted to match, by as much as a tokenizer could be wrong. A larger gap is text that the log does not
show, and goes to the hidden category, unless it shows that thinking was dropped or history cut.
"""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from itertools import filterfalse

from ctxtui.ledger.cuts import EXCESS_TOKENS, FALL_SHARE, likely_cut
from ctxtui.ledger.sized_thread import Entry
from ctxtui.ledger.sizes import Sizer, apportion
from ctxtui.ledger.thinking import ThinkingEvidence, ThinkingRule
from ctxtui.transcript import NOTHING, Block, Call, Reason, Usage

# How far a size may be off: a share of it, and some tokens of framing for each block.
ESTIMATE_ERROR = 0.4
COUNT_ERROR = 0.02
FRAMING_ERROR = 24
# The same for all of a captured request. A larger gap is text that the server added or cut.
WHOLE_REQUEST_ERROR = 0.15
# The scale of estimates starts at 1, with the weight of this many tokens of evidence.
PRIOR_TOKENS = 300
INFERRED = "the cut is inferred from the bill"


class Reconciler:
    """Turns calls into entries, in order, adjusting `tokens` as each call's usage is seen."""

    def __init__(self, thinking_rule: ThinkingRule) -> None:
        self.entries: list[Entry] = []
        self.tokens: list[int] = []
        self.estimated: list[bool] = []
        self.thinking_rule = thinking_rule
        self.visible = self.hidden = 0
        self.has_usage = False
        """Whether any call so far had usage."""
        self.reported_tokens = self.estimated_tokens = PRIOR_TOKENS
        """Their ratio scales new estimates."""
        self.fixed: set[int] = set()
        """Blocks whose size stands, because an output count gave it or a call has held them."""
        self.held: set[int] = set()
        """The log's blocks, less the thinking and the history that are found not to have been sent."""
        self.thinking: dict[int, None] = {}
        self.last_cut: Sequence[int] = ()
        """What the last reported prompt was taken to have lost."""
        self.model: str | None = None
        """That of the last reported prompt."""
        self.turn = 0

    def copy(self) -> "Reconciler":
        other = copy(self)
        other.entries, other.tokens, other.estimated = self.entries.copy(), self.tokens.copy(), self.estimated.copy()
        other.fixed, other.thinking = self.fixed.copy(), self.thinking.copy()
        other.held = self.held.copy()
        return other

    def start(self, blocks: Sequence[Block], measured: Sizer) -> None:
        """Start from the measured sizes, but for those that earlier calls have settled."""
        tokens, estimated = list(measured.tokens), list(measured.estimated)
        if self.has_usage:
            kept = min(len(tokens), len(self.tokens))
            tokens[:kept], estimated[:kept] = self.tokens[:kept], self.estimated[:kept]
            for id in filterfalse(self.fixed.__contains__, range(kept)):
                tokens[id], estimated[id] = measured.tokens[id], measured.estimated[id]
        self.blocks, self.measured, self.tokens, self.estimated = blocks, measured, tokens, estimated

    def add_calls(self, calls: Sequence[Call], use_usage: bool) -> None:
        for call, tail in zip(calls, self.measured.tails[len(self.entries) :], strict=False):
            self.entries.append(self._entry(call, tail, _measured(call) if use_usage else None))

    def _entry(self, call: Call, tail: int, usage: Usage | None) -> Entry:
        added, removed, turn, visible_before = call.added, call.removed, self.turn, self.visible
        if removed:
            removed = {id: why for id, why in removed.items() if id in self.held}
            self._release(removed)
            self.last_cut = [id for id in self.last_cut if id not in call.removed]
        new = [id for id in added if id not in self.fixed]
        if self.has_usage:
            self._scale(new)
        self._hold(added)
        # What the blocks should sum to, if nothing that the log lacks has changed.
        expected = usage.prompt - tail - self.hidden if usage and self.has_usage else None

        turned_away: Mapping[int, Reason] = NOTHING
        if self.thinking and (dropped := self._drop_thinking(call, expected, new, self.turn != turn)):
            turned_away = {id: "thinking dropped" for id in added if id in dropped}
            removed = {**removed, **dict.fromkeys(sorted(dropped - turned_away.keys()), "thinking dropped")}
            added, new = [id for id in added if id not in dropped], [id for id in new if id not in dropped]

        cut: Sequence[int] = ()
        if usage and expected is not None and not usage.rounded:
            if self.last_cut:
                added = [*added, *self._undo_cut(expected)]
            if self.visible - expected - self.hidden > EXCESS_TOKENS and (cut := self._cut(call, expected, added)):
                removed = {**removed, **dict.fromkeys(cut, "dropped")}
            else:
                self._absorb(expected - self.visible, new)
        elif usage and call.timing and not call.request.is_partial:
            self._absorb_first(usage.prompt - tail - self.visible, new)
        if usage:
            self.hidden = usage.prompt - self.visible - tail
            self.has_usage, self.model, self.last_cut = True, call.model, cut
        elif self.hidden < 0 and self.visible < visible_before:
            # The excess of the text over the bill lay in all of that text, and leaves with it.
            self.hidden = -min(self.visible, -self.hidden * self.visible // visible_before)

        self.fixed.update(new)
        reply, reported = self._size_reply(call.reply, usage), usage is not None and not usage.rounded
        approximate = not reported and (self.has_usage or call.request.is_partial)
        entry = Entry(call, added, removed, tail, self.hidden, reply, reported, approximate, turned_away)
        return entry._replace(is_cut_inferred=True, note=INFERRED) if cut else entry

    def _hold(self, ids: Sequence[int]) -> None:
        self.held.update(ids)
        for id in ids:
            block = self.blocks[id]
            self.visible += self.tokens[id]
            if block.turn > self.turn:
                self.turn = block.turn
            if block.kind == "thinking":
                self.thinking[id] = None

    def _release(self, ids: Collection[int]) -> None:
        self.held.difference_update(ids)
        for id in ids:
            self.visible -= self.tokens[id]
            self.thinking.pop(id, None)

    def _drop_thinking(self, call: Call, expected: int | None, new: Sequence[int], is_new_turn: bool) -> set[int]:
        """Release the thinking that this prompt does not hold: that of earlier turns, or that of the last reply."""
        dropped: set[int] = set()
        if is_new_turn:
            earlier = [id for id in self.thinking if self.blocks[id].turn < self.turn]
            self.thinking_rule = self.thinking_rule.at_new_turn(call.request, self._evidence(earlier, expected, new))
            if not self.thinking_rule.across_turns:
                dropped.update(earlier)
                self._release(earlier)
        if latest := [id for id in call.added if id in self.thinking]:
            self.thinking_rule = self.thinking_rule.after_reply(self._evidence(latest, expected, new))
            if not self.thinking_rule.keeps_latest(call.request):
                dropped.update(latest)
                self._release(latest)
        return dropped

    def _evidence(self, thinking: Sequence[int], expected: int | None, new: Sequence[int]) -> ThinkingEvidence | None:
        if expected is None:
            return None
        return ThinkingEvidence(expected - self.visible, self._sum(thinking), self._tolerance(new))

    def _cut(self, call: Call, expected: int, added: Sequence[int]) -> list[int]:
        """Release the history that the bill has no room for, if it shows that an agent cut some."""
        fall = self.visible - expected
        # A recorded request was sent whole.
        if call.request.body:
            return []
        # Another model counts the same text differently.
        if call.model != self.model and fall <= ESTIMATE_ERROR * (self.visible + self.hidden):
            return []
        # A bill that only grew too little may have had its newest text shortened instead.
        if fall <= max(self._sum(added), FALL_SHARE * self.visible):
            return []
        least = fall - self.hidden - EXCESS_TOKENS
        cut = likely_cut(self.blocks, self.tokens, self.held.difference(added), fall, least)
        self._release(cut)
        return cut

    def _undo_cut(self, expected: int) -> Sequence[int]:
        """A bill that rises again by all that it fell was one odd call's, and no cut."""
        if expected - self.visible < (1 - FALL_SHARE) * self._sum(self.last_cut):
            return ()
        self._hold(self.last_cut)
        return self.last_cut

    def _sum(self, ids: Sequence[int]) -> int:
        return sum(map(self.tokens.__getitem__, ids))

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

    def _absorb_first(self, gap: int, new: Sequence[int]) -> None:
        """A capture leaves nothing out, so a small gap at its first bill is the error of our estimates."""
        estimates = [id for id in new if self.measured.estimated[id]]
        if abs(gap) <= WHOLE_REQUEST_ERROR * self._sum(estimates):
            self.visible += self._resize(estimates, gap)
            self._learn(estimates)

    def _size_reply(self, reply: Sequence[int], usage: Usage | None) -> int:
        """The size of a reply. Where its output count is final, its blocks are adjusted to that."""
        if usage is None or usage.output is None or usage.rounded:
            return self._sum(reply)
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
        is_plausible = abs(gap) <= self._tolerance(answer) and gap > -self._sum(answer)
        if is_plausible and all(self.measured.estimated[id] for id in answer):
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
