"""Cline's three files: the extension's API history and screen messages, and the SDK's session."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ctxtui.formats.agents.sidecar import json_file, json_object
from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.injected import mark_injected, recast
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import anthropic, media
from ctxtui.formats.wire.common import as_count, as_name, as_object, as_text, as_tokens, content_items, type_of
from ctxtui.transcript import Message, Part, Request, Usage

RESULT_HEADING = r"\[\w+[^\n]{0,2000}\] Result:"
USER_TAGS = ("<task>", "<feedback>", "<answer>", "<user_message>")
REMINDER_HEADING = r"\s*# (TODO LIST|task_progress)"
SHOWN_AS_SAID = ("text", "completion_result", "followup", "plan_mode_respond")
SHOWN_AS_ACTION = ("tool", "command", "use_mcp_server", "browser_action_launch", "browser_action")
# Without a visible cause, a prompt this much smaller than the last means that history was taken out.
SHRUNK = 0.75


class Sent(NamedTuple):
    """What a screen message says about one request."""

    usage: Usage
    deleted: range
    """The positions in the API history that had been cut from the window."""
    model: str | None


def recognizes(record: Any) -> bool:
    if isinstance(record, dict):
        stamped = any("ts" in message or "modelInfo" in message for message in record["messages"][:5])
        return "version" in record and "updated_at" in record and (stamped or "agent" in record)
    if "ts" in record[0] and type_of(record[0]) in ("say", "ask"):
        return True
    texts = [as_text(item.get("text")) for message in record[:3] for item in content_items(message["content"])]
    marked = any("<environment_details>" in text or re.match(RESULT_HEADING, text) for text in texts)
    return marked and texts[0].startswith(USER_TAGS)


def reader(reading: Reading) -> Callable[[Any], None]:
    def read(record: Any) -> None:
        thread = reading.conversation()
        thread.request = Request("anthropic")
        if isinstance(record, dict):
            _read_session(record, thread, reading.path)
            _read_subagents(record, thread, reading.path)
        elif "role" in record[0]:
            _read_history(record, thread, _requests_beside(reading.path))
        else:
            _read_screen(record, thread)
        if reading.path and not thread.model and _in_task_folder(reading.path):
            used = json_object(reading.path.with_name("task_metadata.json")).get("model_usage") or [{}]
            thread.model = as_name(used[-1].get("model_id"))

    return read


def _in_task_folder(path: Path) -> bool:
    return path.absolute().parent.parent.name == "tasks"


def _requests_beside(path: Path | None) -> dict[int, Sent]:
    """The usage in a task's screen messages, by the position of each reply in its API history."""
    shown = json_file(path.with_name("ui_messages.json")) if path and _in_task_folder(path) else None
    started = [entry for entry in shown or () if as_object(entry).get("say") == "api_req_started"]
    return {_position(entry, number) + 1: _sent(entry) for number, entry in enumerate(started)}


def _position(entry: dict[str, Any], number: int) -> int:
    """Where a request's user message stands in the API history."""
    return int(entry.get("conversationHistoryIndex", 2 * number - 1)) + 1


def _details(entry: dict[str, Any]) -> dict[str, Any]:
    try:
        return as_object(json.loads(entry.get("text") or "{}", strict=False))
    except ValueError:
        return {}


def _sent(entry: dict[str, Any]) -> Sent:
    details = _details(entry)
    fresh, read, written = (as_tokens(details.get(key)) for key in ("tokensIn", "cacheReads", "cacheWrites"))
    output = None if details.get("cancelReason") else as_count(details.get("tokensOut"))
    first, last = entry.get("conversationHistoryDeletedRange") or (0, -1)
    return Sent(Usage(fresh + read + written, output, None, read, written), range(first, last + 1), _model(entry))


def _model(entry: dict[str, Any]) -> str | None:
    info = as_object(entry.get("modelInfo"))
    return as_name(info.get("id") or info.get("modelId"))


def _cut(thread: ThreadBuilder, history: dict[int, list[int]], deleted: range) -> None:
    shorter, longer = (deleted, history) if deleted.stop - deleted.start < len(history) else (history, deleted)
    for position in [position for position in shorter if position in longer]:
        thread.remove(history.pop(position), "dropped")


def _read_history(messages: list[dict[str, Any]], thread: ThreadBuilder, requests: dict[int, Sent]) -> None:
    history: dict[int, list[int]] = {}
    for position, raw in enumerate(messages):
        message = anthropic.message(raw)
        if message.role != "assistant":
            history[position] = thread.add(_sorted_out(message))
            continue
        tokens = as_object(as_object(raw.get("metrics")).get("tokens"))
        own = Usage(
            as_tokens(tokens.get("prompt")) + as_tokens(tokens.get("cached")), as_count(tokens.get("completion"))
        )
        sent = requests.get(position) or Sent(own, range(0), None)
        _cut(thread, history, sent.deleted)
        history[position] = thread.reply(message, sent.usage, _model(raw) or sent.model)


