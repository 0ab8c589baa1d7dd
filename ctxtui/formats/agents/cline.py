"""Cline's files: the extension's API history and screen messages. The SDK's sessions are read in `cline_sdk`."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ctxtui.errors import InputError
from ctxtui.formats.agents.cline_sdk import model_of, note_call, read_folder
from ctxtui.formats.agents.sidecar import json_file, json_object
from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.injected import mark_injected
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import anthropic
from ctxtui.formats.wire.common import (
    as_count,
    as_list,
    as_name,
    as_object,
    as_text,
    as_tokens,
    checked_objects,
    content_items,
    first_object,
    list_field,
    parsed,
    type_of,
)
from ctxtui.transcript import Message, Part, Request, Usage

RESULT_HEADING = r"\[\w+[^\n]{0,2000}\] Result:"
USER_TAGS = ("<task>", "<feedback>", "<answer>", "<user_message>")
REMINDER_HEADING = r"\s*# (TODO LIST|task_progress)"
SHOWN_AS_SAID = ("text", "completion_result", "followup", "plan_mode_respond")
SHOWN_AS_ACTION = ("tool", "command", "use_mcp_server", "browser_action_launch", "browser_action")


class ShownRequest(NamedTuple):
    """What a screen message says about one request."""

    usage: Usage
    deleted: range
    """The positions in the API history that had been cut from the window."""
    entry: dict[str, Any]


def recognizes(record: Any) -> bool:
    if isinstance(record, dict):
        messages = [as_object(message) for message in as_list(record.get("messages"))[:5]]
        stamped = any("ts" in message or "modelInfo" in message for message in messages)
        is_session = "version" in record and "updated_at" in record and "messages" in record
        return is_session and (stamped or "agent" in record)
    first = first_object(record)
    if "ts" in first and type_of(first) in ("say", "ask"):
        return True
    contents = [as_object(message).get("content") for message in as_list(record)[:3]]
    texts = [as_text(item.get("text")) for content in contents for item in content_items(content)]
    marked = any("<environment_details>" in text or re.match(RESULT_HEADING, text) for text in texts)
    return marked and texts[0].startswith(USER_TAGS)


def reader(reading: Reading) -> Callable[[Any], None]:
    def read(record: Any) -> None:
        thread = reading.conversation()
        thread.request = Request("anthropic")
        if isinstance(record, dict):
            read_folder(record, thread, reading.path)
        elif "role" in first_object(record):
            _read_history(checked_objects(record, "the history"), thread, _requests_beside(reading.path))
        else:
            _read_screen(checked_objects(record, "the messages"), thread)
        if reading.path and not thread.model and _in_task_folder(reading.path):
            used = as_list(json_object(reading.path.with_name("task_metadata.json")).get("model_usage"))
            thread.model = as_name(first_object(used[-1:]).get("model_id"))

    return read


def _in_task_folder(path: Path) -> bool:
    return path.absolute().parent.parent.name == "tasks"


def _requests_beside(path: Path | None) -> dict[int, ShownRequest]:
    """The usage in a task's screen messages, by the position of each reply in its API history."""
    if path is None or not _in_task_folder(path):
        return {}
    shown = as_list(json_file(path.with_name("ui_messages.json")))
    started = [entry for entry in shown if as_object(entry).get("say") == "api_req_started"]
    return {_position(entry, number) + 1: _shown_request(entry) for number, entry in enumerate(started)}


def _position(entry: dict[str, Any], number: int) -> int:
    """Where a request's user message stands in the API history."""
    previous = entry.get("conversationHistoryIndex", 2 * number - 1)
    if not isinstance(previous, int):
        raise InputError("'conversationHistoryIndex' must be a whole number.")
    return previous + 1


def _details(entry: dict[str, Any]) -> dict[str, Any]:
    """The JSON in a screen message's text."""
    return as_object(parsed(entry.get("text")))


def _shown_request(entry: dict[str, Any]) -> ShownRequest:
    details = _details(entry)
    fresh, read, written = (as_tokens(details.get(key)) for key in ("tokensIn", "cacheReads", "cacheWrites"))
    output = None if details.get("cancelReason") else as_count(details.get("tokensOut"))
    usage = Usage(fresh + read + written, output, cache_read=read, cache_write=written)
    ends = list_field(entry, "conversationHistoryDeletedRange") or (0, -1)
    if len(ends) != 2 or not all(isinstance(end, int) for end in ends):
        raise InputError("'conversationHistoryDeletedRange' must be two whole numbers.")
    return ShownRequest(usage, range(ends[0], ends[1] + 1), entry)


