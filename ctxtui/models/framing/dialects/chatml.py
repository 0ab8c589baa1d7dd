"""ChatML, as Qwen and others use it, and the formats that differ from it only in their markers."""

from ctxtui.models.framing.chat import Turn, chat_tool, ollama_function, thinking_setting
from ctxtui.models.framing.dialects.writer import PromptWriter
from ctxtui.models.framing.fragments import Fragment
from ctxtui.models.framing.protocol import APP_SYSTEM, TAIL, TEMPLATE_SYSTEM, TEMPLATE_TOOLS, Addition
from ctxtui.models.request_fields import argument_texts, arguments_of, compact_json, to_json
from ctxtui.transcript import Block


class ChatML(PromptWriter):
    markers = r"<\|im_\w+\|>|</?tool_call>"
    header, end = "<|im_start|>{}\n", "<|im_end|>\n"
    default_system = 0
    """The size of the system prompt that is put in when there is none."""
    tool_prompt = (35, 42)
    """The size of the instructions before the tools, and after them."""
    reads_thinking = False

    def write(self) -> None:
        if self.has_system or self.tools or self.default_system:
            self._system_message()
        for run in self.turn_groups():
            turn = run[0]
            self.frame(turn.owners[0], self.header.format("user" if turn.role == "tool" else turn.role))
            if turn.role == "tool":
                self._results(run)
            else:
                self._message(turn)
            self.frame(run[-1].owners[-1], self.end)
        self.frame(None, self.header.format("assistant") + self.reply_start())

    def reply_start(self) -> str:
        return ""

    def definition(self, block: Block) -> str:
        return to_json(chat_tool(block))

    def call(self, block: Block) -> None:
        self.framed_content(
            block, f'<tool_call>\n{{"name": "{block.name}", "arguments": ', to_json(arguments_of(block))
        )
        self.frame(block, "}\n</tool_call>")

    def _system_message(self) -> None:
        owner = self.system[0] if self.system else None
        with self.adding(self._system_message_for()):
            self.frame(owner, self.header.format("system"))
        if self.has_system:
            self.system_text()
        elif self.default_system:
            self.added(TEMPLATE_SYSTEM, self.default_system)
        if self.tools:
            with self.adding(TEMPLATE_TOOLS):
                self.frame(None, "\n\n" if self.has_system else "")
            self.tool_instructions(self.tool_prompt[0])
            self.content_list(self.tools, self.definition, "\n", "\n")
            self.tool_instructions(self.tool_prompt[1])
        with self.adding(self._system_message_for()):
            self.frame(owner, self.end)

    def _system_message_for(self) -> Addition | None:
        if self.has_system:
            return APP_SYSTEM if self.app_system else None
        return TEMPLATE_SYSTEM if self.default_system else TEMPLATE_TOOLS

    def _message(self, turn: Turn) -> None:
        if self.reads_thinking:
            self.thinking(turn, "<think>\n", "\n</think>\n\n")
        else:
            self.omit(turn.thinking)
        if self.reads_thinking and turn.role == "assistant" and turn.owners[0].turn < self.turns[-1].owners[0].turn:
            self.reply_text(turn)
        else:
            self.texts(turn.texts)
        has_text = any(block.text for block in turn.texts)
        for index, block in enumerate(turn.calls):
            self.frame(block, "\n" if index or has_text else "")
            self.call(block)

    def _results(self, run: list[Turn]) -> None:
        for turn in run:
            self.framed_texts(
                turn, "<tool_response>\n" if turn is run[0] else "\n<tool_response>\n", "\n</tool_response>"
            )


class Qwen25(ChatML):
    default_system = 16
    exact_tools = True


class Qwen3(ChatML):
    markers = r"<\|im_\w+\|>|</?(?:tool_call|tool_response|think)>"
    reads_thinking = exact_tools = True

    def reply_start(self) -> str:
        return "<think>\n\n</think>\n\n" if thinking_setting(self.request) is False else ""


class Qwen35(Qwen3):
    trims, exact_tools = True, False
    tool_prompt = (14, 170)

    def reply_start(self) -> str:
        return super().reply_start() or "<think>\n"

    def call(self, block: Block) -> None:
        text = "".join(f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in argument_texts(block).items())
        self.framed_content(block, f"<tool_call>\n<function={block.name}>\n", text, "</function>\n</tool_call>")


class OnOllama(ChatML):
    def definition(self, block: Block) -> str:
        return f'{{"type": "function", "function": {compact_json(ollama_function(block))}}}'


class Qwen25OnOllama(OnOllama, Qwen25):
    pass


class Qwen3OnOllama(OnOllama, Qwen3):
    def write(self) -> None:
        super().write()
        tokens = 3 if thinking_setting(self.request) is False else 2
        self.fragments.append(Fragment(TAIL, "Ollama's switch for thinking", "unseen", tokens))


class SmolLM2(ChatML):
    default_system = 16


class Phi4(ChatML):
    header, end = "<|im_start|>{}<|im_sep|>", "<|im_end|>"


class Phi3(ChatML):
    markers = r"<\|\w+\|>"
    header, end = "<|{}|>", "<|end|>"


class Olmo2(ChatML):
    markers = r"<\|endoftext\|>"
    header, end = "<|{}|>\n", "\n"


DIALECTS = {
    "chatml": ChatML,
    "glm": ChatML,
    "kimi": ChatML,
    "qwen2.5": Qwen25,
    "qwen2.5@ollama": Qwen25OnOllama,
    "qwen3": Qwen3,
    "qwen3@ollama": Qwen3OnOllama,
    "qwen3.5": Qwen35,
    "smollm2": SmolLM2,
    "phi3": Phi3,
    "phi4": Phi4,
    "phi4-mini": Phi3,
    "olmo2": Olmo2,
}
