"""Langfuse: a downloaded trace, or observations from its API or a batch export."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from ctxtui.errors import InputError
from ctxtui.formats.reading import Reading
from ctxtui.formats.traces.calls import TracedCall, TracedCalls
from ctxtui.formats.traces.logged import decoded, logged_call
from ctxtui.formats.wire.common import as_object, as_text, as_tokens, checked_object, one_or_many, seconds, type_of
from ctxtui.formats.wire.usage import PREFIXED_TIERS
from ctxtui.transcript import Usage

Raw = dict[str, Any]
TYPES = ("generation", "span", "event", "agent", "tool", "chain", "retriever", "evaluator", "embedding", "guardrail")


def recognizes(record: Any) -> bool:
    first = next(_observations(record), {})
    return type_of(first) in TYPES and not first.keys().isdisjoint(("traceid", "starttime", "usagedetails", "input"))


def reader(reading: Reading) -> Callable[[Any], None]:
    calls, numbers = TracedCalls(reading), count()

    def observe(raw: Raw) -> None:
        name = as_text(raw.get("id")) or str(next(numbers))
        calls.link(name, as_text(raw.get("parentobservationid")))
        if type_of(raw) != "generation":
            return
        settings = as_object(decoded(raw.get("modelparameters")))
        model = raw.get("model") or raw.get("providedmodelname")
        if call := logged_call(raw.get("input"), raw.get("output"), settings, model, _usage(raw)):
            start, end = seconds(raw.get("starttime")) or 0, seconds(raw.get("endtime")) or 0
            error = as_text(raw.get("statusmessage") or "error") if type_of(raw, "level") == "error" else ""
            calls.add(name, TracedCall(as_text(raw.get("traceid")), start, end, call, error))

    def read(record: Any) -> None:
        observations = list(_observations(record))
        reading.each(observations, observe, "observation")
        if "observations" in as_object(record) and not any(type_of(raw) == "generation" for raw in observations):
            raise InputError("this Langfuse trace has no observation of the type GENERATION, and so no model call.")

    return read


def _observations(record: Any) -> Iterator[Raw]:
    """Each with its keys in one spelling: the site writes `traceId`, and the Python SDK `trace_id`."""
    for item in one_or_many(record):
        item = checked_object(item, "an observation")
        inner = item.get("observations") or item.get("data") or as_object(item.get("trace")).get("observations")
        if isinstance(inner, list):
            yield from _observations(inner)
        else:
            yield {key.replace("_", "").lower(): value for key, value in item.items()}


def _usage(raw: Raw) -> Usage | None:
    """Langfuse keeps cached and reasoning tokens under keys of their own, and out of `input` and `output`."""
    details = as_object(decoded(raw.get("usagedetails")))
    legacy = {"input": raw.get("prompttokens") or raw.get("inputusage"), **as_object(raw.get("usage"))}
    if not details and legacy.get("unit") not in (None, "TOKENS"):
        return None
    counts = {key: as_tokens(value) for key, value in (details or legacy).items()}

    def total(*words: str) -> int:
        return sum(tokens for key, tokens in counts.items() if any(word in key for word in words))

    prompt, output = total("input") or counts.get("prompt_tokens", 0), total("output") or total("completion_tokens")
    if counts.get("total") == counts.get("input", 0) + counts.get("output", 0):
        # Some integrations leave them in.
        prompt, output = counts.get("input", 0), counts.get("output", 0)
    # Where the provider gave no figures, Langfuse counts the text itself.
    is_estimate = raw.get("providedusagedetails") == {}
    hourly, by_life = total("1h"), total("1h", "5m")
    read, written = total("cached", "cache_read"), by_life or total("cache_creation", "cache_write")
    if by_life and prompt != counts.get("input"):
        # The writes can stand both as a sum and by how long they are kept.
        prompt = counts.get("input", 0) + read + written
    tier = next((tier for tier in PREFIXED_TIERS if total(tier)), "")
    usage = Usage(prompt, output or None, total("reasoning") or None, read, written, is_estimate)
    return usage._replace(cache_write_1h=hourly if by_life else None, tier=tier) if prompt else None
