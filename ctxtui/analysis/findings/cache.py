"""A prompt that does not begin with the one before it, so that the provider's cache is of no use from there on."""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from ctxtui.analysis.findings.finding import Finding, Subject, figure, total
from ctxtui.analysis.naming import opening
from ctxtui.ledger.profile import BlockProfile, CallProfile

# No provider caches a shorter prefix than about this.
SMALLEST_PREFIX = 1_024
# A miss that the log does not explain has to be large: some of the latest turn is often not cached yet.
SMALLEST_MISS = 8_000
MISSED_SHARE = 0.5
# Each break takes a pass over its window to size.
SIZED_BREAKS = 4
# These start a new prefix by design.
EXPECTED = ("compacted", "rewound", "thinking dropped")
CONTEXT_CHARACTERS = 20


class Break(NamedTuple):
    call: CallProfile
    tokens: int
    """What the call before had sent, and this one had to send afresh."""
    estimated: bool
    blocks: list[int]
    cause: str
    fix: str
    evidence: list[str]


def broken_cache(subject: Subject) -> Iterator[Finding]:
    changed = list(_changed_calls(subject))
    sized = (_edit(subject, call) for call in islice(reversed(changed), SIZED_BREAKS))
    edit = next((each for each in sized if each and each.tokens >= SMALLEST_PREFIX), None)
    if edit:
        yield _finding(subject, edit, f"Earlier text changes at {len(changed):,} calls so far." * (len(changed) > 1))
    if misses := list(_misses(subject)):
        all_told = f"{len(misses):,} calls so far missed it, by {sum(miss.tokens for miss in misses):,} tokens in all."
        yield _finding(subject, max(misses, key=lambda miss: miss.tokens), all_told * (len(misses) > 1))


def _changed_calls(subject: Subject) -> Iterator[CallProfile]:
    """The calls that did more than add to the end."""
    blocks, end = subject.profile.stream.blocks, float("-inf")
    for call in subject.profile.calls[: subject.number]:
        entry = call.entry
        places = [blocks[id].place for id in entry.added]
        if entry.removed:
            if not entry.call.compactions and any(why not in EXPECTED for why in entry.removed.values()):
                yield call
            end = max(places, default=end)
        elif places:
            if min(places) < end:
                yield call
            end = max(end, *places)


def _edit(subject: Subject, call: CallProfile) -> Break | None:
    before, after = subject.profile.window(call.call - 1), subject.profile.window(call.call)
    pairs = enumerate(zip(before, after, strict=False))
    at = next((at for at, (old, new) in pairs if (old.kind, old.text) != (new.kind, new.text)), None)
    if at is None:
        return None
    old, new = before[at], after[at]
    texts = {block.text for block in before[at:]}
    tokens = total(block for block in after[at:] if block.text in texts)
    reason = call.entry.removed.get(old.id)
    evidence = []
    if reason in ("evicted", "clipped", "cleared") or (reason == "dropped" and new.id not in call.entry.added):
        blocks, cause = [old.id], f"block {old.id} was {reason}"
        fix = "Trim in large steps and seldom, so that the prefix holds in between."
    elif new.text in texts:
        blocks, cause, fix = [new.id], f"block {new.id} moved", "Send tools and documents in the same order every time."
    elif reason is None:
        blocks, cause = [new.id], f"block {new.id} was put in before older text"
        fix = "Add new text at the end, and settle the tools before the first call."
    else:
        what = "the system prompt" if old.kind == "system" and old.block.standing else f"block {old.id}"
        blocks, cause = [new.id, old.id], f"{what} changed"
        fix = "Keep what varies, such as the time, out of earlier text: put it in the latest message."
        evidence.append(_difference(old, new))
    estimated = call.parts_estimated
    if (usage := call.entry.call.usage) and call.entry.as_reported and usage.cache_read:
        # The bill knows better: an app may have sent something other than it logged.
        tokens = min(tokens, usage.prompt - usage.cache_read - call.grew + new.tokens)
        evidence.append(f"The provider read {usage.cache_read:,} of {usage.prompt:,} tokens from its cache.")
    return Break(call, tokens, estimated, blocks, cause, fix, evidence)


def _common_start(old: str, new: str) -> str:
    return old[: next((at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), len(new))]


def _difference(old: BlockProfile, new: BlockProfile) -> str:
    start = max(0, len(_common_start(old.text, new.text)) - CONTEXT_CHARACTERS)
    was, now = ("…" * bool(start) + opening(block.text[start:], 3 * CONTEXT_CHARACTERS) for block in (old, new))
    return f"“{was}” became “{now}”"


def _misses(subject: Subject) -> Iterator[Break]:
    """Calls that only added to the prompt, and that the bill shows to have missed a cache that was in use."""
    for before, call in pairwise(subject.profile.calls[: subject.number]):
        had, usage = before.entry.call.usage, call.entry.call.usage
        if not (had and usage and call.entry.as_reported) or call.entry.removed or usage.prompt < had.prompt:
            continue
        cached = had.cache_read + had.cache_write
        if (missed := cached - usage.cache_read) < max(SMALLEST_MISS, MISSED_SHARE * cached):
            continue
        models = before.entry.call.model, call.entry.call.model
        cause, fix = (
            "it had expired, or text that is not in the log changed",
            "Compact before a long pause, or pay for a longer-lived cache.",
        )
        if all(models) and models[0] != models[1]:
            cause, fix = (
                f"the model changed to {models[1]}",
                "Change models between conversations: each has its own cache.",
            )
        read = f"The provider read {usage.cache_read:,} tokens from its cache; the call before left {cached:,} there."
        yield Break(call, missed, False, list(call.entry.added[-1:]), cause, fix, [read])


def _finding(subject: Subject, broken: Break, how_often: str) -> Finding:
    from ctxtui.models.prices import listed_price

    cost = f"{figure(broken.tokens, broken.estimated)} tokens"
    price = listed_price(subject.profile.model.name)
    rates = price.at(broken.call.prompt) if price else None
    if rates and rates.cache_read is not None:
        usage = broken.call.entry.call.usage
        paid = (rates.cache_write if usage and usage.cache_write else None) or rates.input
        dollars = broken.tokens * (paid - rates.cache_read) / 1e6
        cost += f", ~${dollars:,.{2 if dollars >= 0.1 else 4}f}"
    return Finding(
        "broken-cache",
        0,
        broken.blocks,
        f"Call {broken.call.call} lost the cache ({cost}): {broken.cause}.",
        broken.fix,
        evidence=[*broken.evidence, *filter(None, [how_often])],
    )
