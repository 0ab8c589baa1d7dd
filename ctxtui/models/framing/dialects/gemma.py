"""Gemma 2, 3 and 4."""

from ctxtui.models.framing.chat import chat_tool, thinking_setting
from ctxtui.models.framing.dialects.writer import PromptWriter
from ctxtui.models.framing.hosted.gemini_tools import QUOTE, declaration, literal
from ctxtui.models.framing.hosted.schemas import expanded
from ctxtui.models.request_fields import arguments_of, to_json, tool_of
from ctxtui.transcript import Block


class Gemma(PromptWriter):
    """Gemma 2 and 3 have no system role and no tools: both go into the first user turn."""

    markers = r"<bos>|<\w+_of_turn>"
    trims = True
    image_tokens = 260

    def write(self) -> None:
        self.frame(None, "<bos>")
        turn_is_open = self.has_system or bool(self.tools)
        if turn_is_open:
            starts_with_user = bool(self.turns) and self.turns[0].role == "user"
            self.frame(self.turns[0].owners[0] if starts_with_user else self.system_owner, "<start_of_turn>user\n")
            self.system_text()
            self.frame(self.system_owner, "\n\n" if self.has_system else "")
            self.content_list(self.tools, lambda block: to_json(chat_tool(block)), "\n", "\n\n")
            self.frame(self.system_owner, "" if starts_with_user else "<end_of_turn>\n")
            turn_is_open = starts_with_user
        for turn in self.turns:
            role = "model" if turn.role == "assistant" else "user"
            self.frame(turn.owners[0], "" if turn_is_open else f"<start_of_turn>{role}\n")
            self.omit(turn.thinking)
            self.texts(turn.texts)
            for block in turn.calls:
                self.json_call(block)
            self.frame(turn.owners[-1], "<end_of_turn>\n")
            turn_is_open = False
        self.frame(None, "<start_of_turn>model\n")


class Gemma4(PromptWriter):
    markers = r"<bos>|<\|[\w\"]+\|?>|<\w+\|>"
    trims = True
    image_tokens = 282
    empty_thought = ""
    additive = False

    def write(self) -> None:
        self.frame(None, "<bos>")
        thinking = bool(thinking_setting(self.request))
        if self.has_system or self.tools or thinking:
            self.frame(self.system_owner, "<|turn>system\n")
            self.frame(None, "<|think|>\n" if thinking else "")
            self.system_text()
            for block in self.tools:
                tool = tool_of(block)
                self._structured(block, "<|tool>", declaration(tool, expanded(tool.parameters)), "<tool|>")
            self.frame(self.system_owner, "<turn|>\n")
        # Calls and their results are all inside one turn of the model's.
        in_model_turn = False
        for turn in self.turns:
            if turn.role == "tool":
                self.frame(turn.texts[0], f'<|tool_response>response:{turn.texts[0].name}{{value:<|"|>')
                self.texts(turn.texts, trims=False)
                self.frame(turn.texts[-1], '<|"|>}<tool_response|>')
                continue
            if not (in_model_turn and turn.role == "assistant"):
                role = "model" if turn.role == "assistant" else turn.role
                closing = "<turn|>\n" if in_model_turn else ""
                self.frame(turn.owners[0], f"{closing}<|turn>{role}\n")
            self.thinking(turn, "<|channel>thought\n", "\n<channel|>")
            self.texts(turn.texts)
            for block in turn.calls:
                self._structured(block, f"<|tool_call>call:{block.name}", literal(arguments_of(block)), "<tool_call|>")
            in_model_turn = bool(turn.calls)
            self.frame(turn.owners[-1], "" if in_model_turn else "<turn|>\n")
        if not in_model_turn:
            self.frame(None, "<|turn>model\n" + ("" if thinking else self.empty_thought))

    def _structured(self, block: Block, before: str, text: str, after: str) -> None:
        self.frame(block, before)
        for index, part in enumerate(text.split(QUOTE)):
            self.framed_content(block, '<|"|>' if index else "", part)
        self.frame(block, after)


class Gemma4Large(Gemma4):
    empty_thought = "<|channel>thought\n<channel|>"


DIALECTS = {"gemma2": Gemma, "gemma3": Gemma, "gemma4": Gemma4, "gemma4-large": Gemma4Large}
