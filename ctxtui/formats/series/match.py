"""Matches a full request with the one before it, to find what it carried over, dropped and rewrote."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from ctxtui.formats.reading import Reading
from ctxtui.formats.series.alignment import Pair, align
from ctxtui.formats.wire.common import Prompt, Reply, as_text, parsed
from ctxtui.formats.wire.detect import HISTORY_KEYS
from ctxtui.transcript import Block, Message, Part, in_order, whole_characters

LEAST_SHARED_CHARACTERS = 20
"""Two requests that share less text than this, such as a greeting, may do so by chance."""
ISSUED_IDS = ("call_", "toolu", "fc_", "chatcmpl-")
"""How a provider's tool call ids start. An id that a reader made from a position changes as the window slides."""
PLACE_STEP = 1e-4


class Unit(NamedTuple):
    """A part, with a key that is equal for the same part in another request, and the ids of its blocks."""

    key: int
    part: Part
    message: Message
    ids: Sequence[int] = ()


class Units(NamedTuple):
    """The parts of one request, in order."""

    all: list[Unit]
    start: int
    """Where the history starts, after the opening instructions and tools."""
    history_keys: list[int]


class RequestMatch(NamedTuple):
    pairs: list[Pair]
    """The positions, in the old request and the new, of each part of the history that both hold."""
    strength: tuple[int, ...]
    """Greater for a better match."""


def units_of(messages: Iterable[Message]) -> Units:
    return _with_history([Unit(_key(message, part), part, message) for message in messages for part in message.parts])


def _with_history(units: list[Unit]) -> Units:
    history = (index for index, unit in enumerate(units) if unit.message.role not in ("system", "developer"))
    start = next(history, len(units))
    return Units(units, start, [unit.key for unit in units[start:]])


def _key(message: Message, part: Part) -> int:
    """A hash of the part that ignores what apps change when they resend it: cache marks, spaces and JSON's layout."""
    if part.kind == "tool_call":
        return hash((_issued_id(part), _normalized_call(part)))
    if part.kind == "tool_result":
        return hash((_issued_id(part), part.text))
    if part.kind == "tool_definition":
        return hash(as_text(part.data))
    if part.kind in ("image", "document") and not part.text and isinstance(part.raw, dict):
        return hash(as_text({key: value for key, value in part.raw.items() if key != "cache_control"}))
    return hash((message.role, part.kind, part.text.strip() if message.role == "assistant" else part.text))


def _issued_id(part: Part) -> str:
    return part.call_id if part.call_id.startswith(ISSUED_IDS) and len(part.call_id) >= LEAST_SHARED_CHARACTERS else ""


def _normalized_call(part: Part) -> str:
    return part.name + json.dumps(parsed(part.text), sort_keys=True)


