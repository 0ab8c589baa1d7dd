"""What the cost of a call depends on, other than its sizes: its model's price and cache, and the cache markers.

These are read from names and raw records, which a redacted profile does not have. So it keeps what is found here.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from ctxtui.ledger.profile import Profile, cached_on_profile
from ctxtui.models.catalogue.lookup import logged_model
from ctxtui.models.catalogue.prices import Price
from ctxtui.profiling.profiler import Profiler
from ctxtui.profiling.scenario import Scenario
from ctxtui.transcript import Thread, Transcript, Usage


class CacheRule(NamedTuple):
    minimum: int
    """A shorter prefix is not cached."""
    step: int = 1
    marked: bool = False
    """Only a request that asks is cached, and only up to where an earlier one ended or its instructions did."""


# The first pattern found in a model's name applies. What caching costs is part of the price.
CACHE_RULES = (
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


class Tariff(NamedTuple):
    """How one call is billed."""

    model: str
    price_source: str | Price | None
    """The price, or the name to look it up by. Loading the prices is slow, so that waits until one is needed."""
    cache_id: int
    """Each model of a thread has a cache of its own."""
    cache_rule: CacheRule
    hourly: float
    """The share of its cache writes that is kept for an hour."""


class Billing(NamedTuple):
    """How the calls of a profile's main thread are billed."""

    tariffs: Sequence[Tariff]
    asks_for_caching: bool
    own_models: bool
    """The calls are priced on the models that made them, and not on a what-if's."""


class ReportedCall(NamedTuple):
    tariff: Tariff
    usage: Usage


BilledThread = Profile | list[ReportedCall]
"""A subagent's thread: the usage of its calls or, where that leaves something out, a profile that counts its text."""


@cached_on_profile
def billing_of(profile: Profile) -> Billing:
    thread, model = profile.thread, profile.model.name
    api = thread.calls[-1].request.api if thread.calls else ""
    own_models = thread.model is None or logged_model(thread.model, api).name == model
    return Billing(_tariffs(thread, model, own_models=own_models), asks_for_caching(thread), own_models)


@cached_on_profile
def subagent_billing_of(profile: Profile) -> Sequence[Sequence[BilledThread]]:
    """For each subagent, then each side call: its thread and all under it. Slow where their text has to be counted."""
    return [list(_billed_threads(thread)) for thread in profile.thread.children]


def cache_rule(model: str) -> CacheRule:
    return next(rule for pattern, rule in CACHE_RULES if re.search(pattern, model.lower()))


def asks_for_caching(thread: Thread) -> bool:
    """Whether the usage shows a cache at work or, with no usage, a request marks where to cache."""
    usages = [call.usage for call in thread.calls if call.usage]
    if usages:
        return any(usage.cache_read or usage.cache_write for usage in usages)
    return any(_cache_markers(thread))


def _billed_threads(thread: Thread) -> Iterator[BilledThread]:
    billed = [call for call in thread.calls if call.sent and not call.failure]
    if any(call.sent for call in thread.calls) and all(call.usage and call.usage.output is not None for call in billed):
        tariffs = _tariffs(thread, "", own_models=True)
        yield [
            ReportedCall(tariff, call.usage) for call, tariff in zip(thread.calls, tariffs, strict=True) if call.usage
        ]
    else:
        alone = thread._replace(subagents=(), side_calls=())
        yield Profiler().profile(Transcript("", "", [alone]), alone, Scenario(offline=True))
    for other in thread.children:
        yield from _billed_threads(other)


def _tariffs(thread: Thread, default_model: str, *, own_models: bool) -> list[Tariff]:
    cache_ids: dict[str, int] = {}

    @cache
    def tariff(model: str, is_local: bool, hourly: float) -> Tariff:
        return Tariff(
            model=model,
            price_source=None if is_local or not model else model,
            cache_id=cache_ids.setdefault(model, len(cache_ids)),
            cache_rule=cache_rule(model),
            hourly=hourly,
        )

    if not own_models:
        return [tariff(default_model, False, hourly) for hourly in _hourly_shares(thread)]
    return [
        tariff(call.model or thread.model or default_model, call.request.api == "ollama", hourly)
        for call, hourly in zip(thread.calls, _hourly_shares(thread), strict=True)
    ]


def _hourly_shares(thread: Thread) -> Iterator[float]:
    """The share of each call's cache writes that is kept for an hour. A call that does not say is as the last."""
    share = float(any(marker.get("ttl") == "1h" for marker in _cache_markers(thread)))
    for call in thread.calls:
        raw = thread.blocks[call.reply[0]].message.raw if call.reply else None
        if written := _inside(raw, "usage", "cache_creation"):
            hour, minutes = written.get("ephemeral_1h_input_tokens"), written.get("ephemeral_5m_input_tokens")
            if isinstance(hour, int) and isinstance(minutes, int) and min(hour, minutes) >= 0 and hour + minutes:
                share = hour / (hour + minutes)
        yield share


def _cache_markers(thread: Thread) -> Iterator[Mapping[str, Any]]:
    """Anthropic marks a message's part or the whole request, and Bedrock adds an item to a message."""
    holders = [call.request.body for call in thread.calls]
    for block in thread.blocks:
        holders.append(block.part.raw)
        message = block.message.raw
        if isinstance(message, dict) and isinstance(content := message.get("content"), list):
            holders += content[-1:]
    for key in ("cache_control", "cachePoint"):
        markers = (holder[key] for holder in holders if isinstance(holder, dict) and key in holder)
        yield from (marker for marker in markers if isinstance(marker, dict))


def _inside(value: Any, *keys: str) -> Mapping[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}
