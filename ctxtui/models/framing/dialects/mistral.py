"""Mistral's formats, and Llama 2's, from which they grew."""

from ctxtui.models.framing.chat import Turn, chat_tool
from ctxtui.models.framing.dialects.writer import PromptWriter
from ctxtui.models.request_fields import arguments_of, parse_json, to_json
from ctxtui.transcript import Block

# The API wants call ids of nine letters and digits, and the older formats show them to the model.
ID_LENGTH = 9


class Mistral(PromptWriter):
    """The format of models since 2025."""

    markers = r"</?s>|\[/?[A-Z_]+\]"
    joiner = "\n\n"

    def write(self) -> None:
        self.frame(None, "<s>")
        if self.has_system:
            self.frame(self.system_owner, "[SYSTEM_PROMPT]")
            self.system_text()
            self.frame(self.system_owner, "[/SYSTEM_PROMPT]")
        self.available_tools()
        if effort := self.request.body.get("reasoning_effort"):
            self.frame(None, f"[MODEL_SETTINGS]{to_json({'reasoning_effort': effort})}[/MODEL_SETTINGS]")
        for turn in self.turns:
            self.turn(turn)

    def available_tools(self) -> None:
        if self.tools:
            self.frame(self.tools[0], "[AVAILABLE_TOOLS][")
            self.content_list(self.tools, _definition, ", ", "][/AVAILABLE_TOOLS]")

    def turn(self, turn: Turn) -> None:
        if turn.role == "assistant":
            self.reply(turn)
            self.frame(turn.owners[-1], "</s>")
            return
        tag = {"user": "INST", "tool": "TOOL_RESULTS", "system": "SYSTEM_PROMPT"}[turn.role]
        self.framed_texts(turn, f"[{tag}]", f"[/{tag}]")

    def reply(self, turn: Turn) -> None:
        self.thinking(turn, "[THINK]", "[/THINK]")
        self.texts(turn.texts)
        for block in turn.calls:
            self.framed_content(block, f"[TOOL_CALLS]{block.name}[ARGS]", to_json(arguments_of(block)))


class Mistral2024(Mistral):
    """The system prompt and the tools go with the last question, and calls and results are JSON."""

    def write(self) -> None:
        self.frame(None, "<s>")
        last = next((turn for turn in reversed(self.turns) if turn.role == "user"), None)
        if last is None:
            self._last_question([])
        for turn in self.turns:
            if turn is last:
                self._last_question(turn.texts)
            elif turn.role == "tool":
                self._result(turn)
            else:
                self.turn(turn._replace(role="user") if turn.role == "system" else turn)

    def reply(self, turn: Turn) -> None:
        self.omit(turn.thinking)
        self.texts(turn.texts)
        if turn.calls:
            self.frame(turn.calls[0], "[TOOL_CALLS][")
            self.content_list(turn.calls, _call, ", ", "]")

    def _last_question(self, texts: list[Block]) -> None:
        self.available_tools()
        owner = texts[0] if texts else self.system_owner
        self.frame(owner, "[INST]")
        self.system_text()
        self.frame(self.system_owner, "\n\n" if self.has_system else "")
        self.texts(texts)
        self.frame(texts[-1] if texts else owner, "[/INST]")

    def _result(self, turn: Turn) -> None:
        first, *attached = turn.texts
        self.framed_content(first, '[TOOL_RESULTS]{"content": ', to_json(parse_json(first.text)))
        self.texts(attached)
        self.frame(first, f', "call_id": {to_json(first.part.call_id[-ID_LENGTH:])}}}[/TOOL_RESULTS]')


class Mistral2023(Mistral2024):
    """`[INST]` and the like are ordinary text here, and not special tokens."""

    markers = "</?s>"

    def frame(self, owner: Block | None, text: str) -> None:
        super().frame(owner, {"[INST]": "[INST] ", "[/INST]": " [/INST]"}.get(text, text))


def _definition(block: Block) -> str:
    function = chat_tool(block)["function"]
    shown = {
        "name": block.name,
        "description": function.get("description") or "",
        "parameters": function.get("parameters") or {},
    }
    return to_json({"type": "function", "function": shown})


def _call(block: Block) -> str:
    return to_json({"name": block.name, "arguments": arguments_of(block), "id": block.part.call_id[-ID_LENGTH:]})


DIALECTS = {
    "mistral": Mistral,
    "mistral-nemo": Mistral2024,
    "mistral-v3": Mistral2024,
    "mistral-v1": Mistral2023,
    "llama2": Mistral2023,
}