class RequestChain:
    """One conversation in a series: requests that each continue the one before, written to a thread as changes."""

    def __init__(self, reading: Reading, prompt: Prompt, *, answered: bool) -> None:
        self.thread = reading.conversation()
        self.failed = False
        """The last request was refused, so the same one again is a retry."""
        self._reading = reading
        self._requests = 0
        self._waiting = False
        """The last request has no reply yet."""
        self._own_replies: set[int] = set()
        """Blocks that answered a request of this series, unlike the examples that many prompts may share."""
        self._known: dict[int, Unit] = {}
        """By first block."""
        self._held: Units | None = None
        self._first_call = 0
        """The first of the calls that the last request added."""
        self._settings: list[int] | None = None
        """The keys of the instructions and tools, once a request has continued this conversation."""
        self._send(prompt, prompt.messages, answered=answered)

    def note(self, note: str) -> None:
        if note not in self.thread.notes:
            self.thread.notes.append(note)

    def answer(self, answer: Reply) -> None:
        self.thread.reply(Message("assistant", ()), answer.usage, answer.model)
        self._waiting, self._held = False, None
        self._extend_reply(answer.messages)

    def append(self, prompt: Prompt) -> None:
        """Add a request that holds only its settings and what is new, since the server has stored the history."""
        new = units_of(self._reading.beyond_given(message) for message in prompt.messages)
        added = _messages(new.all[new.start :])
        if _settings(new) == self._settings and not self._waiting and added and added[0].role != "assistant":
            self._drop_stored_messages()
            self._send(prompt, added, answered=True)
            return
        old = self.held()
        whole = _with_history([*new.all[: new.start], *old.all[old.start :], *new.all[new.start :]])
        kept = [(i, i - old.start + new.start) for i in range(old.start, len(old.all))]
        self.continue_with(prompt, whole, kept, answered=True)

    def held(self) -> Units:
        """The parts in the window now, without those from the command line."""
        if self._held is None:
            thread, units = self.thread, []
            blocks = in_order(thread.blocks, thread.held.keys() - thread.given)
            for _, run in groupby(blocks, key=lambda block: id(block.part)):
                first, *rest = run
                if first.id not in self._known:
                    ids = [block.id for block in (first, *rest)]
                    self._known[first.id] = Unit(_key(first.message, first.part), first.part, first.message, ids)
                units.append(self._known[first.id])
            self._held = _with_history(units)
        return self._held

    def match(self, new: Units) -> RequestMatch | None:
        """How well a request continues this conversation, if it does."""
        old = self.held()
        aligned = align(self._as_sent_back(old, new), new.history_keys)
        pairs = [(i + old.start, j + new.start) for i, j in aligned]
        reply = self._reply()
        # The last part of the old prompt: what its reply answered.
        asked = max((i for i in range(old.start, len(old.all)) if old.all[i].ids[0] not in reply), default=None)
        if asked is None:
            return None
        last_old, last_new = pairs[-1] if pairs else (old.start - 1, new.start - 1)
        rest = new.all[last_new + 1 :]
        goes_on = last_old > asked or any(unit.message.role == "assistant" for unit in rest)
        if last_old < asked:
            shortened = goes_on and _resembles(old.all[asked].part, rest[0].part)
            related = shortened or any(old.all[i].ids[0] in self._own_replies for i, _ in pairs)
        else:
            related = goes_on or self.failed or self._requests > 1
        inserted = last_new + 1 - new.start - len(pairs)
        if not related or inserted > 2 * len(pairs):
            return None
        has_other_reply = goes_on and bool(reply) and last_old == asked
        if (inserted > 0 or has_other_reply) and _may_be_chance(old, new, pairs):
            return None
        dropped = len(old.history_keys) - len(pairs)
        return RequestMatch(pairs, strength=(len(pairs), last_old >= asked, -dropped, _settings(old) == _settings(new)))

    def continue_with(self, prompt: Prompt, new: Units, history: list[Pair], *, answered: bool) -> None:
        """Add a request as a change to the last. `history` pairs the parts that it carried over."""
        old = self.held()
        pairs = [*_settings_kept(old, new), *history]
        self._settings = _settings(new)
        if self._waiting:
            self.answer(Reply(()))
        self._drop_stored_messages()
        for i, j in history:
            if old.all[i].key != new.all[j].key:
                self._known[old.all[i].ids[0]] = old.all[i]._replace(key=new.all[j].key)
        last_old, last_new = history[-1] if history else (old.start - 1, new.start - 1)
        reply_carried = bool(history) and old.all[last_old].ids[0] in self._reply()
        reply_start, fresh = _reply_in(new.all, last_new + 1, carried=reply_carried)
        if self._reply() or reply_start == fresh:
            reply_start = fresh
        else:
            self._extend_reply(_messages(new.all[reply_start:fresh]))
        # A new part of a message that stayed joins that message, which is framed once.
        owners = {id(new.all[j].message): old.all[i].message for i, j in pairs}
        for (low, new_low), (high, new_high) in pairwise([(-1, -1), *pairs, (len(old.all), reply_start)]):
            if high > low + 1 or new_high > new_low + 1:
                gone, arrived = old.all[low + 1 : high], new.all[new_low + 1 : new_high]
                edit = new.all[fresh:] if high == len(old.all) and not arrived else []
                self._remove(gone, arrived or edit)
                self._insert(arrived, old.all, low, high, owners)
        self._send(prompt, _messages(new.all[fresh:]), answered=answered)

    def _send(self, prompt: Prompt, messages: Sequence[Message], *, answered: bool) -> None:
        """Add the messages that are new in a request."""
        thread = self.thread
        thread.request, thread.model = prompt.request, prompt.model or thread.model
        self._first_call = len(thread.calls)
        # Assistant text at the end of an answered request is a prefill, not a reply.
        end = len(messages)
        while answered and end and messages[end - 1].role == "assistant":
            end -= 1
        thread.converse(messages[:end])
        for message in messages[end:]:
            thread.add(message)
        self._waiting = answered or not prompt.messages or prompt.messages[-1].role != "assistant"
        self._requests += 1
        self._held, self.failed = None, False

    def _as_sent_back(self, old: Units, new: Units) -> list[int]:
        """The keys of the old history, allowing that an app resends the last reply's tool calls with other ids."""
        keys, reply = list(old.history_keys), self._reply()
        sent = set(new.history_keys) if reply else set()
        lost = [i for i, unit in enumerate(old.all[old.start :]) if unit.key not in sent and unit.ids[0] in reply]
        if lost:
            known = set(keys)
            calls = (unit for unit in reversed(new.all) if unit.part.kind == "tool_call" and unit.key not in known)
            renamed = {_normalized_call(unit.part): unit.key for unit in calls}
            for i in lost:
                keys[i] = renamed.get(_normalized_call(old.all[old.start + i].part), keys[i])
        return keys

    def _reply(self) -> Sequence[int]:
        """The blocks that answered the last request."""
        calls = self.thread.calls
        return calls[-1].reply if calls and len(calls) > self._first_call and not self._waiting else ()

    def _extend_reply(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._own_replies.update(self.thread.extend_reply(message))

    def _drop_stored_messages(self) -> None:
        """Drop the messages from the last request's stored body, to save memory. Only the newest needs them."""
        calls, request = self.thread.calls, self.thread.request
        settings = request._replace(body={k: [] if k in HISTORY_KEYS else v for k, v in request.body.items()})
        for index in range(self._first_call, len(calls)):
            calls[index] = calls[index]._replace(request=settings)

    def _remove(self, gone: Sequence[Unit], arrived: Sequence[Unit]) -> None:
        """Remove parts: as rewritten if as many of their sort took their place, and otherwise as dropped."""
        departures, arrivals = (Counter(_sort(unit) for unit in side) for side in (gone, arrived))
        for unit in gone:
            self.thread.remove(unit.ids, "rewritten" if arrivals[_sort(unit)] >= departures[_sort(unit)] else "dropped")
            del self._known[unit.ids[0]]

    def _insert(
        self, arrived: Sequence[Unit], old: list[Unit], low: int, high: int, owners: dict[int, Message]
    ) -> None:
        """Put parts between two that stayed. They belong to the turn of what they replace, and start none."""
        if not arrived:
            return
        thread, blocks = self.thread, self.thread.blocks
        floor = blocks[old[low].ids[-1]].place if low >= 0 else blocks[old[0].ids[0]].place - 1
        ceiling = blocks[old[high].ids[0]].place if high < len(old) else floor + 0.5
        replaced = {_sort(unit): unit for unit in reversed(old[low + 1 : high])}
        stretches = [(unit, stretch) for unit in arrived for stretch in self._reading.split(unit.message, unit.part)]
        step = min(PLACE_STEP, (ceiling - floor) / (len(stretches) + 1))
        for number, (unit, (kind, text, name)) in enumerate(stretches, 1):
            like = blocks[replaced.get(_sort(unit), old[min(high, len(old) - 1)]).ids[0]]
            call = thread.tool_call(unit.part.call_id)
            turn, exchange = (call or like).turn, (call or like).exchange
            message = owners.get(id(unit.message), unit.message)
            if message.role in ("system", "developer") and not like.standing:
                turn, exchange = 0, 0
            text, name = whole_characters(text), whole_characters(name) or (call.name if call else "")
            block = Block(len(blocks), kind, text, name, unit.part, message, turn, exchange, floor + number * step)
            blocks.append(block)
            thread.restore([block.id])


def _sort(unit: Unit) -> tuple[str, str, str]:
    """Equal for two parts of which one can be a rewrite of the other."""
    part = unit.part
    return unit.message.role, part.kind, part.name if part.kind in ("tool_definition", "tool_call") else part.call_id


def _may_be_chance(old: Units, new: Units, pairs: Sequence[Pair]) -> bool:
    """Whether two requests share so little that they may be unrelated."""
    if len(pairs) >= 3:
        return False
    characters = 0
    for i, j in pairs:
        part = old.all[i].part
        characters += len(part.text)
        if part.call_id == new.all[j].part.call_id:
            characters += len(part.call_id)
    return characters < LEAST_SHARED_CHARACTERS


def _resembles(old: Part, new: Part) -> bool:
    """Whether `new` is `old` as an app keeps it: a question without its retrieved text, or a cleared result."""
    if old.kind == "tool_result":
        return bool(old.call_id) and old.call_id == new.call_id
    shorter, longer = sorted((old.text.strip(), new.text.strip()), key=len)
    return old.kind == new.kind == "user" and 2 * len(shorter) >= LEAST_SHARED_CHARACTERS and shorter in longer


def _settings(units: Units) -> list[int]:
    return [unit.key for unit in units.all[: units.start]]


def _settings_kept(old: Units, new: Units) -> list[Pair]:
    """Pair the instructions and tools that stayed. `align` takes the last item for new, so a dummy 0 goes there."""
    return align(_settings(old), [*_settings(new), 0])


def _reply_in(units: Sequence[Unit], start: int, *, carried: bool) -> tuple[int, int]:
    """Where a request repeats the reply to the one before, from `start` on. All after that is new."""
    while 0 < start < len(units) and units[start].message is units[start - 1].message:
        start += 1
    if not carried:
        start = next((j for j in range(start, len(units)) if units[j].message.role == "assistant"), start)
    end = start
    while end < len(units) and units[end].message.role == "assistant":
        end += 1
    return start, end


def _messages(units: Iterable[Unit]) -> list[Message]:
    return list({id(unit.message): unit.message for unit in units}.values())
