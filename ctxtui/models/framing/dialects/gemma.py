"""Gemma 2, 3 and 4."""

from ctxtui.models.framing.chat import chat_tool, thinks
from ctxtui.models.framing.dialects.writer import Writer
from ctxtui.models.framing.hosted.gemini_tools import QUOTE, declaration, literal
from ctxtui.models.framing.hosted.schemas import expanded
from ctxtui.models.request_fields import arguments_of, dumped, tool_of
from ctxtui.transcript import Block


class Gemma(Writer):
    """It has no system role and no tools: both go into the first user turn."""

    markers = r"<bos>|<\w+_of_turn>"
    trims = True
    image_tokens = 260

    def write(self) -> None:
        self.frame(None, "<bos>")
        opening = self.has_system or bool(self.tools)
        if opening:
            asked = bool(self.turns) and self.turns[0].role == "user"
            self.frame(self.turns[0].owners[0] if asked else self.system_owner, "<start_of_turn>user\n")
            self.system_text()
            self.frame(self.system_owner, "\n\n" if self.has_system else "")
            self.listed(self.tools, lambda block: dumped(chat_tool(block)), "\n", "\n\n")
            self.frame(self.system_owner, "" if asked else "<end_of_turn>\n")
            opening = asked
        for turn in self.turns:
            role = "model" if turn.role == "assistant" else "user"
            self.frame(turn.owners[0], "" if opening else f"<start_of_turn>{role}\n")
            self.unread(turn.thinking)
            self.texts(turn.texts)
            for block in turn.calls:
                self.wrapped(block, f'{{"name": "{block.name}", "parameters": ', dumped(arguments_of(block)), "}")
            self.frame(turn.owners[-1], "<end_of_turn>\n")
            opening = False
        self.frame(None, "<start_of_turn>model\n")


class Gemma4(Writer):
    markers = r"<bos>|<\|[\w\"]+\|?>|<\w+\|>"
    trims = True
    image_tokens = 282
    empty_thought = ""
    additive = False

    def write(self) -> None:
        self.frame(None, "<bos>")
        thinking = bool(thinks(self.request))
        if self.has_system or self.tools or thinking:
            self.frame(self.system_owner, "<|turn>system\n")
            self.frame(None, "<|think|>\n" if thinking else "")
            self.system_text()
            for block in self.tools:
                tool = tool_of(block)
                self._structured(block, "<|tool>", declaration(tool, expanded(tool.parameters)), "<tool|>")
            self.frame(self.system_owner, "<turn|>\n")
        # Calls and their results are all inside one turn of the model's.
        working = False
        for turn in self.turns:
            if turn.role == "tool":
                self.frame(turn.texts[0], f'<|tool_response>response:{turn.texts[0].name}{{value:<|"|>')
                self.texts(turn.texts, trims=False)
                self.frame(turn.texts[-1], '<|"|>}<tool_response|>')
                continue
            if not (working and turn.role == "assistant"):
                role = "model" if turn.role == "assistant" else turn.role
                self.frame(turn.owners[0], "<turn|>\n" * working + f"<|turn>{role}\n")
            self.thought(turn, "<|channel>thought\n", "\n<channel|>")
            self.texts(turn.texts)
            for block in turn.calls:
                self._structured(block, f"<|tool_call>call:{block.name}", literal(arguments_of(block)), "<tool_call|>")
            working = bool(turn.calls)
            self.frame(turn.owners[-1], "" if working else "<turn|>\n")
        self.frame(None, "" if working else "<|turn>model\n" + ("" if thinking else self.empty_thought))

    def _structured(self, block: Block, before: str, text: str, after: str) -> None:
        self.frame(block, before)
        for index, part in enumerate(text.split(QUOTE)):
            self.wrapped(block, '<|"|>' if index else "", part)
        self.frame(block, after)


class Gemma4Large(Gemma4):
    empty_thought = "<|channel>thought\n<channel|>"


DIALECTS = {"gemma2": Gemma, "gemma3": Gemma, "gemma4": Gemma4, "gemma4-large": Gemma4Large}
