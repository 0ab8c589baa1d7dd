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
    content_items,
    role_of,
    type_of,
)
from ctxtui.transcript import Message, Part, Request

NOTE = "An export holds neither Claude's system prompt nor its tools, so this is the chat alone."


def recognizes(record: Any) -> bool:
    return isinstance((record[0] if isinstance(record, list) else record)["chat_messages"], list)


def reader(reading: Reading) -> Callable[[Any], None]:
    def conversation(record: dict[str, Any]) -> None:
        nodes: dict[str, ChatNode] = {}
        for number, raw in enumerate(record["chat_messages"]):
            name, parent = as_name(raw.get("uuid")), as_name(raw.get("parent_message_uuid"))
            # The first message and its edits name a parent of zeros. Older exports name none.
            if parent not in nodes and not (parent or "").startswith("00000000-"):
                parent = next(reversed(nodes), None)
            name = name if name and name not in nodes else str(number)
            nodes[name] = ChatNode(parent, list(_messages(raw, name)))
        thread = reading.conversation()
        thread.title, thread.model = as_text(record.get("name")), as_name(record.get("model"))
        thread.request = Request("anthropic")
        thread.notes.append(NOTE)
        write_tree(thread, nodes, as_name(record.get("current_leaf_message_uuid")))

    return lambda record: reading.each(record, conversation, "conversation")


def _messages(raw: dict[str, Any], name: str) -> Iterator[Message]:
    """One reply can hold several calls, with the results of their tools between them."""
    role = role_of(raw.get("sender"))
    parts = [*_attached(raw), *_said(raw, name)]
    for answers, run in groupby(parts, lambda part: bool(part.call_id) and part.kind != "tool_call"):
        yield Message("user" if answers else role, list(run))


def _said(raw: dict[str, Any], name: str) -> Iterator[Part]:
    role, said = role_of(raw.get("sender")), False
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
        said = True
        yield from anthropic.message({"role": role, "content": [item]}).parts
    if not said and raw.get("text"):
        yield Part(TEXT_KINDS[role], as_text(raw["text"]))


def _attached(raw: dict[str, Any]) -> Iterator[Part]:
    texts = set()
    for attachment in raw.get("attachments") or ():
        name, text = as_text(attachment.get("file_name")), as_text(attachment.get("extracted_content"))
        texts.add(name)
        yield Part("document", text, name, opaque=not text)
    for file in raw.get("files_v2") or raw.get("files") or ():
        name, preview = as_text(file.get("file_name")), as_object(file.get("preview_asset"))
        width, height = as_count(preview.get("image_width")), as_count(preview.get("image_height"))
        if width and height:
            yield Part("image", name=name, pixels=(width, height))
        elif file.get("file_kind") == "image" or name.lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".webp")):
            yield Part("image", name=name, opaque=True)
        elif name not in texts:
            yield media.attachment(None, name or "file")
