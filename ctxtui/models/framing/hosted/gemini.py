"""Gemini's framing."""

from collections.abc import Iterable

from ctxtui.models.framing.hosted import gemini_tools
from ctxtui.models.framing.hosted.layout import HostedLayout
from ctxtui.models.framing.hosted.schemas import expanded
from ctxtui.models.framing.protocol import Piece
from ctxtui.models.request_fields import as_mapping, as_string, parse_json, schema_of, to_json, tool_of, value_at
from ctxtui.transcript import Block

# How many times a schema that refers to itself is expanded.
RECURSIONS = 5


class GeminiLayout(HostedLayout):
    rewritten_kinds = (*HostedLayout.rewritten_kinds, "tool_result")

    def write(self) -> None:
        for block in self.tools:
            self._tool(block)
        for block in self.schemas:
            self._schema(block)
        for message in self.messages():
            owner = next((block for block in message if block.kind != "thinking"), None)
            if owner and (owner.text or not owner.standing):
                self.frame(owner.id, self.rules["content"], f"the start of a {owner.message.role} turn")
            for block in message:
                self.block(block)
                if block.part.raw:
                    self._signature(block)

    def thinking(self, block: Block) -> None:
        self.text(block, block.text, exact=bool(block.text))

    def image_detail(self, block: Block) -> str:
        own = value_at(block.part.raw, "media_resolution", "level")
        level = own or value_at(self.request.body, "generation_config", "media_resolution")
        return as_string(level).lower().removeprefix("media_resolution_") or super().image_detail(block)

    def _tool(self, block: Block) -> None:
        tool, notation = tool_of(block), self.rules["notation"]
        schema = expanded(tool.parameters, RECURSIONS)
        if tool.builtin:
            self.builtin_tool(block, tool)
        elif notation == "words":
            billed = {} if value_at(tool.raw, "parameters_json_schema") else schema
            self._words(block, [tool.name, tool.description, *gemini_tools.schema_words(billed)])
        elif notation == "python":
            self.text(block, gemini_tools.python_function(tool, schema))
        else:
            self._quoted(block, gemini_tools.declaration(tool, schema), self.rules["declaration"])

    def _schema(self, block: Block) -> None:
        if self.rules["notation"] == "words" and not value_at(block.part.raw, "response_json_schema"):
            self._words(block, gemini_tools.schema_words(expanded(as_mapping(schema_of(block)["schema"]))))
        else:
            self.unseen(block.id, 0, "a response schema, which is not billed")

    def call(self, block: Block) -> None:
        arguments, notation = parse_json(block.text or "{}"), self.rules["notation"]
        if notation == "words":
            self._words(block, [block.name, *gemini_tools.value_words(arguments)])
        elif notation == "python":
            self.text(block, gemini_tools.python_call(block.name, arguments))
            self.frame(block.id, self.rules["call"], "\n")
        else:
            self._quoted(block, f"call:{block.name}{gemini_tools.literal(arguments)}", self.rules["call"])

    def result(self, block: Block) -> None:
        result, notation = parse_json(block.text), self.rules["notation"]
        result = result if isinstance(result, dict) else {"output": block.text}
        if notation == "words":
            self._words(block, [block.name, *gemini_tools.value_words(result)])
        elif notation == "python":
            self.text(block, to_json({f"{block.name}_response": result}), not block.part.opaque)
        else:
            self._quoted(block, f"response:{block.name}{gemini_tools.literal(result)}", self.rules["result"])

    def _signature(self, block: Block) -> None:
        """A signature on any part brings back the reasoning that led to it."""
        turns = self.rules["signatures"]
        is_read = turns == "all" or (turns == "last" and block.turn == self.blocks[-1].turn)
        signature = value_at(block.part.raw, "thought_signature") if is_read else None
        if signature and (tokens := self.encrypted_tokens(block.part.raw)):
            self.unseen(block.id, tokens, "the reasoning in a thought signature", exact=False)

    def _words(self, block: Block, words: Iterable[str]) -> None:
        """Write content that is billed word by word, with no syntax around the words."""
        billed = list(filter(None, words))
        self.text_in_parts(Piece(block.id, 0, " ".join(billed)), billed)

    def _quoted(self, block: Block, text: str, added: int) -> None:
        """Write text in which each quote is a special token."""
        parts = text.split(gemini_tools.QUOTE)
        self.frame(block.id, added, "the special tokens around it")
        self.text_in_parts(Piece(block.id, len(parts) - 1, '"'.join(parts)), parts)


LAYOUT = GeminiLayout
