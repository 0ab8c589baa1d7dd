"""Anthropic's framing."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ctxtui.models.framing.hosted.anthropic_thinking import asks_to_interleave, sealed_bytes, thinking_mode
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
            self._thinking_instructions(bool(self.tools or system))
            self._settings()
        self._conversation()

    def _tools(self) -> None:
        body, choice = self.request.body, tool_choice_of(self.request)
        mode = "auto" if choice.mode == "none" else choice.mode
        tokens = self.rules["tool_prompt"][mode] + self.count(choice.name)
        if value_at(body, "tool_choice", "disable_parallel_tool_use") or body.get("parallel_tool_calls") is False:
            tokens += self.rules["serial"][mode]
        self.added(TAIL, tokens, Addition("Anthropic's tool-use prompt", "tool_prompt"))
        found = {name for block in self.blocks if block.part.opaque for name in _referenced_tools(block.part.raw)}
        tools = list(map(tool_of, self.tools))
        if self.rules["deferred_tools"] and any(tool.deferred for tool in tools):
            self.added(TAIL, self.rules["deferred_tools"], Addition("Anthropic's instructions for deferred tools"))
        for block, tool in zip(self.tools, tools, strict=True):
            if tool.deferred and tool.name not in found:
                # It is not sent until a search finds it.
                continue
            if tool.builtin:
                self.builtin_tool(block, tool)
            else:
                described = {"description": tool.description} if tool.description else {}
                fields = {**described, "name": tool.name, "parameters": tool.parameters}
                definition = to_json(fields, sort_keys=True, ensure_ascii=self.rules["escapes_tools"])
                self.text(block, f"<function>{definition}</function>")
                self.frame(block.id, 1, "\n")
                if examples := tool.raw.get("input_examples"):
                    self.text(block, to_json(examples), exact=False)

    def _system(self, blocks: Sequence[Block]) -> None:
        for block in blocks:
            super().content(block)
        ending = "after_newline" if blocks[-1].text.endswith("\n") else "alone"
        self.frame(blocks[-1].id, self.rules["system"]["with_tools" if self.tools else ending], "\n\n")

    @cached_property
    def _thinking_mode(self) -> str:
        """A request that forces a call gets no thinking."""
        forced = tool_choice_of(self.request).mode in ("any", "tool")
        return "" if forced else thinking_mode(self.request)

    @cached_property
    def _interleaves(self) -> bool:
        """Whether the beta for thinking between calls is on. It is a header, so the body seldom says."""
        rules = self.rules["interleaving"]
        if self._thinking_mode != "enabled" or not self.tools or not rules["prompt"]:
            return False
        return asks_to_interleave(self.request) or len(self.tools) >= rules["assumed_from_tools"]

    def _thinking_instructions(self, follows_text: bool) -> None:
        rules = self.rules["thinking"]
        if self._thinking_mode in ("enabled", "adaptive") and (tokens := rules[self._thinking_mode]):
            separator = 1 if follows_text and self._thinking_mode == "enabled" else 0
            self.added(TAIL, tokens + separator, Addition("Anthropic's instructions for thinking"))
        if self._interleaves:
            addition = Addition("Anthropic's instructions for thinking between calls")
            self.added(TAIL, self.rules["interleaving"]["prompt"], addition)

    def _settings(self) -> None:
        """What the provider adds to the system prompt for the other features that a request uses."""
        body = self.request.body
        if value_at(body, "output_config", "task_budget"):
            self.added(TAIL, self.rules["task_budget"], Addition("Anthropic's note of the task's budget"))
        documents = (block for block in self.blocks if block.kind == "document")
        if cited := next((block for block in documents if _is_citable(block.part.raw)), None):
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
        raw = block.part.raw
        if value_at(raw, "is_error") or value_at(raw, "tool_result", "status") == "error":
            tags += rules["error"]
        self.unseen(block.id, tags, "the tags around a result")
        if block.part.opaque and _referenced_tools(raw):
            # The tools' definitions take the place of the references.
            self.unseen(block.id, rules["references"], "the tags around the tools that were found", exact=False)
        else:
            self.content(block)

    def thinking(self, block: Block) -> None:
        """The model reads what the signature holds, of which the text may be a summary, or nothing."""
        rules, sealed = self.rules["thinking"], sealed_bytes(block.part.raw)
        if sealed is None and block.part.opaque:
            self.content(block)
            return
        is_whole = sealed is None or sealed <= len(block.text.encode(errors="replace"))
        self.text(block, block.text, exact=is_whole)
        if sealed and not is_whole:
            hidden = round(sealed / rules["bytes_a_token"]) - self.count(block.text)
            self.unseen(block.id, max(0, hidden), "thinking that only the provider can read", exact=False)
        tags = self.rules["interleaving"]["tags"] if self._interleaves else rules["tags"]
        if tags:
            self.unseen(block.id, tags, "the tags around thinking")


def _is_citable(document: Any) -> bool:
    """Converse wraps a document in one more object."""
    unwrapped = value_at(document, "document") or value_at(document, "search_result") or document
    return bool(value_at(unwrapped, "citations", "enabled"))


def _referenced_tools(part: Any) -> list[str]:
    """The deferred tools that a tool search found, or that a system message adds."""
    if added := as_string(value_at(part, "tool", "name")):
        return [added]
    content = value_at(part, "content")
    references = as_list(value_at(content, "tool_references") or content)
    return [name for item in references if (name := as_string(value_at(item, "tool_name")))]


LAYOUT = AnthropicLayout
