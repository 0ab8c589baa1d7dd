"""A window of blocks, from any wire shape, as the turns and tools that an open model is given."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ctxtui.models.request_fields import mapping, sorted_out
from ctxtui.transcript import Block, Request

# Its true size depends on the model's vision tower, which no template or header describes. Ollama plans with this.
IMAGE_TOKENS = 768
OLLAMA_PROPERTY_KEYS = ("anyOf", "type", "items", "description", "enum", "properties")


class Turn(NamedTuple):
    role: str
    """System, user, assistant, or tool for the result of one call."""
    texts: list[Block]
    thinking: list[Block]
    calls: list[Block]

    @property
    def owners(self) -> list[Block]:
        """The blocks that can be charged for its framing. Thinking leaves before the rest does."""
        return [*self.texts, *self.calls] or self.thinking


class Chat(NamedTuple):
    turns: list[Turn]
    tools: list[Block]
    schemas: list[Block]
    """Response schemas, which most servers enforce while sampling and never put into the prompt."""


def chat_of(blocks: Sequence[Block], request: Request) -> Chat:
    tools, schemas, spoken = sorted_out(blocks)
    chat = Chat([], tools, schemas)
    called = {block.part.call_id for block in spoken if block.kind == "tool_call"}
    for (_, role, _), run in groupby(spoken, key=lambda block: _place(block, called)):
        turn = Turn(role, [], [], [])
        for block in run:
            {"thinking": turn.thinking, "tool_call": turn.calls}.get(block.kind, turn.texts).append(block)
        last = chat.turns[-1] if chat.turns else None
        if last and last.role == role and _is_one(last, turn, request):
            for mine, theirs in zip(last[1:], turn[1:], strict=True):
                mine.extend(theirs)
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


def function_for_ollama(block: Block) -> dict[str, Any]:
    """Ollama reads a definition into a fixed structure, and what does not fit is lost."""
    function = chat_tool(block)["function"]
    schema = mapping(function.get("parameters"))
    kept = {key: schema[key] for key in ("type", "$defs", "items", "required") if key in schema}
    kept["properties"] = {
        name: {key: value for key, value in mapping(member).items() if key in OLLAMA_PROPERTY_KEYS}
        for name, member in mapping(schema.get("properties")).items()
    }
    return {"name": block.name, "description": function.get("description") or "", "parameters": kept}


def thinks(request: Request) -> bool | None:
    """Whether the request turns thinking on, in any server's spelling. None if it does not say."""
    body = request.body
    options, thinking = body.get("chat_template_kwargs"), body.get("thinking")
    said = (
        options.get("enable_thinking", options.get("thinking")) if isinstance(options, dict) else None,
        body.get("enable_thinking"),
        body.get("think"),
        thinking.get("type") if isinstance(thinking, dict) else None,
        body.get("reasoning_effort"),
    )
    return next((value not in (False, "none", "disabled") for value in said if value is not None), None)


def _is_one(first: Turn, second: Turn, request: Request) -> bool:
    """Other APIs send the parts of one reply, or of one system prompt, as messages of their own."""
    if request.api in ("openai-chat", "ollama"):
        return first.role == "assistant" and not (first.texts or first.calls)
    return first.role == "system" or (first.role == "assistant" and not (first.texts and second.texts))


def _place(block: Block, called: set[str]) -> tuple[int, str, str]:
    """Anthropic and Gemini put results inside a user's message. Here each is a turn, if its call is there."""
    if block.message.role == "user" and block.part.call_id not in called:
        return id(block.message), "user", ""
    if block.kind == "tool_result" or (block.part.call_id and block.kind != "tool_call"):
        return id(block.message), "tool", block.part.call_id
    if block.kind in ("thinking", "tool_call"):
        return id(block.message), "assistant", ""
    return id(block.message), "system" if block.standing else block.message.role, ""
