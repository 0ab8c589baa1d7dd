"""Ways to damage JSON records, and what must hold of whatever is read from them."""

import json
from typing import get_args

from ctxtui.errors import CtxtuiError
from ctxtui.profiling.profiler import Profiler
from ctxtui.profiling.scenario import Scenario
from ctxtui.transcript import Kind, Role
from tests.formats.loading import read

MISSING = object()
# Stands for lists nested almost as deeply as JSON can be parsed, which `json.dumps` could not write from here.
DEEP, DEEP_JSON = "<deep>", "[" * 600 + "]" * 600
ODD_VALUES = [
    MISSING, None, True, -1, 1.5, float("nan"), float("inf"), 10**23, 10**400, "", "x", "\ud83d", [], [None], [[1]],
    [{}], ["x"], {}, {"x": 1}, {"type": []}, DEEP,
]  # fmt: skip


def records_of(data):
    """The one document or the lines of a file, or None if it is not JSON."""
    for texts in ([data], data.splitlines()):
        try:
            return [json.loads(text) for text in texts]
        except ValueError:
            continue
    return None


def written(records):
    return "".join(json.dumps(record) + "\n" for record in records).replace(f'"{DEEP}"', DEEP_JSON)


def paths(value, path=()):
    """The keys that lead to each node below `value`."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from paths(value[key], (*path, key))


def node_at(value, path):
    for key in path:
        value = value[key]
    return value


def replaced(value, path, new):
    """A copy of `value` with another node at `path`, or with none."""
    key, *rest = path
    copy = value.copy()
    if rest:
        copy[key] = replaced(value[key], rest, new)
    elif new is MISSING:
        del copy[key]
    else:
        copy[key] = new
    return copy


def read_or_refused(data, format=None):
    """The transcript, with its types checked, or None if the input was refused. Any other exception fails the test."""
    try:
        transcript = read(data, format=format)
    except CtxtuiError as error:
        assert str(error).count("\n") < 2
        return None
    for thread in transcript.conversations:
        check_types(thread)
    return transcript


def check_types(thread):
    assert isinstance(thread.title, str)
    assert isinstance(thread.model, str | None)
    assert is_count(thread.window or 0)
    for block in thread.blocks:
        assert block.kind in get_args(Kind) and block.message.role in get_args(Role)
        assert {type(text) for text in (block.text, block.name, block.part.name, block.part.call_id)} == {str}
        assert all(map(is_count, block.part.pixels or ()))
    for call in thread.calls:
        assert isinstance(call.model, str | None)
        assert is_count(call.request.output_cap or 0)
        if usage := call.usage:
            counts = usage.prompt, usage.output or 0, usage.thinking or 0, usage.cache_read, usage.cache_write
            assert all(map(is_count, counts))
    for subagent in thread.subagents:
        check_types(subagent.thread)


def is_count(value):
    return type(value) is int and value >= 0


def check_profiles(transcript):
    for thread in transcript.conversations:
        try:
            profile = Profiler().profile(transcript, thread, Scenario(offline=True))
        except CtxtuiError:
            continue
        for call in profile.calls:
            assert sum(call.parts.values()) == call.prompt
