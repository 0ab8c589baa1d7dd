"""Amazon Bedrock's Converse API, in which a block's one key says what it is."""

from collections.abc import Iterator
from typing import Any

from ctxtui.formats.wire import anthropic, media
from ctxtui.formats.wire.common import (
    Prompt,
    Reply,
    as_count,
    as_name,
    as_object,
    as_text,
    content_items,
    message_of,
    read_messages,
)
from ctxtui.formats.wire.tools import tool_definitions
from ctxtui.transcript import Kind, Message, Part, Request, Usage

TEXT_DOCUMENTS = ("txt", "md", "csv", "html")


def prompt(body: dict[str, Any]) -> Prompt:
    model = as_name(body.get("modelId") or body.get("model"))
    if "anthropic_version" in body:
        # InvokeModel passes the model's own request through.
        return anthropic.prompt(body)._replace(model=model)
    settings = []
    if body.get("system"):
        settings.append(message({"role": "system", "content": body["system"]}))
    tools = [tool for tool in as_object(body.get("toolConfig")).get("tools") or () if "toolSpec" in tool]
    if tools:
        specs = [tool["toolSpec"] for tool in tools]
        plain = [{**spec, "inputSchema": as_object(spec.get("inputSchema")).get("json")} for spec in specs]
        parts = [part._replace(raw=tool) for part, tool in zip(tool_definitions(plain).parts, tools, strict=True)]
        settings.append(Message("system", parts, tools))
    request = Request("bedrock", body, as_count(as_object(body.get("inferenceConfig")).get("maxTokens")))
    return Prompt([*settings, *read_messages(body.get("messages"), message)], request, model)


def answer(body: dict[str, Any]) -> Reply:
    raw = as_object(body.get("usage"))
    fresh, read, written = (
        as_count(raw.get(key)) or 0 for key in ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
    )
    usage = Usage(fresh + read + written, as_count(raw.get("outputTokens")), None, read, written)
    return Reply([message({**body["output"]["message"], "role": "assistant"})], usage)


def message(raw: dict[str, Any]) -> Message:
    return message_of(raw, raw.get("content"), _parts)


def _parts(item: dict[str, Any], kind: Kind, call_id: str = "") -> Iterator[Part]:
    if "text" in item or "json" in item:
        yield Part(kind, as_text(item.get("text", item.get("json"))), call_id=call_id, raw=item)
    elif use := item.get("toolUse"):
        yield Part(
            "tool_call", as_text(use.get("input")), as_text(use.get("name")), as_text(use.get("toolUseId")), item
        )
    elif result := item.get("toolResult"):
        call_id = as_text(result.get("toolUseId"))
        inner = [
            part for block in content_items(result.get("content")) for part in _parts(block, "tool_result", call_id)
        ]
        yield Part("tool_result", "\n".join(p.text for p in inner if p.kind == "tool_result"), "", call_id, item)
        yield from (part for part in inner if part.kind != "tool_result")
    elif reasoning := item.get("reasoningContent"):
        text = as_text(as_object(reasoning.get("reasoningText")).get("text"))
        yield Part("thinking", text, raw=item, opaque=not text)
    elif image := item.get("image"):
        yield media.image(as_object(image.get("source")).get("bytes"), item, call_id)
    elif document := item.get("document"):
        yield _document(document, item, call_id)
    elif found := item.get("searchResult"):
        yield _document({"name": found.get("title"), "source": {"content": found.get("content")}}, item, call_id)
    elif guarded := as_object(item.get("guardContent")).get("text"):
        yield Part(kind, as_text(guarded.get("text")), raw=item)
    elif cited := item.get("citationsContent"):
        yield Part(kind, "".join(as_text(block.get("text")) for block in content_items(cited.get("content"))), raw=item)
    elif item and "cachePoint" not in item:
        yield media.attachment(None, next(iter(item)), item, call_id)


def _document(document: dict[str, Any], item: dict[str, Any], call_id: str) -> Part:
    source, name = as_object(document.get("source")), as_text(document.get("name"))
    text = as_text(source.get("text")) or "\n".join(
        as_text(b.get("text")) for b in content_items(source.get("content"))
    )
    if not text and document.get("format") in TEXT_DOCUMENTS:
        text = media.decoded(source.get("bytes")).decode(errors="replace")
    return (
        Part("document", text, name, call_id, item)
        if text
        else media.attachment(source.get("bytes"), name, item, call_id)
    )
