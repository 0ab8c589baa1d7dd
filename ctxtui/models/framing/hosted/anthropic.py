"""Anthropic's framing."""

from collections.abc import Sequence
from typing import Any

from ctxtui.models.framing.hosted.layout import HostedLayout
from ctxtui.models.framing.protocol import TAIL, Addition
from ctxtui.models.request_fields import (
    argument_texts,
    as_list,
    as_string,
    schema_of,
    to_json,
    tool_choice_of,
    tool_of,
    value_at,
)
from ctxtui.transcript import Block

# A thinking text is taken for a summary when its signature holds this many times as much.
SUMMARY_RATIO = 2


class AnthropicLayout(HostedLayout):
    def write(self) -> None:
        opening = next((number for number, block in enumerate(self.blocks) if not block.standing), len(self.blocks))
        system, self.blocks = self.blocks[:opening], self.blocks[opening:]
        if self.tools:
            self._tools()
        if system:
            self._system(system)
        for block in self.schemas:
            self.unseen(block.id, self.rules["schema"] + (1 if system else 0), "Anthropic's instructions for a schema")
            self.text(block, to_json(schema_of(block)["schema"], indent=2))
        if self.tools or system or self.blocks:
            self._settings()
        self._conversation()

    def _tools(self) -> None:
        choice = tool_choice_of(self.request)
        serial = value_at(self.request.body, "tool_choice", "disable_parallel_tool_use")
        prompts = self.rules["tool_prompt"] | (self.rules["serial_tool_prompt"] if serial else {})
        tokens = prompts["auto" if choice.mode == "none" else choice.mode] + self.count(choice.name)
        self.added(TAIL, tokens, Addition("Anthropic's tool-use prompt", "tool_prompt"))
        found = {name for block in self.blocks if block.part.opaque for name in _referenced_tools(block.part.raw)}
        for block in self.tools:
            tool = tool_of(block)
            if tool.deferred and tool.name not in found:
                # It is not sent until a search finds it.
                continue
            if tool.builtin:
                self.builtin_tool(block, tool)
            else:
                described = {"description": tool.description} if tool.description else {}
                definition = to_json({**described, "name": tool.name, "parameters": tool.parameters}, sort_keys=True)
                self.text(block, f"<function>{definition}</function>")
                self.frame(block.id, 1, "\n")
                if examples := tool.raw.get("input_examples"):
                    self.text(block, to_json(examples), exact=False)

    def _system(self, blocks: Sequence[Block]) -> None:
        for block in blocks:
            super().content(block)
        ending = "after_newline" if blocks[-1].text.endswith("\n") else "alone"
        self.frame(blocks[-1].id, self.rules["system"]["with_tools" if self.tools else ending], "\n\n")

    def _settings(self) -> None:
        """What the provider adds to the system prompt for the features that a request uses."""
        body = self.request.body
        thinking = self.rules["thinking"].get(as_string(value_at(body, "thinking", "type")))
        if thinking and tool_choice_of(self.request).mode in ("auto", "none"):
            self.added(TAIL, thinking, Addition("Anthropic's instructions for thinking"))
        if value_at(body, "output_config", "task_budget"):
            self.added(TAIL, self.rules["task_budget"], Addition("Anthropic's note of the task's budget"))
        documents = (block for block in self.blocks if block.kind == "document")
        if cited := next((block for block in documents if value_at(block.part.raw, "citations", "enabled")), None):
            self.added(
                cited.id, self.rules["citations"], Addition("Anthropic's instructions for citations"), exact=False
            )

    def _conversation(self) -> None:
        rules, last_role = self.rules, ""
        self._calls, self._results = self.parallel_groups("tool_call"), self.parallel_groups("tool_result")
        previous: Block | None = None
        for message in self.messages():
            role = "Assistant" if message[0].message.role == "assistant" else "Human"
            if owner := next((block for block in message if block.kind != "thinking"), None):
                if not last_role:
                    tokens = rules["first_turn"] + (rules["missing_question"] if role == "Assistant" else 0)
                    self.frame(owner.id, tokens, f"\n\n{role}:")
                elif role != last_role:
                    self.frame(owner.id, rules["turn"], f"\n\n{role}:")
                elif owner.kind not in ("tool_call", "tool_result"):
                    self.frame(owner.id, rules["same_role"], "\n\n")
                last_role = role
            for block in message:
                if role == "Human" and previous and previous.part.call_id and not block.part.call_id:
                    self.frame(block.id, rules["after_result"], "\n\n")
                self.block(block)
                previous = block
        if last_role != "Assistant":
            self.frame(TAIL, rules["turn"], "\n\nAssistant:")

    def content(self, block: Block) -> None:
        if block.kind == "document" and block.text:
            self.unseen(block.id, self.rules["document"], "the tags around a document")
        elif block.kind == "image" and block.part.call_id:
            self.unseen(block.id, self.rules["call"]["image"], "the tags around an image in a result")
        super().content(block)

    def call(self, block: Block) -> None:
        rules, arguments = self.rules["call"], argument_texts(block)
        first = self._calls.get(block.id, [block])[0] is block
        tags = rules["call" if first else "next_call"] + rules["argument"] * len(arguments)
        self.unseen(block.id, tags, "the tags around a call")
        lines = "".join(f'<parameter name="{key}">{value}</parameter>\n' for key, value in arguments.items())
        self.text(block, f'<invoke name="{block.name}">\n{lines}</invoke>')

    def result(self, block: Block) -> None:
        rules = self.rules["call"]
        if group := self._results.get(block.id):
            tags = rules["first_result" if block is group[0] else "next_result"] + self.count(block.name)
        else:
            tags = rules["result"]
        self.unseen(block.id, tags, "the tags around a result")
        self.content(block)

    def thinking(self, block: Block) -> None:
        shown, encrypted = self.count(block.text), self.encrypted_tokens(block.part.raw)
        self.text(block, block.text, exact=not block.part.opaque)
        if encrypted > SUMMARY_RATIO * shown:
            self.unseen(block.id, encrypted - shown, "thinking that only the provider can read", exact=False)
        elif shown:
            self.unseen(block.id, self.rules["thinking_tags"], "the tags around thinking")


def _referenced_tools(result: Any) -> list[str]:
    """The deferred tools that a tool search found."""
    content = value_at(result, "content")
    return [as_string(value_at(item, "tool_name")) for item in as_list(value_at(content, "tool_references") or content)]


LAYOUT = AnthropicLayout