def _sorted_out(message: Message) -> Message:
    """In the extension's user messages, tool results and reminders are plain text."""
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


def _read_screen(entries: list[dict[str, Any]], thread: ThreadBuilder) -> None:
    """The screen shows each request's new text whole, but only a digest of each action."""
    history: dict[int, list[int]] = {}
    typed: list[str] = []
    position = -1
    for entry in entries:
        kind, text = entry.get("say") or entry.get("ask"), as_text(entry.get("text"))
        if kind == "api_req_started":
            sent, position = _sent(entry), _position(entry, len(thread.calls))
            _cut(thread, history, range(position, position + 2))
            _cut(thread, history, sent.deleted)
            request = as_text(_details(entry).get("request")) or "\n".join(typed)
            asked = Part("user", request) if request else Part("tool_result", opaque=True)
            history[position] = thread.add(_sorted_out(Message("user", [asked])))
            history[position + 1] = thread.reply(Message("assistant", ()), sent.usage, sent.model)
            typed = []
        elif position < 0 or kind == "user_feedback":
            typed += [text] if text and kind in ("text", "task", "user_feedback") else []
        elif text and (part := _shown(kind, text, entry)):
            history[position + 1] += thread.extend_reply(Message("assistant", [part]))
    if typed:
        thread.add(Message("user", [Part("user", "\n".join(typed))]))


def _shown(kind: Any, text: str, entry: dict[str, Any]) -> Part | None:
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


def _read_session(record: dict[str, Any], thread: ThreadBuilder, path: Path | None) -> None:
    if prompt := as_text(record.get("system_prompt")):
        thread.add(Message("system", [Part("system", prompt)]))
    is_stored = path is not None and path.name.endswith(".messages.json")
    name = path.name.replace(".messages.", ".compaction.") if path and is_stored else ""
    compaction = json_object(path.with_name(name)) if path and name else {}
    stored: dict[Any, list[int]] = {}
    for position, raw in enumerate(record["messages"]):
        if compaction and position == compaction.get("source_message_count"):
            kept = compaction.get("messages") or []
            thread.compact([id for message in kept for id in stored.get(message.get("id"), ())])
            for new in reversed([message for message in kept if message.get("id") not in stored]):
                thread.add_first(recast(_session_message(new), "summary"))
        message, metrics = _session_message(raw), as_object(raw.get("metrics"))
        if message.role == "assistant":
            read, written = as_tokens(metrics.get("cacheReadTokens")), as_tokens(metrics.get("cacheWriteTokens"))
            usage = Usage(
                as_tokens(metrics.get("inputTokens")), as_count(metrics.get("outputTokens")), None, read, written
            )
            ids = thread.reply(message, usage, _model(raw))
        else:
            ids = thread.add(mark_injected(message))
        stored[raw.get("id") or position] = ids
    if number := next(_unexplained_falls(thread), None):
        thread.notes.append(f"The prompt falls at call {number}: Cline compacted it, and this file does not say how.")


def _unexplained_falls(thread: ThreadBuilder) -> Iterator[int]:
    last = 0
    for number, call in enumerate(thread.calls, 1):
        if call.usage:
            if call.usage.prompt < last * SHRUNK and not call.compactions:
                yield number
            last = call.usage.prompt


def _session_message(raw: dict[str, Any]) -> Message:
    """Anthropic's shape, but for attached files and images."""
    parts: list[Part] = []
    for item in content_items(raw.get("content")):
        if type_of(item) == "file":
            parts.append(Part("document", as_text(item.get("content")), as_text(item.get("path")), raw=item))
        elif type_of(item) == "image" and "data" in item:
            parts.append(media.image(item["data"], item))
        else:
            parts += anthropic.message({"role": raw.get("role"), "content": [item]}).parts
    empty = anthropic.message({"role": raw.get("role")})
    return Message(empty.role, parts or empty.parts, raw)


def _read_subagents(record: dict[str, Any], thread: ThreadBuilder, path: Path | None) -> None:
    """They share the session's own folder."""
    if path and record.get("agent") == "lead" and path.name == f"{path.absolute().parent.name}.messages.json":
        for file in sorted(path.parent.glob("*.messages.json")):
            child = json_object(file) if file.name != path.name else {}
            if child.get("agent") in ("subagent", "teammate"):
                _read_session(child, thread.subagent(file.name.removesuffix(".messages.json")), file)
