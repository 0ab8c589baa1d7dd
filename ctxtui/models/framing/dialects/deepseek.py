"""DeepSeek V3, R1 and V4."""

from ctxtui.models.framing.chat import Turn, chat_tool, thinking_setting
from ctxtui.models.framing.dialects.writer import PromptWriter
from ctxtui.models.request_fields import arguments_of, to_json, tool_choice_of
from ctxtui.transcript import Block


class DeepSeek(PromptWriter):
    markers = r"<｜[\w▁]+｜>|</?think>|｜DSML｜"
    start = "<｜begin▁of▁sentence｜>"
    before_answer = reply_start = ""
    """What follows the assistant's marker in an earlier turn, and in the reply to come."""
    tool_prompt = 130
    image_tokens = 0
    additive = False

    def write(self) -> None:
        self.frame(None, self.start)
        self.system_text()
        self.instructions()
        after_results = False
        for run in self.turn_groups():
            turn = run[0]
            if turn.role == "tool":
                self.results(run)
            elif turn.role == "assistant":
                self.reply(turn, after_results)
                self.frame(turn.owners[-1], "<｜end▁of▁sentence｜>")
            else:
                self.frame(turn.texts[0], "<｜User｜>" if turn.role == "user" else "\n\n")
                self.texts(turn.texts)
            after_results = turn.role == "tool"
        self.finish(after_results)

    def instructions(self) -> None:
        if self.tools and tool_choice_of(self.request).mode != "none":
            self.tool_instructions(self.tool_prompt)
            self.content_list(self.tools, lambda block: to_json(chat_tool(block)["function"]), "\n", "\n\n")

    def reply(self, turn: Turn, after_results: bool) -> None:
        self.frame(turn.owners[0], "" if after_results else f"<｜Assistant｜>{self.before_answer}")
        self.omit(turn.thinking)
        self.reply_text(turn)
        for block in turn.calls:
            if block is turn.calls[0]:
                self.frame(block, "<｜tool▁calls▁begin｜>")
            before = f"<｜tool▁call▁begin｜>{block.name}<｜tool▁sep｜>"
            self.framed_content(block, before, to_json(arguments_of(block)), "<｜tool▁call▁end｜>")
            if block is turn.calls[-1]:
                self.frame(block, "<｜tool▁calls▁end｜>")

    def results(self, run: list[Turn]) -> None:
        for turn in run:
            self.framed_texts(turn, "<｜tool▁output▁begin｜>", "<｜tool▁output▁end｜>")

    def finish(self, after_results: bool) -> None:
        self.frame(None, "" if after_results else f"<｜Assistant｜>{self.reply_start}")


class DeepSeekV31(DeepSeek):
    before_answer = reply_start = "</think>"


class DeepSeekR1(DeepSeek):
    reply_start = "<think>\n"


class DeepSeekR1OnOllama(DeepSeek):
    start = ""


class DeepSeekV4(DeepSeek):
    tool_prompt = 219
    json_prompt = 20

    def instructions(self) -> None:
        super().instructions()
        self.json_mode()

    def reply(self, turn: Turn, after_results: bool) -> None:
        self.frame(turn.owners[0], "<｜Assistant｜>")
        self.thinking(turn, "<think>", "")
        self.frame(turn.owners[0], "</think>")
        self.texts(turn.texts)
        for block in turn.calls:
            self.frame(block, "\n\n<｜DSML｜tool_calls>\n" if block is turn.calls[0] else "")
            self._call(block)
            self.frame(block, "</｜DSML｜tool_calls>" if block is turn.calls[-1] else "")

    def results(self, run: list[Turn]) -> None:
        for turn in run:
            self.framed_texts(turn, ("<｜User｜>" if turn is run[0] else "\n\n") + "<tool_result>", "</tool_result>")

    def finish(self, after_results: bool) -> None:
        self.frame(None, "<｜Assistant｜>" + ("</think>" if thinking_setting(self.request) is False else "<think>"))

    def _call(self, block: Block) -> None:
        self.frame(block, f'<｜DSML｜invoke name="{block.name}">\n')
        for key, value in arguments_of(block).items():
            is_text = isinstance(value, str)
            before = f'<｜DSML｜parameter name="{key}" string="{to_json(is_text)}">'
            self.framed_content(block, before, value if is_text else to_json(value), "</｜DSML｜parameter>\n")
        self.frame(block, "</｜DSML｜invoke>\n")


DIALECTS = {
    "deepseek-v3": DeepSeek,
    "deepseek-v3.1": DeepSeekV31,
    "deepseek-r1": DeepSeekR1,
    "deepseek-r1@ollama": DeepSeekR1OnOllama,
    "deepseek-v4": DeepSeekV4,
}
