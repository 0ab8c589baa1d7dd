"""Gemini's framing."""

from collections.abc import Iterable

from ctxtui.models.framing.hosted import gemini_tools
from ctxtui.models.framing.hosted.layout import HostedLayout
from ctxtui.models.framing.hosted.schemas import expanded
from ctxtui.models.framing.protocol import Piece
from ctxtui.models.request_fields import at, dumped, mapping, parsed, schema_of, string, tool_of
from ctxtui.transcript import Block

RECURSIONS = 5


class GeminiLayout(HostedLayout):
    rewritten = (*HostedLayout.rewritten, "tool_result")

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
                if block.kind == "tool_call":
                    self._call(block)
                elif block.kind == "tool_result":
                    self._result(block)
                elif block.kind == "thinking":
                    self.text(block, block.text, exact=bool(block.text))
                else:
                    self.content(block)
                if block.part.raw:
                    self._signature(block)

    def image_detail(self, block: Block) -> str:
        own = at(block.part.raw, "media_resolution", "level")
        level = own or at(self.request.body, "generation_config", "media_resolution")
        return string(level).lower().removeprefix("media_resolution_") or super().image_detail(block)

    def _tool(self, block: Block) -> None:
        tool, notation = tool_of(block), self.rules["notation"]
        schema = expanded(tool.parameters, RECURSIONS)
        if tool.builtin:
            self.builtin_tool(block, tool)
        elif notation == "words":
            billed = {} if at(tool.raw, "parameters_json_schema") else schema
            self._words(block, [tool.name, tool.description, *gemini_tools.schema_words(billed)])
        elif notation == "python":
            self.text(block, gemini_tools.python_function(tool, schema))
        else:
            self._quoted(block, gemini_tools.declaration(tool, schema), self.rules["declaration"])

    def _schema(self, block: Block) -> None:
        if self.rules["notation"] == "words" and not at(block.part.raw, "response_json_schema"):
            self._words(block, gemini_tools.schema_words(expanded(mapping((schema_of(block) or {})["schema"]))))
        else:
            self.unseen(block.id, 0, "a response schema, which is not billed")

    def _call(self, block: Block) -> None:
        arguments, notation = parsed(block.text or "{}"), self.rules["notation"]
        if notation == "words":
            self._words(block, [block.name, *gemini_tools.value_words(arguments)])
        elif notation == "python":
            self.text(block, gemini_tools.python_call(block.name, arguments))
            self.frame(block.id, self.rules["call"], "\n")
        else:
            self._quoted(block, f"call:{block.name}{gemini_tools.literal(arguments)}", self.rules["call"])

    def _result(self, block: Block) -> None:
        result, notation = parsed(block.text), self.rules["notation"]
        result = result if isinstance(result, dict) else {"output": block.text}
        if notation == "words":
            self._words(block, [block.name, *gemini_tools.value_words(result)])
        elif notation == "python":
            self.text(block, dumped({f"{block.name}_response": result}), not block.part.opaque)
        else:
            self._quoted(block, f"response:{block.name}{gemini_tools.literal(result)}", self.rules["result"])

    def _signature(self, block: Block) -> None:
        """A signature on any part brings back the reasoning that led to it."""
        read = self.rules["signatures"]
        if (read == "all" or (read == "last" and block.turn == self.spoken[-1].turn)) and (
            at(block.part.raw, "thought_signature") and (tokens := self.sealed_tokens(block.part.raw))
        ):
            self.unseen(block.id, tokens, "the reasoning in a thought signature", exact=False)

    def _words(self, block: Block, words: Iterable[str]) -> None:
        billed = list(filter(None, words))
        self.stretches(Piece(block.id, 0, " ".join(billed)), billed)

    def _quoted(self, block: Block, text: str, added: int) -> None:
        stretches = text.split(gemini_tools.QUOTE)
        self.frame(block.id, added, "the special tokens around it")
        self.stretches(Piece(block.id, len(stretches) - 1, '"'.join(stretches)), stretches)


LAYOUT = GeminiLayout
