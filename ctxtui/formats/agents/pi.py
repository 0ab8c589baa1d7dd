"""pi's session files, and the events that `pi --mode json` prints."""

from collections.abc import Callable, Iterator
from typing import Any

from ctxtui.formats.agents.branches import Branches, Segment
from ctxtui.formats.agents.lines import any_line, each_line
from ctxtui.formats.injected import all_injected, injected, mark_injected, summary
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import media
from ctxtui.formats.wire.common import (
    as_count,
    as_name,
    as_object,
    as_text,
    as_tokens,
    content_items,
    object_field,
    tool_call,
    type_of,
)
from ctxtui.transcript import Kind, Message, Part, Request, Usage

UNSENT = ("thinking_level_change", "custom", "label", "leaf", "active_tools_change", "queue_update")
EVENT_PREFIXES = ("agent_", "turn_", "message_", "tool_execution_", "auto_", "compaction_")
APIS = {"anthropic": "anthropic", "google": "gemini", "bedrock": "bedrock", "responses": "openai-responses"}


@any_line
def recognizes(record: dict[str, Any]) -> bool:
    if type_of(record) == "session":
        return "id" in record and any(key in record for key in ("cwd", "version", "modelId"))
    message = as_object(record.get("message"))
    is_own = "parentId" in record or "stopReason" in message or type_of(message, "role") == "toolResult"
    return type_of(record) == "message" and "role" in message and is_own


def reader(reading: Reading) -> Callable[[Any], None]:
    return each_line(PiLog(reading).read, reading)


class PiLog:
    """Writes one session to a thread. Its entries form a tree by `parentId`, in which each is a segment."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.thread = reading.conversation()
        self.branches = Branches(self.thread)
        self.segments: dict[str, Segment] = {}
        self.first_blocks: dict[str | int | None, int] = {}
        """The next block's id as each entry began, by the entry's id and, for the first version, its index."""
        self.entries = 0

    def read(self, entry: dict[str, Any]) -> None:
        kind, thread, id = type_of(entry), self.thread, as_text(entry.get("id"))
        if kind.startswith(EVENT_PREFIXES) and kind != "message_end":
            return
        self.first_blocks[id] = self.first_blocks[self.entries] = len(thread.blocks)
        self.entries += 1
        parent = entry.get("parentId", "")
        branches = self.branches
        branches.grow(branches.root if parent is None else self.segments.get(as_text(parent), branches.tip))
        if kind in ("message", "message_end"):
            branches.tip.added += self._message(object_field(entry, "message", required=True))
        elif kind == "custom_message":
            branches.tip.added += self._message({**entry, "role": "custom"})
        elif kind == "branch_summary":
            branches.tip.added += thread.add(summary(as_text(entry.get("summary"))))
        elif kind == "compaction":
            self._compact(entry)
        elif kind in ("session", "model_change"):
            thread.model = as_name(entry.get("modelId")) or thread.model
        elif kind == "session_info":
            thread.title = as_text(entry.get("name"))
        elif kind not in UNSENT:
            self.reading.unknown(kind)
        if id:
            self.segments[id] = branches.tip

    def _compact(self, entry: dict[str, Any]) -> None:
        thread = self.thread
        first_kept = as_text(entry.get("firstKeptEntryId")) or as_count(entry.get("firstKeptEntryIndex"))
        first = self.first_blocks.get(first_kept)
        later = [] if first is None else [thread.blocks[id] for id in thread.held if id >= first]
        segment = self.branches.compact([block.id for block in later if block.name != "compaction"])
        text = as_text(entry.get("summary"))
        segment.added += thread.add_first(Message("user", [Part("summary", text, "compaction")]))

    def _message(self, raw: dict[str, Any]) -> list[int]:
        role, thread = type_of(raw, "role"), self.thread
        if role == "assistant":
            return self._reply(raw)
        if role == "toolresult":
            parts = _parts(raw.get("content"), "tool_result", as_text(raw.get("toolCallId")))
            return thread.add(Message("tool", parts))
        if role == "user":
            return thread.add(mark_injected(Message("user", _parts(raw.get("content"), "user"), raw)))
        if role in ("custom", "hookmessage"):
            message = Message("user", _parts(raw.get("content"), "user"))
            return thread.add(all_injected(message, as_text(raw.get("customType")) or "extension"))
        if role in ("branchsummary", "compactionsummary"):
            return thread.add(summary(as_text(raw.get("summary"))))
        if role != "bashexecution":
            self.reading.unknown(f"message/{role}")
        elif not raw.get("excludeFromContext"):
            return thread.add(injected(f"{as_text(raw.get('command'))}\n{as_text(raw.get('output'))}", "command"))
        return []

    def _reply(self, raw: dict[str, Any]) -> list[int]:
        thread, api = self.thread, as_text(raw.get("api"))
        failed = raw.get("stopReason") in ("error", "aborted")
        usage = _usage(as_object(raw.get("usage")), api)
        if failed and not usage.prompt and not raw.get("content"):
            return []
        thread.request = Request(next((shape for word, shape in APIS.items() if word in api), "openai-chat"))
        message = Message("assistant", _parts(raw.get("content"), "assistant"), raw)
        ids = thread.reply(message, usage._replace(output=None) if failed else usage, as_name(raw.get("model")))
        if failed:
            thread.remove(ids, "dropped")
            return []
        return ids


def _parts(content: Any, kind: Kind, call_id: str = "") -> list[Part]:
    return list(_each_part(content, kind, call_id)) or [Part(kind, call_id=call_id)]


def _each_part(content: Any, kind: Kind, call_id: str) -> Iterator[Part]:
    for item in content_items(content):
        shape = type_of(item)
        if shape == "toolcall":
            yield tool_call(item.get("name"), item.get("arguments"), item.get("id"))
        elif shape == "thinking":
            yield Part("thinking", as_text(item.get("thinking")), opaque=not item.get("thinking"))
        elif shape == "image":
            yield media.image(item.get("data"), item, call_id)
        else:
            yield Part(kind, as_text(item.get("text")), call_id=call_id)


def _usage(raw: dict[str, Any], api: str) -> Usage:
    fresh, read, written = (as_tokens(raw.get(key)) for key in ("input", "cacheRead", "cacheWrite"))
    output, total = as_count(raw.get("output")), as_tokens(raw.get("totalTokens"))
    # Some versions left Google's cached tokens inside `input`. The total shows whether this one did.
    inside = "google" in api and read <= fresh and (not total or total < fresh + read + (output or 0))
    prompt = fresh + written + (0 if inside else read)
    return Usage(prompt, output, as_count(raw.get("reasoning")) or None, cache_read=read, cache_write=written)
