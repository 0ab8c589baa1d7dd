"""Write the catalogue's prices.csv from the installed genai-prices, and from litellm's table where that has gaps."""

import argparse
import csv
import json
import urllib.request
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from importlib.metadata import version
from math import isclose
from pathlib import Path
from typing import Any

from genai_prices.data import providers

from ctxtui.models.catalogue import names
from ctxtui.models.catalogue.prices import COLUMNS, FILE, RESOLD, Rates

Row = dict[str, Any]
LITELLM = "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json"
# Our name for each seller of genai-prices that is kept.
SELLERS = {
    "openai": "openai", "anthropic": "anthropic", "google": "gemini", "x-ai": "xai", "deepseek": "deepseek",
    "moonshotai": "moonshot", "zai": "zai", "minimax": "minimax", "cohere": "cohere", "mistral": "mistral",
    "perplexity": "perplexity", "openrouter": "openrouter", "groq": "groq", "together": "together",
    "fireworks": "fireworks", "cerebras": "cerebras", "cloudflare": "cloudflare", "aws": "bedrock", "azure": "azure",
}  # fmt: skip
LITELLM_SELLERS = {"vertex_ai": "vertex", "azure_ai": "azure"} | {
    name: name for name in ("anthropic", "xai", "deepseek", "mistral", "moonshot", "zai", "groq", "dashscope")
}
LITELLM_RATES = {
    "input": "input_cost_per_token", "output": "output_cost_per_token", "cache_read": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
}  # fmt: skip
TIER_KEYS = ("processing", "service_tier", "speed")
EXTRAS = {
    "web_searches_kcount": "web_search", "storage_searches_kcount": "file_search", "requests_kcount": "request",
    "input_audio_mtok": "input_audio", "cache_audio_read_mtok": "cached_audio", "output_audio_mtok": "output_audio",
    "output_image_mtok": "output_image",
}  # fmt: skip

# Our corrections, each with its source.
# Fast mode has been withdrawn for these, so today's tables lack the multiple at which their older calls were billed.
FAST = {"claude-opus-4-6": 6, "claude-opus-4-7": 6}
FAST_SOURCE = "litellm 1.85.0"
# From this day genai-prices gives the rates of the models that the Gemini API sends these names to. By its notes,
# Vertex AI is unaffected. A response names the model that answered, so a call on one of these had its own rates.
REROUTED = {"gemini-2.5-pro": date(2026, 12, 1), "gemini-2.5-flash": date(2026, 12, 1)}
# genai-prices lists these open models under their maker too. Their price depends on who serves them.
NOT_SOLD = ("openai/gpt-oss",)
# By genai-prices' notes on DeepSeek, the peak hours that start at these times leave out weekends.
WEEKDAY_PEAKS = (time(1), time(6))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--litellm", type=Path, help="a local copy of its model_prices_and_context_window.json")
    local = parser.parse_args().litellm
    table = json.loads(local.read_bytes() if local else urllib.request.urlopen(LITELLM).read())
    rows = [
        row
        for provider in providers
        if provider.id in SELLERS
        for model in provider.models
        if is_for_chat(model) and not f"{provider.id}/{model.id}".startswith(NOT_SOLD)
        for row in model_rows(SELLERS[provider.id], model, table)
    ]
    rows += litellm_rows(table, rows)
    with FILE.open("w", encoding="utf-8", newline="") as file:
        print(
            f"# {datetime.now(UTC).date()}: written by scripts/refresh_prices.py, which has our corrections.", file=file
        )
        print(
            f"# From genai-prices {version('genai-prices')}, or litellm's table where it says so. Both are MIT.",
            file=file,
        )
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(sorted(rows, key=lambda row: row["seller"]))


def is_for_chat(model: Any) -> bool:
    prices = model.prices[-1].prices if isinstance(model.prices, list) else model.prices
    is_variant = (
        model.id.startswith("ft:") or ".ft-" in model.id or model.id.rpartition(":")[2] in (*names.ROUTES, "batch")
    )
    return {"input_mtok", "output_mtok"} <= rates_of(prices).keys() and not is_variant


def model_rows(seller: str, model: Any, table: dict[str, Any]) -> list[Row]:
    if seller == "bedrock" and model.id.startswith("global."):
        seller = "bedrock-global"
    elif seller == "gemini" and not model.id.startswith("gemini"):
        seller = "vertex"
    id = model.id.removeprefix("regional.")
    in_us = table.get(id, {}).get("provider_specific_entry", {}).get("us") if seller == "anthropic" else None
    rows: list[Row] = []
    for tier in ("", *tiers_of(model)):
        last = None
        for since, hours, standard in periods(model):
            rates = tier_rates(model, tier, since, standard) if tier else standard
            if rates != last or hours:
                source = FAST_SOURCE if tier == "fast" and model.id in FAST else "us: litellm" if in_us else ""
                about = {"seller": seller, "model": id, "tier": tier, "since": since, "hours": hours, "source": source}
                rows += [about | row for row in rate_rows(rates, in_us)]
            last = rates
    keys = set(names.keys(id))
    also = {names.key(names.plain_id(name)): name for name in (*spellings(model.match), *aliases(seller, model, table))}
    rows[0] |= {"window": model.context_window, "also": " ".join(name for key, name in also.items() if key not in keys)}
    return rows


def aliases(seller: str, model: Any, table: dict[str, Any]) -> Iterator[str]:
    """The names in litellm's table that genai-prices matches to this model by a pattern, at the same price."""
    usd = rates_of(model.get_prices(datetime.now(UTC)))["input_mtok"][0]
    for name, entry in table.items():
        is_as_dear = isclose(entry.get("input_cost_per_token", 0) * 1e6, usd)
        if entry.get("litellm_provider") == seller and is_as_dear and model.is_match(names.plain_id(name)):
            yield names.plain_id(name)


