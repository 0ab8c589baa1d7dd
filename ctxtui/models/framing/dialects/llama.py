"""Llama 3 and 4."""

from ctxtui.models.framing.chat import chat_tool, ollama_function
from ctxtui.models.framing.dialects.writer import PromptWriter
from ctxtui.models.framing.protocol import TEMPLATE_SYSTEM, TEMPLATE_TOOLS
from ctxtui.models.request_fields import compact_json, to_json, tool_choice_of
from ctxtui.transcript import Block


class Llama3(PromptWriter):
    trims = True
    header, end = "<|start_header_id|>{}<|end_header_id|>\n\n", "<|eot_id|>"
    dates = 0
    """The size of the lines that give the knowledge cutoff and the date, in a system message that is always sent."""
    tool_prompt = 56

    def write(self) -> None:
        self.frame(None, "<|begin_of_text|>")
        if self.has_system or self.tools or self.dates:
            self._system_message()
        for turn in self.turns:
            self.frame(turn.owners[0], self.header.format("ipython" if turn.role == "tool" else turn.role))
            self.omit(turn.thinking)
            self.texts(turn.texts)
            for block in turn.calls:
                self.json_call(block)
            self.frame(turn.owners[-1], self.end)
        self.frame(None, self.header.format("assistant"))

    def definition(self, block: Block) -> str:
        return to_json(chat_tool(block), indent=4)

    def _system_message(self) -> None:
        owner = None if self.dates else self.system_owner
        only_for = None if self.has_system else TEMPLATE_TOOLS
        if self.dates:
            only_for = TEMPLATE_SYSTEM
        with self.adding(only_for):
            self.frame(owner, self.header.format("system"))
        if self.dates:
            self.added(TEMPLATE_SYSTEM, self.dates)
        self.system_text()
        if self.tools:
            self.tool_instructions(self.tool_prompt)
            self.content_list(self.tools, self.definition, "\n\n", "\n\n")
        with self.adding(only_for):
            self.frame(owner, self.end)


class Llama31(Llama3):
    dates = 20


class Llama31OnOllama(Llama3):
    trims = False
    tool_prompt = 96

    def definition(self, block: Block) -> str:
        return compact_json({"type": "function", "function": ollama_function(block)})


class Llama32OnOllama(Llama31OnOllama):
    dates = 10
    tool_prompt = 86


class Llama4(Llama3):
    header, end = "<|header_start|>{}<|header_end|>\n\n", "<|eot|>"
    tool_prompt = 645

    def write(self) -> None:
        if tool_choice_of(self.request).mode == "none":
            self.tools = []
        super().write()

    def definition(self, block: Block) -> str:
        return to_json(chat_tool(block)["function"])


DIALECTS = {
    "llama3": Llama3,
    "llama3.1": Llama31,
    "llama3.2": Llama31,
    "llama3.1@ollama": Llama31OnOllama,
    "llama3.2@ollama": Llama32OnOllama,
    "llama4": Llama4,
}
