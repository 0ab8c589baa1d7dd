"""Tells which API a request or a response is written for. The model's name decides only where the shape does not."""

import re
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Protocol, cast

from ctxtui.formats.wire.common import Prompt, Reply, as_list, as_object, first_object, type_of
from ctxtui.transcript import STANDING_ROLES

APIS = ("openai-chat", "anthropic", "openai-responses", "gemini", "bedrock", "ollama", "vercel-ai")
HISTORY_KEYS = ("messages", "input", "contents")

# Settings that only one API has, the most telling first.
SETTINGS = {
    "bedrock": {"modelId", "toolConfig", "inferenceConfig", "additionalModelRequestFields"},
    "ollama": {"keep_alive", "think"},
    "openai-chat": {"max_completion_tokens", "response_format", "stream_options", "functions", "choices"},
    "anthropic": {"anthropic_version", "stop_sequences", "output_config", "mcp_servers", "context_management"},
}
CONTENT_TYPES = {
    **dict.fromkeys(("tool_use", "tool_result", "redacted_thinking", "server_tool_use", "document"), "anthropic"),
    **dict.fromkeys(("search_result", "mcp_tool_use", "compaction"), "anthropic"),
    **dict.fromkeys(("image_url", "input_audio", "refusal"), "openai-chat"),
    **dict.fromkeys(("input_text", "output_text", "input_image", "input_file"), "openai-responses"),
    **dict.fromkeys(("tool-call", "tool-result", "reasoning"), "vercel-ai"),
}
BEDROCK_BLOCKS = {"text", "toolUse", "toolResult", "image", "document", "reasoningContent", "cachePoint"}
RESPONSES_ITEMS = (
    "function_call", "function_call_output", "reasoning", "custom_tool_call", "custom_tool_call_output",
    "item_reference",
)  # fmt: skip
OLLAMA_TAG = r"[\w.-]+(/[\w.-]+)?:(latest|(e|\d+x)?[\d.]+[bm]\b(?!.*cloud).*)"


class Wire(Protocol):
    """A module that reads one API's request and response bodies."""

    def prompt(self, body: dict[str, Any]) -> Prompt: ...

    def answer(self, body: dict[str, Any]) -> Reply: ...


def wire(api: str) -> Wire:
    return cast(Wire, import_module(f"ctxtui.formats.wire.{api.replace('-', '_')}"))


def as_body(api: str, messages: Sequence[Any]) -> dict[str, Any]:
    """A request body that holds only these messages."""
    key = {"openai-responses": "input", "gemini": "contents"}.get(api, "messages")
    return {key: messages}


def is_message(value: Any) -> bool:
    if not isinstance(value, dict) or "messages" in value:
        return False
    return "role" in value or type_of(value) in RESPONSES_ITEMS or value.keys() == {"parts"}


def names_an_ollama_model(model: Any) -> bool:
    return isinstance(model, str) and ":" in model and re.fullmatch(OLLAMA_TAG, model) is not None


def request_api(body: dict[str, Any]) -> str | None:
    """None if this is no request to a language model."""
    if "messages" in body:
        return _chat_api(body)
    if isinstance(body.get("contents"), list | dict) or ("contents" in body and "model" in body):
        return "gemini"
    model, items = str(body.get("model") or ""), body.get("input")
    if isinstance(items, list) and any(is_message(item) for item in items):
        return "openai-responses"
    # What goes on from a stored response may hold only a tool's output, and there are many types of those.
    if isinstance(items, list) and (model or "previous_response_id" in body) and _is_tools_item(first_object(items)):
        return "openai-responses"
    if isinstance(items, str | list) and (model or "instructions" in body):
        is_other_task = "voice" in body or "embed" in model or "moderation" in model
        is_batch_of_texts = isinstance(items, list) and bool(items)
        return None if is_other_task or is_batch_of_texts else "openai-responses"
    if isinstance(body.get("prompt"), str) and model and (_has_ollama_settings(body) or names_an_ollama_model(model)):
        return "ollama"
    return None


