"""Reads a usage object in the spellings of the APIs, and of the libraries and traces that pass their figures on."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from ctxtui.formats.wire.common import as_count, as_object
from ctxtui.transcript import NOTHING, Usage

# Where each figure stands. A name also covers its camelCase twin, and `*` the name of any object of details.
SPELLINGS = {
    "prompt": "prompt_tokens input_tokens request_tokens input_tokens.total prompt",
    "output": "completion_tokens output_tokens response_tokens output_tokens.total completion",
    "context": "context_details.input_tokens",
    "total": "total_tokens total",
    "thinking": "*reasoning_tokens *reasoning *thoughts_tokens reasoning.output_tokens output_reasoning_tokens "
    "reasoning_output_tokens output_tokens.reasoning",
    "read": "*cached_tokens *cache_read *cache_read_tokens *cache_read_input_tokens cached_input_tokens "
    "prompt_cache_hit_tokens num_cached_tokens cached_prompt_text_tokens input_tokens.cache_read",
    "written": "*cache_write_tokens *cache_creation_tokens *cache_write *cache_creation *cache_write_input_tokens "
    "*cache_creation_input_tokens input_tokens.cache_write",
    "written_5m": "*ephemeral_5m_input_tokens *cache_creation.ephemeral_5m_input_tokens "
    "*cache_creation_token_details.ephemeral_5m_input_tokens claude_cache_creation_5_m_tokens",
    "written_1h": "*ephemeral_1h_input_tokens *cache_creation.ephemeral_1h_input_tokens cache_write_1h_tokens "
    "*cache_creation_token_details.ephemeral_1h_input_tokens claude_cache_creation_1_h_tokens",
    "web_search": "web_searches *web_search_requests server_tool_use.web_search_requests "
    "server_side_tool_usage_details.web_search_calls",
    "input_audio": "input_audio_tokens prompt_tokens_details.audio_tokens input_token_details.audio "
    "prompt_details.audio",
    "cached_audio": "cache_audio_read_tokens",
    "output_audio": "output_audio_tokens completion_tokens_details.audio_tokens output_token_details.audio "
    "completion_details.audio",
    "output_image": "output_image_tokens completion_tokens_details.image_tokens",
}  # fmt: skip
DETAILS = (
    "", "details", "extra", "prompt_details", "completion_details", "prompt_tokens_details",
    "completion_tokens_details", "input_tokens_details", "output_tokens_details", "input_token_details",
    "output_token_details", "server_tool_use_details",
)  # fmt: skip
UNITS = ("web_search", "input_audio", "cached_audio", "output_audio", "output_image")
# LangChain writes these before the names of its details, as in `flex_cache_read`.
PREFIXED_TIERS = ("flex", "priority")
TIER_KEYS = ("service_tier", "serviceTier", "traffic_type", "trafficType")
STANDARD_TIERS = ("standard", "default", "auto", "on_demand", "standard_only", "unspecified")
TIERS = ("batch", "flex", "priority", "fast", "ultrafast", "scale", "reserved", "provisioned_throughput", "offpeak")
# xAI's SDK defines a tick.
USD_PER_TICK = 1e-10


def read_usage(raw: Any, *about: Any, cached_apart: bool = False) -> Usage | None:
    """`about` are other objects that may name the tier, such as the response.

    `cached_apart` says that this API leaves cached tokens out of its prompt figure. A total that disagrees wins.
    """
    if not isinstance(raw, dict):
        return None
    found: dict[str, int] = {}
    for figure, count in _figures(raw):
        found[figure] = found.get(figure) or count
    prompt, read = found.get("prompt", 0), found.get("read", 0)
    output, thinking, hourly = found.get("output"), found.get("thinking"), found.get("written_1h")
    written = max(found.get("written", 0), found.get("written_5m", 0) + (hourly or 0))
    unexplained = found["total"] - prompt - (output or 0) if found.get("total") else None
    if cached_apart and (unexplained != 0 or read + written > prompt):
        prompt += read + written
    elif unexplained and unexplained != thinking and unexplained in (read, written, read + written):
        prompt += unexplained
    elif output is not None and unexplained and (unexplained == thinking or (unexplained > 0 and thinking is None)):
        # xAI and Gemini report reasoning beside the completion, and Gemini's chat endpoint only in the total.
        output, thinking = output + unexplained, unexplained
    if output and thinking and thinking > output:
        # With a total that has no room for it, the reasoning's figure is only a router's estimate.
        output, thinking = (output, output) if unexplained == 0 else (output + thinking, thinking)
    usage = Usage(
        prompt=prompt,
        output=output,
        thinking=thinking,
        cache_read=read,
        cache_write=written,
        cache_write_1h=(hourly or 0) if hourly is not None or found.get("written_5m") else None,
        tier=tier_in(raw, *about),
        units=counted_units({unit: found.get(unit, 0) for unit in UNITS}),
        usd=stated_usd(raw),
    )
    return usage.narrowed(found.get("context", 0), "iteration")


def fuller(own: Usage | None, passed_on: Usage | None) -> Usage | None:
    """One call's usage, from the provider's own figures and a library's. Either can lack some."""
    if not (own and own.prompt):
        return passed_on
    if not passed_on or passed_on.rounded or own.passes or own.prompt > passed_on.prompt:
        return own
    if own.prompt < passed_on.prompt:
        return passed_on
    return Usage._make(theirs or ours for ours, theirs in zip(own, passed_on, strict=True))


