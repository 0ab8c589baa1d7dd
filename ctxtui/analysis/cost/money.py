"""What calls cost at today's list prices. The first call into this module loads the prices, which takes a moment."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from ctxtui.analysis.cost.caching import CacheUse, Prefix, PromptCache, prefixes
from ctxtui.analysis.fenwick import FenwickTree, HeldTokens
from ctxtui.ledger.profile import CallProfile, Profile, cached_on_profile
from ctxtui.models.catalogue.lookup import price_of
from ctxtui.models.catalogue.prices import Price, Rates
from ctxtui.profiling.billing import BilledThread, Tariff, billing_of, subagent_billing_of
from ctxtui.profiling.redact import RedactedProfile

MILLION = 1_000_000


class Bill(NamedTuple):
    """What one call costs."""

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
        short_lived = rates.cache_write or rates.input
        return (
            self.cache_write
            * (short_lived + self.hourly * ((rates.cache_write_1h or short_lived) - short_lived))
            / MILLION
        )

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
    """What a subagent or a side call costs."""

    name: str
    call: int
    """The main thread's call that started it, or the last where the log does not say."""
    bills: Sequence[Bill]
    """Its own calls and its subagents', as recorded: a what-if does not reach them."""
    is_side_call: bool = False

    @property
    def usd(self) -> float:
        return sum(bill.usd for bill in self.bills if bill.due)


class Spend(NamedTuple):
    """A conversation's money, with one item in each sequence for each call of the main thread."""

    bills: Sequence[Bill]
    delegated: Sequence[float]
    """What the subagents that a call started, and the side calls that followed it, cost."""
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
    """The subagents', then the side calls'."""
    thread, last = profile.thread, len(profile.calls)
    if not thread.subagents and not thread.side_calls:
        return ()
    billing = profile.subagent_billing if isinstance(profile, RedactedProfile) else subagent_billing_of(profile)
    made_by: dict[int | None, int] = {id: call.number for call in profile.calls for id in call.reply_blocks}
    unbilled = [
        *(SubagentBill(agent.name, made_by.get(agent.started_by, last), ()) for agent in thread.subagents),
        *(SubagentBill(side.name, min(max(1, side.after), last), (), is_side_call=True) for side in thread.side_calls),
    ]
    return [
        each._replace(bills=[bill for billed in threads for bill in _subagent_thread_bills(billed)])
        for each, threads in zip(unbilled, billing, strict=True)
    ]


def total_usd(profile: Profile) -> float | None:
    """The whole conversation, subagents and side calls included."""
    spent = spend(profile)
    return spent.running[-1] if spent else None


@cached_on_profile
def spend(profile: Profile) -> Spend | None:
    """None if no call of the main thread has a price."""
    own = bills(profile)
    if own is None:
        return None
    due = [(number, bill) for number, bill in enumerate(own, 1) if bill.due]
    delegated = [0.0] * len(own)
    for subagent in subagent_bills(profile):
        delegated[subagent.call - 1] += subagent.usd
        due += [(subagent.call, bill) for bill in subagent.bills if bill.due]
    totals = (bill.usd + more if bill.due else more for bill, more in zip(own, delegated, strict=True))
    first_estimate = min((number for number, bill in due if bill.estimated or not bill.price), default=None)
    return Spend(
        bills=own,
        delegated=delegated,
        running=list(accumulate(totals)),
        first_estimate=first_estimate,
        unpriced=sum(bill.price is None for _, bill in due),
    )


