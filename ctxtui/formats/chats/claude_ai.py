"""conversations.json of Claude's data export, or one conversation as the site loads it."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from ctxtui.formats.chats.trees import ChatNode, write_tree
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import anthropic, media
from ctxtui.formats.wire.common import (
    TEXT_KINDS,
    as_count,
    as_name,
    as_object,
    as_text,
    checked_object,
    content_items,
    first_object,
    objects_field,
    role_of,
    seconds,
    type_of,
)
from ctxtui.transcript import Message, Part, Request

NOTE = "An export holds neither Claude's system prompt nor its tools, so this is the chat alone."


def recognizes(record: Any) -> bool:
    return isinstance(first_object(record).get("chat_messages"), list)


def reader(reading: Reading) -> Callable[[Any], None]:
    def conversation(record: Any) -> None:
        messages = objects_field(checked_object(record, "a conversation"), "chat_messages", required=True)
        nodes: dict[str, ChatNode] = {}
        for number, raw in enumerate(messages):
            name, parent = as_name(raw.get("uuid")), as_name(raw.get("parent_message_uuid"))
            # The first message and its edits name a parent of zeros. Older exports name none.
            if parent not in nodes and not (parent or "").startswith("00000000-"):
                parent = next(reversed(nodes), None)
            name = name if name and name not in nodes else str(number)
            nodes[name] = ChatNode(parent, list(_messages(raw, name)), time=seconds(raw.get("created_at")))
        thread = reading.conversation()
        thread.title, thread.model = as_text(record.get("name")), as_name(record.get("model"))
        thread.request = Request("anthropic")
        thread.notes.append(NOTE)
        write_tree(thread, nodes, as_name(record.get("current_leaf_message_uuid")))

    return lambda record: reading.each(record, conversation, "conversation")


def _messages(raw: dict[str, Any], name: str) -> Iterator[Message]:
    """One reply can hold several calls, with the results of their tools between them."""
    role = role_of(raw.get("sender"))
    parts = [*_attached(raw), *_content(raw, name)]
    for is_result, run in groupby(parts, lambda part: bool(part.call_id) and part.kind != "tool_call"):
        yield Message("user" if is_result else role, list(run))


def _content(raw: dict[str, Any], name: str) -> Iterator[Part]:
    role, has_content = role_of(raw.get("sender")), False
    waiting: deque[str] = deque()
    for number, item in enumerate(content_items(raw.get("content"))):
        if type_of(item) == "tool_use":
            item = {**item, "id": as_name(item.get("id")) or f"{name}_{number}"}
            waiting.append(item["id"])
        elif type_of(item) == "tool_result":
            oldest = waiting.popleft() if waiting else name
            item = {**item, "tool_use_id": item.get("tool_use_id") or oldest}
        elif type_of(item) != "thinking":
            if not item.get("text"):
                continue
            item = {"type": "text", "text": item["text"]}
        has_content = True
        yield from anthropic.message({"role": role, "content": [item]}).parts
    if not has_content and raw.get("text"):
        yield Part(TEXT_KINDS[role], as_text(raw["text"]))


def _attached(raw: dict[str, Any]) -> Iterator[Part]:
    extracted = set()
    for attachment in objects_field(raw, "attachments"):
        name, text = as_text(attachment.get("file_name")), as_text(attachment.get("extracted_content"))
        extracted.add(name)
        yield Part("document", text, name, opaque=not text)
    for file in objects_field(raw, "files_v2") or objects_field(raw, "files"):
        name, preview = as_text(file.get("file_name")), as_object(file.get("preview_asset"))
        width, height = as_count(preview.get("image_width")), as_count(preview.get("image_height"))
        if width and height:
            yield Part("image", name=name, pixels=(width, height))
        elif file.get("file_kind") == "image" or name.lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".webp")):
            yield Part("image", name=name, opaque=True)
        elif name not in extracted:
            yield media.attachment(None, name or "file")
