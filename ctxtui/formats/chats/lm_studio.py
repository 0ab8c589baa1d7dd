"""LM Studio's `*.conversation.json`. A message has a version for each edit or regeneration, and a reply has steps."""

from collections.abc import Callable, Iterator
from typing import Any

from ctxtui.errors import InputError
from ctxtui.formats.chats.trees import ChatNode, add_chain, write_tree
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import media
from ctxtui.formats.wire.common import (
    TEXT_KINDS,
    as_count,
    as_list,
    as_name,
    as_object,
    as_text,
    checked_object,
    content_items,
    first_object,
    objects_field,
    role_of,
    tool_call,
    type_of,
)
from ctxtui.formats.wire.tools import tool_definitions
from ctxtui.transcript import Kind, Message, Part, Role, Usage

FILES_NOTE = "LM Studio keeps attached files and images apart from the chat, so their contents are not here."


def recognizes(record: Any) -> bool:
    first = first_object(record)
    return "currentlySelected" in first_object(first.get("messages")) or "perChatPredictionConfig" in first


def reader(reading: Reading) -> Callable[[Any], None]:
    def conversation(record: Any) -> None:
        messages = objects_field(checked_object(record, "a conversation"), "messages", required=True)
        nodes: dict[str, ChatNode] = {}
        current = None
        generation: dict[str, Any] = {}
        for number, message in enumerate(messages):
            versions = objects_field(message, "versions", required=True)
            for index, version in enumerate(versions):
                add_chain(nodes, f"{number}.{index}", [ChatNode(current, ()), *_steps(version)])
            if versions:
                selected = min(as_count(message.get("currentlySelected")) or 0, len(versions) - 1)
                current = f"{number}.{selected}"
                for step in objects_field(versions[selected], "steps"):
                    generation = as_object(step.get("genInfo")) or generation
        model = as_object(record.get("lastUsedModel"))
        settings = _settings(
            model.get("instanceLoadTimeConfig"),
            record.get("perChatPredictionConfig"),
            generation.get("loadModelConfig"),
            generation.get("predictionConfig"),
        )
        standing = list(_standing(record, settings))
        thread = reading.conversation()
        thread.title, thread.model = as_text(record.get("name")), as_name(model.get("identifier"))
        thread.window = as_count(settings.get("llm.load.contextLength")) or None
        thread.converse(standing)
        write_tree(thread, nodes, current)
        if any(block.part.opaque for block in thread.blocks):
            thread.notes.append(FILES_NOTE)

    return lambda record: reading.each(record, conversation, "conversation")


def _settings(*configs: Any) -> dict[str, Any]:
    """Each config is a list of keys and values. A later one wins."""
    fields = [as_object(field) for config in configs for field in as_list(as_object(config).get("fields"))]
    return {as_text(field.get("key")): field.get("value") for field in fields}


def _standing(record: dict[str, Any], settings: dict[str, Any]) -> Iterator[Message]:
    if text := as_text(settings.get("llm.prediction.systemPrompt") or record.get("systemPrompt")):
        yield Message("system", [Part("system", text)])
    if tools := as_object(settings.get("llm.prediction.tools")).get("tools"):
        yield tool_definitions(tools)


def _steps(version: dict[str, Any]) -> Iterator[ChatNode]:
    role = role_of(version.get("role"))
    # Plugins rewrite a message before it is sent, as when they put in a file's text.
    if content := as_object(version.get("preprocessed")).get("content") or version.get("content"):
        yield ChatNode(None, list(_messages(role, TEXT_KINDS[role], content)))
    # The other steps are for the screen: statuses, citations and debugging.
    steps = [step for step in objects_field(version, "steps") if type_of(step) == "contentblock"]
    generations = [as_object(step.get("genInfo")) for step in steps]
    names = [as_name(generation.get("identifier")) for generation in generations]
    model = next(filter(None, names), None) or as_name(as_object(version.get("senderInfo")).get("senderName"))
    usages = [_usage(as_object(generation.get("stats"))) for generation in generations]
    for step, usage, following in zip(steps, usages, [*usages[1:], None], strict=False):
        speaker = role_of(step.get("roleOverride") or role)
        kind = "thinking" if type_of(as_object(step.get("style"))) == "thinking" else TEXT_KINDS[speaker]
        messages = list(_messages(speaker, kind, step.get("content")))
        # Steps of one generation may each repeat its figures.
        ending = None if usage == following else usage
        yield ChatNode(None, messages, model, ending, step.get("shouldIncludeInContext") is not False)


def _usage(stats: dict[str, Any]) -> Usage | None:
    prompt = as_count(stats.get("promptTokensCount"))
    return Usage(prompt, as_count(stats.get("predictedTokensCount"))) if prompt else None


def _messages(role: Role, kind: Kind, content: Any) -> Iterator[Message]:
    parts: list[Part] = []
    results = []
    for item in content_items(content):
        shape, call_id = type_of(item), as_text(item.get("callId", item.get("toolCallRequestId")))
        if shape == "toolcallrequest":
            parts.append(tool_call(item.get("name"), item.get("parameters"), call_id))
        elif shape == "toolcallresult":
            results.append(Message("tool", [Part("tool_result", as_text(item.get("content")), call_id=call_id)]))
        elif shape == "file":
            is_image = item.get("fileType") == "image"
            name = as_text(item.get("name") or item.get("fileIdentifier"))
            parts.append(media.image(None) if is_image else media.attachment(None, name))
        elif "text" not in item and shape != "text":
            raise InputError(f"it has content of the unknown type {shape!r:.40}.")
        elif parts and parts[-1].kind == kind:
            # With a draft model, a text is saved in many small runs.
            parts[-1] = Part(kind, parts[-1].text + as_text(item.get("text")))
        elif item.get("text"):
            parts.append(Part(kind, as_text(item["text"])))
    if parts:
        yield Message(role, parts)
    yield from results
