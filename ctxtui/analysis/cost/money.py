"""What calls cost at today's list prices. The first call into this module loads the prices, which takes a moment."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from ctxtui.analysis.cost.caching import (
    Cache,
    CacheUse,
    Prefix,
    asks_for_caching,
    cache_rule,
    hourly_shares,
    prefixes,
    ranks_of,
)
from ctxtui.analysis.fenwick import Sums
from ctxtui.ledger.profile import CallProfile, Profile, cached_on_profile
from ctxtui.models.catalogue.lookup import logged_model, price_of
from ctxtui.models.catalogue.prices import Price, Rates
from ctxtui.profiling.profiler import Profiler
from ctxtui.profiling.scenario import Scenario
from ctxtui.transcript import Call, Thread, Transcript

MILLION = 1_000_000


class Bill(NamedTuple):
    """One call."""

    model: str
    price: Price | None
    """None where this call's model has no known price. Its amounts are then 0, and a total falls short."""
    prompt: int
    output: int
    cache_read: int = 0
    cache_write: int = 0
    input_estimated: bool = False
    """The provider did not report this prompt's tokens and their caching."""
    output_estimated: bool = False
    due: bool = True
    """False for the unsent call at the end of a log of billed ones. It is priced, and left out of totals."""
    hourly: float = 0
    """The share of the written tokens that are kept for an hour, at a higher rate."""

    @property
    def estimated(self) -> bool:
        return self.input_estimated or self.output_estimated

    @property
    def rates(self) -> Rates:
        return self.price.at(self.prompt) if self.price else Rates(0)

    @property
    def read_usd(self) -> float:
        rates = self.rates
        return self.cache_read * (rates.input if rates.cache_read is None else rates.cache_read) / MILLION

    @property
    def write_usd(self) -> float:
        rates = self.rates
        brief = rates.cache_write or rates.input
        return self.cache_write * (brief + self.hourly * ((rates.cache_write_1h or brief) - brief)) / MILLION

    @property
    def plain_usd(self) -> float:
        return max(0, self.prompt - self.cache_read - self.cache_write) * self.rates.input / MILLION

    @property
    def input_usd(self) -> float:
        return self.read_usd + self.write_usd + self.plain_usd

    @property
    def output_usd(self) -> float:
        return self.output * (self.rates.output or 0) / MILLION

    @property
    def usd(self) -> float:
        return self.input_usd + self.output_usd

    @property
    def uncached_usd(self) -> float:
        """What it would cost with no cache."""
        return self.prompt * self.rates.input / MILLION + self.output_usd

    def token_price(self, position: int) -> tuple[str, float]:
        """How the prompt's token at `position`, from 1, is billed, and for how much."""
        if position <= self.cache_read:
            return "a cache read", self.read_usd / self.cache_read
        if position <= self.cache_read + self.cache_write:
            return "a cache write", self.write_usd / self.cache_write
        return "input", self.rates.input / MILLION


class SubagentBill(NamedTuple):
    name: str
    call: int
    """The main thread's call that started it, or the last where the log does not say."""
    bills: Sequence[Bill]
    """Its own calls and its subagents', as recorded: a what-if does not reach them."""

    @property
    def usd(self) -> float:
        return sum(bill.usd for bill in self.bills if bill.due)


class Spend(NamedTuple):
    """A conversation's money, with one item in each sequence for each call of the main thread."""

    bills: Sequence[Bill]
    delegated: Sequence[float]
    """What the subagents that a call started cost."""
    running: Sequence[float]
    first_estimate: int | None
    """The call from which the running total is an estimate."""
    unpriced: int
    """Calls, subagents' too, that the total leaves out because their model has no known price."""

    def estimated_at(self, call: int) -> bool:
        return self.first_estimate is not None and call >= self.first_estimate


def prompt_usd(price: Price, tokens: int) -> float:
    """One prompt, with no cache."""
    return Bill("", price, tokens, 0).input_usd


@cached_on_profile
def bills(profile: Profile) -> Sequence[Bill] | None:
    """One for each call of the main thread. None if none of them has a price."""
    found = list(_bills(profile))
    return found if any(bill.price for bill in found) else None


@cached_on_profile
def subagent_bills(profile: Profile) -> Sequence[SubagentBill]:
    if not profile.thread.subagents:
        return ()
    made_by = {id: call.call for call in profile.calls for id in call.reply_blocks}
    return [
        SubagentBill(name, made_by.get(-1 if block is None else block, len(profile.calls)), list(_recorded(thread)))
        for name, thread, block in profile.thread.subagents
    ]


def total_usd(profile: Profile) -> float | None:
    """The whole conversation, subagents included."""
    spent = spend(profile)
    return spent.running[-1] if spent else None


@cached_on_profile
def spend(profile: Profile) -> Spend | None:
    own = bills(profile)
    if own is None:
        return None
    due = [(number, bill) for number, bill in enumerate(own, 1) if bill.due]
    delegated = [0.0] * len(own)
    for subagent in subagent_bills(profile):
        delegated[subagent.call - 1] += subagent.usd
        due += [(subagent.call, bill) for bill in subagent.bills if bill.due]
    running = list(accumulate(bill.usd * bill.due + more for bill, more in zip(own, delegated, strict=True)))
    first_estimate = min((number for number, bill in due if bill.estimated or not bill.price), default=None)
    return Spend(own, delegated, running, first_estimate, sum(bill.price is None for _, bill in due))


