"""Writes a prompt fragment by fragment, as its rules say. data/families.toml explains each of them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import groupby

from ctxtui.errors import CtxtuiError
from ctxtui.models.count_cache import CountCache
from ctxtui.models.framing.chat import ChatPrompt, Turn, chat_prompt
from ctxtui.models.framing.dialects.definitions import definition, styled_json
from ctxtui.models.framing.dialects.features import END_OF_THOUGHT, features_of, settings_of, unusual_blocks
from ctxtui.models.framing.dialects.images import image_tokens
from ctxtui.models.framing.dialects.rules import Rules, rules_for
from ctxtui.models.framing.fragments import Fragment, FragmentCounter
from ctxtui.models.framing.hosted.gemini_tools import QUOTE, literal
from ctxtui.models.framing.hosted.typescript import response_format
from ctxtui.models.framing.protocol import APP_SYSTEM, TAIL, TEMPLATE_SYSTEM, TEMPLATE_TOOLS, Addition, Piece
from ctxtui.models.request_fields import (
    arguments_of,
    as_string,
    parse_json,
    schema_of,
    to_json,
    tool_choice_of,
    value_at,
)
from ctxtui.priority import giving_way
from ctxtui.transcript import Block, Request

SERVER_ADDITIONS = {
    "server_prompt": Addition("the server's system prompt"),
    "server_tools": Addition("the server's tool prompt", "tool_prompt"),
    "json_prompt": Addition("the API's instruction to answer in JSON"),
}
# What must have been checked for a block of each kind to be counted. For any other kind it is "text".
CHECK_OF_KIND = {"tool_definition": "tools", "tool_call": "calls", "tool_result": "calls", "thinking": "thoughts"}


class DialectFraming:
    """Frames the prompts of one model on one server. `system` is the system prompt for a request that has none."""

    def __init__(self, family: str, key: str, server: str, system: str = "") -> None:
        self._model, self._system = (family, key, server), system
        self._count_fragments = FragmentCounter()
        self._plain = rules_for(*self._model)
        self.additive: bool = self._plain["additive"]

    def counts_text_alone(self, block: Block) -> bool:
        return False

    def lay_out(self, blocks: Sequence[Block], request: Request, count: CountCache) -> list[Piece]:
        chat = chat_prompt(blocks, request)
        rules = self._rules(chat, request)
        if rules["shows_chosen_tool"] and (chosen := tool_choice_of(request).name):
            chat = chat._replace(tools=[block for block in chat.tools if block.name == chosen])
        if not rules["reads_developer"]:
            read = [turn for turn in chat.turns if turn.owners[0].message.role != "developer"]
            if len(read) < len(chat.turns):
                chat, rules = chat._replace(turns=read), {**rules, "checked": []}
        writer = PromptWriter(chat, rules, self._system)
        try:
            writer.write()
        except RecursionError:
            raise CtxtuiError("a tool or a call is nested too deeply to count.") from None
        return self._count_fragments(writer.fragments, count)

    def _rules(self, chat: ChatPrompt, request: Request) -> Rules:
        settings = settings_of(chat, request)
        features = settings | features_of(chat, has_system=bool(self._system))
        if not settings & {"thinking", "no thinking"}:
            features |= {"default thinking", "thinking" if self._plain["thinks"] else "no thinking"}
        rules = rules_for(*self._model, frozenset(features))
        return rules if settings.issubset(rules["checked"]) else {**rules, "checked": []}


class PromptWriter:
    """Writes one prompt into `fragments`."""

    def __init__(self, chat: ChatPrompt, rules: Rules, system: str) -> None:
        self.rules = rules
        self.tools = chat.tools if rules["tools"] else []
        self.schemas = chat.schemas if rules["schema"] else []
        opening = next((index for index, turn in enumerate(chat.turns) if turn.role != "system"), len(chat.turns))
        self.system = [block for turn in chat.turns[:opening] for block in turn.texts if rules["system_at"]]
        self.turns = _merged(chat.turns[opening:]) if rules["merges_questions"] else chat.turns[opening:]
        self.app_system = system if rules["system_at"] and not self.system else ""
        self.has_system = bool(self.system or self.app_system)
        self.questions = [turn for turn in self.turns if turn.role == "user"]
        self.fragments: list[Fragment] = []
        self._addition: Addition | None = None
        self._checked = frozenset(rules["checked"])
        self._unchecked = set() if "unusual turns" in self._checked else unusual_blocks(chat.turns)
        if "prefill" not in self._checked and self.turns and self.turns[-1].role == "assistant":
            self._unchecked.update(block.id for block in self.turns[-1].owners)

    def write(self) -> None:
        rules = self.rules
        self.frame(None, rules["start"])
        with self.adding(TEMPLATE_SYSTEM):
            self.frame(None, rules["lead"])
        for key, addition in SERVER_ADDITIONS.items():
            if rules[key]:
                with self.adding(addition):
                    self.frame(None, f"«{rules[key]}»")
        tools_turn, system_turn = self._question_at(rules["tools_at"]), self._question_at(rules["system_at"])
        if tools_turn is None and rules["tools_at"] != "system":
            self._tools()
        if system_turn is None:
            self._system_message()
        after_results = False
        for _, group in giving_way(groupby(self.turns, key=lambda turn: turn.role == "tool" or id(turn))):
            run = list(group)
            turn = run[0]
            if turn is tools_turn:
                self._tools()
            if turn.role == "tool":
                self._results(run)
            elif turn.role == "assistant":
                self._reply(turn, after_results)
            else:
                self._message(turn, with_system=turn is system_turn)
            after_results = turn.role == "tool"
        if not (after_results and rules["reply_goes_on"]):
            self.frame(None, rules["assistant"][0] + rules["reply"])

    def _question_at(self, place: str) -> Turn | None:
        if not (self.questions and place.endswith("question")):
            return None
        return self.questions[0 if place == "first question" else -1]

    def _system_message(self) -> None:
        rules = self.rules
        default = "" if self.has_system else rules["default_system"]
        holds_tools = bool(self.tools) and rules["tools_at"] == "system"
        only_for: Addition | None = None
        if self.app_system:
            only_for = APP_SYSTEM
        elif rules["preamble"] or default or (rules["always_system"] and not self.system):
            only_for = TEMPLATE_SYSTEM
        elif holds_tools and not self.system:
            only_for = TEMPLATE_TOOLS
        elif not (self.system or self.schemas):
            return
        owner = None if only_for else (*self.system, *self.schemas)[0]
        with self.adding(only_for):
            self.frame(owner, rules["system"][0] + rules["preamble"] + default)
        self._system_text()
        if holds_tools:
            with self.adding(TEMPLATE_TOOLS):
                self.frame(None, rules["before_tools"] if self.has_system else "")
            self._tools()
        for block in self.schemas:
            self._schema(block)
        with self.adding(only_for):
            self.frame(owner, rules["system"][1])

    def _system_text(self) -> None:
        self.texts(self.system)
        self.fragments.append(Fragment(TAIL, self.app_system, "framing", addition=APP_SYSTEM))

    def _tools(self) -> None:
        if not self.tools:
            return
        before, between, after = self.rules["tools"]
        is_worded = "«" in before + after or self.rules["tools_at"] == "system"
        with self.adding(TEMPLATE_TOOLS if is_worded else None):
            self.frame(None if is_worded else self.tools[0], before)
        for block in self.tools:
            self.wrapped(block, self.rules["tool"], definition(block, self.rules))
            self.frame(block, "" if block is self.tools[-1] else between)
        with self.adding(TEMPLATE_TOOLS if is_worded else None):
            self.frame(None if is_worded else self.tools[-1], after)

    def _schema(self, block: Block) -> None:
        data, style = schema_of(block), self.rules["schema"]
        if style == "harmony":
            self.content(block, response_format(as_string(data.get("name")), data.get("schema")))
        else:
            self.content(block, styled_json(data.get("schema"), style))

    def _message(self, turn: Turn, with_system: bool) -> None:
        before, after = self.rules["user" if turn.role == "user" else "system"]
        self.frame(turn.texts[0], before)
        if with_system and self.has_system:
            self._system_text()
            self.frame(self.system[0] if self.system else None, "\n\n")
        self.texts(turn.texts)
        self.frame(turn.texts[-1], after)

    def _reply(self, turn: Turn, after_results: bool) -> None:
        rules, first = self.rules, turn.owners[0]
        is_current = not self.questions or first.place > self.questions[-1].texts[0].place
        self.frame(first, "" if after_results and rules["reply_goes_on"] else rules["assistant"][0])
        if turn.thinking and rules["thought"]:
            self.frame(turn.thinking[0], rules["thought"][0])
            self.texts(turn.thinking, trims=True)
            self.frame(turn.thinking[-1], rules["thought"][1])
        else:
            self._unread_thinking(turn.thinking)
            self.frame(first, rules["no_thought"][is_current])
        has_text = any(block.text.strip() for block in turn.texts)
        if has_text or (turn.texts and not turn.calls):
            self.frame(turn.texts[0], rules["answer"][0])
            self._answer(turn, is_current)
            self.frame(turn.texts[-1], rules["answer"][1])
        else:
            self.omit(turn.texts)
        if turn.calls:
            before, between, after = rules["calls"]
            self.frame(turn.calls[0], (rules["before_calls"] if has_text else "") + before)
            for block in turn.calls:
                self._call(block)
                self.frame(block, after if block is turn.calls[-1] else between)
        if not turn.calls or rules["calls_end_reply"]:
            self.frame(turn.owners[-1], rules["assistant"][1])

    def _unread_thinking(self, blocks: Sequence[Block]) -> None:
        """The model gets none of its text, though it may get what was encrypted."""
        self.omit(blocks)
        for block in blocks if self.rules["sealed_characters"] else ():
            if sealed := as_string(value_at(block.part.raw, "encrypted_content")):
                tokens = round(len(sealed) / self.rules["sealed_characters"])
                self.fragments.append(Fragment(block.id, "encrypted thinking", "unseen", tokens, False))

    def _answer(self, turn: Turn, is_current: bool) -> None:
        """Most templates cut from an earlier reply the thinking that its text holds."""
        cuts = self.rules["cuts_thoughts"]
        if not (cuts == "always" or (cuts == "earlier" and not is_current)) or not any(
            END_OF_THOUGHT in block.text for block in turn.texts
        ):
            self.texts(turn.texts)
            return
        last = max(index for index, block in enumerate(turn.texts) if END_OF_THOUGHT in block.text)
        self.omit(turn.texts[:last])
        self.content(turn.texts[last], turn.texts[last].text.rpartition(END_OF_THOUGHT)[2].lstrip("\n"))
        # The calls made during this turn still held the thinking, so one size cannot fit every call.
        if turn.calls:
            self.fragments[-1] = self.fragments[-1]._replace(exact=False)
        self.texts(turn.texts[last + 1 :])

    def _call(self, block: Block) -> None:
        rules, style = self.rules, self.rules["arguments"]
        if style != "tags":
            arguments = arguments_of(block)
            if style == "as sent":
                text = block.text
            else:
                text = literal(arguments) if style == "declaration" else styled_json(arguments, style)
            self.wrapped(block, rules["call"], text)
            return
        self.frame(block, rules["call"][0])
        for key, value in arguments_of(block).items():
            self.frame(block, rules["argument"][0], key)
            self.content(block, value if isinstance(value, str) else to_json(value))
            self.frame(block, rules["argument"][1], key)
        self.frame(block, rules["call"][1])
        # A call with no arguments is still seen.
        self.fragments.append(Fragment(block.id, "a call", "unseen", exact=self._is_exact(block)))

    def _results(self, run: Sequence[Turn]) -> None:
        before, between, after = self.rules["results"]
        self.frame(run[0].texts[0], before)
        for turn in run:
            first, *attached = turn.texts
            self.frame(first, self.rules["result"][0])
            if self.rules["quotes_results"] and first.kind != "image":
                self.content(first, to_json(parse_json(first.text)))
                self.texts(attached)
            else:
                self.texts(turn.texts)
            self.frame(first, self.rules["result"][1] + (after if turn is run[-1] else between))

    def frame(self, owner: Block | None, text: str, key: str = "") -> None:
        """Write framing, charged to `owner` or else to the call."""
        if not text:
            return
        id, addition = owner.id if owner else TAIL, self._addition
        exact = self._is_exact(owner) and not (addition == TEMPLATE_TOOLS and "tools" not in self._checked)
        for form, part in _parts(text, self.rules["markers"]):
            if form == "unseen":
                name = addition.name if addition else "the template's wording"
                self.fragments.append(Fragment(id, name, "unseen", int(part), exact, addition))
            elif form == "marker":
                self.fragments.append(Fragment(id, part, "marker", 0, exact, addition))
            else:
                if owner and "$" in part:
                    call_id = owner.part.call_id[-self.rules["id_length"] :]
                    part = part.replace("$id", call_id).replace("$name", owner.name).replace("$key", key)
                self.fragments.append(Fragment(id, part, "framing", 0, exact, addition))

    def content(self, block: Block, text: str) -> None:
        if block.kind != "image":
            self.fragments.append(Fragment(block.id, text, "content", exact=self._is_exact(block)))
        elif self.rules["image"]:
            tokens = image_tokens(block.part.pixels, self.rules["image"])
            self.fragments.append(Fragment(block.id, "an image", "unseen", tokens, False))
        else:
            self.omit([block])

    def wrapped(self, block: Block, around: Sequence[str], text: str) -> None:
        """Write a definition or arguments. Where a quote is a special token, the text is cut at each."""
        self.frame(block, around[0])
        for index, part in enumerate(text.split(QUOTE) if self.rules["quote"] else [text]):
            self.frame(block, self.rules["quote"] if index else "")
            self.content(block, part)
        self.frame(block, around[1])

    def texts(self, blocks: Sequence[Block], trims: bool = False) -> None:
        """Write the parts of one message, or of several that became one."""
        trims = trims or self.rules["trims"]
        for index, block in enumerate(blocks):
            text = block.text
            if trims and index == 0:
                text = text.lstrip()
            if trims and index == len(blocks) - 1:
                text = text.rstrip()
            if index and "image" not in (block.kind, blocks[index - 1].kind):
                self.frame(block, self.rules["joiner"] if block.message is blocks[index - 1].message else "\n\n")
            self.content(block, text)

    def omit(self, blocks: Sequence[Block]) -> None:
        """Give no tokens to blocks that the model never reads."""
        self.fragments += [Fragment(block.id, "", "content", exact=self._is_exact(block)) for block in blocks]

    @contextmanager
    def adding(self, addition: Addition | None) -> Iterator[None]:
        """The framing that is written inside this is there only for the addition's sake. None leaves it as framing."""
        self._addition = addition
        yield
        self._addition = None

    def _is_exact(self, block: Block | None) -> bool:
        if block is None:
            return "text" in self._checked
        is_checked = CHECK_OF_KIND.get(block.kind, "text") in self._checked
        return is_checked and not block.part.opaque and block.id not in self._unchecked


def _merged(turns: Sequence[Turn]) -> list[Turn]:
    """With each run of questions as one."""
    runs = (list(run) for _, run in groupby(turns, key=lambda turn: turn.role == "user" or id(turn)))
    return [run[0]._replace(texts=[block for turn in run for block in turn.texts]) for run in runs]


@lru_cache(1024)
def _parts(text: str, markers: str) -> list[tuple[str, str]]:
    """Framing cut into special tokens, wording of which only the size is known, and the text between."""
    forms = ("framing", "marker", "unseen")
    parts = re.split(f"({markers})|«(\\d+)»", text)
    return [(forms[index % 3], part) for index, part in enumerate(parts) if part]
