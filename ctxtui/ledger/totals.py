"""Running sums over a stream: each call's parts, set against the window."""

from collections.abc import Sequence

from ctxtui.forking import forked
from ctxtui.ledger.budget import Budget
from ctxtui.ledger.checkpoint import settled
from ctxtui.ledger.profile import PART_OF_KIND, PARTS, CallProfile, Quality
from ctxtui.ledger.sized_thread import SizedThread


class Totals:
    def __init__(self) -> None:
        self._checkpoint: _Sums | None = None

    def calls(self, sized: SizedThread, budget: Budget) -> Sequence[CallProfile]:
        saved, entries = self._checkpoint, sized.entries
        done = len(saved.calls) if saved and saved.budget == budget else 0
        resumes = saved and 0 < done <= len(entries) and saved.calls[-1].entry is entries[done - 1]
        sums = forked(saved) if saved and resumes else _Sums(budget)
        sums.add(sized, settled(len(entries)))
        self._checkpoint = forked(sums)
        sums.add(sized, len(entries))
        return sums.calls


class _Sums:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.calls: list[CallProfile] = []
        self.parts = dict.fromkeys(PARTS, 0)
        self.questions: dict[int, int] = {}
        """The user's words in each turn held."""
        self.held_by_turn: dict[int, int] = {}
        self.turn = self.guesses = self.largest_reply = 0

    def add(self, sized: SizedThread, end: int) -> None:
        blocks, tokens, estimated, budget = sized.blocks, sized.tokens, sized.estimated, self.budget
        sums, questions, held_by_turn, calls = self.parts, self.questions, self.held_by_turn, self.calls
        turn, guesses, largest_reply = self.turn, self.guesses, self.largest_reply
        for entry in sized.entries[len(calls) : end]:
            grew = 0
            for ids, sign in ((entry.removed, -1), (entry.added, 1)):
                for id in ids:
                    block, size = blocks[id], tokens[id] * sign
                    sums[PART_OF_KIND[block.kind]] += size
                    guesses += estimated[id] * sign
                    held_by_turn[block.turn] = held_by_turn.get(block.turn, 0) + sign
                    if block.kind == "user":
                        questions[block.turn] = questions.get(block.turn, 0) + size
                    if sign > 0:
                        turn = block.turn if block.turn > turn else turn
                        grew += size if block.origin is None else 0
            while turn and not held_by_turn.get(turn):
                turn -= 1
            parts = sums.copy()
            question = questions.get(turn, 0)
            parts["history"] -= question
            parts["message"] = question
            # Framing that a cut saved is taken off the largest part, which can bear it.
            parts["message" if entry.framing >= 0 else max(parts, key=parts.__getitem__)] += entry.framing
            parts["hidden"] = entry.hidden
            prompt = sum(parts.values())
            rough = guesses > 0 or entry.approximate
            quality: Quality = "reported" if entry.as_reported else "estimated" if rough else "counted"
            reserve = budget.reserve_for(entry, largest_reply, prompt)
            largest_reply = max(largest_reply, entry.reply)
            calls.append(
                CallProfile(len(calls) + 1, prompt, quality, parts, rough, reserve, budget.window, turn, grew, entry)
            )
        self.turn, self.guesses, self.largest_reply = turn, guesses, largest_reply
