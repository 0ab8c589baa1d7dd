"""The sessions of Cline's SDK and command line, with the compaction and the subagents in their folder."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ctxtui.formats.agents.cline_reads import READ_TOOLS, FileReads
from ctxtui.formats.agents.sidecar import json_object
from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.injected import all_injected, mark_injected, recast
from ctxtui.formats.wire import anthropic, media
from ctxtui.formats.wire.common import (
    as_count,
    as_list,
    as_name,
    as_object,
    as_text,
    as_tokens,
    content_items,
    objects_field,
    parsed,
    seconds,
    type_of,
)
from ctxtui.servers import server_called
from ctxtui.transcript import Message, Part, Usage

# The log holds a result whole. Each string in it is sent with at most this many characters.
RESULT_CHARACTERS, READ_CHARACTERS = 8_000, 50_000
# This wrapper is logged and not sent.
USER_INPUT = r"</?user_input\b[^<>]*>"
MEDIA = ("image", "document")


def read_folder(record: dict[str, Any], thread: ThreadBuilder, path: Path | None) -> None:
    """Read a session. A lead agent's subagents are the other sessions in its folder."""
    _read_session(record, thread, path)
    if path and record.get("agent") == "lead" and path.name == f"{path.absolute().parent.name}.messages.json":
        calls = (block for block in thread.blocks if block.kind == "tool_call")
        starters = {as_text(as_object(parsed(call.text)).get("task")): call.part.call_id for call in calls}
        for file in sorted(path.parent.glob("*.messages.json")):
            session = json_object(file) if file.name != path.name else {}
            if session.get("agent") in ("subagent", "teammate"):
                name = file.name.removesuffix(".messages.json")
                child = thread.subagent(name)
                child.request = thread.request
                _read_session(session, child, file)
                task = next((block.part.text for block in child.blocks if block.kind == "user"), "")
                thread.adopt(child, name, starters.get(task, "") if task else "")


def note_call(thread: ThreadBuilder, entry: dict[str, Any]) -> None:
    """Set the next call's time and server, as far as an entry gives them."""
    thread.time, info = seconds(entry.get("ts")) or thread.time, as_object(entry.get("modelInfo"))
    if provider := as_name(info.get("provider") or info.get("providerId")):
        thread.request = thread.request._replace(server=server_called(provider))


def model_of(entry: dict[str, Any]) -> str | None:
    info = as_object(entry.get("modelInfo"))
    return as_name(info.get("id") or info.get("modelId"))


def _read_session(record: dict[str, Any], thread: ThreadBuilder, path: Path | None) -> None:
    if prompt := as_text(record.get("system_prompt")):
        thread.add(Message("system", [Part("system", prompt)]))
    compaction = {}
    if path and path.name.endswith(".messages.json"):
        compaction = json_object(path.with_name(path.name.replace(".messages.", ".compaction.")))
    # The limits are known only for the versions that log their origin.
    is_limited = "origin" in record
    stored: dict[str, list[int]] = {}
    reads = FileReads(thread)
    for position, raw in enumerate(objects_field(record, "messages", required=True)):
        if position == compaction.get("source_message_count"):
            kept = objects_field(compaction, "messages")
            thread.compact([id for message in kept for id in stored.get(as_text(message.get("id")), ())])
            for new in reversed([message for message in kept if as_text(message.get("id")) not in stored]):
                thread.add_first(recast(_message(new, is_limited), "summary"))
        message = _message(raw, is_limited)
        if message.role == "assistant":
            if is_limited and (replaced := reads.blank_outdated()):
                stored = {key: [replaced.get(id, id) for id in ids] for key, ids in stored.items()}
            note_call(thread, raw)
            ids = thread.reply(message, _usage(as_object(raw.get("metrics"))), model_of(raw))
        elif message.parts[0].text.startswith("[SYSTEM] "):
            ids = thread.add(all_injected(message, "reminder"))
        else:
            ids = thread.add(mark_injected(message))
            reads.add(ids)
        stored[as_text(raw.get("id") or position)] = ids


def _usage(metrics: dict[str, Any]) -> Usage:
    read, written = as_tokens(metrics.get("cacheReadTokens")), as_tokens(metrics.get("cacheWriteTokens"))
    whole, output = as_tokens(metrics.get("inputTokens")), as_count(metrics.get("outputTokens"))
    return Usage(whole, output, cache_read=read, cache_write=written)


def _message(raw: dict[str, Any], is_limited: bool) -> Message:
    parts = [part for item in content_items(raw.get("content")) for part in _parts(item, raw.get("role"), is_limited)]
    empty = anthropic.message({"role": raw.get("role")})
    return Message(empty.role, parts or empty.parts, raw)


def _parts(item: dict[str, Any], role: Any, is_limited: bool) -> Iterator[Part]:
    """Anthropic's shape, but for attached files, images, and results that are data."""
    shape = type_of(item)
    if shape == "file":
        text = as_text(_shortened(item.get("content"), READ_CHARACTERS) if is_limited else item.get("content"))
        yield Part("document", text, as_text(item.get("path")), raw=item)
        return
    if shape == "image" and "data" in item:
        yield media.image(item["data"], item)
        return
    if shape == "tool_result":
        content = item.get("content")
        if is_limited:
            content = _shortened(content, READ_CHARACTERS if item.get("name") in READ_TOOLS else RESULT_CHARACTERS)
        is_data = as_list(content) and not any("type" in as_object(entry) for entry in as_list(content))
        item = {**item, "content": as_text(content) if is_data and not _holds_media(content) else content}
    elif shape == "text" and role == "user":
        item = {**item, "text": re.sub(USER_INPUT, "", as_text(item.get("text")))}
    yield from anthropic.message({"role": role, "content": [item]}).parts


def _holds_media(value: Any) -> bool:
    if isinstance(value, dict):
        return type_of(value) in MEDIA or any(map(_holds_media, value.values()))
    return any(map(_holds_media, as_list(value)))


def _shortened(value: Any, limit: int) -> Any:
    """The value, with the middle taken out of each string that is over the limit."""
    if isinstance(value, list):
        return [_shortened(item, limit) for item in value]
    if isinstance(value, dict) and type_of(value) not in MEDIA:
        return {key: _shortened(item, limit) for key, item in value.items()}
    if not isinstance(value, str) or len(value) <= limit:
        return value
    end = (limit - len(_marker(len(value) - limit))) // 2
    return value[:end] + _marker(len(value) - 2 * end) + value[-end:]


def _marker(characters: int) -> str:
    return f"\n\n...[truncated {characters} chars]...\n\n"
