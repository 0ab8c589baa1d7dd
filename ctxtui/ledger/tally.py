"""Running sums over a stream: each call's parts, set against the window."""

from collections.abc import Sequence

from ctxtui.ledger.budget import Budget
from ctxtui.ledger.profile import PART_OF_KIND, PARTS, CallProfile, Quality
from ctxtui.ledger.stream import Stream


def tally(stream: Stream, budget: Budget) -> Sequence[CallProfile]:
    blocks, tokens, estimated = stream.blocks, stream.tokens, stream.estimated
    sums = dict.fromkeys(PARTS, 0)
    questions: dict[int, int] = {}  # the user's words in each turn held
    held_by_turn: dict[int, int] = {}
    turn = guesses = largest_reply = 0
    calls = []
    for number, entry in enumerate(stream.entries, 1):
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
                    turn = max(turn, block.turn)
                    grew += size if block.origin is None else 0
        while turn and not held_by_turn.get(turn):
            turn -= 1
        parts = sums.copy()
        question = questions.get(turn, 0)
        parts["history"] -= question
        parts["message"] = question + entry.framing
        parts["hidden"] = entry.hidden
        prompt = sum(parts.values())
        approximate = guesses > 0 or entry.approximate
        quality: Quality = "reported" if entry.as_reported else "estimated" if approximate else "counted"
        reserve = budget.reserve_for(entry, largest_reply, prompt)
        largest_reply = max(largest_reply, entry.reply)
        calls.append(
            CallProfile(number, prompt, quality, parts, approximate, reserve, budget.window, turn, grew, entry)
        )
    return calls
