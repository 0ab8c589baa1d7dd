"""Prices from genai-prices and data/prices.toml, and the windows of models that our own data leaves out."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from ctxtui.models.catalogue import names
from ctxtui.models.catalogue.entries import read_data

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

# Where several sell a model, the first of these is taken: its maker, or else a large reseller.
SELLERS = (
    "openai", "anthropic", "deepseek", "x-ai", "moonshotai", "zai", "minimax", "cohere", "mistral", "google",
    "openrouter", "groq",
)  # fmt: skip


class Rates(NamedTuple):
    """US dollars for a million tokens. None where there is no such rate."""

    input: float
    output: float | None = None
    cache_read: float | None = None
    cache_write: float | None = None
    cache_write_1h: float | None = None


class Tier(NamedTuple):
    above: int
    """A prompt of more tokens than this is billed at these rates, all of it."""
    rates: Rates


class Price(NamedTuple):
    rates: Rates
    tiers: Sequence[Tier] = ()
    seller: str = ""

    def at(self, prompt: int) -> Rates:
        return next((tier.rates for tier in reversed(self.tiers) if prompt > tier.above), self.rates)


class PriceListing(NamedTuple):
    seller: str
    info: "ModelInfo"


def find_listing(name: str) -> PriceListing | None:
    """Match whole names only. The library's own search accepts any name that starts like a model's."""
    return next((_listings()[key] for key in names.keys(name) if key in _listings()), None)


def find_price(name: str) -> Price | None:
    """Today's price: from prices.toml, or else from genai-prices."""
    from datetime import UTC, datetime

    if override := read_data("prices.toml").get(name):
        tiers = tuple(Tier(tier["above"], Rates(**tier["rates"])) for tier in override.get("tiers", ()))
        return Price(Rates(**override["rates"]), tiers, override["seller"])
    listing = find_listing(name)
    if listing is None:
        return None
    prices = vars(listing.info.get_prices(datetime.now(UTC)))
    rates = [prices.get(f"{field}_mtok") for field in Rates._fields]
    if rates[0] is None:
        return None
    starts = sorted({tier.start for rate in rates for tier in getattr(rate, "tiers", ())})
    base, *higher = (Rates._make(_rate(rate, start) for rate in rates) for start in (-1, *starts))
    return Price(base, tuple(map(Tier, starts, higher)), listing.seller)


def _rate(rate: Any, start: int) -> float | None:
    if hasattr(rate, "tiers"):
        rate = next((tier.price for tier in reversed(rate.tiers) if tier.start <= start), rate.base)
    return None if rate is None else float(rate)


@cache
def _listings() -> dict[str, PriceListing]:
    from genai_prices.data import providers

    listings: dict[str, PriceListing] = {}
    for provider in sorted(providers, key=lambda each: SELLERS.index(each.id) if each.id in SELLERS else len(SELLERS)):
        models = [info for info in provider.models if not info.id.startswith("ft:") and ".ft-" not in info.id]
        models = [info for info in models if not info.id.endswith(tuple(f":{route}" for route in names.ROUTES))]
        keyed = [(names.key(names.plain_id(info.id)), info) for info in models]
        keyed += [(names.key(names.plain_id(name)), info) for info in models for name in _spellings(info.match)]
        keyed += [(key, info) for info in models for key in names.keys(info.id)]
        for key, info in keyed:
            listings.setdefault(key, PriceListing(provider.id, info))
    return listings


def _spellings(clause: Any) -> Iterator[str]:
    if hasattr(clause, "equals"):
        yield clause.equals
    for inner in getattr(clause, "or_", ()):
        yield from _spellings(inner)
