"""The facts of a conversation. Token counts depend on the model, so they live in the ledger."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from ctxtui.errors import CtxtuiError

Kind = Literal[
    "system", "tool_definition", "user", "assistant", "thinking", "tool_call", "tool_result", "document", "image",
    "summary", "tool_prompt",
]  # fmt: skip
Role = Literal["system", "developer", "user", "assistant", "tool"]
STANDING_ROLES = ("system", "developer")
Reason = Literal[
    "evicted", "clipped", "cleared", "compacted", "rewound", "dropped", "rewritten", "thinking dropped", "replaced",
    "not retrieved", "switched off", "edited", "restored", "dropped by the template", "deferred", "stored",
    "minified",
]  # fmt: skip

TOOL_KINDS = ("tool_definition", "tool_call", "tool_result")
NOTHING: Mapping[Any, Any] = MappingProxyType({})
FILES, DIFF = DOCUMENT_FORMATS = ("files", "diff")
"""The formats of a prompt that is made of documents, with no conversation before them."""
SERVER_HELD = ("previous_response_id", "conversation", "cachedContent", "cached_content")


class Part(NamedTuple):
    """One piece of a message, as its API sends it."""

    kind: Kind
    text: str = ""
    """What the model reads: a tool call's arguments and a tool's definition as JSON. Never base64 or a signature."""
    name: str = ""
    """A tool's name, a document's title, or what injected text is: "reminder", "skill"."""
    call_id: str = ""
    """Pairs a tool call with its result, and with any image in that result."""
    raw: Any = None
    data: Any = None
    """A tool definition as {"name", "description", "parameters"}, or a response schema as {"name", "schema"}."""
    pixels: tuple[int, int] | None = None
    """An image's width and height, where its bytes are in the file."""
    opaque: bool = False
    """The model gets more than `text` holds: encrypted reasoning, a PDF, audio, a linked image."""
    failed: bool | None = None
    """What the log itself says of a tool's result. None where it does not say."""
    about: tuple[str, str] | None = None
    """Its source's kind and name, where the log gives them outside the text: ("file", path) or ("mcp", server)."""


class Message(NamedTuple):
    role: Role
    parts: Sequence[Part]
    raw: Any = None
    name: str = ""


class Block(NamedTuple):
    """The smallest thing that enters or leaves a prompt: a message's part, or a stretch of one."""

    id: int
    """Its index in `Thread.blocks`."""
    kind: Kind
    text: str
    name: str
    part: Part
    """Shared, by identity, between the stretches of one part. The same goes for `message`."""
    message: Message
    turn: int
    """A turn is a question and all that follows up to the next. 0 is what came before the first."""
    exchange: int
    """Shared by a reply and the results of its tool calls. 0 for a turn's question."""
    place: float
    """A prompt holds its blocks in order of this."""
    origin: int | None = None
    """The block that this one is a clipped or cleared copy of."""

    @property
    def standing(self) -> bool:
        """Instructions and tool definitions, which outlive any turn."""
        return self.message.role in STANDING_ROLES

    @property
    def injected(self) -> bool:
        """Text that a harness put into the conversation: not the user's words."""
        return self.kind == "system" and not self.standing


class Usage(NamedTuple):
    """What the provider reported for one call."""

    prompt: int
    """The whole prompt, cached tokens included."""
    output: int | None = None
    """The whole reply, thinking included. None unless the count is final: streams log early ones."""
    thinking: int | None = None
    cache_read: int = 0
    cache_write: int = 0
    rounded: bool = False
    """The log gives it to two figures, or gives what cannot be true, so it is an estimate."""
    cache_write_1h: int | None = None
    """Of the cache writes, those that are kept for an hour. None where the log does not say."""
    tier: str = ""
    """How it was served: "standard", "batch", "flex", "priority", "fast" and so on. Empty if the log does not say."""
    units: Mapping[str, int] = NOTHING
    """What has a price of its own: uses of a tool, as "web_search", and tokens such as "input_audio"."""
    passes: Sequence["Pass"] = ()
    """What else was billed with the call. The other figures are those of its last pass, which is what a window held."""
    usd: float | None = None
    """What the server says that it charged, passes included."""
    in_us: bool = False
    """It was kept to servers in the United States, which costs more."""

    def narrowed(self, prompt: int, name: str) -> "Usage":
        """A sum over several passes, as a last pass with this prompt and one with this name for the rest."""
        if not 0 < prompt < self.prompt:
            return self
        read = min(self.cache_read, prompt)
        written = min(self.cache_write, prompt - read)
        hourly = self.cache_write_1h and min(self.cache_write_1h, written)
        rest = Usage(self.prompt - prompt, 0, cache_read=self.cache_read - read, cache_write=self.cache_write - written)
        rest = rest._replace(cache_write_1h=self.cache_write_1h and self.cache_write_1h - (hourly or 0))
        passes = (*self.passes, Pass(name, rest))
        return self._replace(prompt=prompt, cache_read=read, cache_write=written, cache_write_1h=hourly, passes=passes)


class Pass(NamedTuple):
    """A further run of a model within one call: an iteration, an advisor's, a compaction, or a tool's prompt."""

    name: str
    usage: Usage
    model: str | None = None
    """None for the call's own, and empty for another that the log does not name."""


class Request(NamedTuple):
    """A call's settings."""

    api: str = ""
    """The wire shape: "openai-chat", "openai-responses", "anthropic", "gemini" and so on."""
    body: Mapping[str, Any] = NOTHING
    output_cap: int | None = None
    server: str = ""
    """Who it was sent to, by a name in servers.toml. Empty if the file does not say."""
    keeps_thinking: bool = False
    """A log that has no body shows that the request asked to keep the thinking of earlier turns."""
    tier: str = ""
    """The service tier that it asked for, where that is not in its body: "batch" for a line of a batch file."""

    @property
    def is_partial(self) -> bool:
        """Whether the server puts in front of it a prompt that it has stored."""
        return any(map(self.body.get, SERVER_HELD))


