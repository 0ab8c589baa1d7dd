"""One request of a series, with what the log says of it and what matching has found."""

from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from typing import Any

from ctxtui.formats.series.labels import OPENINGS, Labels
from ctxtui.formats.series.units import Unit, Units, units_of, with_history
from ctxtui.formats.wire.common import Reply, as_list, as_object, type_of
from ctxtui.transcript import Failure, Request, Timing

# Instructions whose first lines open alike, or that share this much of their words, are one prompt, filled in twice.
SAME_OPENING_CHARACTERS = 60
SAME_WORDS_SHARE = 0.6
# A side call may be made to answer through a tool, or be sent the agent's tools only to share its cache.
FORCED_CHOICES = ("function", "tool", "none")


class RequestSetup:
    """A request's model, instructions and tools, which tell one agent or task from another."""

    def __init__(self, settings: Sequence[Unit], request: Request, model: str | None) -> None:
        self.model, self.output_cap = model, request.output_cap
        self._settings = settings
        self.keys = [unit.key for unit in settings]
        choice = request.body.get("tool_choice")
        is_forced = (choice if isinstance(choice, str) else type_of(as_object(choice))) in FORCED_CHOICES
        self.has_tools = not is_forced and any(unit.part.kind == "tool_definition" for unit in settings)
        self.has_schema = is_forced or any(unit.part.name == "response schema" for unit in settings)

    @cached_property
    def instructions(self) -> str:
        parts = (unit.part for unit in self._settings if unit.part.kind == "system")
        return "\n".join(part.text for part in parts if part.name != "response schema")

    def has_instructions_like(self, other: "RequestSetup") -> bool:
        if self.keys == other.keys or self.instructions == other.instructions:
            return True
        ours, theirs = self.instructions, other.instructions
        if _opening(ours) == _opening(theirs):
            return True
        our_words, their_words = set(ours.split()), set(theirs.split())
        return len(our_words & their_words) >= SAME_WORDS_SHARE * max(len(our_words), len(their_words))

    def is_same_agent(self, other: "RequestSetup") -> bool:
        """An agent can change its model, gain a tool, or have the time in its instructions."""
        return self.has_tools == other.has_tools and self.has_instructions_like(other)


def _opening(instructions: str) -> str:
    return instructions[: 2 * SAME_OPENING_CHARACTERS].lstrip().partition("\n")[0][:SAME_OPENING_CHARACTERS]


class LoggedRequest:
    def __init__(self, own: list[Unit], request: Request, model: str | None, labels: Labels) -> None:
        self.own = own
        """The parts in its body."""
        self.request, self.model, self.labels = request, model, labels
        self.answer: Reply | None = None
        self.response_id: Any = None
        self.failure: Failure | None = None
        self.timing: Timing | None = None
        """Only of a request that was recorded as it left. Without an outcome, it is still waiting for one."""
        self.fault = ""
        """Why its reply did not end, as a capture names it."""
        self.window: int | None = None
        self.notes: list[str] = []
        self.reset()

    def reset(self) -> None:
        """Forget what matching has found."""
        self.hold(with_history(self.own))
        self.number = 0
        """Its place in time."""
        self.first = self
        """The first of the requests that are linked with it."""
        self.before: LoggedRequest | None = None
        """The request whose reply it goes on from."""
        self.extends = False
        """The server has stored all that `before` held."""
        self.has_stored_input = False
        """The log has the response or the warm-up that it names as stored."""
        self.new_from = 0
        """Where its parts start that came after the reply of `before`."""
        self.reply_seen_later: Sequence[Unit] = ()
        """For a log without responses, the reply as the next request holds it."""
        self.summary_keys: frozenset[int] | None = None
        """The parts that stand in for the history, if that was compacted just before this request."""
        self.writes_summary = False

    def hold(self, units: Units) -> None:
        self.units = units
        """Its settings and its history. For one that `extends` a stored response, only the new history."""
        self.setup = RequestSetup(units.settings, self.request, self.model)

    @cached_property
    def resent(self) -> int:
        """How many of its first parts are settings, which no server stores, and not items of its `input`."""
        items = {id(item) for item in as_list(self.request.body.get("input"))}
        return sum(id(unit.message.raw) not in items for unit in with_history(self.own).settings)

    @property
    def failed(self) -> bool:
        return self.failure is not None

    @property
    def has_outcome(self) -> bool:
        return self.answer is not None or self.failure is not None

    @property
    def was_sent(self) -> bool:
        """If this is not known, it may be a saved conversation, whose last message is then its reply."""
        return self.has_outcome or self.timing is not None

    @property
    def is_example(self) -> bool:
        """A finished exchange with no model is a line of a data set, however much it shares with another."""
        return not self.model and not self.was_sent and bool(self.own) and self.own[-1].message.role == "assistant"

    @property
    def is_matched(self) -> bool:
        """Whether it may go on from another request, or another from it."""
        return not (self.is_example or self.is_warm_up or self.stands_apart)

    @property
    def is_warm_up(self) -> bool:
        """It only has the server store its input, and asks for no reply."""
        return self.request.body.get("generate") is False

    @cached_property
    def purpose(self) -> str:
        """What its last words or its headers say that it is for."""
        asked = takewhile(lambda unit: unit.message.role != "assistant", reversed(self.own))
        texts = (unit.part.text for unit in asked if unit.message.role == "user" and not unit.part.call_id)
        named = (purpose for text in texts for opening, purpose in OPENINGS.items() if text.startswith(opening))
        return next(named, self.labels.purpose)

    @property
    def stands_apart(self) -> bool:
        """It is known for a side call whose reply no later request holds, and so is matched with none."""
        return self.purpose not in ("", "subagent", "summary")

    @property
    def is_summary_call(self) -> bool:
        """It says so, a later request holds its reply as a summary, or it asks the server to compact the history."""
        if self.writes_summary or self.purpose == "summary":
            return True
        if self.own and type_of(as_object(self.own[-1].message.raw)) == "compaction_trigger":
            return True
        return bool(self.answer and self.reply) and all(unit.part.kind == "summary" for unit in self.reply)

    @cached_property
    def answer_units(self) -> list[Unit]:
        """Read this only of a request that has its `answer`."""
        return [unit for message in self.answer.messages for unit in units_of(message)] if self.answer else []

    @property
    def reply(self) -> Sequence[Unit]:
        return self.answer_units if self.answer else self.reply_seen_later

    @property
    def new_units(self) -> list[Unit]:
        return self.units.all[max(self.new_from, self.units.start) :]

    @property
    def question(self) -> Unit | None:
        """Its last part, but for what a harness has added."""
        return next((unit for unit in reversed(self.units.all) if unit.part.kind != "system"), None)

    def note(self, note: str) -> None:
        """Add a note to the conversation that this request is in."""
        self.notes.append(note)

    def whole(self) -> Units:
        """All of its prompt, the history that the server has stored included."""
        if not self.extends:
            return self.units
        stretches, request = [self.units.history], self
        while request.extends and request.before:
            request = request.before
            stretches.append([*request.units.history, *request.reply])
        return with_history([*self.units.settings, *(unit for stretch in reversed(stretches) for unit in stretch)])

    def with_reply(self) -> tuple[Units, int]:
        """Its prompt and then its logged reply, with the number of parts in that reply."""
        units = self.whole()
        if self.answer:
            reply = self.answer_units
            keys = [*units.history_keys, *(unit.key for unit in reply)]
            return Units([*units.all, *reply], units.start, keys), len(reply)
        end = len(units.all)
        while end and not self.was_sent and units.all[end - 1].message.role == "assistant":
            end -= 1
        return units, len(units.all) - end
