"""A chat template can rewrite earlier turns, so a call's size is not the sum of sizes found in another call."""

from ctxtui.ledger.sized_thread import SizedThread
from ctxtui.ledger.sizes import lay_out
from ctxtui.models.token_counter import TokenCounter
from ctxtui.transcript import in_order

RECOUNTED_TOKENS = 500_000
# Laying out a block takes about as long as this many tokens do.
BLOCK_TOKENS = 50


def recount(sized: SizedThread, counter: TokenCounter) -> SizedThread:
    """Lay out each call on its own, last first, for as long as that stays quick. The rest become estimates."""
    if counter.framing.additive or any(entry.call.usage for entry in sized.entries):
        return sized
    held: set[int] = set()
    for entry in sized.entries:
        held.difference_update(entry.removed)
        held.update(entry.added)
    entries, spent = [], 0
    for entry in reversed(sized.entries):
        if spent > RECOUNTED_TOKENS:
            entries.append(entry._replace(approximate=True))
            continue
        prompt = sum(piece.tokens for piece in lay_out(in_order(sized.blocks, held), entry.call.request, counter))
        entries.append(entry._replace(framing=prompt - sum(sized.tokens[id] for id in held)))
        spent += prompt + BLOCK_TOKENS * len(held)
        held.difference_update(entry.added)
        held.update(entry.removed)
    return sized._replace(entries=entries[::-1])
