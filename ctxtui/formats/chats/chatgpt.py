"""conversations.json of ChatGPT's data export."""

from collections.abc import Callable, Iterator
from typing import Any

from ctxtui.formats.chats.trees import ChatNode, write_tree
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import media
from ctxtui.formats.wire.common import (
    TEXT_KINDS,
    as_count,
    as_name,
    as_object,
    as_text,
    checked_object,
    content_items,
    first_object,
    object_field,
    objects_field,
    role_of,
    seconds,
    tool_call,
    type_of,
)
from ctxtui.transcript import Kind, Message, Part

NOTE = "An export holds neither ChatGPT's system prompt nor what it left out of a long chat, so this is the chat alone."
MEMORY = {
    "user_editable_context": ("custom instructions", ("user_profile", "user_instructions")),
    "model_editable_context": ("memory", ("model_set_context",)),
}


def recognizes(record: Any) -> bool:
    mapping = as_object(first_object(record).get("mapping"))
    return any("message" in node or "children" in node for node in mapping.values() if isinstance(node, dict))


def reader(reading: Reading) -> Callable[[Any], None]:
    def conversation(record: Any) -> None:
        mapping = object_field(checked_object(record, "a conversation"), "mapping", required=True)
        for node in mapping.values():
            checked_object(node, "each node of 'mapping'")
        nodes = {name: _node(name, mapping) for name in sorted(mapping, key=lambda name: _time(mapping[name]))}
        thread = reading.conversation()
        thread.title, thread.model = as_text(record.get("title")), _model(record.get("default_model_slug"))
        thread.notes.append(NOTE)
        write_tree(thread, nodes, as_name(record.get("current_node")))

    return lambda record: reading.each(record, conversation, "conversation")


def _time(node: dict[str, Any]) -> float:
    time = as_object(node.get("message")).get("create_time")
    return time if isinstance(time, int | float) else 0


def _model(slug: Any) -> str | None:
    return None if slug == "auto" else as_name(slug)


def _node(name: str, mapping: dict[str, Any]) -> ChatNode:
    parent, raw = as_name(mapping[name].get("parent")), object_field(mapping[name], "message")
    if not raw:
        return ChatNode(parent, ())
    content, details = as_object(raw.get("content")), as_object(raw.get("metadata"))
    author = object_field(raw, "author", required=True)
    role, shape = role_of(author.get("role")), as_text(content.get("content_type"))
    if shape in MEMORY:
        label, keys = MEMORY[shape]
        text = "\n".join(as_text(content[key]) for key in keys if content.get(key))
        return ChatNode(parent, [Message("system", [Part("system", text, label)], raw)] if text else ())
    if role == "assistant" and raw.get("recipient") not in ("all", None):
        text = "".join(part.text for part in _parts(content, "assistant"))
        parts = [tool_call(raw["recipient"], text, name)]
    elif role == "tool":
        call_id, tool = _call_answered(parent, mapping), as_text(author.get("name"))
        parts = [part._replace(call_id=call_id, name=part.name or tool) for part in _parts(content, "tool_result")]
    else:
        files = [
            file for file in objects_field(details, "attachments") if "image" not in as_text(file.get("mime_type"))
        ]
        parts = [media.attachment(None, as_text(file.get("name"))) for file in files]
        parts += _parts(content, TEXT_KINDS[role])
    model, time = _model(details.get("model_slug")), seconds(raw.get("create_time"))
    return ChatNode(parent, [Message(role, parts, raw)] if parts else (), model, time=time)


def _call_answered(name: str | None, mapping: dict[str, Any]) -> str:
    """The tool call that a result answers: the nearest node above it that is not a result too."""
    for _ in range(100):
        node = as_object(mapping.get(name or ""))
        if type_of(as_object(as_object(node.get("message")).get("author")), "role") != "tool":
            break
        name = as_name(node.get("parent"))
    return name or ""


def _parts(content: dict[str, Any], kind: Kind) -> Iterator[Part]:
    if content.get("content_type") == "thoughts":
        summaries = (as_text(thought.get("content")) for thought in content_items(content.get("thoughts")))
        yield Part("thinking", "\n\n".join(summaries), opaque=True)
    for item in content_items(content.get("parts") or content.get("text") or content.get("result")):
        shape = as_text(item.get("content_type"))
        if shape == "image_asset_pointer":
            width, height = as_count(item.get("width")), as_count(item.get("height"))
            pixels = (width, height) if width and height else None
            yield Part("image", pixels=pixels, opaque=pixels is None)
        elif item.get("text"):
            yield Part(kind, as_text(item["text"]))
        elif "asset_pointer" in shape:
            yield media.attachment(None, "audio" if "audio" in shape else "file")
