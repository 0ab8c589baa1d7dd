"""LangSmith's runs: one, a list, a tree of `child_runs`, or the batches that its SDK sends."""

from collections.abc import Callable, Iterator
from typing import Any

from ctxtui.formats.chats import langchain
from ctxtui.formats.reading import Reading
from ctxtui.formats.traces.calls import TracedCall, TracedCalls
from ctxtui.formats.traces.logged import decoded, logged_call
from ctxtui.formats.wire.common import (
    as_count,
    as_object,
    as_text,
    checked_object,
    first_object,
    one_or_many,
    seconds,
    type_of,
)
from ctxtui.formats.wire.exchanges import any_usage
from ctxtui.transcript import Usage

Raw = dict[str, Any]
LISTS = ("runs", "post", "patch", "child_runs")
# A run's `dotted_order` ends with its id.
ID_LENGTH = 36


def recognizes(record: Any) -> bool:
    return any("run_type" in run and not run.keys().isdisjoint(("inputs", "outputs", "id")) for run in _runs(record))


def reader(reading: Reading) -> Callable[[Any], None]:
    calls = TracedCalls(reading)
    runs: dict[str, Raw] = {}

    def update(fields: Raw) -> None:
        """A run is posted when it starts, and patched when it ends."""
        name = as_text(fields.get("id")) or as_text(fields.get("dotted_order"))[-ID_LENGTH:] or str(len(runs))
        run = {**runs.get(name, {}), **{key: value for key, value in fields.items() if value and key not in LISTS}}
        calls.link(name, as_text(run.get("parent_run_id")))
        if type_of(run, "run_type") == "llm":
            _add(calls, name, run)
        runs[name] = run

    return lambda record: reading.each(list(_runs(record)), update, "run")


def _runs(record: Any) -> Iterator[Raw]:
    for item in one_or_many(record):
        item = checked_object(item, "a run")
        if not item.keys().isdisjoint(("run_type", "id", "dotted_order")):
            yield item
        for key in LISTS:
            if isinstance(item.get(key), list):
                yield from _runs(item[key])


def _add(calls: TracedCalls, name: str, run: Raw) -> None:
    extra, outputs = as_object(run.get("extra")), decoded(run.get("outputs"))
    settings, metadata = as_object(extra.get("invocation_params")), as_object(extra.get("metadata"))
    model = metadata.get("ls_model_name") or settings.get("model_name")
    if call := logged_call(run.get("inputs"), outputs, settings, model, _usage(run, as_object(outputs), metadata)):
        start, end = seconds(run.get("start_time")) or 0, seconds(run.get("end_time")) or 0
        calls.add(name, TracedCall(as_text(run.get("trace_id")), start, end, call, as_text(run.get("error"))))


def _usage(run: Raw, outputs: Raw, metadata: Raw) -> Usage | None:
    generations = outputs.get("generations")
    generation = first_object(generations[0] if isinstance(generations, list) and generations else None)
    output = as_object(outputs.get("llm_output"))
    stated = (
        langchain.usage(outputs),
        langchain.usage(as_object(generation.get("message"))),
        langchain.usage(metadata),
        any_usage(output.get("token_usage") or output.get("usage"), output),
    )
    if usage := next((usage for usage in stated if usage and usage.prompt), None):
        return usage
    # Where the provider gave no figures, LangSmith counts the text itself.
    prompt = as_count(run.get("prompt_tokens"))
    return Usage(prompt, as_count(run.get("completion_tokens")), rounded=bool(outputs)) if prompt else None
