"""What the cost of a call depends on, other than its sizes: its price, its model's cache, and the cache markers.

These are read from names and raw records, which a redacted profile does not have. So it keeps what is found here.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ctxtui.formats.wire.usage import tier_in
from ctxtui.ledger.profile import Profile, cached_on_profile
from ctxtui.models.catalogue.lookup import logged_model, prices_of, shape_of
from ctxtui.models.catalogue.prices import Price, PriceHistory, list_day
from ctxtui.priority import giving_way
from ctxtui.profiling.profiler import Profiler
from ctxtui.profiling.scenario import Scenario
from ctxtui.profiling.unlogged import Gap, unlisted_usage, unlogged_calls
from ctxtui.servers import server_of
from ctxtui.transcript import Call, Request, Thread, Transcript, Usage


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
    price: Price | None
    cache_id: int
    """Each model of a thread has a cache of its own."""
    cache_rule: CacheRule
    hourly: float
    """The share of its cache writes that is kept for an hour."""
    tier: str = ""
    """Its service tier, unless that is the standard one."""
    has_tier_price: bool = True
    """If not, the price is the standard one."""
    assumed: str = ""
    """What had to be assumed to choose the price."""
    passes: Sequence["ReportedCall"] = ()


class ReportedCall(NamedTuple):
    tariff: Tariff
    usage: Usage
    name: str = ""
    """What kind of pass it is, if it is one."""


class Billing(NamedTuple):
    """How the calls of a profile's main thread are billed."""

    tariffs: Sequence[Tariff]
    asks_for_caching: bool
    """Only looked for where a model caches nothing unless it is asked."""
    own_models: bool
    """The calls are priced on the models that made them, and not on a what-if's."""
    gaps: Sequence[Gap] = ()
    """The calls that were made and have no usage in the log, those of its subagents too."""
    unlisted: Sequence[ReportedCall] = ()
    """For each model, what the log's own totals have beyond the usage of its calls."""


BilledThread = Profile | list[ReportedCall]
"""A subagent's thread: the usage of its calls or, where that leaves something out, a profile that counts its text."""


@cached_on_profile
def billing_of(profile: Profile) -> Billing:
    thread, model = profile.thread, profile.model
    shape = shape_of(thread.calls[-1].request) if thread.calls else ""
    is_as_logged = logged_model(thread.model, shape, model.server).name == model.name
    own_models = thread.model is None or is_as_logged
    pricer = _Pricer(_chosen_server(profile) if own_models else model.server)
    if own_models:
        tariffs = pricer.as_recorded(thread, model.name)
    else:
        tariffs = [pricer.tariff(model.name, _moved(call), hourly) for call, hourly in _with_hourly_shares(thread)]
    if thread.model is None and is_as_logged and "model" not in profile.chosen:
        tariffs = [tariff._replace(assumed="the model, which the file does not name") for tariff in tariffs]
    unlisted = [
        ReportedCall(pricer.tariff(name, thread.calls[-1]._replace(usage=usage), 0), usage)
        for name, usage in (unlisted_usage(thread) if own_models and thread.calls else {}).items()
    ]
    gaps = [] if thread.totals and own_models else unlogged_calls(thread, profile.source.format)
    is_asked = any(tariff.cache_rule.marked for tariff in tariffs) and asks_for_caching(thread)
    return Billing(tariffs, is_asked, own_models, gaps, unlisted)


@cached_on_profile
def subagent_billing_of(profile: Profile) -> Sequence[Sequence[BilledThread]]:
    """For each subagent, then each side call: its thread and all under it. Slow where their text has to be counted."""
    pricer = _Pricer(_chosen_server(profile) if billing_of(profile).own_models else "")
    profiler, format = Profiler(), profile.source.format
    return [list(_billed_threads(thread, format, pricer, profiler)) for thread in profile.thread.children]


def cache_rule(model: str) -> CacheRule:
    return next(rule for pattern, rule in CACHE_RULES if re.search(pattern, model.lower()))


def asks_for_caching(thread: Thread) -> bool:
    """Whether the usage shows a cache at work or, with no usage, a request marks where to cache."""
    usages = [call.usage for call in thread.calls if call.usage]
    if usages:
        return any(usage.cache_read or usage.cache_write for usage in usages)
    return any(_cache_markers(thread))