@cached_on_profile
def block_costs(profile: Profile) -> Sequence[float] | None:
    """By block id: its share of every prompt that held it. What a call read from cache is the start of its prompt."""
    billed = bills(profile)
    if billed is None:
        return None
    blocks, tokens = profile.sized.blocks, profile.sized.tokens
    ranks = ranks_of(blocks)
    by_rank = sorted(range(len(blocks)), key=ranks.__getitem__)
    # `paid` holds, as differences from rank to rank, what a token at each rank would have cost in all calls so far.
    held, paid = Sums(len(blocks)), Sums(len(blocks))
    costs = [0.0] * len(blocks)
    holding: set[int] = set()
    for call, bill in zip(profile.calls, billed, strict=True):
        entry = call.entry
        for ids, sign in ((entry.removed, -1), (entry.added, 1)):
            for id in ids:
                held.add(ranks[id], sign * tokens[id])
                costs[id] -= sign * tokens[id] * paid.before(ranks[id] + 1)
        holding.difference_update(entry.removed)
        holding.update(entry.added)
        if not bill.due or bill.prompt <= 0:
            continue
        scale = call.prompt / (call.prompt - min(0, entry.hidden))
        cheap = scale * bill.read_usd / max(1, bill.cache_read)
        dear = scale * (bill.write_usd + bill.plain_usd) / max(1, bill.prompt - bill.cache_read)
        read = max(0, bill.cache_read - max(0, entry.hidden)) / scale
        split = held.within(read)
        paid.add(0, cheap)
        paid.add(split, dear - cheap)
        if split < len(blocks):
            costs[by_rank[split]] -= (read - held.before(split)) * (dear - cheap)
    for id in holding:
        costs[id] += tokens[id] * paid.before(ranks[id] + 1)
    return [max(0.0, cost) for cost in costs]


def _bills(profile: Profile) -> Iterator[Bill]:
    thread = profile.thread
    api = thread.calls[-1].request.api if thread.calls else ""
    own_models = thread.model is None or logged_model(thread.model, api).name == profile.model.name
    has_usage = any(call.usage for call in thread.calls)
    asked = asks_for_caching(thread)
    caches: dict[str, Cache] = {}
    untouched = True
    for call, prefix, hourly in zip(profile.calls, prefixes(profile), hourly_shares(thread), strict=True):
        entry, made = call.entry, call.entry.call
        model = (made.model or thread.model if own_models else None) or profile.model.name
        price = _price(model, made) if own_models else _listed(model)
        if entry.rejected:
            yield Bill(model, price, 0, 0, input_estimated=True)
            continue
        if model not in caches:
            caches[model] = Cache(cache_rule(model), asked)
        for cache in caches.values():
            cache.lose(prefix.shared)
        use = caches[model].use(call.prompt, prefix)
        if made.usage and entry.as_reported and untouched:
            use, estimated = CacheUse(made.usage.cache_read, made.usage.cache_write), False
        else:
            use, estimated = _as_offered(_as_logged(use, call, prefix) if own_models else use, price), True
        untouched = entry.as_reported or (made.usage is None and profile.policy is None)
        guessed = made.sent and not (own_models and made.usage and made.usage.output == entry.reply)
        yield Bill(model, price, call.prompt, entry.reply, *use, estimated, guessed, made.sent or not has_usage, hourly)


def _as_logged(use: CacheUse, call: CallProfile, prefix: Prefix) -> CacheUse:
    """The log knows what the rules cannot: that the cache had expired, or held the instructions from another day."""
    made = call.entry.call
    if made.usage is None or not sum(use):
        return use
    read = use.read if made.removed else min(use.read, made.usage.cache_read)
    if not use.read and prefix.broken_by is None:
        read = min(made.usage.cache_read, prefix.instructions, call.prompt)
    return CacheUse(read, call.prompt - read)


def _as_offered(use: CacheUse, price: Price | None) -> CacheUse:
    """A seller with no rate for reads has no cache, and one with none for writes does not count them."""
    if price is None or price.rates.cache_read is None:
        return CacheUse()
    return use if price.rates.cache_write else CacheUse(use.read)


def _recorded(thread: Thread) -> Iterator[Bill]:
    """A subagent's calls. Its text is only counted where its usage leaves something out."""
    if all(call.usage and call.usage.output is not None for call in thread.calls if call.sent):
        for call, hourly in zip(thread.calls, hourly_shares(thread), strict=True):
            if usage := call.usage:
                model, cached = call.model or thread.model or "", (usage.cache_read, usage.cache_write)
                yield Bill(model, _price(model, call), usage.prompt, usage.output or 0, *cached, hourly=hourly)
    else:
        yield from _bills(Profiler().profile(Transcript("", "", [thread]), thread, Scenario(offline=True)))
    for subagent in thread.subagents:
        yield from _recorded(subagent.thread)


def _price(model: str, call: Call) -> Price | None:
    return None if call.request.api == "ollama" or not model else _listed(model)


@lru_cache(maxsize=64)
def _listed(model: str) -> Price | None:
    return price_of(model)