@cached_on_profile
def block_costs(profile: Profile) -> Sequence[float] | None:
    """By block id: its share of every prompt that held it. What a call read from cache is the start of its prompt."""
    billed = bills(profile)
    if billed is None:
        return None
    tokens, held = profile.sized.tokens, HeldTokens(profile.sized)
    ranks = held.ranks
    # `paid` holds, as differences from rank to rank, what a token at each rank would have cost in all calls so far.
    # A block costs what that grew by between its entering and its leaving.
    paid = FenwickTree(len(tokens))
    costs = [0.0] * len(tokens)
    holding: set[int] = set()
    for call, bill in zip(profile.calls, billed, strict=True):
        entry = call.entry
        held.apply(entry)
        for id in entry.removed:
            costs[id] += tokens[id] * paid.before(ranks[id] + 1)
        for id in entry.added:
            costs[id] -= tokens[id] * paid.before(ranks[id] + 1)
        holding.difference_update(entry.removed)
        holding.update(entry.added)
        if not bill.due or bill.prompt <= 0:
            continue
        scale = call.prompt / (call.prompt - min(0, entry.hidden))
        cached_price = scale * bill.read_usd / max(1, bill.cache_read)
        uncached_price = scale * (bill.write_usd + bill.plain_usd) / max(1, bill.prompt - bill.cache_read)
        read = max(0, bill.cache_read - call.hidden) / scale
        split = held.within(read)
        paid.add(0, cached_price)
        paid.add(split, uncached_price - cached_price)
        if split < len(tokens):
            # The cached tokens end inside this block.
            costs[held.ids[split]] -= (read - held.before(split)) * (uncached_price - cached_price)
    for id in holding:
        costs[id] += tokens[id] * paid.before(ranks[id] + 1)
    return [max(0.0, cost) for cost in costs]


def _bills(profile: Profile) -> Iterator[Bill]:
    """A call is billed by its usage while the prompts are as recorded, and otherwise by a simulated cache."""
    billing = profile.billing if isinstance(profile, RedactedProfile) else billing_of(profile)
    has_usage = profile.sized.has_usage
    caches: dict[int, PromptCache] = {}
    last_as_recorded = True
    for call, prefix, tariff in zip(profile.calls, prefixes(profile), billing.tariffs, strict=True):
        entry, usage, price = call.entry, call.usage, _price(tariff)
        if call.rejected or call.failure:
            yield Bill(tariff.model, price, prompt=0, output=0, input_estimated=not call.failure)
            continue
        if tariff.cache_id not in caches:
            caches[tariff.cache_id] = PromptCache(tariff.cache_rule, billing.asks_for_caching)
        for cache in caches.values():
            cache.keep_only(prefix.shared)
        use = caches[tariff.cache_id].use(call.prompt, prefix)
        if usage and (entry.as_reported or entry.was_cut) and last_as_recorded:
            use, input_estimated = CacheUse(usage.cache_read, usage.cache_write), False
        else:
            use, input_estimated = (
                _as_offered(_as_logged(use, call, prefix) if billing.own_models else use, price),
                True,
            )
        last_as_recorded = entry.as_reported or entry.was_cut or (usage is None and profile.policy is None)
        output_reported = billing.own_models and usage is not None and usage.output == entry.reply
        yield Bill(
            tariff.model,
            price,
            prompt=call.prompt - call.cut if entry.was_cut else call.prompt,
            output=entry.reply,
            cache_read=use.read,
            cache_write=use.written,
            input_estimated=input_estimated,
            output_estimated=call.sent and not output_reported,
            due=call.sent or not has_usage,
            hourly=tariff.hourly,
        )


def _price(tariff: Tariff) -> Price | None:
    return _listed(tariff.price_source) if isinstance(tariff.price_source, str) else tariff.price_source


@lru_cache(maxsize=64)
def _listed(model: str) -> Price | None:
    return price_of(model)


def _as_logged(use: CacheUse, call: CallProfile, prefix: Prefix) -> CacheUse:
    """Correct a simulated cache by the log, which shows if it had expired, or held the instructions from before."""
    if call.usage is None or not (use.read or use.written):
        return use
    read = use.read if call.entry.call.removed else min(use.read, call.usage.cache_read)
    if not use.read and prefix.broken_by is None:
        read = min(call.usage.cache_read, prefix.instructions, call.prompt)
    return CacheUse(read, call.prompt - read)


def _as_offered(use: CacheUse, price: Price | None) -> CacheUse:
    """A seller with no rate for reads has no cache, and one with none for writes does not count them."""
    if price is None or price.rates.cache_read is None:
        return CacheUse()
    return use if price.rates.cache_write else CacheUse(use.read)


def _subagent_thread_bills(thread: BilledThread) -> Iterator[Bill]:
    if isinstance(thread, Profile):
        yield from _bills(thread)
        return
    for tariff, usage in thread:
        yield Bill(
            tariff.model,
            _price(tariff),
            prompt=usage.prompt,
            output=usage.output or 0,
            cache_read=usage.cache_read,
            cache_write=usage.cache_write,
            hourly=tariff.hourly,
        )
