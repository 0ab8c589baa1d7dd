"""Ollama's /api/chat and /api/generate."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from ctxtui.formats.wire import media, openai_chat
from ctxtui.formats.wire.common import Prompt, Reply, as_count, as_name, as_object, as_text, as_tokens, list_field
from ctxtui.transcript import Message, Request, Usage


def prompt(body: dict[str, Any]) -> Prompt:
    chat = {key: body.get(key) for key in ("model", "tools")}
    if "messages" in body:
        chat["messages"] = body["messages"]
    else:
        system = [{"role": "system", "content": body["system"]}] if body.get("system") else []
        chat["messages"] = [*system, {"role": "user", "content": body.get("prompt"), "images": body.get("images")}]
    # A response schema steers the sampler and takes no room in the prompt.
    read = openai_chat.prompt(chat)
    cap = as_count(as_object(body.get("options")).get("num_predict") or body.get("max_tokens"))
    return Prompt(_with_images_and_ids(read.messages), Request("ollama", body, cap), read.model)


def answer(body: dict[str, Any]) -> Reply:
    raw = as_object(body.get("message")) or {"content": body.get("response"), "thinking": body.get("thinking")}
    usage = Usage(as_tokens(body.get("prompt_eval_count")), as_count(body.get("eval_count")))
    return Reply(
        _with_images_and_ids([openai_chat.message({**raw, "role": "assistant"})]), usage, as_name(body.get("model"))
    )


def _with_images_and_ids(messages: Iterable[Message]) -> list[Message]:
    """Add each message's images, and pair results with tool calls in order, since Ollama seldom gives them ids."""
    waiting: deque[str] = deque()
    completed = []
    for number, message in enumerate(messages):
        raw, parts = as_object(message.raw), list(message.parts)
        if message.role == "assistant":
            waiting.clear()
        for index, part in enumerate(parts):
            if part.kind == "tool_call":
                parts[index] = part._replace(call_id=part.call_id or f"call_{number}_{index}")
                waiting.append(parts[index].call_id)
        if message.role == "tool" and not raw.get("tool_call_id"):
            call_id = waiting.popleft() if waiting else ""
            name = as_text(raw.get("tool_name")) or message.name
            parts = [part._replace(call_id=call_id, name=name) for part in parts]
        images = [media.image(image, {"image": image}) for image in list_field(raw, "images")]
        completed.append(message._replace(parts=[*images, *parts]))
    return completed
