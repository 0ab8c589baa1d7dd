"""Puts a streamed response back together, from server-sent events, JSON lines or a list of its pieces."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from ctxtui.formats.wire.common import as_object, as_text

Event = dict[str, Any]
BEDROCK_EVENTS = {"messageStart", "contentBlockStart", "contentBlockDelta"}


def assembled(stream: str | Sequence[Any]) -> dict[str, Any] | None:
    """The body that the same call would have returned unstreamed. None if this is no known stream."""
    events = [event for event in (_events(stream) if isinstance(stream, str) else stream) if isinstance(event, dict)]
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


def _events(text: str) -> Iterator[Any]:
    for line in text.split("\n"):
        line = line.removeprefix("data:").strip()
        if line.startswith("{"):
            with suppress(ValueError, RecursionError):
                yield json.loads(line)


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
    try:
        return json.loads(text or "{}")
    except (ValueError, RecursionError):
        return text


def _anthropic(events: Sequence[Event]) -> dict[str, Any]:
    body: dict[str, Any] = {}
    usage: dict[str, Any] = {}
    blocks: dict[Any, _Pieces] = {}
    for event in events:
        body.update(as_object(event.get("message")))
        counts = as_object(as_object(event.get("message")).get("usage") or event.get("usage"))
        usage.update({key: count for key, count in counts.items() if count})
        if event.get("type") == "content_block_start":
            blocks[event.get("index")] = _Pieces(event.get("content_block"))
        elif event.get("type") == "content_block_delta" and event.get("index") in blocks:
            blocks[event["index"]].add(event.get("delta"), ("text", "thinking", "signature", "partial_json", "content"))
        elif event.get("type") == "message_delta":
            body.update(as_object(event.get("delta")))
    content = [block.whole() for block in blocks.values()]
    for item in content:
        if "partial_json" in item:
            item["input"] = _arguments(item.pop("partial_json"))
    return {**body, "content": content, "usage": usage}


def _responses(events: Sequence[Event]) -> dict[str, Any]:
    body: dict[str, Any] = next(
        (event["response"] for event in reversed(events) if as_object(event.get("response"))), {}
    )
    items = [event.get("item") for event in events if event.get("type") == "response.output_item.done"]
    return {**body, "object": "response", "output": body.get("output") or items}


def _chat(events: Sequence[Event]) -> dict[str, Any]:
    body: dict[str, Any] = {}
    said, legacy = _Pieces(), _Pieces()
    calls: dict[Any, tuple[Any, _Pieces]] = {}
    for event in events:
        body.update({key: event[key] for key in ("id", "model", "usage") if event.get(key)})
        if usage := as_object(event.get("x_groq")).get("usage"):
            body["usage"] = usage
        for choice in [choice for choice in event.get("choices") or () if not choice.get("index")]:
            delta = as_object(choice.get("delta") or choice.get("message"))
            said.add(delta, ("content", "refusal", "reasoning", "reasoning_content"))
            legacy.add(delta.get("function_call"), ("name", "arguments"))
            for call in delta.get("tool_calls") or ():
                _, function = calls.setdefault(call.get("index", call.get("id")), (call.get("id"), _Pieces()))
                function.add(call.get("function"), ("name", "arguments"))
    message = {"role": "assistant", **said.whole()}
    if calls:
        made = [{"id": id, "type": "function", "function": function.whole()} for id, function in calls.values()]
        return {**body, "choices": [{"message": {**message, "tool_calls": made}}]}
    return {
        **body,
        "choices": [{"message": {**message, "function_call": legacy.whole()} if legacy.whole() else message}],
    }


def _gemini(events: Sequence[Event]) -> dict[str, Any]:
    body: dict[str, Any] = {}
    parts: list[_Pieces] = []
    run = None
    for event in events:
        body.update(event)
        for candidate in (event.get("candidates") or [])[:1]:
            for part in as_object(candidate.get("content")).get("parts") or ():
                if part.get("text") == "":
                    continue
                sort = bool(part.get("thought")) if "text" in part else None
                if sort is None or sort != run:
                    parts.append(_Pieces(part))
                parts[-1].add(part, ("text",))
                run = sort
    return {**body, "candidates": [{"content": {"role": "model", "parts": [part.whole() for part in parts]}}]}


def _ollama(events: Sequence[Event]) -> dict[str, Any]:
    said = _Pieces()
    calls: list[Any] = []
    for event in events:
        message = as_object(event.get("message")) or {**event, "content": event.get("response")}
        said.add(message, ("content", "thinking"))
        calls += message.get("tool_calls") or []
    return {**events[-1], "done": True, "message": {**said.whole(), "tool_calls": calls}}


def _bedrock(events: Sequence[Event]) -> dict[str, Any]:
    blocks: dict[Any, _Pieces] = {}
    usage = None
    for event in events:
        usage = as_object(event.get("metadata")).get("usage") or usage
        if start := event.get("contentBlockStart"):
            blocks[start.get("contentBlockIndex")] = _Pieces(as_object(start.get("start")).get("toolUse"))
        elif change := event.get("contentBlockDelta"):
            delta = as_object(change.get("delta"))
            block = blocks.setdefault(change.get("contentBlockIndex"), _Pieces())
            block.add(delta.get("toolUse") or delta, ("text", "input"))
            block.add({"thought": as_object(delta.get("reasoningContent")).get("text")}, ("thought",))
    content: list[dict[str, Any]] = []
    for item in (block.whole() for block in blocks.values()):
        if "toolUseId" in item:
            content.append({"toolUse": {**item, "input": _arguments(item.get("input"))}})
        else:
            content.append(
                {"reasoningContent": {"reasoningText": {"text": item["thought"]}}} if "thought" in item else item
            )
    return {"output": {"message": {"content": content}}, "usage": usage}
