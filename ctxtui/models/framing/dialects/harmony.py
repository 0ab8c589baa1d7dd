"""Harmony, the format of gpt-oss."""

from ctxtui.models.framing.chat import Turn
from ctxtui.models.framing.dialects.writer import PromptWriter
from ctxtui.models.framing.hosted.typescript import declaration, response_format
from ctxtui.models.framing.protocol import TEMPLATE_SYSTEM, TEMPLATE_TOOLS
from ctxtui.models.request_fields import as_string, schema_of, tool_of


class Harmony(PromptWriter):
    identity = 57
    """The size of the system message: the model's name, the date, the effort and the channels."""
    channel_rule = 14
    json_prompt = 24
    image_tokens = 0

    def write(self) -> None:
        with self.adding(TEMPLATE_SYSTEM):
            self.frame(None, "<|start|>system<|message|>")
            self.added(TEMPLATE_SYSTEM, self.identity)
            if self.tools:
                self.tool_instructions(self.channel_rule)
            self.frame(None, "<|end|>")
        if self.has_system or self.tools or self.schemas:
            self._developer()
        self.json_mode()
        for turn in self.turns:
            if turn.role == "assistant":
                self._reply(turn)
                continue
            headers = {
                "tool": f"functions.{turn.texts[0].name} to=assistant<|channel|>commentary",
                "system": "developer",
            }
            self.framed_texts(turn, f"<|start|>{headers.get(turn.role, turn.role)}<|message|>", "<|end|>")
        self.frame(None, "<|start|>assistant")

    def _developer(self) -> None:
        owner = self.system_owner or next(iter(self.schemas), None)
        only_for_tools = TEMPLATE_TOOLS if self.tools and not self.has_system else None
        with self.adding(only_for_tools):
            self.frame(owner, "<|start|>developer<|message|>")
        if self.has_system:
            self.frame(owner, "# Instructions\n\n")
            self.system_text()
            self.frame(owner, "\n\n" if self.tools or self.schemas else "")
        if self.tools:
            with self.adding(TEMPLATE_TOOLS):
                self.frame(None, "# Tools\n\n## functions\n\nnamespace functions {\n\n")
            self.content_list(self.tools, lambda block: declaration(tool_of(block)), "")
            with self.adding(TEMPLATE_TOOLS):
                self.frame(None, "} // namespace functions")
        for block in self.schemas:
            data = schema_of(block)
            self.content(block, response_format(as_string(data.get("name")), data.get("schema")))
        with self.adding(only_for_tools):
            self.frame(owner, "<|end|>")

    def _reply(self, turn: Turn) -> None:
        self.thinking(turn, "<|start|>assistant<|channel|>analysis<|message|>", "<|end|>")
        if any(block.text for block in turn.texts) or (turn.texts and not turn.calls):
            self.framed_texts(
                turn, f"<|start|>assistant<|channel|>{'analysis' if turn.calls else 'final'}<|message|>", "<|end|>"
            )
        for block in turn.calls:
            before = f"<|start|>assistant to=functions.{block.name}<|channel|>commentary json<|message|>"
            self.framed_content(block, before, block.text, "<|call|>")


DIALECTS = {"gpt-oss": Harmony}