class Failure(NamedTuple):
    """The server answered a call with an error, and did not bill it."""

    status: int | None = None
    """Of HTTP."""
    too_long: bool = False
    """The error says that the prompt does not fit. The figures are the server's own, where it gives them."""
    prompt: int | None = None
    window: int | None = None
    reserve: int | None = None


class Timing(NamedTuple):
    """Seconds from the request, as a recorder measured them. The times are None until the reply has ended."""

    first_token: float | None = None
    """None for a reply that was not streamed."""
    duration: float | None = None
    hides_thinking: bool = False
    """The model wrote tokens that were not streamed, or only as a summary."""


class Call(NamedTuple):
    """One request to the model, as a change to the call before it."""

    added: Sequence[int]
    """The blocks that this prompt holds and the last did not, the last reply among them."""
    removed: Mapping[int, Reason] = NOTHING
    reply: Sequence[int] = ()
    request: Request = Request()
    usage: Usage | None = None
    model: str | None = None
    sent: bool = True
    compactions: int = 0
    """How often the history was compacted since the call before."""
    failure: Failure | None = None
    time: float | None = None
    """When it was made, in seconds since 1970."""
    timing: Timing | None = None
    window: int | None = None
    """The window, if the file had stated one by then."""
    agent_version: str = ""
    response_id: str = ""
    """The server's id for its reply, if the file has it."""
    paid_elsewhere: bool = False
    """In a sum of several files, another one holds this call too and is billed for it."""

    @property
    def is_waiting(self) -> bool:
        """Whether it was seen to leave, and has no reply yet. It is not billed, and so not `sent`, until it has."""
        return self.timing is not None and not self.sent


class Subagent(NamedTuple):
    name: str
    thread: "Thread"
    started_by: int | None = None
    """The parent's tool call block."""


class SideCall(NamedTuple):
    """A call made for a conversation and not in it, as for a title, a route or a summary. It evicts nothing."""

    name: str
    thread: "Thread"
    after: int
    """How many calls the conversation had made by then."""


class Thread(NamedTuple):
    """One agent's calls, in the order they were made. Calls on abandoned branches stay: they were billed."""

    blocks: Sequence[Block]
    calls: Sequence[Call]
    model: str | None = None
    window: int | None = None
    """The window, where the file states it."""
    title: str = ""
    subagents: Sequence[Subagent] = ()
    bare: bool = False
    """Text that is no conversation, and so has no message framing."""
    notes: Sequence[str] = ()
    """What the reader had to assume."""
    side_calls: Sequence[SideCall] = ()
    is_stray: bool = False
    """A lone question of another kind than the file's conversation, as a client's probe is."""
    totals: Mapping[str, Usage] = NOTHING
    """By model, what the log says that the whole conversation used, calls that it does not list included."""
    folder: str = ""
    """Where its agent ran, if the log says."""

    @property
    def children(self) -> list["Thread"]:
        """The threads of its subagents, then those of its side calls."""
        return [*(subagent.thread for subagent in self.subagents), *(side.thread for side in self.side_calls)]


class Note(NamedTuple):
    """Something that the user should know about a profile."""

    kind: Literal["damaged line", "warning", "assumption", "limits", "left out"]
    text: str
    line: int = 0
    """Of a damaged line."""

    @property
    def is_warning(self) -> bool:
        """Whether it says that something could not be read or is in doubt, and not merely what was assumed."""
        return self.kind in ("damaged line", "warning")


class Transcript(NamedTuple):
    """All that was read from one input."""

    name: str
    format: str
    conversations: Sequence[Thread]
    warnings: Sequence[Note] = ()
    left_out: Mapping[str, int] = NOTHING
    """How many of the files that were to be documents gave none, by cause."""

    @property
    def latest(self) -> int:
        """The number of the conversation that made the last call, or with no times of the last. It is no stray."""
        ranks = [(not each.is_stray, (each.calls and each.calls[-1].time) or 0) for each in self.conversations]
        return max(reversed(range(len(ranks))), key=ranks.__getitem__, default=0) + 1

    def conversation(self, number: int) -> Thread:
        """The conversation with this number, from 1."""
        count = len(self.conversations)
        if count == 0:
            nothing = "no model call was recorded" if self.format == "capture" else "there are no messages"
            raise CtxtuiError(f"{self.name}: {nothing} in it.")
        if not 1 <= number <= count:
            raise CtxtuiError(f"{self.name}: there is no conversation {number}. Choose from 1 to {count}.")
        return self.conversations[number - 1]


def in_order(blocks: Sequence[Block], ids: Iterable[int]) -> list[Block]:
    """The blocks with these ids, in the order that a prompt holds them."""
    return sorted([blocks[id] for id in ids], key=attrgetter("place"))


def whole_characters(text: str) -> str:
    """JSON can spell half a surrogate pair, which nothing can encode. It becomes U+FFFD."""
    if text.isascii():
        return text
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    # A sound text is not kept twice.
    return text if whole == text else whole


def phrase_pattern(phrase: str) -> re.Pattern[str]:
    """A pattern that finds a literal phrase, whatever its letter case, line breaks and JSON escapes."""

    def spellings(character: str) -> str:
        cases = {character, character.swapcase()}
        escapes = {json.dumps(case)[1:-1] for case in cases} - cases
        return f"(?:{'|'.join(map(re.escape, [character, *sorted(escapes)]))})" if escapes else re.escape(character)

    return re.compile(r"(?:\s|\\[nrt])+".join("".join(map(spellings, word)) for word in phrase.split()), re.IGNORECASE)