class _Pricer:
    """Chooses each call's price: that of its model, server, tier and time."""

    def __init__(self, chosen_server: str) -> None:
        self.chosen_server = chosen_server
        self._models: dict[str, tuple[int, CacheRule]] = {}
        self._histories: dict[tuple[str, str], PriceHistory | None] = {}

    def as_recorded(self, thread: Thread, default_model: str) -> list[Tariff]:
        tariffs: list[Tariff] = []
        last_terms, last_request = None, None
        for call, hourly in _with_hourly_shares(thread):
            # A chat has no times or usage, so its calls share one tariff.
            terms = call.model, call.time, call.usage, hourly
            if terms != last_terms or call.request is not last_request:
                tariff = self.tariff(call.model or thread.model or default_model, call, hourly)
                last_terms, last_request = terms, call.request
            tariffs.append(tariff)
        return tariffs

    def tariff(self, model: str, call: Call, hourly: float) -> Tariff:
        if model not in self._models:
            self._models[model] = len(self._models), cache_rule(model)
        usage, server = call.usage, self._server(model, call.request)
        tier, history = _tier(call, server), self._history(model, server, call.request)
        passes = list(self._passes(model, call, tier, hourly)) if usage and usage.passes else ()
        tier_price = history and history.price(call.time, tier)
        price = tier_price or (history and history.price(call.time))
        if history is None or price is None:
            return Tariff(model, None, *self._models[model], hourly, tier, passes=passes)
        assumed = ""
        if not tier_price:
            assumed = f"the standard price, as that of the {tier} tier is not known"
        elif history.is_assumed:
            assumed = f"the price at {price.seller}, as that of the server is not known"
        elif call.time is None and usage and history.has_changed:
            assumed = f"the price on {list_day()}, as the log has no times and the price has changed"
        if usage and usage.in_us:
            price = price.times(price.extras.get("us", 1))
        return Tariff(model, price, *self._models[model], hourly, tier, bool(tier_price), assumed, passes)

    def _passes(self, model: str, call: Call, tier: str, hourly: float) -> Iterator[ReportedCall]:
        assert call.usage
        for name, usage, its_model in call.usage.passes:
            # An advisor does not run at the speed of the model that asked it.
            usage = usage._replace(tier="standard" if name == "advisor" else tier, in_us=call.usage.in_us)
            its_call = call._replace(usage=usage, request=call.request._replace(tier=tier if tier == "batch" else ""))
            tariff = self.tariff(model if its_model is None else its_model, its_call, _hourly_share(usage, hourly))
            yield ReportedCall(tariff, usage, name)

    def _server(self, model: str, request: Request) -> str:
        return self.chosen_server or server_of(model, request.server or ("ollama" if request.api == "ollama" else ""))

    def _history(self, model: str, server: str, request: Request) -> PriceHistory | None:
        if server == "bedrock":
            # Only the name that was asked for says whether the endpoint is a global or a regional one.
            asked_for = str(request.body.get("modelId") or request.body.get("model"))
            model = f"global.anthropic.{model}" if "global." in asked_for and model.startswith("claude") else model
        if (model, server) not in self._histories:
            self._histories[model, server] = prices_of(model, server) if model else None
        return self._histories[model, server]


def _chosen_server(profile: Profile) -> str:
    """The server that the user named, if the file says otherwise. It then holds for every call."""
    thread = profile.thread
    stated = server_of(thread.model, thread.calls[-1].request.server if thread.calls else "")
    return profile.model.server if profile.model.server != stated else ""


def _moved(call: Call) -> Call:
    """A call as it is priced on another model: at the list's own day, and still in a batch if it was."""
    return Call((), request=Request(tier="batch" if _tier(call, "") == "batch" else ""))


def _tier(call: Call, server: str) -> str:
    """The tier that the response names, or else the one that was asked for. Empty for the standard one."""
    asked = call.request.tier or (tier_in(call.request.body) if call.request.body else "")
    served = call.usage.tier if call.usage else ""
    # The replies in a batch, and all of ChatGPT's, say "default" however they were served.
    tier = asked if asked == "batch" or server == "chatgpt" else served or asked
    return "" if tier == "standard" else tier


def _billed_threads(thread: Thread, format: str, pricer: _Pricer, profiler: Profiler) -> Iterator[BilledThread]:
    billed = [call for call in thread.calls if call.sent and not call.failure]
    if any(call.sent for call in thread.calls) and all(call.usage and call.usage.output is not None for call in billed):
        tariffs = pricer.as_recorded(thread, "")
        priced = zip(thread.calls, tariffs, strict=True)
        yield [ReportedCall(tariff, call.usage) for call, tariff in priced if call.usage and not call.paid_elsewhere]
    else:
        alone = thread._replace(subagents=(), side_calls=())
        scenario = Scenario(server=pricer.chosen_server or None, offline=True)
        yield profiler.profile(Transcript("", format, [alone]), alone, scenario)
    for other in thread.children:
        yield from _billed_threads(other, format, pricer, profiler)


def _with_hourly_shares(thread: Thread) -> Iterator[tuple[Call, float]]:
    """Each call, with the share of its cache writes that is kept for an hour. One that does not say is as the last."""
    first = next((call.usage for call in thread.calls if call.usage and call.usage.cache_write), None)
    if first and first.cache_write_1h is not None:
        share = _hourly_share(first, 0)
    else:
        share = float(any(marker.get("ttl") == "1h" for marker in _cache_markers(thread)))
    for call in giving_way(thread.calls):
        share = _hourly_share(call.usage, share)
        yield call, share


def _hourly_share(usage: Usage | None, default: float) -> float:
    if usage is None or usage.cache_write_1h is None or not usage.cache_write:
        return default
    return min(1, usage.cache_write_1h / usage.cache_write)


def _cache_markers(thread: Thread) -> Iterator[Mapping[str, Any]]:
    """Anthropic marks a message's part or the whole request, and Bedrock adds an item to a message."""
    holders = [call.request.body for call in thread.calls]
    for block in giving_way(thread.blocks):
        holders.append(block.part.raw)
        message = block.message.raw
        if isinstance(message, dict) and isinstance(content := message.get("content"), list):
            holders += content[-1:]
    objects = [holder for holder in giving_way(holders) if holder and isinstance(holder, dict)]
    for key in ("cache_control", "cachePoint"):
        markers = [holder[key] for holder in objects if key in holder]
        yield from (marker for marker in markers if isinstance(marker, dict))
