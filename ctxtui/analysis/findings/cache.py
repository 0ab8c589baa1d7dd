"""Calls that paid again for text that the provider's cache had held: it had changed, or it had expired."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ctxtui.analysis.cost.bill import Bill
from ctxtui.analysis.cost.caching import LONG_LIFE, SHORT_LIFE, Prefix, cache_life, pause_before, prefixes
from ctxtui.analysis.cost.money import bills
from ctxtui.analysis.diff import common_ends, difference
from ctxtui.analysis.findings.compacting import ASSUMED_SUMMARY
from ctxtui.analysis.findings.finding import Conversation, Effect, Fault
from ctxtui.analysis.findings.pricing import usd_saved
from ctxtui.analysis.findings.uncached import never_cached
from ctxtui.ledger.profile import BlockProfile, CallProfile, Profile
from ctxtui.priority import giving_way
from ctxtui.profiling.billing import Tariff, billing_of
from ctxtui.units import amount, counted, dollars

SMALLEST_BREAK = 500
BREAK_SHARE = 0.1
# A miss that nothing explains has to be large: there is less to be done about it.
SMALLEST_MISS = 20_000
MISSED_SHARE = 0.5
# These start a new prefix by design.
EXPECTED = ("compacted", "rewound", "thinking dropped")
# The advice for a history that is trimmed at every call is to trim it at one call in this many.
TRIM_EVERY = 4
# A message that came more seconds than this after the cache expired followed a break, which nobody skips for a cache.
JUST_LATE = 300


class Cause(NamedTuple):
    title: str
    app: str = ""
    agent: str = ""
    """The fixes. With none for an agent, its user is not told. An expiry's are chosen by their price."""


ONE_MODEL = "Use the later model from the first message: each has a cache of its own."
REWRITTEN = Cause(
    "Changing text breaks the cache",
    "Keep what varies, such as the time, out of earlier text: put it in the latest message.",
)
REORDERED = Cause("Reordering breaks the cache", "Send tools and documents in the same order each time.")
TOOLS = Cause(
    "Changing tools break the cache",
    "Settle the tools before the first call, and keep them.",
    "Connect MCP servers and change settings between conversations, not during one.",
)
INSERTED = Cause("Inserted text breaks the cache", "Add new text at the end of the prompt.")
TRIMMED = Cause(
    "Trimming breaks the cache",
    f"Trim {TRIM_EVERY} times as much at once, so that the cache holds until the next trim.",
)
MODEL = Cause("A new model lost the cache", ONE_MODEL, ONE_MODEL)
UNLOGGED = Cause("A setup change lost the cache", "Keep the system prompt and the tools as they were.")
EXPIRED = Cause("The cache expired in a pause")
MISSED = Cause(
    "The provider's cache missed",
    "Send the calls to one server, with no pause of over 5 minutes. OpenAI routes them by prompt_cache_key.",
)


class CacheBreak(NamedTuple):
    call: CallProfile
    tokens: int
    """What the call before had sent too, and this one could not read from the cache."""
    cause: Cause
    words: str
    blocks: Sequence[int] = ()
    """Where the prompt first differs. For a rewritten block, the new one and then the old."""
    estimated: bool = False


def broken_cache(conversation: Conversation) -> Iterator[Fault]:
    yield from never_cached(conversation)
    by_cause = defaultdict(list)
    for found in _breaks(conversation):
        by_cause[found.cause].append(found)
    for cause, breaks in by_cause.items():
        is_users = not conversation.controls.agent or conversation.profile.policy or cause.agent or cause is EXPIRED
        if is_users and (cause is not TRIMMED or len(breaks) > 1) and (fault := _fault(conversation, breaks)).fix:
            yield fault


def _breaks(conversation: Conversation) -> Iterator[CacheBreak]:
    profile = conversation.profile
    changed = set(_changed_calls(profile))
    is_cached = any(call.usage and (call.usage.cache_read or call.usage.cache_write) for call in profile.calls)
    if not changed and not is_cached:
        return
    billing = billing_of(profile)
    calls = zip(profile.calls, prefixes(profile), billing.tariffs, strict=True)
    answered = (each for each in calls if not each[0].rejected and not each[0].failure)
    for (before, _, last_tariff), (call, prefix, tariff) in giving_way(pairwise(answered)):
        rule = tariff.cache_rule
        if call.compactions or before.prompt < rule.minimum or (rule.marked and not billing.asks_for_caching):
            continue
        found, pause = None, pause_before(profile, call.number)
        if call.number in changed and pause < cache_life(last_tariff):
            found = _edit(conversation, call, prefix, tariff)
        if found is None and is_cached and billing.own_models:
            found = _miss(before, call, prefix, (last_tariff, tariff), pause)
        if found and found.tokens >= max(SMALLEST_BREAK, BREAK_SHARE * call.prompt):
            yield found