def periods(model: Any) -> list[tuple[date | None, str, dict[str, Any]]]:
    """When each standard price starts, and its hours if it has any. A tier's change starts a period too."""
    found: list[tuple[date | None, str, dict[str, Any]]] = []
    since = None
    for each in model.prices if isinstance(model.prices, list) else [model]:
        limit: Any = getattr(each, "constraint", None)
        hours = ""
        since = getattr(limit, "start_date", since)
        if hasattr(limit, "start_time"):
            days = " weekdays" if limit.start_time.replace(tzinfo=None) in WEEKDAY_PEAKS else ""
            hours = f"{limit.start_time:%H:%M}-{limit.end_time:%H:%M}{days}"
        found.append((since, hours, rates_of(each.prices)))
    starts = {day for variant in model.price_variants or () if (day := start_of(variant))}
    for day in sorted(starts.difference(start for start, _, _ in found)):
        found.append((day, "", rates_of(model.get_prices(noon(day)))))
    end = REROUTED.get(model.id, date.max)
    return sorted(
        (period for period in found if (period[0] or date.min) < end), key=lambda period: period[0] or date.min
    )


def tiers_of(model: Any) -> list[str]:
    named = (name for variant in model.price_variants or () for key, name in variant.when.items() if key in TIER_KEYS)
    return [name for name in dict.fromkeys([*named, *(["fast"] if model.id in FAST else [])]) if name != "default"]


def tier_rates(model: Any, tier: str, since: date | None, standard: dict[str, Any]) -> dict[str, Any]:
    """genai-prices dates a tier from the day that it was checked. Before that, it is the same share of the standard."""
    if tier == "fast" and model.id in FAST:
        return {key: scaled(rate, FAST[model.id] if key.endswith("_mtok") else 1) for key, rate in standard.items()}
    variants = [variant for variant in model.price_variants if tier in variant.when.values()]
    day = max(since or date.min, min(start_of(variant) or date.min for variant in variants))
    then, rates = (rates_of(model.get_prices(noon(day), context)) for context in (None, variants[0].when))
    if then == standard:
        return rates
    return {key: scaled(rate, rates[key][0] / then[key][0] if key in then else 1) for key, rate in standard.items()}


def rates_of(prices: Any) -> dict[str, dict[int, float]]:
    """Each rate, by the prompt's size above which it holds."""
    return {
        key: {
            0: float(getattr(rate, "base", rate)),
            **{tier.start: float(tier.price) for tier in getattr(rate, "tiers", ())},
        }
        for key, rate in vars(prices).items()
        if rate is not None
    }


def rate_rows(rates: dict[str, dict[int, float]], in_us: float | None) -> Iterator[Row]:
    extras = {name: rates[key][0] for key, name in EXTRAS.items() if key in rates} | ({"us": in_us} if in_us else {})
    by_column = {column: rates[f"{column}_mtok"] for column in Rates._fields if f"{column}_mtok" in rates}
    for above in sorted({size for rate in by_column.values() for size in rate}):
        row = {column: f"{rate[max(size for size in rate if size <= above)]:g}" for column, rate in by_column.items()}
        yield row | (
            {"above": above} if above else {"extras": " ".join(f"{key}={usd:g}" for key, usd in extras.items())}
        )


def litellm_rows(table: dict[str, Any], listed: list[Row]) -> list[Row]:
    """The models for which genai-prices has no price of their seller's, nor of a maker that it resells."""
    known = {
        (row["seller"], key)
        for row in listed
        for name in (row["model"], *row.get("also", "").split())
        for key in names.keys(name)
    }
    rows = []
    for name, entry in table.items():
        seller = LITELLM_SELLERS.get(str(entry.get("litellm_provider")).partition("-")[0])
        keys = list(names.keys(name))
        if not seller or entry.get("mode") != "chat":
            continue
        if any((other, key) in known for other in (seller, *RESOLD.get(seller, ())) for key in keys):
            continue
        steps = entry.get("tiered_pricing") or [entry, *long_context(entry)]
        if all(step.get("input_cost_per_token") and step.get("output_cost_per_token") for step in steps):
            known.add((seller, keys[0]))
            for step in steps:
                rates = {column: f"{step[key] * 1e6:g}" for column, key in LITELLM_RATES.items() if step.get(key)}
                above = int(step.get("range", [0])[0]) or None
                rows.append(
                    {"seller": seller, "model": names.plain_id(name), "above": above, "source": "litellm", **rates}
                )
    return rows


def long_context(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """An entry's rates for long prompts, as a step of its `tiered_pricing` would have them."""
    rates = {key: entry.get(f"{key}_above_200k_tokens") for key in LITELLM_RATES.values()}
    return [rates | {"range": [200_000]}] if any(rates.values()) else []


def scaled(rate: dict[int, float], factor: float) -> dict[int, float]:
    return {above: usd * factor for above, usd in rate.items()}


def start_of(variant: Any) -> date | None:
    return getattr(variant.constraint, "start_date", None)


def noon(day: date) -> datetime:
    return datetime.combine(day, time(12), UTC)


def spellings(clause: Any) -> Iterator[str]:
    """The whole names that a clause matches. The library also accepts any name that starts like a model's."""
    if hasattr(clause, "equals"):
        yield clause.equals
    for inner in getattr(clause, "or_", ()):
        yield from spellings(inner)


if __name__ == "__main__":
    main()
