"""One conversation in a series of full requests: what each request carried over, dropped and rewrote."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from ctxtui.formats.reading import Reading
from ctxtui.formats.series.alignment import Pair, align
from ctxtui.formats.wire.common import Prompt, Reply, as_text
from ctxtui.formats.wire.detect import HISTORY_KEYS
from ctxtui.formats.wire.exchanges import parsed
from ctxtui.transcript import Block, Message, Part, in_order, whole_characters

TELLING_CHARACTERS = 20
"""Less shared text than this, such as a greeting, may be chance."""
ISSUED_IDS = ("call_", "toolu", "fc_", "chatcmpl-")
"""Ids that a provider gave. Those that a reader makes up from a position shift as a window slides."""
PLACE_STEP = 1e-4


class Unit(NamedTuple):
    """A part, with what makes it the same part in another request."""

    key: int
    part: Part
    message: Message
    ids: Sequence[int] = ()


class Units(NamedTuple):
    all: list[Unit]
    start: int
    """Where the history starts, after the opening instructions and tools."""
    history_keys: list[int]


class Fit(NamedTuple):
    conversation: "RequestChain"
    pairs: list[Pair]
    strength: tuple[int, ...]


def units_of(messages: Iterable[Message]) -> Units:
    return _parted([Unit(_key(message, part), part, message) for message in messages for part in message.parts])


def _parted(units: list[Unit]) -> Units:
    history = (index for index, unit in enumerate(units) if unit.message.role not in ("system", "developer"))
    start = next(history, len(units))
    return Units(units, start, [unit.key for unit in units[start:]])


def _key(message: Message, part: Part) -> int:
    """Cache marks move, and apps trim replies and write arguments afresh: none of that makes a part another."""
    if part.kind == "tool_call":
        return hash((_issued_id(part), _spelt_call(part)))
    if part.kind == "tool_result":
        return hash((_issued_id(part), part.text))
    if part.kind == "tool_definition":
        return hash(as_text(part.data))
    if part.kind in ("image", "document") and not part.text and isinstance(part.raw, dict):
        return hash(as_text({key: value for key, value in part.raw.items() if key != "cache_control"}))
    return hash((message.role, part.kind, part.text.strip() if message.role == "assistant" else part.text))


def _issued_id(part: Part) -> str:
    return part.call_id if part.call_id.startswith(ISSUED_IDS) and len(part.call_id) >= TELLING_CHARACTERS else ""


def _spelt_call(part: Part) -> str:
    return part.name + json.dumps(parsed(part.text), sort_keys=True)


class RequestChain:
    def __init__(self, reading: Reading, prompt: Prompt, *, answered: bool) -> None:
        self.thread = reading.conversation()
        self.failed = False
        """The last request was refused, so the same one again is a retry."""
        self._reading = reading
        self._requests = 0
        self._waiting = False
        self._own_replies: set[int] = set()
        """Blocks that answered a request of this series, unlike the examples that many prompts may share."""
        self._known: dict[int, Unit] = {}
        self._held: Units | None = None
        self._first_call = 0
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
        """A request that holds only what is new, since the server keeps the rest. Settings are not kept."""
        new = units_of(self._reading.beyond_given(message) for message in prompt.messages)
        added = _messages(new.all[new.start :])
        if _settings(new) == self._settings and not self._waiting and added and added[0].role != "assistant":
            self._forget_history()
            self._send(prompt, added, answered=True)
            return
        old = self.held()
        whole = _parted([*new.all[: new.start], *old.all[old.start :], *new.all[new.start :]])
        kept = [(i, i - old.start + new.start) for i in range(old.start, len(old.all))]
        self.continue_with(prompt, whole, kept, answered=True)

    def held(self) -> Units:
        if self._held is None:
            thread, units = self.thread, []
            for _, run in groupby(in_order(thread.blocks, thread.held.keys() - thread.given), _part_identity):
                first, *rest = run
                if first.id not in self._known:
                    ids = [block.id for block in (first, *rest)]
                    self._known[first.id] = Unit(_key(first.message, first.part), first.part, first.message, ids)
                units.append(self._known[first.id])
            self._held = _parted(units)
        return self._held

    def fit(self, new: Units) -> Fit | None:
        """How well a request continues this conversation, if it does."""
        old = self.held()
        aligned = align(self._as_sent_back(old, new), new.history_keys)
        pairs = [(i + old.start, j + new.start) for i, j in aligned]
        reply = self._reply()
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
        strangers = last_new + 1 - new.start - len(pairs)
        contradicted = strangers > 0 or (goes_on and bool(reply) and last_old == asked)
        chance = (
            len(pairs) < 3 and sum(_shared(old.all[i].part, new.all[j].part) for i, j in pairs) < TELLING_CHARACTERS
        )
        if not related or strangers > 2 * len(pairs) or (contradicted and chance):
            return None
        same_settings = _settings(old) == _settings(new)
        return Fit(self, pairs, (len(pairs), last_old >= asked, len(pairs) - len(old.history_keys), same_settings))

    def continue_with(self, prompt: Prompt, new: Units, history: list[Pair], *, answered: bool) -> None:
        old = self.held()
        pairs, self._settings = [*_settings_kept(old, new), *history], _settings(new)
        if self._waiting:
            self.answer(Reply(()))
        self._forget_history()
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
                gone, come = old.all[low + 1 : high], new.all[new_low + 1 : new_high]
                edit = new.all[fresh:] if high == len(old.all) and not come else []
                self._remove(gone, come or edit)
                self._insert(come, old.all, low, high, owners)
        self._send(prompt, _messages(new.all[fresh:]), answered=answered)

    def _send(self, prompt: Prompt, messages: Sequence[Message], *, answered: bool) -> None:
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
        """The history's keys. An app may give the calls of the last reply other ids, or none."""
        keys, reply = list(old.history_keys), self._reply()
        sent = set(new.history_keys) if reply else set()
        lost = [i for i, unit in enumerate(old.all[old.start :]) if unit.key not in sent and unit.ids[0] in reply]
        if lost:
            known = set(keys)
            calls = (unit for unit in reversed(new.all) if unit.part.kind == "tool_call" and unit.key not in known)
            renamed = {_spelt_call(unit.part): unit.key for unit in calls}
            for i in lost:
                keys[i] = renamed.get(_spelt_call(old.all[old.start + i].part), keys[i])
        return keys

    def _reply(self) -> Sequence[int]:
        """The blocks that answered the last request."""
        calls = self.thread.calls
        return calls[-1].reply if calls and len(calls) > self._first_call and not self._waiting else ()

    def _extend_reply(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._own_replies.update(self.thread.extend_reply(message))

    def _forget_history(self) -> None:
        """Only the newest request keeps its copy of the messages."""
        calls, request = self.thread.calls, self.thread.request
        settings = request._replace(body={k: [] if k in HISTORY_KEYS else v for k, v in request.body.items()})
        for index in range(self._first_call, len(calls)):
            calls[index] = calls[index]._replace(request=settings)

    def _remove(self, gone: Sequence[Unit], come: Sequence[Unit]) -> None:
        """A part was rewritten if as many of its sort, or one for the same tool call, took its place."""
        left, came = (Counter(_sort(unit) for unit in side) for side in (gone, come))
        for unit in gone:
            self.thread.remove(unit.ids, "rewritten" if came[_sort(unit)] >= left[_sort(unit)] else "dropped")
            del self._known[unit.ids[0]]

    def _insert(self, come: Sequence[Unit], old: list[Unit], low: int, high: int, owners: dict[int, Message]) -> None:
        """Put parts between two that stayed. They belong to the turn of what they replace, and start none."""
        if not come:
            return
        thread, blocks = self.thread, self.thread.blocks
        floor = blocks[old[low].ids[-1]].place if low >= 0 else blocks[old[0].ids[0]].place - 1
        ceiling = blocks[old[high].ids[0]].place if high < len(old) else floor + 0.5
        replaced = {_sort(unit): unit for unit in reversed(old[low + 1 : high])}
        stretches = [(unit, stretch) for unit in come for stretch in self._reading.split(unit.message, unit.part)]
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


def _part_identity(block: Block) -> int:
    return id(block.part)


def _sort(unit: Unit) -> tuple[str, str, str]:
    part = unit.part
    return unit.message.role, part.kind, part.name if part.kind in ("tool_definition", "tool_call") else part.call_id


def _shared(old: Part, new: Part) -> int:
    return len(old.text) + (len(old.call_id) if old.call_id == new.call_id else 0)


def _resembles(old: Part, new: Part) -> bool:
    """A question or a result as it was sent, and as the app keeps it: without its retrieved text, or cleared."""
    if old.kind == "tool_result":
        return bool(old.call_id) and old.call_id == new.call_id
    shorter, longer = sorted((old.text.strip(), new.text.strip()), key=len)
    return old.kind == new.kind == "user" and 2 * len(shorter) >= TELLING_CHARACTERS and shorter in longer


def _settings(units: Units) -> list[int]:
    return [unit.key for unit in units.all[: units.start]]


def _settings_kept(old: Units, new: Units) -> list[Pair]:
    """The 0 stands for the history, so that the last tool is not taken for a new question."""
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
