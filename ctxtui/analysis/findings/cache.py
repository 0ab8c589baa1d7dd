"""A prompt that does not begin with the one before it, so that the provider's cache is of no use from there on."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ctxtui.analysis.diff import common_ends, difference
from ctxtui.analysis.findings.finding import Evidence, Finding, figure
from ctxtui.ledger.profile import BlockProfile, CallProfile

SMALLEST_BREAK = 500
BREAK_SHARE = 0.1
# A miss that only the bill shows has to be large: there is less to be done about it.
SMALLEST_MISS = 20_000
MISSED_SHARE = 0.5
# These start a new prefix by design.
EXPECTED = ("compacted", "rewound", "thinking dropped")


class Break(NamedTuple):
    call: CallProfile
    tokens: int
    """What the call before had sent too, and this one could not read from the cache."""
    estimated: bool
    first: int
    """The first block to differ."""


class Cause(NamedTuple):
    words: str
    fix: str
    blocks: Sequence[int]
    evidence: Sequence[str] = ()


def broken_cache(subject: Evidence) -> Iterator[Finding]:
    for found, explain in ((_edits, _edit_cause), (_misses, _miss_cause)):
        if breaks := list(found(subject)):
            worst = max(reversed(breaks), key=lambda each: each.tokens)
            yield _finding(subject, breaks, worst, explain(subject, worst))


def _changed_calls(subject: Evidence) -> Iterator[int]:
    """The calls that did more than add to the end. Most conversations have none, and need no closer look."""
    blocks, end = subject.profile.sized.blocks, float("-inf")
    for number, entry in enumerate(subject.profile.sized.entries[: subject.number], 1):
        changed = bool(entry.removed) and any(why not in EXPECTED for why in entry.removed.values())
        for id in entry.added:
            if (place := blocks[id].place) > end:
                end = place
            elif not entry.removed and number > 1:
                changed = True
        if changed and not entry.call.compactions:
            yield number


def _edits(subject: Evidence) -> Iterator[Break]:
    changed = set(_changed_calls(subject))
    if not changed:
        return
    from ctxtui.analysis.cost.caching import asks_for_caching, cache_rule, prefixes

    profile = subject.profile
    rule, tokens = cache_rule(profile.model.name), profile.sized.tokens
    if rule.marked and not asks_for_caching(profile.thread):
        return
    for call, prefix in zip(profile.calls[: subject.number], prefixes(profile), strict=False):
        if call.call not in changed or prefix.broken_by is None or call.prompt < rule.minimum:
            continue
        entry, estimated = call.entry, call.parts_estimated
        new = sum(tokens[id] for id in entry.added if profile.blocks[id].entered == call.call)
        lost = call.prompt - prefix.shared - new - entry.framing
        if versions := _versions(subject, call, prefix.broken_by):
            start, end = common_ends(*(block.text for block in versions))
            # A marked cache keeps a block whole or not at all.
            lost += versions[1].tokens * (end + start * rule.marked) // max(1, len(versions[1].text))
            estimated = True
        if entry.as_reported and entry.call.usage:
            # The bill knows better: an app may have sent something other than it logged.
            lost = min(lost, call.prompt - entry.call.usage.cache_read)
        if lost >= max(SMALLEST_BREAK, BREAK_SHARE * call.prompt):
            yield Break(call, lost, estimated, prefix.broken_by)


def _versions(subject: Evidence, call: CallProfile, first: int) -> tuple[BlockProfile, BlockProfile] | None:
    """The block as it was and as it became, if this call rewrote it."""
    blocks, entry = subject.profile.blocks, call.entry
    like = blocks[first].block
    rewritten = [id for id, why in entry.removed.items() if why in ("rewritten", "dropped")]
    old, new = (
        [blocks[id] for id in ids if (blocks[id].kind, blocks[id].block.name) == (like.kind, like.name)]
        for ids in (rewritten, [id for id in entry.added if blocks[id].block.turn == like.turn or like.standing])
    )
    if not (old and new):
        return None
    return min(old, key=lambda block: block.block.place), min(new, key=lambda block: block.block.place)


def _edit_cause(subject: Evidence, broken: Break) -> Cause:
    entry, blocks = broken.call.entry, subject.profile.blocks
    first = blocks[broken.first]
    gone = {blocks[id].text for id in entry.removed}
    if first.text in gone and any(blocks[id].text == first.text for id in entry.added):
        return Cause(
            f"{subject.name(first)} moved", "Send tools and documents in the same order each time.", [first.id]
        )
    if versions := _versions(subject, broken.call, first.id):
        old, new = versions
        what = "the system prompt" if new.kind == "system" and new.block.standing else f"block {old.id}"
        fix = "Keep what varies, such as the time, out of earlier text: put it in the latest message."
        return Cause(f"{what} changed", fix, [new.id, old.id], [difference(old.text, new.text)])
    shortened = first.id if first.id in entry.removed else first.block.origin
    if shortened is not None and shortened in entry.removed:
        fix = "Trim in large steps and seldom, so that the prefix holds in between."
        return Cause(f"block {shortened} was {entry.removed[shortened]}", fix, [shortened])
    fix = "Add new text at the end, and settle the tools before the first call."
    return Cause(f"block {first.id} was put in before older text", fix, [first.id])


def _misses(subject: Evidence) -> Iterator[Break]:
    """Calls that only added to the prompt, and that the bill shows to have missed a cache that was in use."""
    for before, call in pairwise(call for call in subject.profile.calls[: subject.number] if call.entry.as_reported):
        had, usage, entry = before.entry.call.usage, call.usage, call.entry
        if had and usage and entry.added and not entry.removed and usage.prompt >= had.prompt:
            cached = had.cache_read + had.cache_write
            if before.number + 1 == call.call and cached - usage.cache_read >= max(
                SMALLEST_MISS, MISSED_SHARE * cached
            ):
                yield Break(call, cached - usage.cache_read, False, entry.added[-1])


def _miss_cause(subject: Evidence, broken: Break) -> Cause:
    before, made = subject.profile.calls[broken.call.call - 2].entry.call, broken.call.entry.call
    if before.model and made.model and before.model != made.model:
        fix = "Change models between conversations: each has a cache of its own."
        return Cause("the model changed", fix, [broken.first], [f"It went from {before.model} to {made.model}."])
    return Cause(
        "it had probably expired",
        "Compact or start afresh before a long pause, or use a cache that lives longer.",
        [broken.first],
        ["No logged text changed, so the cache had expired or text that is not in the log changed."],
    )


def _finding(subject: Evidence, breaks: Sequence[Break], worst: Break, cause: Cause) -> Finding:
    evidence = list(cause.evidence)
    if worst.call.entry.as_reported and (usage := worst.call.usage):
        evidence.append(f"The provider read {usage.cache_read:,} of {usage.prompt:,} tokens from its cache.")
    if len(breaks) > 1:
        evidence.append(f"It has happened at {len(breaks):,} calls: {_price(subject, breaks)} in all.")
    message = f"Call {worst.call.call} lost its cache ({_price(subject, [worst])}): {cause.words}."
    return Finding("broken-cache", 0, cause.blocks, message, cause.fix, evidence=evidence)


def _price(subject: Evidence, breaks: Sequence[Break]) -> str:
    """The tokens, and what they cost over the rate for a read. With no price, the cost is the time to prefill them."""
    from ctxtui.analysis.cost.money import MILLION, bills

    tokens = f"{figure(sum(each.tokens for each in breaks), any(each.estimated for each in breaks))} tokens"
    billed, extra = bills(subject.profile), 0.0
    for each in breaks:
        if billed and (rates := billed[each.call.call - 1].rates).cache_read is not None:
            extra += each.tokens * ((rates.cache_write or rates.input) - rates.cache_read) / MILLION
    return f"{tokens}, ~${extra:,.{2 if extra >= 0.01 else 4}f}" if extra >= 0.0001 else tokens