def tier_in(*holders: Any) -> str:
    """The service tier that the first of these objects to name one names. Empty if none does."""
    for holder in map(as_object, holders):
        if holder.get("speed") == "fast":
            return "fast"
        for key in TIER_KEYS:
            # Bedrock's is an object.
            name = holder[key].get("type") if isinstance(holder.get(key), dict) else holder.get(key)
            if name and isinstance(name, str):
                return _tier(name)
        for tier in PREFIXED_TIERS:
            if tier in as_object(holder.get("input_token_details")):
                return tier
    return ""


def counted_units(counts: Mapping[str, int]) -> Mapping[str, int]:
    return {unit: count for unit, count in counts.items() if count} or NOTHING


def stated_usd(raw: dict[str, Any]) -> float | None:
    """What OpenRouter, Perplexity or xAI says that it charged."""
    if ticks := as_count(raw.get("cost_in_usd_ticks")):
        return ticks * USD_PER_TICK
    cost = raw.get("cost")
    if cost is None:
        return None
    usd = _dollars(cost.get("total_cost") if isinstance(cost, dict) else cost)
    if raw.get("is_byok"):
        # With the user's own key, `cost` is only OpenRouter's fee.
        upstream = _dollars(as_object(raw.get("cost_details")).get("upstream_inference_cost"))
        return (usd or 0) + upstream if upstream else None
    # Other gateways write 0 where they have no price.
    return usd if usd or "is_byok" in raw else None


def _dollars(value: Any) -> float | None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return float(value) if is_number and 0 <= value < 1e9 else None


@lru_cache(maxsize=64)
def _tier(name: str) -> str:
    name = re.sub("^(service_tier|traffic_type|on_demand)_", "", name.lower())
    return "standard" if name in STANDARD_TIERS else name if name in TIERS else "other"


def _figures(raw: dict[str, Any], path: str = "", depth: int = 3) -> Iterator[tuple[str, int]]:
    for key, value in raw.items():
        if isinstance(value, dict):
            if depth:
                yield from _figures(value, f"{path}{key}", depth - 1)
        elif (figure := _figure_at(f"{path}{key}")) and (count := as_count(value)) is not None:
            yield figure, count


@lru_cache(maxsize=1024)
def _figure_at(path: str) -> str | None:
    letters = _letters(path)
    for tier in PREFIXED_TIERS:
        letters = letters.replace(f"details{tier}", "details")
    return _FIGURES.get(letters)


def _letters(path: str) -> str:
    return path.lower().replace("_", "").replace(".", "")


_FIGURES = {
    _letters(name.replace("*", details)): figure
    for figure, names in SPELLINGS.items()
    for name in names.split()
    for details in (DETAILS if "*" in name else ("",))
}
