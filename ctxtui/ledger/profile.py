"""The one object that the app, the report and the Python API all read."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, wraps
from itertools import repeat, takewhile
from operator import is_
from pathlib import PurePath
from typing import Any, Concatenate, Literal, NamedTuple, ParamSpec, TypeVar

from ctxtui.agents import CodingAgent
from ctxtui.ledger.sized_thread import Entry, SizedThread
from ctxtui.ledger.speed import Speed, speed_of
from ctxtui.ledger.stays import Stay, Stays, entered_at, left_at, why_gone
from ctxtui.models.model import Model
from ctxtui.models.token_counter import TokenCounter
from ctxtui.priority import giving_way
from ctxtui.subjects.sources import Sources
from ctxtui.subjects.titles import title_of
from ctxtui.transcript import (
    DOCUMENT_FORMATS,
    FILES,
    NOTHING,
    Block,
    Failure,
    Kind,
    Note,
    Reason,
    Request,
    Thread,
    Usage,
)
from ctxtui.units import amount

Quality = Literal["reported", "counted", "estimated"]
Origin = Literal["recorded", "what-if"]
Category = Literal["system", "tools", "hidden", "history", "message", "tool_results", "documents"]

CATEGORIES: tuple[Category, ...] = ("system", "tools", "hidden", "history", "message", "tool_results", "documents")
CATEGORY_OF_KIND: dict[Kind, Category] = {
    "system": "system", "tool_definition": "tools", "user": "history", "assistant": "history", "thinking": "history",
    "tool_call": "history", "summary": "history", "tool_result": "tool_results", "document": "documents",
    "image": "documents", "tool_prompt": "tools",
}  # fmt: skip
# A reported prompt this far under the visible text is not tokenizer error.
CUT_SHARE, CUT_TOKENS = 0.2, 200


class CallProfile(NamedTuple):
    """One call's figures."""

    call: int
    """Its number, from 1."""
    prompt: int
    quality: Quality
    parts: dict[Category, int]
    """Tokens by category. They sum to `prompt`, so `hidden` is negative where the blocks exceed a reported prompt."""
    parts_estimated: bool
    reserve: int
    window: int | None
    turn: int
    """The turn of the latest question."""
    grew: int
    """Tokens that entered since the call before."""
    entry: Entry

    @property
    def number(self) -> int:
        return self.call

    @property
    def reply_blocks(self) -> Sequence[int]:
        return self.entry.call.reply

    @property
    def request(self) -> Request:
        return self.entry.call.request

    @property
    def usage(self) -> Usage | None:
        return self.entry.call.usage

    @property
    def logged_model(self) -> str | None:
        return self.entry.call.model

    @property
    def hidden(self) -> int:
        """The tokens that are not in the log, and are taken to come first. Never negative."""
        hidden = self.entry.hidden
        return hidden if hidden > 0 else 0

    @property
    def compactions(self) -> int:
        """How often the history was compacted since the call before."""
        return self.entry.call.compactions

    @property
    def reported(self) -> int | None:
        if self.failure:
            return self.failure.prompt
        usage = self.usage
        return usage.prompt if usage and not usage.rounded else None

    @property
    def failure(self) -> Failure | None:
        return self.entry.call.failure

    @property
    def speed(self) -> Speed | None:
        """Of the call as it was recorded."""
        return speed_of(self.entry)

    @property
    def free(self) -> int | None:
        return None if self.window is None else max(0, self.window - self.prompt - self.reserve)

    @property
    def overflow(self) -> int:
        over = 0 if self.window is None else self.prompt + self.reserve - self.window
        return over if over > 0 else 0

    @property
    def history_room(self) -> int | None:
        if self.window is None:
            return None
        return max(0, self.window - self.reserve - self.prompt + self.parts["history"])

    @property
    def evicted(self) -> list[int]:
        """The blocks that the call before held and this one does not."""
        return sorted(self.entry.removed)

    @property
    def cut(self) -> int:
        """Tokens that the server or the app probably cut without saying so."""
        if self.entry.was_cut and self.usage:
            return self.prompt - self.usage.prompt
        missing = -self.parts["hidden"]
        return missing if missing > max(CUT_TOKENS, CUT_SHARE * (self.prompt + missing)) else 0

    @property
    def rejected(self) -> bool:
        return self.entry.rejected

    @property
    def sent(self) -> bool:
        return self.entry.call.sent

    def category_of(self, block: Block) -> Category:
        """The category of the bar that a block counts under at this call."""
        return "message" if block.kind == "user" and block.turn == self.turn else CATEGORY_OF_KIND[block.kind]


class Limit(NamedTuple):
    """What bounds the prompt from a call on, as it was known at that call."""

    since: int
    window: int | None
    compacts_at: int | None
    input_cap: int | None