def _changed_calls(profile: Profile) -> Iterator[int]:
    """The calls that did more than add to the end. Most conversations have none, and need no closer look."""
    blocks, end = profile.sized.blocks, float("-inf")
    for number, entry in giving_way(enumerate(profile.sized.entries, 1)):
        changed = bool(entry.removed) and any(why not in EXPECTED for why in entry.removed.values())
        for id in entry.added:
            if (place := blocks[id].place) > end:
                end = place
            elif not entry.removed and number > 1:
                changed = True
        if changed:
            yield number


def _edit(conversation: Conversation, call: CallProfile, prefix: Prefix, tariff: Tariff) -> CacheBreak | None:
    """What a call lost by changing text that it had sent before."""
    blocks, entry, estimated = conversation.profile.blocks, call.entry, call.parts_estimated
    # Other tools and another system prompt are another of the app's agents, which has a cache of its own.
    if prefix.broken_by is None or {"system", "tool_definition"} <= {blocks[id].kind for id in entry.call.removed}:
        return None
    new = sum(blocks[id].tokens for id in entry.added if blocks[id].entered == call.number)
    lost = call.prompt - prefix.shared - new - entry.framing
    versions = _versions(blocks, call, prefix.broken_by)
    if versions:
        start, end = common_ends(*(block.text for block in versions))
        # A marked cache keeps a block whole or not at all.
        unchanged = start + end if tariff.cache_rule.marked else end
        lost += versions[1].tokens * unchanged // max(1, len(versions[1].text))
        estimated = True
    if entry.as_reported and call.usage:
        # Trust the usage: an app may have sent something other than it logged.
        lost = min(lost, call.prompt - call.usage.cache_read - new + (versions[1].tokens if versions else 0))
    if lost < SMALLEST_BREAK or prefix.shared + lost < tariff.cache_rule.minimum:
        return None
    return CacheBreak(call, lost, *_cause(conversation, call, blocks[prefix.broken_by], versions), estimated)


def _versions(blocks: Sequence[BlockProfile], call: CallProfile, first: int) -> Sequence[BlockProfile]:
    """The block as it was and as it became, if this call rewrote it."""
    entry, like = call.entry, blocks[first].block
    rewritten = [id for id, why in entry.removed.items() if why in ("rewritten", "dropped")]
    old, new = (
        [blocks[id] for id in ids if (blocks[id].kind, blocks[id].block.name) == (like.kind, like.name)]
        for ids in (rewritten, [id for id in entry.added if blocks[id].block.turn == like.turn or like.standing])
    )
    return [min(each, key=lambda block: block.block.place) for each in (old, new)] if old and new else ()


def _cause(
    conversation: Conversation, call: CallProfile, first: BlockProfile, versions: Sequence[BlockProfile]
) -> tuple[Cause, str, list[int]]:
    """The cause of an edit, its words and its blocks."""
    entry, blocks = call.entry, conversation.profile.blocks
    name = "the system prompt" if first.kind == "system" and first.block.standing else conversation.name(first)
    if all(any(blocks[id].text == first.text for id in ids) for ids in (entry.removed, entry.added)):
        return REORDERED, f"{name} moved", [first.id]
    ids = [block.id for block in reversed(versions)]
    if first.kind == "tool_definition":
        return TOOLS, f"the tools changed, from {name} on", ids or [first.id]
    if versions:
        return REWRITTEN, f"{name} changed", ids
    shortened = first.id if first.id in entry.removed else first.block.origin
    if shortened is not None and shortened in entry.removed:
        return TRIMMED, f"older text was {entry.removed[shortened]}", [shortened]
    return INSERTED, f"{name} was put in before older text", [first.id]


def _miss(
    before: CallProfile, call: CallProfile, prefix: Prefix, tariffs: Sequence[Tariff], pause: float
) -> CacheBreak | None:
    """What the usage shows a call to have missed, of text that the log shows unchanged."""
    had, usage = before.usage, call.usage
    if not (had and usage and before.entry.as_reported and call.entry.as_reported):
        return None
    cached = had.cache_read + had.cache_write if tariffs[0].cache_rule.marked else had.prompt
    missed = min(cached, prefix.shared) - usage.cache_read
    if missed < MISSED_SHARE * cached:
        return None
    if pause >= cache_life(tariffs[0]):
        # A cache that needs no marks can outlive its promise, and can miss for no reason.
        expired = "expired" if tariffs[0].cache_rule.marked else "probably expired"
        return CacheBreak(call, missed, EXPIRED, f"it {expired} in a pause of {_duration(pause)}")
    if tariffs[0].cache_id != tariffs[1].cache_id:
        # A move to a cheaper model may well pay for itself.
        old, new = (tariff.price.rates.input if tariff.price else 0 for tariff in tariffs)
        words = f"the model changed from {tariffs[0].model} to {tariffs[1].model}"
        return CacheBreak(call, missed, MODEL, words) if new >= old else None
    grew = call.entry.hidden - before.entry.hidden
    if prefix.broken_by is not None or missed < SMALLEST_MISS or grew <= -SMALLEST_BREAK:
        return None
    if grew >= SMALLEST_BREAK:
        return CacheBreak(call, missed, UNLOGGED, f"text that is not in the log grew by ~{grew:,} tokens")
    words = "no logged text changed, " + ("and there was no pause" if pause else "so it may have expired")
    return CacheBreak(call, missed, MISSED, words)