def _cut(thread: ThreadBuilder, history: dict[int, list[int]], deleted: range) -> None:
    """Drop the messages at these positions. Either side can be huge, so the shorter is the one walked."""
    shorter, longer = (deleted, history) if deleted.stop - deleted.start < len(history) else (history, deleted)
    for position in [position for position in shorter if position in longer]:
        thread.remove(history.pop(position), "dropped")


def _read_history(messages: Sequence[dict[str, Any]], thread: ThreadBuilder, requests: dict[int, ShownRequest]) -> None:
    """The extension's API history. `requests` has the usage of its replies, by position."""
    history: dict[int, list[int]] = {}
    for position, raw in enumerate(messages):
        message = anthropic.message(raw)
        if message.role != "assistant":
            history[position] = thread.add(_with_results_marked(message))
            continue
        tokens = as_object(as_object(raw.get("metrics")).get("tokens"))
        prompt = as_tokens(tokens.get("prompt")) + as_tokens(tokens.get("cached"))
        own = Usage(prompt, as_count(tokens.get("completion")))
        sent = requests.get(position) or ShownRequest(own, range(0), raw)
        _cut(thread, history, sent.deleted)
        note_call(thread, sent.entry)
        history[position] = thread.reply(message, sent.usage, model_of(raw) or model_of(sent.entry))


def _with_results_marked(message: Message) -> Message:
    """Mark the tool results and reminders in a user message, which the extension writes as plain text."""
    parts, in_result = [], False
    for part in mark_injected(message).parts:
        if part.kind == "user":
            heading = re.match(RESULT_HEADING, part.text)
            in_result = in_result or bool(heading)
            if re.match(REMINDER_HEADING, part.text):
                part = part._replace(kind="system", name="reminder")
            elif in_result and not any(tag in part.text for tag in USER_TAGS):
                part = part._replace(kind="tool_result")
        parts.append(part)
    return message._replace(parts=parts)


def _read_screen(entries: Sequence[dict[str, Any]], thread: ThreadBuilder) -> None:
    """The screen shows each request's new text whole, but only a digest of each action."""
    history: dict[int, list[int]] = {}
    typed: list[str] = []
    position = -1
    for entry in entries:
        kind, text = as_text(entry.get("say") or entry.get("ask")), as_text(entry.get("text"))
        if kind == "api_req_started":
            sent, position = _shown_request(entry), _position(entry, len(thread.calls))
            _cut(thread, history, range(position, position + 2))
            _cut(thread, history, sent.deleted)
            request = as_text(_details(entry).get("request")) or "\n".join(typed)
            asked = Part("user", request) if request else Part("tool_result", opaque=True)
            history[position] = thread.add(_with_results_marked(Message("user", [asked])))
            note_call(thread, entry)
            history[position + 1] = thread.reply(Message("assistant", ()), sent.usage, model_of(entry))
            typed = []
        elif position < 0 or kind == "user_feedback":
            if text and kind in ("text", "task", "user_feedback"):
                typed.append(text)
        elif text and (part := _shown_part(kind, text, entry)):
            history[position + 1] += thread.extend_reply(Message("assistant", [part]))
    if typed:
        thread.add(Message("user", [Part("user", "\n".join(typed))]))


def _shown_part(kind: str, text: str, entry: dict[str, Any]) -> Part | None:
    """The part of a reply that a screen message shows, if it shows one."""
    if kind == "reasoning":
        return Part("thinking", text)
    if kind in SHOWN_AS_SAID:
        return Part("assistant", text)
    if kind not in SHOWN_AS_ACTION:
        return None
    details = _details(entry) if kind == "tool" else {}
    name = as_text(details.get("tool")) or kind
    # For a tool that reads, `content` is its result, which the next request holds.
    writes = name.startswith(("edited", "newFile", "applied"))
    shown = {key: value for key, value in details.items() if key != "tool" and (writes or key != "content")}
    return Part("tool_call", as_text(shown) if details else text, name, opaque=True)