class BlockProfile(NamedTuple):
    """One block's size, and the calls that held it."""

    id: int
    tokens: int
    estimated: bool
    stays: Sequence[Stay]
    turned_away: tuple[int, Reason] | None
    """The call at which a policy kept it from entering, and how."""
    block: Block
    sources: Sources

    @property
    def kind(self) -> Kind:
        return self.block.kind

    @property
    def text(self) -> str:
        return self.block.text

    @property
    def quality(self) -> Quality:
        return "estimated" if self.estimated else "counted"

    @property
    def spans(self) -> list[tuple[int, int]]:
        return [(stay.first, stay.last) for stay in self.stays]

    @property
    def entered(self) -> int | None:
        return entered_at(self.stays)

    @property
    def left(self) -> int | None:
        return left_at(self.stays)

    @property
    def reason(self) -> Reason | None:
        return why_gone(self.stays, self.turned_away)

    @property
    def label(self) -> str:
        """What it is called wherever it is shown."""
        return self.sources.label(self.id)

    @property
    def source(self) -> str:
        """The name of what it is about: a file, a command and so on."""
        return self.sources.of(self.id).name

    @property
    def tool(self) -> str | None:
        return self.sources.tool(self.id) or None

    @property
    def failed(self) -> bool:
        """Whether it is the result of a tool call that failed, timed out or was refused."""
        return self.kind == "tool_result" and bool(self.sources.outcome(self.id))

    def held_by(self, call: int) -> bool:
        for first, last, _ in self.stays:
            if call <= last:
                return call >= first
        return False


class Source(NamedTuple):
    name: str
    format: str
    conversations: int
    left_out: Mapping[str, int] = NOTHING

    @property
    def is_files(self) -> bool:
        """Whether it is files, a folder or a diff, and no conversation."""
        return self.format in DOCUMENT_FORMATS

    @property
    def title(self) -> str:
        return self.name if self.format == FILES else PurePath(self.name).name


class Profile:
    """A conversation, call by call, as recorded or under a what-if."""

    def __init__(
        self,
        *,
        source: Source,
        thread: Thread,
        model: Model,
        own_window: int | None,
        counter: TokenCounter,
        sized: SizedThread,
        calls: Sequence[CallProfile],
        origin: Origin,
        policy: str | None,
        chosen: Collection[str],
        remarks: Sequence[Note],
        agent: CodingAgent | None,
        limits: Sequence[Limit],
        under_policy: Callable[[str], "Profile"] | None = None,
    ) -> None:
        self.source, self.thread, self.sized = source, thread, sized
        self.model = model
        """The model, with the window in force."""
        self.own_window = own_window
        """The window before any what-if."""
        self.counter, self.calls = counter, calls
        self.tokenizer = counter.count.tokenizer.name
        self.origin, self.policy = origin, policy
        self.chosen = chosen
        """Which of "model", "server" and "tokenizer" the user has named."""
        self.remarks = remarks
        """Its warnings and notes, each with its kind."""
        self.agent = agent
        """None for an app or a chat."""
        self.limits = limits
        self.under_policy = under_policy
        """Profiles the same thread with another policy. A redacted profile cannot."""
        self.cache: dict[object, Any] = {}
        """The results of functions marked `cached_on_profile`."""
        self.by_call: dict[object, tuple[object, list[Any]]] = {}
        """For each function marked `for_each_call`, its last arguments and its results as far as they are known."""
        self._last_held = 0, frozenset[int]()

    def __repr__(self) -> str:
        return f"<Profile of {self.source.name}: {len(self.calls)} calls on {self.model.name}, {self.origin}>"

    def continue_from(self, earlier: "Profile") -> None:
        """Before it is used: take what an earlier profile of a growing log has worked out for the calls of both."""
        same = sum(takewhile(bool, map(is_, earlier.calls, self.calls)))
        if same:
            self.stays = earlier.stays.without(earlier.sized.entries[same:]).through(self.sized)
            self._last_held = same, earlier.held(same)
            self.by_call = {key: (given, found[:same]) for key, (given, found) in earlier.by_call.copy().items()}

    @property
    def warnings(self) -> list[str]:
        """What could not be read, or is in doubt."""
        return [note.text for note in self.remarks if note.is_warning]

    @property
    def notes(self) -> list[str]:
        """Which steps of the policy changed nothing, and what was assumed."""
        return [*self.sized.idle, *(note.text for note in self.remarks if not note.is_warning)]

    @cached_property
    def title(self) -> str:
        """The log's own title, or else the first request. Empty where there is neither."""
        return title_of(self.thread)

    @cached_property
    def sources(self) -> Sources:
        """What each block is about."""
        return Sources(self.sized.blocks, self.thread.folder)

    @cached_property
    def compactions(self) -> int:
        return sum(entry.call.compactions for entry in self.sized.entries)

    @cached_property
    def peak(self) -> CallProfile:
        """The first call with the largest prompt."""
        return max(self.calls, key=lambda call: call.prompt)

    @cached_property
    def longest(self) -> int:
        """The most that a call takes, with its reserve."""
        return max(call.prompt + call.reserve for call in self.calls)

    @cached_property
    def stays(self) -> Stays:
        return Stays().through(self.sized)

    @cached_property
    def blocks(self) -> Sequence[BlockProfile]:
        """By id: the recorded blocks, then any that a policy wrote."""
        return self._profiled(range(len(self.sized.blocks)))

    def block(self, id: int) -> BlockProfile:
        """The same as `blocks[id]`, for the screen, which cannot wait for them all to be made."""
        return self._some_blocks([id])[0]

    def _some_blocks(self, ids: Sequence[int]) -> list[BlockProfile]:
        """Most of them cost about as much as all, which are then kept."""
        if "blocks" in vars(self) or 2 * len(ids) > len(self.sized.blocks):
            return list(map(self.blocks.__getitem__, ids))
        return self._profiled(ids)

    def _profiled(self, ids: Sequence[int]) -> list[BlockProfile]:
        sized, stays = self.sized, self.stays
        getters = sized.tokens.__getitem__, sized.estimated.__getitem__, stays.of, stays.turned_away.get
        columns = (map(get, ids) for get in (*getters, sized.blocks.__getitem__))
        return list(map(BlockProfile._make, giving_way(zip(ids, *columns, repeat(self.sources)))))

    def recorded_id(self, id: int) -> int:
        """The block that this one stands for, if a policy made it as a copy."""
        origin = self.sized.blocks[id].origin
        return origin if origin is not None and id >= len(self.thread.blocks) else id

    def recorded_number(self, id: int) -> int:
        return self.sized.number(self.recorded_id(id))

    def held(self, call: int) -> frozenset[int]:
        """The ids of the blocks that a call holds. It steps from the call last asked for, which is often the next."""
        number, ids = self._last_held
        if number == call:
            return ids
        held = set(ids)
        for entry in self.sized.entries[number:call]:
            held.difference_update(entry.removed)
            held.update(entry.added)
        for entry in reversed(self.sized.entries[call:number]):
            held.difference_update(entry.added)
            held.update(entry.removed)
        ids = frozenset(held)
        self._last_held = call, ids
        return ids

    def moved(self, call: int) -> dict[int, float]:
        """The new place of each block that a policy has moved, as of a call."""
        places = {id: place for number, moves in self._moves if number <= call for id, place in moves.items()}
        return {id: place for id, place in places.items() if place != self.sized.blocks[id].place}

    def window(self, call: int) -> list[BlockProfile]:
        """The blocks that a call holds, in order."""
        blocks, moved = self.sized.blocks, self.moved(call)
        return self._some_blocks(sorted(sorted(self.held(call)), key=lambda id: moved.get(id, blocks[id].place)))

    @cached_property
    def _moves(self) -> list[tuple[int, Mapping[int, float]]]:
        return [(number, entry.moved) for number, entry in enumerate(self.sized.entries, 1) if entry.moved]