def _duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    return counted(minutes, "minute") if minutes < 120 else counted(round(minutes / 60), "hour")


def _fault(conversation: Conversation, breaks: Sequence[CacheBreak]) -> Fault:
    profile, worst = conversation.profile, max(reversed(breaks), key=lambda each: each.tokens)
    cause, lost = worst.cause, {each.call.number: each.tokens for each in breaks}
    effect = Effect(cached=lost)
    fix, mended = conversation.controls.fix(app=cause.app, agent=cause.agent), effect
    if cause is EXPIRED:
        fix, mended = _against_expiry(conversation, effect, worst.call.number)
        # The pause that is named is one that the fix is for.
        worst = max(reversed(breaks), key=lambda each: mended.cached.get(each.call.number, 0))
    cost = f"{amount(sum(lost.values()), any(each.estimated for each in breaks))} tokens"
    if usd := usd_saved(profile, effect):
        cost += f", {dollars(usd, estimated=True)}"
    message = f"Call {worst.call.number} lost its cache ({cost}): {worst.words}."
    if len(breaks) > 1:
        message = f"{len(breaks):,} calls lost the cache ({cost}). At call {worst.call.number}, {worst.words}."
    details = [difference(*(profile.blocks[id].text for id in reversed(worst.blocks)))] if worst.blocks[1:] else []
    if worst.call.entry.as_reported and (usage := worst.call.usage):
        details.append(f"The provider read {usage.cache_read:,} of that call's {usage.prompt:,} tokens from its cache.")
    if cause is TRIMMED:
        mended = Effect(cached={number: lost[number] for index, number in enumerate(lost) if index % TRIM_EVERY})
    elif cause is MODEL:
        mended = Effect(cached=lost, costs_usd=_dearer_model_usd(profile, lost))
        if mended.costs_usd:
            details.append(f"The saving is less the {dollars(mended.costs_usd, True)} that the cheaper model saved.")
    return Fault(
        title=cause.title,
        message=message,
        fix=fix,
        blocks=worst.blocks or worst.call.entry.added[-1:],
        calls=list(lost),
        call=worst.call.number,
        effect=mended,
        lasts=range(min(lost), len(profile.calls) + 1),
        evidence=details,
    )


def _against_expiry(conversation: Conversation, whole: Effect, worst: int) -> tuple[str, Effect]:
    """A cache that lives an hour, where the user can ask for one and it wins back most of the loss.

    Else a short pause is done without, and the history is summarized before a long one, while the cache is warm.
    """
    profile, controls = conversation.profile, conversation.controls
    life, billed = cache_life(billing_of(profile).tariffs[worst - 2]), bills(profile)
    setting = controls.agent.hourly_cache if controls.agent else 'Add "ttl": "1h" to cache_control'
    if setting and life == SHORT_LIFE and billed and billed[worst - 1].rates.cache_write_1h:
        bridged = [number for number in whole.cached if pause_before(profile, number) < LONG_LIFE]
        effect = Effect(cached={number: whole.cached[number] for number in bridged}, hourly=True)
        if 2 * (usd_saved(profile, effect) or 0) >= (usd_saved(profile, whole) or 0):
            return f"{setting}, for a cache that lasts an hour. The saving is after its higher price.", effect
    large = {number: tokens for number, tokens in whole.cached.items() if tokens >= SMALLEST_MISS}
    cached = {number: tokens for number, tokens in large.items() if pause_before(profile, number) < life + JUST_LATE}
    fixes, costs = [f"Send the next message within {_duration(life)}, while the cache lasts."] if cached else [], 0.0
    for number, tokens in large.items():
        if number not in cached and billed and (controls.compact or not controls.agent):
            freed, usd = _summary_before(profile, number, tokens, billed[number - 2])
            if (usd_saved(profile, Effect(cached={number: freed})) or 0) > usd:
                cached[number], costs = freed, costs + usd
    if costs:
        how = controls.compact or "summarize the history"
        fixes.append(f"Before a long break, {how}. The saving is after paying for the summary.")
    return " ".join(fixes), Effect(cached=cached, costs_usd=costs)


def _summary_before(profile: Profile, number: int, lost: int, last: Bill) -> tuple[int, float]:
    """The tokens that a call need not send again if the history is summarized first, and the price of that."""
    history = min(lost, last.prompt - prefixes(profile)[number - 2].instructions)
    writing = Bill(last.model, last.price, last.prompt + last.output, ASSUMED_SUMMARY, cache_read=last.prompt)
    return max(0, history - ASSUMED_SUMMARY), writing.usd


def _dearer_model_usd(profile: Profile, changes: Iterable[int]) -> float:
    """What the calls before each change of model would have cost more with the later one."""
    billed, extra = bills(profile) or (), 0.0
    for number in changes if billed else ():
        old, price = billed[number - 2].model, billed[number - 1].price
        for at in reversed(range(number - 1)):
            if billed[at].model != old:
                break
            extra += max(0, billed[at]._replace(price=price).usd - billed[at].usd)
    return extra
