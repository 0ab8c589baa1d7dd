"""The base class of the dialects, which write a prompt fragment by fragment."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby

from ctxtui.errors import CtxtuiError
from ctxtui.models.count_cache import CountCache
from ctxtui.models.framing.chat import IMAGE_TOKENS, ChatPrompt, Turn, chat_prompt
from ctxtui.models.framing.fragments import Fragment, FragmentCounter
from ctxtui.models.framing.protocol import APP_SYSTEM, TAIL, TEMPLATE_TOOLS, Addition, Piece
from ctxtui.models.request_fields import arguments_of, to_json, value_at
from ctxtui.transcript import Block, Request


class PromptWriter:
    """Writes one prompt into `fragments`. A dialect subclasses it, and defines `write`."""

    markers = r"<\|\w+\|>"
    """Matches the special tokens in framing."""
    trims = False
    """Whether white space comes off both ends of a message."""
    joiner = "\n"
    """What goes between the parts of a message."""
    image_tokens = IMAGE_TOKENS
    exact_tools = False
    """Whether tools, calls and results are known to be written as the model's own template writes them."""
    json_prompt = 0
    """The size of what an API adds when it is asked for a JSON object."""
    additive = True

    def __init__(self, chat: ChatPrompt, request: Request, system: str) -> None:
        self.request = request
        self.tools, self.schemas = chat.tools, chat.schemas
        opening = next((index for index, turn in enumerate(chat.turns) if turn.role != "system"), len(chat.turns))
        self.system = [block for turn in chat.turns[:opening] for block in turn.texts]
        self.turns = chat.turns[opening:]
        self.app_system = "" if self.system else system
        self.fragments: list[Fragment] = []

    def write(self) -> None:
        raise NotImplementedError

    @property
    def has_system(self) -> bool:
        return bool(self.system or self.app_system)

    @property
    def system_owner(self) -> Block | None:
        """The block charged for framing the system message. With none, the call itself is."""
        return next(iter((*self.system, *self.tools)), None)

    def frame(self, owner: Block | None, text: str) -> None:
        """Write framing, charged to `owner` or else to the call."""
        id = owner.id if owner else TAIL
        for index, part in enumerate(re.split(f"({self.markers})", text)):
            if part:
                self.fragments.append(
                    Fragment(id, part, "marker" if index % 2 else "framing", exact=self._exact(owner))
                )

    def content(self, block: Block, text: str | None = None) -> None:
        """Write a block's text, or `text` in its place."""
        if block.kind == "image" and not self.image_tokens:
            self.omit([block])
        elif block.kind == "image":
            self.fragments.append(Fragment(block.id, "an image", "unseen", self.image_tokens, False))
        else:
            self.fragments.append(
                Fragment(block.id, block.text if text is None else text, "content", exact=self._exact(block))
            )

    def framed_content(self, block: Block, before: str, text: str | None, after: str = "") -> None:
        self.frame(block, before)
        self.content(block, text)
        self.frame(block, after)

    def added(self, addition: Addition, tokens: int, exact: bool = True) -> None:
        """Write wording that the template or the server puts in, of which only the size is known."""
        self.fragments.append(Fragment(TAIL, addition.name, "unseen", tokens, exact, addition))

    def tool_instructions(self, tokens: int) -> None:
        self.added(TEMPLATE_TOOLS, tokens, self.exact_tools)

    @contextmanager
    def adding(self, addition: Addition | None) -> Iterator[None]:
        """The framing that is written inside this is there only for the addition's sake. None leaves it as framing."""
        start = len(self.fragments)
        yield
        self.fragments[start:] = [
            fragment._replace(addition=fragment.addition or addition) for fragment in self.fragments[start:]
        ]

    def json_mode(self) -> None:
        if value_at(self.request.body, "response_format", "type") == "json_object":
            self.added(Addition("the API's instruction to answer in JSON"), self.json_prompt, exact=False)

    def reply_text(self, turn: Turn) -> None:
        """Write an earlier reply, without any thinking that its text holds before `</think>`."""
        for block in turn.texts:
            _, tag, rest = block.text.rpartition("</think>")
            self.frame(block, "" if block is turn.texts[0] else self.joiner)
            self.content(block, rest.lstrip("\n") if tag else None)
            # The calls made during this turn still held the thinking, so one size cannot fit every call.
            if tag and turn.calls:
                self.fragments[-1] = self.fragments[-1]._replace(exact=False)

    def texts(self, blocks: Sequence[Block], joiner: str | None = None, trims: bool | None = None) -> None:
        """Write the parts of one message. `joiner` and `trims` default to the dialect's."""
        trims = self.trims if trims is None else trims
        for index, block in enumerate(blocks):
            text = block.text
            if trims and index == 0:
                text = text.lstrip()
            if trims and index == len(blocks) - 1:
                text = text.rstrip()
            if index and "image" not in (block.kind, blocks[index - 1].kind):
                self.frame(block, self.joiner if joiner is None else joiner)
            self.content(block, text)

    def framed_texts(self, turn: Turn, before: str, after: str) -> None:
        self.frame(turn.texts[0], before)
        self.texts(turn.texts)
        self.frame(turn.texts[-1], after)

    def json_call(self, block: Block) -> None:
        self.framed_content(block, f'{{"name": "{block.name}", "parameters": ', to_json(arguments_of(block)), "}")

    def system_text(self) -> None:
        self.texts(self.system, "\n\n")
        self.fragments.append(Fragment(TAIL, self.app_system, "framing", addition=APP_SYSTEM))

    def thinking(self, turn: Turn, before: str, after: str) -> None:
        if turn.thinking:
            self.frame(turn.thinking[0], before)
            self.texts(turn.thinking, trims=True)
            self.frame(turn.thinking[-1], after)

    def omit(self, blocks: Sequence[Block]) -> None:
        """Give no tokens to blocks that the model never reads."""
        self.fragments += [Fragment(block.id, "", "content") for block in blocks]

    def content_list(
        self, blocks: Sequence[Block], text: Callable[[Block], str], between: str, after: str = ""
    ) -> None:
        for block in blocks:
            self.framed_content(block, "", text(block), after if block is blocks[-1] else between)

    def turn_groups(self) -> Iterator[list[Turn]]:
        """The turns, with the results of parallel calls together."""
        for _, run in groupby(self.turns, key=lambda turn: turn.role == "tool" or id(turn)):
            yield list(run)

    def _exact(self, block: Block | None) -> bool:
        if block is None:
            return True
        return not block.part.opaque and (self.exact_tools or not block.kind.startswith("tool_"))


class DialectFraming:
    """Frames prompts with a dialect. `system` is the system prompt for a request that has none."""

    def __init__(self, dialect: type[PromptWriter], system: str = "") -> None:
        self._dialect, self._system = dialect, system
        self._count_fragments = FragmentCounter()
        self.additive = dialect.additive

    def counts_text_alone(self, block: Block) -> bool:
        return False

    def lay_out(self, blocks: Sequence[Block], request: Request, count: CountCache) -> list[Piece]:
        writer = self._dialect(chat_prompt(blocks, request), request, self._system)
        try:
            writer.write()
        except RecursionError:
            raise CtxtuiError("a tool or a call is nested too deeply to count.") from None
        return self._count_fragments(writer.fragments, count)