def prompt_size(call: CallProfile) -> str:
    return amount(call.prompt, call.quality == "estimated")


def measured(profile: Profile, call: CallProfile) -> Speed | None:
    """A what-if's calls were never made, and so were not timed."""
    return call.speed if profile.origin == "recorded" else None


CACHED_RESULTS = 4
CachedArguments = ParamSpec("CachedArguments")
CachedResult = TypeVar("CachedResult")
WORDLESS: set[object] = set()
Function = TypeVar("Function")


def wordless(function: Function) -> Function:
    """Under `cached_on_profile`: the result is ids and figures alone, so a redacted profile inherits it."""
    WORDLESS.add(function)
    return function


def for_each_call(
    function: Callable[Concatenate[Profile, CallProfile, CachedArguments], CachedResult],
) -> Callable[Concatenate[Profile, CachedArguments], list[CachedResult]]:
    """From a function of a call, which reads no later one, to its results for all. A growing log adds only its new."""

    def results(
        profile: Profile, /, *arguments: CachedArguments.args, **keywords: CachedArguments.kwargs
    ) -> list[CachedResult]:
        given, known = profile.by_call.get(function, (None, []))
        if given != (arguments, keywords):
            known = []
        new = giving_way(profile.calls[len(known) :])
        known = known + [function(profile, call, *arguments, **keywords) for call in new]
        profile.by_call[function] = (arguments, keywords), known
        return known

    return results


def cached_on_profile(
    function: Callable[Concatenate[Profile, CachedArguments], CachedResult],
) -> Callable[Concatenate[Profile, CachedArguments], CachedResult]:
    """Keep a function's latest results in its profile, so that both are freed together.

    The result must not refer to the profile: a cycle would keep both in memory until a full garbage collection.
    """

    @wraps(function)
    def cached(
        profile: Profile, /, *arguments: CachedArguments.args, **keywords: CachedArguments.kwargs
    ) -> CachedResult:
        recent: list[tuple[object, CachedResult]] = profile.cache.get(function, [])
        for key, result in recent:
            if key == (arguments, keywords):
                return result
        result = function(profile, *arguments, **keywords)
        profile.cache[function] = [((arguments, keywords), result), *recent][:CACHED_RESULTS]
        return result

    return cached
