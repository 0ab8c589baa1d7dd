"""OpenAI's framing, for Chat Completions and Responses."""

from collections.abc import Sequence
from itertools import groupby

from ctxtui.models.framing.protocol import TAIL
from ctxtui.models.hosted import typescript
from ctxtui.models.hosted.layout import Layout
from ctxtui.models.hosted.values import at, choice_of, compact, parsed, schema_of, string, tool_of
from ctxtui.transcript import Block

SEAM = 40
END = "<|im_end|>"


def opening(header: str) -> str:
    return f"<|im_start|>{header}<|im_sep|>"


class OpenAILayout(Layout):
    def write(self) -> None:
        messages = list(self.messages())
        system = messages.pop(0) if messages and messages[0][0].standing else []
        if system:
            self._speech(system)
        if self.tools:
            self._tools(system)
        for block in self.schemas:
            self._schema(block, bool(system))
        self._in_parallel: set[str] = set()
        for replying, run in groupby(messages, key=lambda message: message[0].message.role == "assistant"):
            said = list(run)
            calls = [block for message in said for block in message if block.kind == "tool_call"] if replying else []
            for message in said:
                self._message(message, calls)
        self.frame(TAIL, self.rules["reply"], opening("assistant"))

    def _message(self, message: Sequence[Block], calls: Sequence[Block]) -> None:
        if len(message) == 1 and message[0].kind in ("user", "assistant"):
            self._speech(message)
            return
        for kind, run in groupby(
            message,
            key=lambda block: (
                block.kind if block.kind == "thinking" or block.kind.startswith("tool") or block.part.call_id else ""
            ),
        ):
            blocks = list(run)
            if not kind:
                if any(block.text or block.kind != "assistant" for block in blocks) or not calls:
                    self._speech(blocks)
                continue
            for block in blocks:
                if kind == "tool_call":
                    self._call(block, calls)
                elif kind == "tool_result":
                    self._result(block)
                elif kind == "thinking":
                    self._thinking(block)
                else:
                    self.content(block)

    def _speech(self, blocks: Sequence[Block]) -> None:
        first, message, rules = blocks[0], blocks[0].message, self.rules
        tokens, header = rules["message"] - 1, str(message.role)
        if message.role == "assistant":
            tokens += rules["assistant"]
        if message.name:
            tokens, header = tokens + rules["name"] + self.count(message.name), f"{header}:{message.name}"
        self.frame(first.id, tokens, opening(header))
        before = ""
        for block in blocks:
            self.content(block)
            if before and block.text:
                self._join(before)
            before = block.text
        self.frame(blocks[-1].id, 1, END)

    def _join(self, before: str) -> None:
        """The last piece is one text with what comes before it, so tokens can merge where they meet."""
        piece = self.pieces[-1]
        left, right = before[-SEAM:], piece.text[:SEAM]
        change = self.count(left + right) - self.count(left) - self.count(right)
        self.pieces[-1] = piece._replace(tokens=max(0, piece.tokens + change))

    def _tools(self, system: Sequence[Block]) -> None:
        rules, first = self.rules["tools"], self.tools[0].id
        tools = [(block, tool_of(block)) for block in self.tools]
        functions = [(block, tool) for block, tool in tools if not tool.builtin]
        for block, tool in tools:
            if tool.builtin:
                self.builtin_tool(block, tool)
        if not functions:
            return
        first = functions[0][0].id
        added = rules["with_system" if system else "alone"]
        if system and rules["newline"]:
            ending = system[-1].text[-40:]
            added += self.count(ending + "\n") - self.count(ending)
        self.unseen(first, added, "OpenAI's heading and instructions for tools")
        self._framed(first, "namespace functions {\n\n")
        for block, tool in functions:
            self.text(block, typescript.declaration(tool))
            self._join(self.pieces[-2].text)
        self._framed(functions[-1][0].id, "} // namespace functions")
        choice = choice_of(self.request)
        forced = choice.name or (
            functions[0][1].name if choice.mode == "any" and len(tools) == 1 and rules["only_tool_is_forced"] else ""
        )
        if forced and rules["forced"]:
            self.unseen(first, rules["forced"] + self.count(forced), f"the opening of a forced call to {forced}")
        elif choice.mode == "none":
            self.unseen(first, rules["none"], "the ban on calling tools")

    def _schema(self, block: Block, system: bool) -> None:
        data, raw = schema_of(block) or {}, block.part.raw
        added = self.rules["schema"]["with_tools" if self.tools else "with_system" if system else "alone"]
        self.frame(block.id, added, "\n\n" if system or self.tools else opening("system") + END)
        description = string(at(raw, "description") or at(raw, "json_schema", "description"))
        self.text(block, typescript.response_format(string(data.get("name")), data["schema"], description))

    def _call(self, block: Block, calls: Sequence[Block]) -> None:
        rules = self.rules["call"]
        tokens = rules["call"] + self.count(block.name)
        if self.request.api == "openai-responses" and at(block.part.raw, "id"):
            tokens += rules["stored"]
        self.frame(block.id, tokens, opening(f"assistant to=functions.{block.name}"))
        self.content(block)
        self.frame(block.id, 1, END)

    def _result(self, block: Block) -> None:
        self.frame(
            block.id,
            self.rules["call"]["result"] + self.count(block.name),
            opening(f"functions.{block.name} to=assistant"),
        )
        self.content(block)
        self.frame(block.id, 1, END)

    def _thinking(self, block: Block) -> None:
        self.content(block)

    def _framed(self, id: int, text: str) -> None:
        self.frame(id, self.count(text), text)


LAYOUT = OpenAILayout
