"""Finds what a log shows to have been billed, and has no calls for."""

from collections.abc import Iterator
from typing import NamedTuple

from ctxtui.formats.agents.side_calls import COMPACTION
from ctxtui.formats.wire.common import as_object, parsed
from ctxtui.models.catalogue import names
from ctxtui.priority import giving_way
from ctxtui.transcript import Block, Thread, Usage

# Agents' tools that start a subagent, each with an argument that tells it from another tool of that name.
SUBAGENT_TOOLS = {
    "task": "prompt", "agent": "prompt", "spawn_agent": "message", "runsubagent": "prompt", "subagent": "task",
    "invoke_agent": "agent_name", "delegate_to_agent": "agent_name",
}  # fmt: skip
# In these formats, the call that wrote a compaction's summary is a side call or is not logged.
SUMMARY_APART = (
    "claude-code", "claude-code-stream", "pi", "opencode", "copilot-cli", "gemini-cli", "cline", "vscode-chat",
)  # fmt: skip
NOT_LOGGED = "missing from the log"


class Gap(NamedTuple):
    """One thing that was billed, and that a total leaves out."""

    call: int
    noun: str
    cause: str


def unlogged_calls(thread: Thread, format: str) -> list[Gap]:
    """The subagents and compactions of which a thread, and all under it, has no usage."""
    started = {subagent.started_by for subagent in thread.subagents}
    gaps = [Gap(number, "subagent", NOT_LOGGED) for number, block in _starts(thread) if block.id not in started]
    if format in SUMMARY_APART:
        gaps += [Gap(number, "compaction call", NOT_LOGGED) for number in _unbilled_compactions(thread)]
    # A subagent that the log does not link to anything is one of those.
    del gaps[: sum(subagent.started_by is None for subagent in thread.subagents)]
    made_by = (
        {id: number for number, call in giving_way(enumerate(thread.calls, 1)) for id in call.reply} if started else {}
    )
    for subagent in thread.subagents:
        number = made_by.get(subagent.started_by or -1, len(thread.calls))
        gaps += [gap._replace(call=number) for gap in unlogged_calls(subagent.thread, format)]
    return gaps


def unlisted_usage(thread: Thread) -> dict[str, Usage]:
    """By model, what the log's own totals have beyond the usage of the calls that it lists."""
    listed = list(_usages(thread)) if thread.totals else []
    rest = {}
    for model, total in thread.totals.items():
        its = [usage for name, usage in listed if names.plain_id(name) == names.plain_id(model)]
        fresh, output, read, written, searches = (
            max(0, whole - sum(parts)) for whole, *parts in zip(*map(_figures, [total, *its]), strict=True)
        )
        units = {"web_search": searches} if searches else {}
        rest[model] = Usage(fresh + read + written, output, cache_read=read, cache_write=written, units=units)
    return rest


def _figures(usage: Usage) -> tuple[int, ...]:
    fresh = usage.prompt - usage.cache_read - usage.cache_write
    return fresh, usage.output or 0, usage.cache_read, usage.cache_write, usage.units.get("web_search", 0)


def _usages(thread: Thread) -> Iterator[tuple[str, Usage]]:
    for call in thread.calls:
        if call.usage:
            yield call.model or "", call.usage
            yield from ((each.model or call.model or "", each.usage) for each in call.usage.passes)
    for child in thread.children:
        yield from _usages(child)


def _starts(thread: Thread) -> Iterator[tuple[int, Block]]:
    """The tool calls that ran a subagent, each with the number of the call that made it."""
    blocks = thread.blocks
    replies = ((number, blocks[id]) for number, call in giving_way(enumerate(thread.calls, 1)) for id in call.reply)
    starts = [(number, block) for number, block in replies if block.kind == "tool_call" and _is_start(block)]
    if starts:
        results = (block.part for block in blocks if block.kind == "tool_result")
        ran = {part.call_id for part in results if not as_object(part.raw).get("is_error")}
        yield from (start for start in starts if start[1].part.call_id in ran)


def _is_start(block: Block) -> bool:
    argument = SUBAGENT_TOOLS.get(block.name.lower())
    return argument is not None and argument in as_object(parsed(block.text))


def _unbilled_compactions(thread: Thread) -> list[int]:
    """One before the first call was a fork's parent's. A summary can be written some calls ahead of its use."""
    numbers = [number for number, call in enumerate(thread.calls[1:], 2) for _ in range(call.compactions)]
    for side in thread.side_calls:
        if side.name == COMPACTION and (paid := next((each for each in numbers if each > side.after), None)):
            numbers.remove(paid)
    return numbers
