"""Groups blocks, from any API's shape, into the turns and tools that an open model is given."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ctxtui.models.request_fields import as_mapping, as_string, split_blocks, value_at
from ctxtui.transcript import Block, Request

# Ollama's estimate. An image's true size depends on the vision encoder, which no template or header describes.
IMAGE_TOKENS = 768


class Turn(NamedTuple):
    """One message of a chat template."""

    role: str
    """System, user, assistant, or tool for the result of one call."""
    texts: list[Block]
    thinking: list[Block]
    calls: list[Block]

    @property
    def owners(self) -> list[Block]:
        """The blocks that can be charged for its framing. Thinking is the last resort, since it is dropped first."""
        return [*self.texts, *self.calls] or self.thinking


class ChatPrompt(NamedTuple):
    turns: list[Turn]
    tools: list[Block]
    schemas: list[Block]
    """Response schemas, which most servers enforce while sampling and never put into the prompt."""


def chat_prompt(blocks: Sequence[Block], request: Request) -> ChatPrompt:
    tools, schemas, others = split_blocks(blocks)
    chat = ChatPrompt([], tools, schemas)
    called = {block.part.call_id for block in others if block.kind == "tool_call"}
    for (_, role, _), run in groupby(others, key=lambda block: _turn_key(block, called)):
        turn = Turn(role, [], [], [])
        for block in run:
            if block.kind == "thinking":
                turn.thinking.append(block)
            elif block.kind == "tool_call":
                turn.calls.append(block)
            else:
                turn.texts.append(block)
        last = chat.turns[-1] if chat.turns else None
        if last and last.role == role and _should_merge(last, turn, request):
            last.texts.extend(turn.texts)
            last.thinking.extend(turn.thinking)
            last.calls.extend(turn.calls)
        else:
            chat.turns.append(turn)
    return chat


def chat_tool(block: Block) -> dict[str, Any]:
    """A definition in the chat shape: as it was sent, if it was sent in that shape."""
    raw = block.part.raw
    if isinstance(raw, dict) and isinstance(raw.get("function"), dict):
        return raw
    data = block.part.data or {}
    parameters = data.get("parameters") or {"type": "object", "properties": {}}
    function = {"name": block.name, "description": data.get("description") or "", "parameters": parameters}
    return {"type": "function", "function": function}


def thinking_setting(request: Request) -> bool | None:
    """Whether the request turns thinking on, in any server's spelling. None if it does not say."""
    body = request.body
    options = as_mapping(body.get("chat_template_kwargs"))
    settings = (
        options.get("enable_thinking", options.get("thinking")),
        body.get("enable_thinking"),
        body.get("think"),
        value_at(body, "thinking", "type"),
        value_at(body, "reasoning", "enabled"),
        value_at(body, "additional_model_request_fields", "reasoning_config", "type"),
        effort_setting(request) or None,
    )
    return next((value not in (False, "none", "disabled") for value in settings if value is not None), None)


def effort_setting(request: Request) -> str:
    """How hard the request asks the model to think. Empty if it does not say."""
    body = request.body
    return as_string(
        body.get("reasoning_effort")
        or value_at(body, "reasoning", "effort")
        or value_at(body, "additional_model_request_fields", "reasoning_config")
    )


def _should_merge(first: Turn, second: Turn, request: Request) -> bool:
    """Whether two turns of one role merge. Some APIs send the parts of one message as separate messages."""
    if request.api in ("openai-chat", "ollama"):
        return first.role == "assistant" and not (first.texts or first.calls)
    return first.role == "system" or (first.role == "assistant" and not (first.texts and second.texts))


def _turn_key(block: Block, called: set[str]) -> tuple[int, str, str]:
    """The message, role and call id that the blocks of one turn share.

    Anthropic and Gemini put results inside a user's message. Here each is a turn of its own, if its call is present.
    """
    if block.message.role == "user" and block.part.call_id not in called:
        return id(block.message), "user", ""
    if block.kind == "tool_result" or (block.part.call_id and block.kind != "tool_call"):
        return id(block.message), "tool", block.part.call_id
    if block.kind in ("thinking", "tool_call"):
        return id(block.message), "assistant", ""
    return id(block.message), "system" if block.standing else block.message.role, ""
