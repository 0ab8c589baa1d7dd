"""DeepSeek V3, R1 and V4."""

from ctxtui.models.framing.chat import Turn, chat_tool, thinks
from ctxtui.models.framing.dialects.writer import Writer
from ctxtui.models.request_fields import arguments_of, choice_of, dumped
from ctxtui.transcript import Block


class DeepSeek(Writer):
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
        answering = False
        for run in self.runs():
            turn = run[0]
            if turn.role == "tool":
                self.results(run)
            elif turn.role == "assistant":
                self.reply(turn, answering)
                self.frame(turn.owners[-1], "<｜end▁of▁sentence｜>")
            else:
                self.frame(turn.texts[0], "<｜User｜>" if turn.role == "user" else "\n\n")
                self.texts(turn.texts)
            answering = turn.role == "tool"
        self.finish(answering)

    def instructions(self) -> None:
        if self.tools and choice_of(self.request).mode != "none":
            self.injected(self.tools[0], "the template's instructions for calling tools", self.tool_prompt)
            self.listed(self.tools, lambda block: dumped(chat_tool(block)["function"]), "\n", "\n\n")

    def reply(self, turn: Turn, answering: bool) -> None:
        """`answering` is whether it follows tool results."""
        self.frame(turn.owners[0], "" if answering else f"<｜Assistant｜>{self.before_answer}")
        self.unread(turn.thinking)
        self.answer(turn)
        for block in turn.calls:
            before = (
                "<｜tool▁calls▁begin｜>" * (block is turn.calls[0]) + f"<｜tool▁call▁begin｜>{block.name}<｜tool▁sep｜>"
            )
            after = "<｜tool▁call▁end｜>" + "<｜tool▁calls▁end｜>" * (block is turn.calls[-1])
            self.wrapped(block, before, dumped(arguments_of(block)), after)

    def results(self, run: list[Turn]) -> None:
        for turn in run:
            self.frame(turn.texts[0], "<｜tool▁output▁begin｜>")
            self.texts(turn.texts)
            self.frame(turn.texts[-1], "<｜tool▁output▁end｜>")

    def finish(self, answering: bool) -> None:
        self.frame(None, "" if answering else f"<｜Assistant｜>{self.reply_start}")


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

    def reply(self, turn: Turn, answering: bool) -> None:
        self.frame(turn.owners[0], "<｜Assistant｜>")
        self.thought(turn, "<think>", "")
        self.frame(turn.owners[0], "</think>")
        self.texts(turn.texts)
        for block in turn.calls:
            self.frame(block, "\n\n<｜DSML｜tool_calls>\n" if block is turn.calls[0] else "")
            self._call(block)
            self.frame(block, "</｜DSML｜tool_calls>" if block is turn.calls[-1] else "")

    def results(self, run: list[Turn]) -> None:
        for turn in run:
            self.frame(turn.texts[0], ("<｜User｜>" if turn is run[0] else "\n\n") + "<tool_result>")
            self.texts(turn.texts)
            self.frame(turn.texts[-1], "</tool_result>")

    def finish(self, answering: bool) -> None:
        self.frame(None, "<｜Assistant｜>" + ("</think>" if thinks(self.request) is False else "<think>"))

    def _call(self, block: Block) -> None:
        self.frame(block, f'<｜DSML｜invoke name="{block.name}">\n')
        for key, value in arguments_of(block).items():
            is_text = isinstance(value, str)
            before = f'<｜DSML｜parameter name="{key}" string="{dumped(is_text)}">'
            self.wrapped(block, before, value if is_text else dumped(value), "</｜DSML｜parameter>\n")
        self.frame(block, "</｜DSML｜invoke>\n")


DIALECTS = {
    "deepseek-v3": DeepSeek,
    "deepseek-v3.1": DeepSeekV31,
    "deepseek-r1": DeepSeekR1,
    "deepseek-r1@ollama": DeepSeekR1OnOllama,
    "deepseek-v4": DeepSeekV4,
}
