"""Gemini's framing."""

from collections.abc import Iterable

from ctxtui.models.framing.hosted import gemini_tools, signatures
from ctxtui.models.framing.hosted.layout import HostedLayout
from ctxtui.models.framing.hosted.schemas import expanded
from ctxtui.models.framing.protocol import Piece
from ctxtui.models.request_fields import as_mapping, as_string, parse_json, schema_of, to_json, tool_of, value_at
from ctxtui.transcript import Block

# How many times a schema that refers to itself is expanded.
RECURSIONS = 5
# Where a part holds its signature: in Gemini's own shape, and in those of its OpenAI endpoint and of litellm.
SIGNATURE_PATHS = (
    ("thought_signature",),
    ("extra_content", "google", "thought_signature"),
    ("provider_specific_fields", "thought_signature"),
)


class GeminiLayout(HostedLayout):
    rewritten_kinds = (*HostedLayout.rewritten_kinds, "tool_result")

    def write(self) -> None:
        for block in self.tools:
            self._tool(block)
        for block in self.schemas:
            self._schema(block)
        for message in self.messages():
            owner = next((block for block in message if block.kind != "thinking"), None)
            if owner and (owner.text or not owner.standing) and self._names_its_role(owner):
                self.frame(owner.id, self.rules["content"], f"the start of a {owner.message.role} turn")
            for block in message:
                self.block(block)
                if block.part.raw:
                    self._signature(block)

    def _names_its_role(self, block: Block) -> bool:
        """The role is all that a content adds, and a request may leave it out."""
        content = value_at(self.request.body, "system_instruction") if block.standing else block.message.raw
        return not (self.request.body and value_at(content, "parts")) or bool(value_at(content, "role"))

    def thinking(self, block: Block) -> None:
        if self.rules["old_thoughts"] or block.turn == self.blocks[-1].turn:
            self.text(block, block.text, exact=bool(block.text))
        else:
            self.unseen(block.id, 0, "a thought of an earlier turn, which is not billed", exact=False)

    def image_detail(self, block: Block) -> str:
        own = value_at(block.part.raw, "media_resolution", "level")
        level = own or value_at(self.request.body, "generation_config", "media_resolution")
        return as_string(level).lower().removeprefix("media_resolution_") or super().image_detail(block)

    def _tool(self, block: Block) -> None:
        tool, notation = tool_of(block), self.rules["notation"]
        schema = expanded(tool.parameters, RECURSIONS)
        self.check_schema(block, schema)
        if gemini_tools.returned(tool):
            self.unchecked_blocks.add(block.id)
        if tool.builtin:
            self.builtin_tool(block, tool)
        elif notation == "words":
            billed = {} if value_at(tool.raw, "parameters_json_schema") else schema
            words = gemini_tools.schema_words(billed, typed=self.rules["bills_types"])
            self._words(block, [tool.name, tool.description, *words])
        elif notation == "fields":
            fields = {"name": tool.name, **gemini_tools.declared_fields(tool, schema)}
            self.frame(block.id, self.rules["declaration"], "the names of its fields")
            self._words(block, gemini_tools.value_words(fields))
        elif notation == "python":
            self.text(block, gemini_tools.python_function(tool, schema))
        else:
            self._quoted(block, gemini_tools.declaration(tool, schema), self.rules["declaration"])

    def _schema(self, block: Block) -> None:
        if any(value_at(block.part.raw, key) for key in self.rules["billed_schemas"]):
            schema = expanded(as_mapping(schema_of(block)["schema"]))
            self.check_schema(block, schema)
            self._words(block, gemini_tools.schema_words(schema, of_response=True))
        else:
            self.unseen(block.id, 0, "a response schema, which is not billed", exact=not self.tools)

    def call(self, block: Block) -> None:
        arguments, notation = parse_json(block.text or "{}"), self.rules["notation"]
        if notation in ("words", "fields"):
            self.frame(block.id, self.rules["call"], "the names of its fields")
            self._words(block, [block.name, *gemini_tools.value_words(arguments)])
        elif notation == "python":
            self.text(block, gemini_tools.python_call(block.name, arguments))
        else:
            self._quoted(block, f"call:{block.name}{gemini_tools.literal(arguments)}", self.rules["call"])

    def result(self, block: Block) -> None:
        result, notation = parse_json(block.text), self.rules["notation"]
        result = result if isinstance(result, dict) else {"output": block.text}
        name = (block.message.name or block.part.call_id) if self.rules["names_results_by_id"] else block.name
        if notation in ("words", "fields"):
            self.frame(block.id, self.rules["result"], "the names of its fields")
            self._words(block, [name, *gemini_tools.value_words(result)])
        elif notation == "python":
            self.text(block, to_json({f"{name}_response": result}, sort_keys=True), not block.part.opaque)
        else:
            self._quoted(block, f"response:{name}{gemini_tools.literal(result)}", self.rules["result"])

    def _signature(self, block: Block) -> None:
        """A signature on any part brings back the reasoning that led to it."""
        rules, raw = self.rules["signatures"], block.part.raw
        paths = [*SIGNATURE_PATHS, ("data",)] if block.kind == "thinking" else SIGNATURE_PATHS
        signature = next(filter(None, (as_string(value_at(raw, *path)) for path in paths)), "")
        if not signature:
            return
        pieces, form = signatures.measure(signature)
        tokens = round((sum(pieces) - rules["piece"] * len(pieces) - rules["envelope"]) / rules["bytes"])
        if tokens > 0:
            # One that is not billed is an estimate too: the calls of its own turn share this block's size.
            is_current = rules["turns"] == "all" or block.turn == self.blocks[-1].turn
            billed = tokens if is_current and form in rules["billed"] else 0
            self.unseen(block.id, billed, "the reasoning in a thought signature", exact=False)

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
