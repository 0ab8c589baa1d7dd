"""Running totals over a sized thread: each call's prompt by category, and its reserve."""

from collections.abc import Sequence
from copy import copy
from operator import attrgetter, is_

from ctxtui.ledger.budget import Budget
from ctxtui.ledger.profile import CATEGORIES, CATEGORY_OF_KIND, CallProfile, Quality
from ctxtui.ledger.sized_thread import SizedThread, checkpoint_for
from ctxtui.priority import giving_way


class Totals:
    """Totals the calls of a thread. One that continues the last is resumed from a checkpoint.

    A saved checkpoint never changes, so this needs no lock.
    """

    def __init__(self) -> None:
        self._checkpoint: _RunningTotals | None = None

    def calls(self, sized: SizedThread, budget: Budget) -> Sequence[CallProfile]:
        saved = self._checkpoint
        totals = saved.copy() if saved and saved.can_resume(sized, budget) else _RunningTotals(budget)
        totals.add_calls(sized, checkpoint_for(len(sized.entries)))
        self._checkpoint = totals.copy()
        totals.add_calls(sized, len(sized.entries))
        return totals.calls


class _RunningTotals:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.calls: list[CallProfile] = []
        self.by_category = dict.fromkeys(CATEGORIES, 0)
        self.question_tokens: dict[int, int] = {}
        """By turn, the tokens of the user's own words that are held."""
        self.blocks_by_turn: dict[int, int] = {}
        self.turn = self.estimated_blocks = self.largest_reply = 0

    def copy(self) -> "_RunningTotals":
        other = copy(self)
        other.calls, other.by_category = self.calls.copy(), self.by_category.copy()
        other.question_tokens, other.blocks_by_turn = self.question_tokens.copy(), self.blocks_by_turn.copy()
        return other

    def can_resume(self, sized: SizedThread, budget: Budget) -> bool:
        done = len(self.calls)
        if budget != self.budget or not 0 < done <= len(sized.entries):
            return False
        return all(map(is_, map(attrgetter("entry"), self.calls), sized.entries))

    def add_calls(self, sized: SizedThread, end: int) -> None:
        """Total the calls up to `end`. This is a hot loop, hence the local names and positional arguments."""
        blocks, tokens, estimated, budget = sized.blocks, sized.tokens, sized.estimated, self.budget
        by_category, question_tokens, blocks_by_turn = self.by_category, self.question_tokens, self.blocks_by_turn
        calls, turn, estimated_blocks, largest_reply = self.calls, self.turn, self.estimated_blocks, self.largest_reply
        for entry in giving_way(sized.entries[len(calls) : end]):
            grew = 0
            for ids, sign in ((entry.removed, -1), (entry.added, 1)):
                for id in ids:
                    block, size = blocks[id], tokens[id] * sign
                    by_category[CATEGORY_OF_KIND[block.kind]] += size
                    estimated_blocks += estimated[id] * sign
                    blocks_by_turn[block.turn] = blocks_by_turn.get(block.turn, 0) + sign
                    if block.kind == "user":
                        question_tokens[block.turn] = question_tokens.get(block.turn, 0) + size
                    if sign > 0 and block.turn > turn:
                        turn = block.turn
                    if sign > 0 and block.origin is None:
                        grew += size
            while turn and not blocks_by_turn.get(turn):
                turn -= 1
            parts = by_category.copy()
            parts["message"] = question_tokens.get(turn, 0)
            parts["history"] -= parts["message"]
            # Framing is negative where a cut saved some. The largest category is big enough to take that.
            parts["message" if entry.framing >= 0 else max(parts, key=parts.__getitem__)] += entry.framing
            parts["hidden"] = entry.hidden
            prompt = sum(parts.values())
            rough = estimated_blocks > 0 or entry.approximate
            quality: Quality = "estimated" if rough else "counted"
            if entry.as_reported:
                quality = "reported"
            # A log often ends on a call that was never sent. Its one longest reply says little about that.
            ends_log = not entry.call.sent and calls and calls[-1].entry.as_reported
            reserve = budget.reserve_for(entry, calls[-1].entry.reply if ends_log else largest_reply, prompt)
            largest_reply = max(largest_reply, entry.reply)
            calls.append(
                CallProfile(len(calls) + 1, prompt, quality, parts, rough, reserve, budget.window, turn, grew, entry)
            )
        self.turn, self.estimated_blocks, self.largest_reply = turn, estimated_blocks, largest_reply
