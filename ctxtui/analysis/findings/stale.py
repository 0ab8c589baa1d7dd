"""Old tool results that an app sends again at every call, and the call at which to clear them."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from ctxtui.analysis.cost.bill import Amounts, Bill, input_parts
from ctxtui.analysis.cost.money import bills, due_amounts
from ctxtui.analysis.findings.finding import Conversation, Effect, Fault, ids, share, total
from ctxtui.ledger.profile import BlockProfile, Profile
from ctxtui.policies.cutting import CLEARED
from ctxtui.policies.policy import make_step

STALE_CALLS = 10
STALE_TURNS = 3
FRESH_RESULTS = 3
STALE_TOKENS = 2_000
STALE_SHARE = 0.2
# Only hindsight would clear results just before the work ends.
CALLS_TO_COME = 10
# Sizing a cleared result can mean counting its text again, and all come to about the same size.
SIZED_RESULTS = 40


def stale_results(conversation: Conversation) -> Iterator[Fault]:
    """Clearing breaks the cache, so it is offered once. An agent's user cannot clear results, only compact."""
    profile, results = conversation.profile, conversation.of_kind["tool_result"]
    if conversation.controls.agent or total(results) < STALE_TOKENS:
        return
    results = sorted(results, key=lambda block: block.stays[0].first)
    stale_from = dict(_stale_from(profile, results))
    number = _best_call(profile, stale_from)
    if number is None:
        return
    held = [block for block in results if block.held_by(number)]
    stale = [block for block in held if stale_from.get(block.id, number + 1) <= number]
    keep = len(held) - len(stale)
    sizes = _cleared_sizes(conversation, ids(stale))
    stale = sorted((block for block in stale if sizes[block.id] < block.tokens), key=lambda block: -block.tokens)
    attached = (id for id in conversation.without(stale) if profile.blocks[id].kind in ("image", "document"))
    what = f"{len(stale):,} old tool results fill" if len(stale) > 1 else "An old tool result fills"
    fill = share(total(stale), profile.calls[number - 1])
    yield Fault(
        title=f"{what} {fill}",
        message=f"{what} {fill} of the prompt at call {number}.",
        fix=f"Clear all but the last {keep} results once, at call {number}. The model can call a tool again.",
        blocks=ids(stale),
        calls=[number],
        effect=Effect({id: sizes[id] for id in ids(stale)} | dict.fromkeys(attached, 0), number, estimated=True),
        steps=[make_step("clear-tool-results", keep=keep, at=number)],
        is_minor=number + CALLS_TO_COME > len(profile.calls),
        evidence=[
            f"Each is at least {STALE_CALLS} calls or {STALE_TURNS} turns old, and is sent again with every call.",
            "Each clearing breaks the cache, so clearing at every call can cost more than it saves.",
        ],
    )


def _cleared_sizes(conversation: Conversation, results: Sequence[int]) -> dict[int, int]:
    """Of many results, a sample is sized, and the others get its mean."""
    sample = results[:: len(results) // SIZED_RESULTS + 1]
    sizes = conversation.sizes_with(dict.fromkeys(sample, CLEARED))
    return dict.fromkeys(results, round(sum(sizes.values()) / max(1, len(sizes)))) | sizes


def _stale_from(profile: Profile, results: Sequence[BlockProfile]) -> Iterator[tuple[int, int]]:
    """Each result's id, and the call from which it is stale. The results are oldest first."""
    turns = list(accumulate((call.turn for call in profile.calls), max))
    for block, newer in zip(results, results[FRESH_RESULTS:], strict=False):
        aged = min(block.stays[0].first + STALE_CALLS, bisect_left(turns, block.block.turn + STALE_TURNS) + 1)
        yield block.id, max(aged, newer.stays[0].first)


def _best_call(profile: Profile, stale_from: Mapping[int, int]) -> int | None:
    """Where clearing saves most, by a rough reckoning that takes one pass. With no price, it counts tokens sent."""
    billed = bills(profile)
    rates = list(map(_rates, billed, due_amounts(profile))) if billed else [(1.0, 0.0)] * len(profile.calls)
    # What one token costs to send in all the calls up to each.
    paid = list(accumulate((resend for resend, _ in rates), initial=0.0))
    tokens, worth = [0] * (len(paid) + 1), [0.0] * (len(paid) + 1)
    for id, first in stale_from.items():
        block = profile.blocks[id]
        if first <= (last := block.stays[0].last):
            for number, sign in ((first, 1), (last + 1, -1)):
                tokens[number] += sign * block.tokens
                worth[number] += sign * block.tokens * paid[last]
    gains = {
        call.number: until_gone - stale * paid[call.number - 1] - (call.prompt - stale) * rewrite
        for call, stale, until_gone, (_, rewrite) in zip(
            profile.calls, accumulate(tokens[1:]), accumulate(worth[1:]), rates, strict=False
        )
        if stale >= max(STALE_TOKENS, STALE_SHARE * call.prompt)
    }
    return max(gains, key=gains.__getitem__, default=None)


def _rates(bill: Bill, amounts: Amounts) -> tuple[float, float]:
    """What an old token costs in this call, and how much more if the cache breaks there."""
    if not bill.due or not bill.prompt:
        return 0, 0
    read_usd, write_usd, plain_usd, _, _ = amounts
    if 2 * bill.cache_read < bill.prompt:
        return (read_usd + write_usd + plain_usd) / bill.prompt, 0
    read = read_usd / bill.cache_read
    _, rewritten, _ = input_parts(bill.price, bill.prompt, 0, bill.prompt, bill.hourly)
    return read, rewritten / bill.prompt - read