def messages_api(messages: Sequence[Any]) -> str | None:
    """The API of the first message that only one of them could hold."""
    for message in messages:
        if not isinstance(message, dict):
            continue
        # A role and a text are the same in every API.
        if len(message) == 2 and type(message.get("content")) is str:
            continue
        if api := _message_api(message):
            return api
    return None


def response_api(body: dict[str, Any]) -> str | None:
    """None if this is no response of a language model."""
    output = body.get("output")
    if isinstance(body.get("choices"), list):
        return "openai-chat"
    if "candidates" in body or "usageMetadata" in body:
        return "gemini"
    if isinstance(output, list) and (body.get("object") == "response" or "usage" in body or "id" in body):
        return "openai-responses"
    if isinstance(output, dict) and "message" in output:
        return "bedrock"
    if "done" in body or "prompt_eval_count" in body:
        return "ollama"
    if isinstance(body.get("content"), list) and ("usage" in body or "stop_reason" in body):
        return "anthropic"
    return None


def _is_tools_item(item: dict[str, Any]) -> bool:
    return type_of(item).endswith(("_output", "_response", "_call", "_trigger", "_message"))


def _chat_api(body: dict[str, Any]) -> str:
    if _has_ollama_settings(body):
        return "ollama"
    for api, settings in SETTINGS.items():
        if not settings.isdisjoint(body):
            return api
    messages, tools = as_list(body.get("messages")), as_list(body.get("tools"))
    if names_an_ollama_model(body.get("model")) and body.keys() <= {"model", "messages", "tools", "stream"}:
        return "ollama"
    if found := messages_api(messages):
        if found == "ollama" and "model" not in body:
            return "openai-chat"
        # Responses items have no place under `messages`, but their text parts do turn up there.
        if found != "openai-responses" and not (found == "openai-chat" and body.get("system")):
            return found
    if body.get("system") or any("input_schema" in as_object(tool) for tool in tools):
        return "anthropic"
    if any("function" in as_object(tool) for tool in tools):
        return "openai-chat"
    opens_with_system = type_of(first_object(messages), "role") in STANDING_ROLES
    return "anthropic" if str(body.get("model")).startswith("claude") and not opens_with_system else "openai-chat"


def _has_ollama_settings(body: dict[str, Any]) -> bool:
    return "model" in body and (isinstance(body.get("options"), dict) or "format" in body or "keep_alive" in body)


def _message_api(message: dict[str, Any]) -> str | None:
    if isinstance(parts := message.get("parts"), list):
        return "vercel-ai" if any("type" in as_object(part) for part in parts) else "gemini"
    if type_of(message) in RESPONSES_ITEMS:
        return "openai-responses"
    if message.get("images") or message.get("tool_name"):
        return "ollama"
    if calls := message.get("tool_calls"):
        call = as_object(calls[0]) if isinstance(calls, list) else {}
        native = "type" not in call and isinstance(as_object(call.get("function")).get("arguments"), dict)
        return "ollama" if native else "openai-chat"
    if "tool_call_id" in message or message.get("function_call"):
        return "openai-chat"
    for item in as_list(message.get("content")):
        if isinstance(item, dict) and (api := _item_api(item)):
            return api
    return None


def _item_api(item: dict[str, Any]) -> str | None:
    shape = type_of(item)
    if not shape:
        return "bedrock" if len(item) == 1 and item.keys() <= BEDROCK_BLOCKS else None
    if shape == "thinking":
        # Mistral nests text parts here.
        return "anthropic" if isinstance(item.get("thinking"), str) else None
    if shape == "image":
        return "anthropic" if "source" in item else "vercel-ai"
    if shape == "file":
        return "openai-chat" if "file" in item else "vercel-ai"
    return CONTENT_TYPES.get(shape)
