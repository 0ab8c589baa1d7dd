"""Prompt caching: how much of each prompt repeats the one before, and how much of that a provider serves from cache."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ctxtui.analysis.fenwick import Sums
from ctxtui.ledger.profile import Profile
from ctxtui.transcript import Block, Thread


class CacheRule(NamedTuple):
    minimum: int
    """A shorter prefix is not cached."""
    step: int = 1
    marked: bool = False
    """Only a request that asks is cached, and only up to where an earlier one ended or its instructions did."""


# The first pattern found in a model's name applies. The rates are part of the price.
RULES = (
    (r"haiku-4.5|opus-4.[56]", CacheRule(4_096, marked=True)),
    (r"opus-4.7|3.*haiku", CacheRule(2_048, marked=True)),
    (r"opus-5|fable|claude-\w+-5.5", CacheRule(512, marked=True)),
    (r"claude", CacheRule(1_024, marked=True)),
    (r"gemini-2", CacheRule(2_048)),
    (r"gemini", CacheRule(4_096)),
    (r"gpt-(5\.[6-9]|[6-9])", CacheRule(1_024)),
    (r"gpt-|\bo\d", CacheRule(1_024, step=128)),
    (r"", CacheRule(1_024)),
)


class Prefix(NamedTuple):
    """The start of a prompt."""

    shared: int
    """The tokens that are as they were in the last prompt that was not rejected."""
    instructions: int
    """The tokens before the conversation starts."""
    broken_by: int | None
    """The first block to differ, unless the prompt only grew."""


class CacheUse(NamedTuple):
    read: int = 0
    written: int = 0


def cache_rule(model: str) -> CacheRule:
    return next(rule for pattern, rule in RULES if re.search(pattern, model.lower()))


def ranks_of(blocks: Sequence[Block]) -> list[int]:
    """Each block's index in a window that held them all."""
    ranks = [0] * len(blocks)
    for rank, block in enumerate(sorted(blocks, key=lambda block: block.place)):
        ranks[block.id] = rank
    return ranks


def prefixes(profile: Profile) -> Iterator[Prefix]:
    """One for each call. What the log does not show is taken to stand first, and to stay as it is."""
    blocks, tokens = profile.sized.blocks, profile.sized.tokens
    ranks, held = ranks_of(blocks), Sums(len(blocks))
    conversation = min((ranks[block.id] for block in blocks if not block.standing), default=len(blocks))
    changed: set[int] = set()
    last = None
    for call in profile.calls:
        entry = call.entry
        for ids, sign in ((entry.removed, -1), (entry.added, 1)):
            changed.symmetric_difference_update(ids)
            for id in ids:
                held.add(ranks[id], sign * tokens[id])
        first = min(changed, key=ranks.__getitem__, default=None) if not entry.rejected else None
        same = round(held.before(len(blocks) if first is None else ranks[first]))
        instructions = max(0, entry.hidden) + round(held.before(conversation))
        if last is None or entry.rejected:
            yield Prefix(0, instructions, None)
        elif same >= last.prompt - last.entry.hidden - last.entry.framing:
            yield Prefix(min(last.prompt, call.prompt), instructions, None)
        else:
            yield Prefix(max(0, same + min(entry.hidden, last.entry.hidden)), instructions, first)
        if not entry.rejected:
            last, changed = call, set()


class Cache:
    """One model's cache over one conversation. Nothing in it expires: the files hold no reliable times."""

    def __init__(self, rule: CacheRule, asked: bool) -> None:
        self._rule, self._on = rule, asked or not rule.marked
        self._ends: list[int] = []

    def lose(self, shared: int) -> None:
        """Forget what lies past the tokens that a prompt has kept."""
        if self._ends and self._ends[-1] > shared:
            self._ends = [end for end in self._ends if end <= shared] if self._rule.marked else [shared]

    def use(self, prompt: int, prefix: Prefix) -> CacheUse:
        rule = self._rule
        if not self._on or prompt < rule.minimum:
            return CacheUse()
        read = self._ends[-1] // rule.step * rule.step if self._ends else 0
        read = min(read, prompt) if read >= rule.minimum else 0
        self._ends += [prefix.instructions, prompt] if read < prefix.instructions < prompt else [prompt]
        return CacheUse(read, prompt - read)


def asks_for_caching(thread: Thread) -> bool:
    """Whether the usage shows a cache at work, or a request marks where to cache."""
    if any(call.usage and (call.usage.cache_read or call.usage.cache_write) for call in thread.calls):
        return True
    if any(call.usage for call in thread.calls):
        return False
    return next(_marks(thread), None) is not None


def hourly_shares(thread: Thread) -> Iterator[float]:
    """The share of each call's cache writes that is kept for an hour. A call that does not say is as the last."""
    share = float(any(mark.get("ttl") == "1h" for mark in _marks(thread)))
    for call in thread.calls:
        raw = thread.blocks[call.reply[0]].message.raw if call.reply else None
        written = _inside(raw, "usage", "cache_creation")
        hour, minutes = (written.get(f"ephemeral_{life}_input_tokens") for life in ("1h", "5m"))
        if isinstance(hour, int) and isinstance(minutes, int) and min(hour, minutes) >= 0 and hour + minutes:
            share = hour / (hour + minutes)
        yield share


def _marks(thread: Thread) -> Iterator[Mapping[str, Any]]:
    """Anthropic marks a part or the whole request, and Bedrock adds an item to a message."""
    holders = [call.request.body for call in thread.calls]
    for block in thread.blocks:
        content = _inside(block.message.raw).get("content")
        holders += [block.part.raw, *(content[-1:] if isinstance(content, list) else ())]
    return (mark for holder in holders for key in ("cache_control", "cachePoint") if (mark := _inside(holder, key)))


def _inside(value: Any, *keys: str) -> Mapping[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}
