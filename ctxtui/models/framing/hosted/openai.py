"""OpenAI's framing, for Chat Completions and Responses."""

from collections.abc import Sequence
from itertools import groupby

from ctxtui.models.framing.hosted import typescript
from ctxtui.models.framing.hosted.layout import HostedLayout
from ctxtui.models.framing.protocol import TAIL
from ctxtui.models.request_fields import Tool, at, choice_of, compact, dumped, parsed, schema_of, string, tool_of
from ctxtui.transcript import Block

END = "<|im_end|>"
PARALLEL = "multi_tool_use.parallel"
# How far from a join tokens can merge, in characters.
SEAM = 40


def opening(header: str) -> str:
    return f"<|im_start|>{header}<|im_sep|>"


def spoken(block: Block) -> bool:
    """Calls, results and reasoning are messages of their own, whichever message holds them on the wire."""
    return block.kind not in ("thinking", "tool_call", "tool_result") and not block.part.call_id


class OpenAILayout(HostedLayout):
    def write(self) -> None:
        messages = list(self.messages())
        system = messages.pop(0) if messages and messages[0][0].standing else []
        self._constraint = ""
        if system:
            self._speech(system)
        if self.tools:
            self._tools(system)
        for block in self.schemas:
            self._schema(block, system)
        self._calls = self.parallel("tool_call") if self.rules["parallel"]["calls"] else {}
        self._results = self.parallel("tool_result") if self._calls else {}
        for message in messages:
            self._message(message)
        self.frame(TAIL, self.rules["reply"], opening("assistant"))

    def _message(self, message: Sequence[Block]) -> None:
        for speaking, run in groupby(message, key=spoken):
            blocks = list(run)
            if not speaking:
                for block in blocks:
                    self._aside(block)
            elif len(blocks) == len(message) or any(block.text or block.kind != "assistant" for block in blocks):
                self._speech(blocks)

    def _speech(self, blocks: Sequence[Block]) -> None:
        message, rules = blocks[0].message, self.rules
        tokens, header = rules["message"] - 1, str(message.role)
        if message.role == "assistant":
            tokens += rules["assistant"]
            if self._constraint:
                tokens += rules["schema"]["constraint"] + self.count(self._constraint)
        if message.name:
            tokens, header = tokens + rules["name"] + self.count(f":{message.name}"), f"{header}:{message.name}"
        self.frame(blocks[0].id, tokens, opening(header))
        before = ""
        for block in blocks:
            self.content(block)
            if before and block.text:
                self._join(before)
            before = block.text
        self.frame(blocks[-1].id, 1, END)

    def _aside(self, block: Block) -> None:
        if block.kind == "tool_call":
            self._call(block)
        elif block.kind == "tool_result":
            self._result(block)
        else:
            self.content(block)

    def _tools(self, system: Sequence[Block]) -> None:
        functions = []
        for block in self.tools:
            tool = tool_of(block)
            if tool.builtin in ("", "namespace"):
                functions.append((block, tool))
            else:
                self.builtin_tool(block, tool)
        if not functions:
            return
        first = functions[0][0].id
        self.unseen(first, self._heading(system, functions), "OpenAI's heading for tools")
        self.spelt(first, "namespace functions {\n\n")
        for block, tool in functions:
            self._function(block, tool)
        self.spelt(functions[-1][0].id, "} // namespace functions")
        self._choice(first, [tool.name for _, tool in functions])

    def _heading(self, system: Sequence[Block], functions: Sequence[tuple[Block, Tool]]) -> int:
        rules, body = self.rules["tools"], self.request.body
        tokens: int = rules["with_system" if system else "alone"]
        joined = self.request.api != "openai-responses" or body.get("instructions")
        if system and joined and rules["newline"]:
            tokens += self._seam(system[-1].text, "\n") + 1
        if not functions[0][1].description:
            tokens += rules["undescribed"]
        if body.get("parallel_tool_calls") is False:
            tokens += rules["serial"]
        if any(at(block.message.raw, "type") == "additional_tools" for block, _ in functions):
            tokens += rules["added_later"]
        return tokens

    def _function(self, block: Block, tool: Tool) -> None:
        declaration = typescript.declaration(tool, self.rules["spread_unions"])
        self.text(block, declaration, exact=not (tool.builtin or tool.deferred))
        self._join(self.pieces[-2].text)
        if grammar := string(
            at(tool.raw, "format", "definition") or at(tool.raw, "custom", "format", "grammar", "definition")
        ):
            tokens = self.count(grammar) + self.rules["tools"]["grammar"]
            self.unseen(block.id, tokens, "the tool's grammar", exact=False)

    def _choice(self, owner: int, names: Sequence[str]) -> None:
        rules, choice = self.rules["tools"], choice_of(self.request)
        only = choice.mode == "any" and len(names) == 1 and rules["only_tool_is_forced"]
        if (forced := names[0] if only else choice.name) and rules["forced"]:
            self.unseen(owner, rules["forced"] + self._recipient(forced), f"the opening of a call to {forced}")
        elif choice.mode == "none" and rules["none"]:
            self.unseen(owner, rules["none"], "the ban on calling tools")

    def _schema(self, block: Block, system: Sequence[Block]) -> None:
        rules, data, raw = self.rules["schema"], schema_of(block) or {}, block.part.raw
        name, added = (
            string(data.get("name")),
            rules["with_tools" if self.tools else "with_system" if system else "alone"],
        )
        if system and not self.tools:
            added += self._seam(system[-1].text, "\n\n") + 1
        if rules["constraint"]:
            self._constraint = name
            added += self.count(name)
        self.unseen(block.id, max(0, added), "the framing of a response schema")
        description = string(at(raw, "description") or at(raw, "json_schema", "description"))
        self.text(block, typescript.response_format(name, data["schema"], description))

    def _call(self, block: Block) -> None:
        if group := self._calls.get(block.id):
            use = compact({"recipient_name": f"functions.{block.name}", "parameters": parsed(block.text)})
            self._listed(block, group, use, ('{"tool_uses":[', ",", "]}"), f"assistant to={PARALLEL}", "calls")
            return
        stored = self.rules["call"]["stored"] if at(block.part.raw, "id") else 0
        tokens = self.rules["call"]["call"] + stored + self._recipient(block.name)
        if block.message.name:
            tokens += self.count(f":{block.message.name}")
        self.frame(block.id, tokens, opening(f"assistant to=functions.{block.name}"))
        arguments = parsed(block.text)
        if isinstance(arguments, dict) and not block.part.opaque:
            self.text(block, compact(arguments))
        else:
            self.content(block)
        self.frame(block.id, 1, END)

    def _result(self, block: Block) -> None:
        group = self._results.get(block.id)
        if group and self.rules["parallel"]["results"] and not block.part.opaque:
            result = parsed(block.text)
            self._listed(
                block,
                group,
                dumped(result, ensure_ascii=self.rules["parallel"]["escaped"]),
                ("[", ", ", "]"),
                f"{PARALLEL} to=assistant",
                "results",
            )
            return
        tokens = self.rules["parallel"]["result"] if group else self.rules["call"]["result"]
        self.frame(block.id, tokens + self._recipient(block.name), opening(f"functions.{block.name} to=assistant"))
        self.content(block)
        self.frame(block.id, 1, END)

    def _listed(
        self, block: Block, group: Sequence[Block], item: str, marks: Sequence[str], header: str, rule: str
    ) -> None:
        """Parallel calls are items of one message, and so are their results."""
        start, comma, end = marks
        first, last = block is group[0], block is group[-1]
        before = self.pieces[-1].text if self.pieces and not first else ""
        if first:
            self.frame(block.id, self.rules["parallel"][rule], opening(header))
        self.text(block, (start if first else comma) + item + (end if last else ""))
        self._join(before)
        if last:
            self.frame(block.id, 1, END)

    def _recipient(self, name: str) -> int:
        return self.count(f"functions.{name}") - 1

    def _join(self, before: str) -> None:
        """The last piece is one text with what comes before it."""
        piece = self.pieces[-1]
        if piece.form == "content":
            self.pieces[-1] = piece._replace(tokens=piece.tokens + self._seam(before, piece.text))

    def _seam(self, before: str, after: str) -> int:
        """How many more tokens two texts make together than apart."""
        left, right = before[-SEAM:], after[:SEAM]
        return self.count(left + right) - self.count(left) - self.count(right)


LAYOUT = OpenAILayout
