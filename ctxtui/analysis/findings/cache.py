"""A prompt that does not begin with the one before it, so that the provider's cache is of no use from there on."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ctxtui.analysis.diff import common_ends, difference
from ctxtui.analysis.findings.finding import Evidence, Finding
from ctxtui.ledger.profile import BlockProfile, CallProfile
from ctxtui.profiling.billing import asks_for_caching, cache_rule
from ctxtui.units import amount

SMALLEST_BREAK = 500
BREAK_SHARE = 0.1
# A miss that only the bill shows has to be large: there is less to be done about it.
SMALLEST_MISS = 20_000
MISSED_SHARE = 0.5
# These start a new prefix by design.
EXPECTED = ("compacted", "rewound", "thinking dropped")


class CacheBreak(NamedTuple):
    call: CallProfile
    tokens: int
    """What the call before had sent too, and this one could not read from the cache."""
    estimated: bool
    first: int
    """The first block to differ."""


class BreakCause(NamedTuple):
    words: str
    fix: str
    blocks: Sequence[int]
    details: Sequence[str] = ()


def broken_cache(evidence: Evidence) -> Iterator[Finding]:
    for found, explain in ((_edits, _edit_cause), (_misses, _miss_cause)):
        if breaks := list(found(evidence)):
            worst = max(reversed(breaks), key=lambda each: each.tokens)
            yield _finding(evidence, breaks, worst, explain(evidence, worst))


def _changed_calls(evidence: Evidence) -> Iterator[int]:
    """The calls that did more than add to the end. Most conversations have none, and need no closer look."""
    blocks, end = evidence.call.profile.sized.blocks, float("-inf")
    for call in evidence.calls_so_far:
        entry = call.entry
        changed = bool(entry.removed) and any(why not in EXPECTED for why in entry.removed.values())
        for id in entry.added:
            if (place := blocks[id].place) > end:
                end = place
            elif not entry.removed and call.number > 1:
                changed = True
        if changed and not call.compactions:
            yield call.number


def _edits(evidence: Evidence) -> Iterator[CacheBreak]:
    changed = set(_changed_calls(evidence))
    if not changed:
        return
    from ctxtui.analysis.cost.caching import prefixes

    profile = evidence.call.profile
    rule, tokens = cache_rule(profile.model.name), profile.sized.tokens
    if rule.marked and not asks_for_caching(profile.thread):
        return
    for call, prefix in zip(evidence.calls_so_far, prefixes(profile), strict=False):
        if call.number not in changed or prefix.broken_by is None or call.prompt < rule.minimum:
            continue
        entry, estimated = call.entry, call.parts_estimated
        new = sum(tokens[id] for id in entry.added if profile.blocks[id].entered == call.number)
        lost = call.prompt - prefix.shared - new - entry.framing
        if versions := _versions(evidence, call, prefix.broken_by):
            start, end = common_ends(*(block.text for block in versions))
            # A marked cache keeps a block whole or not at all.
            unchanged = start + end if rule.marked else end
            lost += versions[1].tokens * unchanged // max(1, len(versions[1].text))
            estimated = True
        if entry.as_reported and call.usage:
            # Trust the usage: an app may have sent something other than it logged.
            lost = min(lost, call.prompt - call.usage.cache_read)
        if lost >= max(SMALLEST_BREAK, BREAK_SHARE * call.prompt):
            yield CacheBreak(call, lost, estimated, prefix.broken_by)


def _versions(evidence: Evidence, call: CallProfile, first: int) -> tuple[BlockProfile, BlockProfile] | None:
    """The block as it was and as it became, if this call rewrote it."""
    blocks, entry = evidence.call.profile.blocks, call.entry
    like = blocks[first].block
    rewritten = [id for id, why in entry.removed.items() if why in ("rewritten", "dropped")]
    old, new = (
        [blocks[id] for id in ids if (blocks[id].kind, blocks[id].block.name) == (like.kind, like.name)]
        for ids in (rewritten, [id for id in entry.added if blocks[id].block.turn == like.turn or like.standing])
    )
    if not (old and new):
        return None
    return min(old, key=lambda block: block.block.place), min(new, key=lambda block: block.block.place)


def _edit_cause(evidence: Evidence, broken: CacheBreak) -> BreakCause:
    entry, blocks = broken.call.entry, evidence.call.profile.blocks
    first = blocks[broken.first]
    gone = {blocks[id].text for id in entry.removed}
    if first.text in gone and any(blocks[id].text == first.text for id in entry.added):
        return BreakCause(
            f"{evidence.name(first)} moved", "Send tools and documents in the same order each time.", [first.id]
        )
    if versions := _versions(evidence, broken.call, first.id):
        old, new = versions
        what = "the system prompt" if new.kind == "system" and new.block.standing else f"block {old.id}"
        fix = "Keep what varies, such as the time, out of earlier text: put it in the latest message."
        return BreakCause(f"{what} changed", fix, [new.id, old.id], [difference(old.text, new.text)])
    shortened = first.id if first.id in entry.removed else first.block.origin
    if shortened is not None and shortened in entry.removed:
        fix = "Trim in large steps and seldom, so that the prefix holds in between."
        return BreakCause(f"block {shortened} was {entry.removed[shortened]}", fix, [shortened])
    fix = "Add new text at the end, and settle the tools before the first call."
    return BreakCause(f"block {first.id} was put in before older text", fix, [first.id])


def _misses(evidence: Evidence) -> Iterator[CacheBreak]:
    """Calls that only added to the prompt, and that the bill shows to have missed a cache that was in use."""
    for before, call in pairwise(call for call in evidence.calls_so_far if call.entry.as_reported):
        had, usage, entry = before.usage, call.usage, call.entry
        if had and usage and entry.added and not entry.removed and usage.prompt >= had.prompt:
            cached = had.cache_read + had.cache_write
            missed = cached - usage.cache_read
            if before.number + 1 == call.number and missed >= max(SMALLEST_MISS, MISSED_SHARE * cached):
                yield CacheBreak(call, missed, estimated=False, first=entry.added[-1])


def _miss_cause(evidence: Evidence, broken: CacheBreak) -> BreakCause:
    before, after = evidence.calls_so_far[broken.call.number - 2].logged_model, broken.call.logged_model
    if before and after and before != after:
        fix = "Change models between conversations: each has a cache of its own."
        return BreakCause("the model changed", fix, [broken.first], [f"It went from {before} to {after}."])
    return BreakCause(
        "it had probably expired",
        "Compact or start afresh before a long pause, or use a cache that lives longer.",
        [broken.first],
        ["No logged text changed, so the cache had expired or text that is not in the log changed."],
    )


def _finding(evidence: Evidence, breaks: Sequence[CacheBreak], worst: CacheBreak, cause: BreakCause) -> Finding:
    details = list(cause.details)
    if worst.call.entry.as_reported and (usage := worst.call.usage):
        details.append(f"The provider read {usage.cache_read:,} of {usage.prompt:,} tokens from its cache.")
    if len(breaks) > 1:
        details.append(f"It has happened at {len(breaks):,} calls: {_price(evidence, breaks)} in all.")
    message = f"Call {worst.call.number} lost its cache ({_price(evidence, [worst])}): {cause.words}."
    return Finding("broken-cache", 0, cause.blocks, message, cause.fix, evidence=details)


def _price(evidence: Evidence, breaks: Sequence[CacheBreak]) -> str:
    """The tokens that missed the cache and, if there is a price, how much more they cost than a read."""
    from ctxtui.analysis.cost.bill import MILLION
    from ctxtui.analysis.cost.money import bills

    tokens = f"{amount(sum(each.tokens for each in breaks), any(each.estimated for each in breaks))} tokens"
    billed, extra = bills(evidence.call.profile), 0.0
    for each in breaks:
        if billed and (rates := billed[each.call.number - 1].rates).cache_read is not None:
            extra += each.tokens * ((rates.cache_write or rates.input) - rates.cache_read) / MILLION
    decimals = 2 if extra >= 0.01 else 4
    return f"{tokens}, ~${extra:,.{decimals}f}" if extra >= 0.0001 else tokens
