"""What the dialects share: a prompt that is written span by span."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from ctxtui.errors import CtxtuiError
from ctxtui.models.count_cache import CountCache
from ctxtui.models.framing.chat import IMAGE_TOKENS, Chat, Turn, chat_of
from ctxtui.models.framing.protocol import TAIL, Piece
from ctxtui.models.framing.spans import Span, Weigher
from ctxtui.models.request_fields import at
from ctxtui.transcript import Block, Request


class Writer:
    """One prompt. A dialect gives `write`, and says which text in its framing is a special token."""

    markers = r"<\|\w+\|>"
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

    def __init__(self, chat: Chat, request: Request, system: str) -> None:
        self.request = request
        self.tools, self.schemas = chat.tools, chat.schemas
        opening = next((index for index, turn in enumerate(chat.turns) if turn.role != "system"), len(chat.turns))
        self.system = [block for turn in chat.turns[:opening] for block in turn.texts]
        self.turns = chat.turns[opening:]
        self.app_system = "" if self.system else system
        self.spans: list[Span] = []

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
        id = owner.id if owner else TAIL
        for index, part in enumerate(re.split(f"({self.markers})", text)):
            if part:
                self.spans.append(Span(id, part, "marker" if index % 2 else "framing", exact=self._exact(owner)))

    def content(self, block: Block, text: str | None = None) -> None:
        if block.kind == "image":
            self.spans.append(Span(block.id, "an image", "unseen", self.image_tokens, False))
        else:
            self.spans.append(Span(block.id, block.text if text is None else text, "content", exact=self._exact(block)))

    def wrapped(self, block: Block, before: str, text: str | None, after: str = "") -> None:
        self.frame(block, before)
        self.content(block, text)
        self.frame(block, after)

    def injected(self, owner: Block | None, description: str, tokens: int) -> None:
        """Wording of the model's own, which is known here only by its size."""
        self.spans.append(Span(owner.id if owner else TAIL, description, "unseen", tokens, self._exact(owner)))

    def json_mode(self) -> None:
        if at(self.request.body, "response_format", "type") == "json_object":
            self.spans.append(Span(TAIL, "the API's instruction to answer in JSON", "unseen", self.json_prompt, False))

    def answer(self, turn: Turn) -> None:
        """A reply without the thinking that it spells out in its text."""
        for block in turn.texts:
            _, tag, rest = block.text.rpartition("</think>")
            self.frame(block, "" if block is turn.texts[0] else self.joiner)
            self.content(block, rest.lstrip("\n") if tag else None)
            # The calls of its own turn did hold the thinking.
            self.spans[-1] = self.spans[-1]._replace(exact=self.spans[-1].exact and not (tag and turn.calls))

    def texts(self, blocks: Sequence[Block], joiner: str | None = None, trims: bool | None = None) -> None:
        for index, block in enumerate(blocks):
            text = block.text
            if self.trims if trims is None else trims:
                text = text.lstrip() if index == 0 else text
                text = text.rstrip() if index == len(blocks) - 1 else text
            if index and "image" not in (block.kind, blocks[index - 1].kind):
                self.frame(block, self.joiner if joiner is None else joiner)
            self.content(block, text)

    def system_text(self) -> None:
        self.texts(self.system, "\n\n")
        self.spans.append(Span(TAIL, self.app_system, "framing"))

    def thought(self, turn: Turn, before: str, after: str) -> None:
        if turn.thinking:
            self.frame(turn.thinking[0], before)
            self.texts(turn.thinking, trims=True)
            self.frame(turn.thinking[-1], after)

    def unread(self, blocks: Sequence[Block]) -> None:
        self.spans += [Span(block.id, "", "content") for block in blocks]

    def listed(self, blocks: Sequence[Block], text: Callable[[Block], str], between: str, after: str = "") -> None:
        for block in blocks:
            self.wrapped(block, "", text(block), after if block is blocks[-1] else between)

    def runs(self) -> Iterator[list[Turn]]:
        """The turns, with the results of parallel calls together."""
        for _, run in groupby(self.turns, key=lambda turn: turn.role == "tool" or id(turn)):
            yield list(run)

    def _exact(self, block: Block | None) -> bool:
        return block is None or not (block.part.opaque or (block.kind.startswith("tool_") and not self.exact_tools))


class DialectFraming:
    def __init__(self, dialect: type[Writer], system: str = "") -> None:
        self._dialect, self._system = dialect, system
        self._weigh = Weigher()
        self.additive = dialect.additive

    def reads_as_it_stands(self, block: Block) -> bool:
        return False

    def lay_out(self, blocks: Sequence[Block], request: Request, count: CountCache) -> list[Piece]:
        writer = self._dialect(chat_of(blocks, request), request, self._system)
        try:
            writer.write()
        except RecursionError:
            raise CtxtuiError("a tool or a call is nested too deeply to count.") from None
        return self._weigh(writer.spans, count)
