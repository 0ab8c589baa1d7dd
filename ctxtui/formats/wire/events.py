"""Puts a streamed response back together, from server-sent events, JSON lines or a list of its pieces."""

from collections.abc import Iterable, Sequence
from typing import Any

from ctxtui.formats.wire.common import as_object, as_text, as_tokens, list_field, object_field, objects_field, parsed

Event = dict[str, Any]
BEDROCK_EVENTS = {"messageStart", "contentBlockStart", "contentBlockDelta"}


def assembled(stream: str | Sequence[Any]) -> dict[str, Any] | None:
    """The body that the same call would have returned unstreamed. None if this is no known stream."""
    pieces = map(_event, stream.split("\n")) if isinstance(stream, str) else stream
    events = [event for event in pieces if isinstance(event, dict)]
    for event in events:
        shape = as_text(event.get("type"))
        if shape == "message_start":
            return _anthropic(events)
        if shape.startswith("response."):
            return _responses(events)
        if "choices" in event:
            return _chat(events)
        if "candidates" in event or "candidates" in as_object(event.get("response")):
            return _gemini([as_object(event.get("response")) or event for event in events])
        if "done" in event:
            return _ollama(events)
        if not BEDROCK_EVENTS.isdisjoint(event):
            return _bedrock(events)
    return None


def _event(line: str) -> Any:
    return parsed(line.removeprefix("data:").strip())


class _Pieces:
    """An object whose text fields arrive bit by bit."""

    def __init__(self, start: Any = None) -> None:
        self._fields = dict(as_object(start))
        self._texts: dict[str, list[str]] = {}

    def add(self, delta: Any, keys: Iterable[str]) -> None:
        for key in keys:
            if isinstance(text := as_object(delta).get(key), str):
                self._texts.setdefault(key, []).append(text)

    def whole(self) -> dict[str, Any]:
        return {**self._fields, **{key: "".join(texts) for key, texts in self._texts.items()}}


def _arguments(text: Any) -> Any:
    return parsed(text) if text else {}


def _anthropic(events: Sequence[Event]) -> dict[str, Any]:
    body: dict[str, Any] = {}
    usage: dict[str, Any] = {}
    blocks: dict[str, _Pieces] = {}
    for event in events:
        index = as_text(event.get("index"))
        body.update(as_object(event.get("message")))
        counts = as_object(as_object(event.get("message")).get("usage") or event.get("usage"))
        usage.update({key: count for key, count in counts.items() if count})
        if event.get("type") == "content_block_start":
            blocks[index] = _Pieces(event.get("content_block"))
        elif event.get("type") == "content_block_delta" and index in blocks:
            blocks[index].add(event.get("delta"), ("text", "thinking", "signature", "partial_json", "content"))
        elif event.get("type") == "message_delta":
            body.update(as_object(event.get("delta")))
    content = [block.whole() for block in blocks.values()]
    for item in content:
        if "partial_json" in item:
            item["input"] = _arguments(item.pop("partial_json"))
    return {**body, "content": content, "usage": usage}


def _responses(events: Sequence[Event]) -> dict[str, Any]:
    bodies = [as_object(event.get("response")) for event in events]
    body: dict[str, Any] = next(filter(None, reversed(bodies)), {})
    items = [event.get("item") for event in events if event.get("type") == "response.output_item.done"]
    return {**body, "object": "response", "output": body.get("output") or items}


def _chat(events: Sequence[Event]) -> dict[str, Any]:
    body: dict[str, Any] = {}
    reply, legacy = _Pieces(), _Pieces()
    calls: dict[str, tuple[Any, _Pieces]] = {}
    for event in events:
        body.update({key: event[key] for key in ("id", "model", "usage", "created", "service_tier") if event.get(key)})
        if usage := as_object(event.get("x_groq")).get("usage"):
            body["usage"] = usage
        elif "cache_n" in (timings := as_object(event.get("timings"))) and not event.get("usage"):
            body["usage"] = _llama_server_usage(timings)
        for choice in objects_field(event, "choices"):
            if choice.get("index"):
                continue
            delta = as_object(choice.get("delta") or choice.get("message"))
            reply.add(delta, ("content", "refusal", "reasoning", "reasoning_content"))
            legacy.add(delta.get("function_call"), ("name", "arguments"))
            for call in objects_field(delta, "tool_calls"):
                key = as_text(call.get("index", call.get("id")))
                _, function = calls.setdefault(key, (call.get("id"), _Pieces()))
                function.add(call.get("function"), ("name", "arguments"))
    message = {"role": "assistant", **reply.whole()}
    if calls:
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": function.whole()} for id, function in calls.values()
        ]
    elif function_call := legacy.whole():
        message["function_call"] = function_call
    return {**body, "choices": [{"message": message}]}


def _llama_server_usage(timings: Event) -> dict[str, Any]:
    """It sends these even if no usage was asked for. Versions without `cache_n` do not give the whole prompt."""
    read, cached, written = (as_tokens(timings.get(key)) for key in ("prompt_n", "cache_n", "predicted_n"))
    details = {"cached_tokens": cached}
    return {"prompt_tokens": read + cached, "completion_tokens": written, "prompt_tokens_details": details}


def _gemini(events: Sequence[Event]) -> dict[str, Any]:
    body: dict[str, Any] = {}
    parts: list[_Pieces] = []
    last_kind, grounding = "", None
    for event in events:
        body.update(event)
        for candidate in objects_field(event, "candidates")[:1]:
            grounding = candidate.get("groundingMetadata") or grounding
            for part in objects_field(as_object(candidate.get("content")), "parts"):
                if part.get("text") == "":
                    continue
                # A run of text, or of thought, is one part.
                kind = "thought" if part.get("thought") else "text"
                if "text" not in part or kind != last_kind:
                    parts.append(_Pieces(part))
                parts[-1].add(part, ("text",))
                last_kind = kind if "text" in part else ""
    content = {"role": "model", "parts": [part.whole() for part in parts]}
    return {**body, "candidates": [{"content": content, "groundingMetadata": grounding}]}


def _ollama(events: Sequence[Event]) -> dict[str, Any]:
    reply = _Pieces()
    calls: list[Any] = []
    for event in events:
        message = as_object(event.get("message")) or {**event, "content": event.get("response")}
        reply.add(message, ("content", "thinking"))
        calls += list_field(message, "tool_calls")
    return {**events[-1], "done": True, "message": {**reply.whole(), "tool_calls": calls}}


def _bedrock(events: Sequence[Event]) -> dict[str, Any]:
    blocks: dict[str, _Pieces] = {}
    metadata: dict[str, Any] = {}
    for event in events:
        metadata |= as_object(event.get("metadata"))
        if start := object_field(event, "contentBlockStart"):
            blocks[as_text(start.get("contentBlockIndex"))] = _Pieces(as_object(start.get("start")).get("toolUse"))
        elif change := object_field(event, "contentBlockDelta"):
            delta = as_object(change.get("delta"))
            block = blocks.setdefault(as_text(change.get("contentBlockIndex")), _Pieces())
            block.add(delta.get("toolUse") or delta, ("text", "input"))
            block.add({"thought": as_object(delta.get("reasoningContent")).get("text")}, ("thought",))
    content: list[dict[str, Any]] = []
    for item in (block.whole() for block in blocks.values()):
        if "toolUseId" in item:
            content.append({"toolUse": {**item, "input": _arguments(item.get("input"))}})
        elif "thought" in item:
            content.append({"reasoningContent": {"reasoningText": {"text": item["thought"]}}})
        else:
            content.append(item)
    return {**metadata, "output": {"message": {"content": content}}}
