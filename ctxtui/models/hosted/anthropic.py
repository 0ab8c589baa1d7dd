"""Anthropic's framing."""

from collections.abc import Mapping
from typing import Any

from ctxtui.models.framing.protocol import TAIL
from ctxtui.models.hosted.layout import Layout
from ctxtui.models.hosted.values import at, choice_of, dumped, parsed, schema_of, string, tool_of
from ctxtui.transcript import Block


class AnthropicLayout(Layout):
    def write(self) -> None:
        opening = next((number for number, block in enumerate(self.spoken) if not block.standing), len(self.spoken))
        system, self.spoken = self.spoken[:opening], self.spoken[opening:]
        if self.tools:
            self._tools()
        for block in system:
            self.content(block)
        if system:
            self.frame(system[-1].id, self.rules["system_with_tools" if self.tools else "system"], "\n\n")
        for block in self.schemas:
            self._schema(block, bool(system))
        self._conversation()
        self._settings()

    def _tools(self) -> None:
        choice, first = choice_of(self.request), self.tools[0].id
        prompt = self.rules["tool_prompt"]
        tokens = prompt["auto" if choice.mode == "none" else choice.mode] + self.count(choice.name)
        if at(self.request.body, "tool_choice", "disable_parallel_tool_use"):
            tokens += prompt["serial"][choice.mode]
        self.unseen(first, tokens, "Anthropic's tool-use prompt")
        for block in self.tools:
            tool = tool_of(block)
            if tool.builtin:
                self.builtin_tool(block, tool)
            elif tool.raw.get("defer_loading"):
                self.unseen(block.id, 0, "not sent until a search finds it")
            else:
                described = {"description": tool.description} if tool.description else {}
                definition = dumped({**described, "name": tool.name, "parameters": tool.parameters}, sort_keys=True)
                self.text(block, f"<function>{definition}</function>")
                self.frame(block.id, 1, "\n")

    def _schema(self, block: Block, system: bool) -> None:
        self.unseen(block.id, self.rules["schema"] + system, "Anthropic's instructions for a response schema")
        self.text(block, dumped((schema_of(block) or {})["schema"], indent=2))

    def _conversation(self) -> None:
        rules, last = self.rules, ""
        previous: Block | None = None
        for message in self.messages():
            role = "Assistant" if message[0].message.role == "assistant" else "Human"
            owner = next((block for block in message if block.kind != "thinking"), None)
            if owner:
                tokens = rules["first_turn"] if not last else rules["same_role"] if role == last else rules["turn"]
                self.frame(owner.id, tokens, "\n\n" if role == last else f"\n\n{role}:")
                last = role
            for block in message:
                self._block(block, previous)
                previous = block
        if last != "Assistant":
            self.frame(TAIL, rules["turn"], "\n\nAssistant:")

    def _block(self, block: Block, previous: Block | None) -> None:
        rules, repeated = self.rules["call"], previous is not None and previous.kind == block.kind
        if block.kind == "tool_call":
            arguments = parsed(block.text or "{}")
            arguments = arguments if isinstance(arguments, dict) else {"input": arguments}
            self.frame(
                block.id,
                rules["next_call" if repeated else "call"] + rules["argument"] * len(arguments),
                "the tags around a call",
            )
            self.text(block, _invocation(block.name, arguments))
        elif block.kind == "tool_result":
            self.frame(block.id, rules["next_result" if repeated else "result"], "the tags around a result")
            self.content(block)
        elif block.kind == "thinking":
            self.content(block)
        else:
            self.content(block)

    def _settings(self) -> None:
        mode = string(at(self.request.body, "thinking", "type"))
        owner = next(iter(self.tools or self.spoken), None)
        if owner and (tokens := self.rules["thinking"].get(mode)):
            self.unseen(owner.id, tokens, "Anthropic's instructions for thinking")


def _invocation(name: str, arguments: Mapping[str, Any]) -> str:
    values = {key: value if isinstance(value, str) else dumped(value) for key, value in arguments.items()}
    lines = "".join(f'<parameter name="{key}">{value}</parameter>\n' for key, value in values.items())
    return f'<invoke name="{name}">\n{lines}</invoke>'


LAYOUT = AnthropicLayout
