"""The parts of a request, each with a key that is equal for the same part in another request."""

import json
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from ctxtui.formats.injected import mark_injected
from ctxtui.formats.reading import Reading
from ctxtui.formats.series.alignment import Pair, align, shared_length
from ctxtui.formats.wire.common import as_object, as_text, parsed
from ctxtui.transcript import STANDING_ROLES, Message, Part

LEAST_SHARED_CHARACTERS = 20
"""Two requests that share less text than this, such as a greeting, may do so by chance."""
HISTORIES_KEPT = 4
ISSUED_IDS = ("call_", "toolu", "fc_", "chatcmpl-")
"""How a provider's tool call ids start. An id that a reader made from a position changes as the window slides."""


class Unit(NamedTuple):
    """A part with its key and, once it is in a thread, the ids of its blocks."""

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

    @property
    def settings(self) -> list[Unit]:
        return self.all[: self.start]

    @property
    def history(self) -> list[Unit]:
        return self.all[self.start :]


class _Stored(NamedTuple):
    message: Message
    units: list[Unit]


KEY, MESSAGE, UNITS, RAW = map(attrgetter, ("key", "message", "units", "raw"))


class UnitStore:
    """Keeps one copy of each message and its units, however many requests repeat it."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._known: dict[object, _Stored] = {}
        self._histories: deque[list[_Stored]] = deque(maxlen=HISTORIES_KEPT)
        """Of the latest requests, one of which the next most likely starts with."""

    def units(self, messages: Sequence[Message]) -> tuple[list[Unit], dict[int, object]]:
        """The messages' units, and the stored JSON that equals each message's own, by the `id` of its own."""
        # Instructions may change at each call, so only what follows them is compared.
        start = next((index for index, each in enumerate(messages) if each.role not in STANDING_ROLES), len(messages))
        history = self._repeated(messages[start:])
        used = set(map(id, history))
        settings = [self._stored(message, used) for message in messages[:start]]
        history += [self._stored(message, used) for message in messages[start + len(history) :]]
        self._histories.appendleft(history)
        # These run over the whole history at every call, so they are left to built-in functions.
        stored = settings + history
        stored_json = dict(zip(map(id, map(RAW, messages)), map(RAW, map(MESSAGE, stored)), strict=True))
        return list(chain.from_iterable(map(UNITS, stored))), stored_json

    def _repeated(self, messages: Sequence[Message]) -> list[_Stored]:
        """The longest start that the messages share with a recent history."""
        longest: list[_Stored] = []
        for history in self._histories:
            if len(history) > len(longest):
                shared = history[: shared_length(list(map(MESSAGE, history)), list(messages))]
                longest = max(longest, shared, key=len)
        return longest

    def _stored(self, message: Message, used: set[int]) -> _Stored:
        parts = message.parts
        key = (message.role, len(parts), parts[0].text, parts[-1].text, parts[-1].call_id) if parts else None
        known = self._known.get(key)
        # Two equal messages of one request stay two objects, since a message is told by its identity.
        if known is None or id(known) in used or known.message != message:
            known = self._known[key] = _Stored(message, units_of(self._reading.beyond_given(mark_injected(message))))
        used.add(id(known))
        return known

    def without_keys(self, messages: Iterable[Message]) -> list[Unit]:
        """For a request that is compared with no other, since keys take longer to make than all the rest."""
        marked = (self._reading.beyond_given(mark_injected(message)) for message in messages)
        return [Unit(0, part, message) for message in marked for part in message.parts]


def units_of(message: Message) -> list[Unit]:
    return [Unit(key_of(message, part), part, message) for part in message.parts]


def with_history(units: list[Unit], start: int | None = None) -> Units:
    if start is None:
        history = (index for index, unit in enumerate(units) if unit.message.role not in STANDING_ROLES)
        start = next(history, len(units))
    return Units(units, start, list(map(KEY, units[start:])))


def key_of(message: Message, part: Part) -> int:
    """A hash of the part that ignores what apps change when they resend it: cache marks, spaces and JSON's layout."""
    if part.kind == "tool_call":
        return hash((_issued_id(part), _normalized_call(part)))
    if part.kind == "tool_result":
        return hash((_issued_id(part), part.text))
    if part.kind == "tool_definition":
        return hash(as_text(part.data))
    if part.kind in ("image", "document") and not part.text and isinstance(part.raw, dict):
        return hash(as_text({key: value for key, value in part.raw.items() if key != "cache_control"}))
    if part.kind == "summary" and not part.text:
        return hash(("summary", as_text(as_object(part.raw).get("encrypted_content"))))
    # A summary is plain text in a request, and gets its kind only in a thread.
    kind = message.role if part.kind == "summary" else part.kind
    return hash((message.role, kind, part.text.strip() if message.role == "assistant" else part.text))


def carried_over(old: Units, reply_length: int, new: Units) -> list[Pair]:
    """The positions, in `old` and `new`, of each part of the history that both hold. `old` ends with its reply."""
    aligned = align(_as_sent_back(old, reply_length, new), new.history_keys)
    return [(i + old.start, j + new.start) for i, j in aligned]


def reply_in(units: Sequence[Unit], start: int, *, carried: bool) -> tuple[int, int]:
    """Where a request repeats the reply to the one before, from `start` on. All after that is new."""
    while 0 < start < len(units) and units[start].message is units[start - 1].message:
        start += 1
    if not carried:
        start = next((j for j in range(start, len(units)) if units[j].message.role == "assistant"), start)
    end = start
    while end < len(units) and units[end].message.role == "assistant":
        end += 1
    return start, end


def _as_sent_back(old: Units, reply_length: int, new: Units) -> list[int]:
    """The keys of the old history, allowing that an app resends the last reply's tool calls with other ids."""
    keys, history_length = old.history_keys, len(old.history_keys)
    reply = range(max(0, history_length - reply_length), history_length)
    lost = [i for i in reply if old.all[old.start + i].part.kind == "tool_call" and keys[i] not in new.history_keys]
    if lost:
        keys, known = list(keys), set(keys)
        calls = (unit for unit in reversed(new.all) if unit.part.kind == "tool_call" and unit.key not in known)
        renamed = {_normalized_call(unit.part): unit.key for unit in calls}
        for i in lost:
            keys[i] = renamed.get(_normalized_call(old.all[old.start + i].part), keys[i])
    return keys


def _issued_id(part: Part) -> str:
    return part.call_id if part.call_id.startswith(ISSUED_IDS) and len(part.call_id) >= LEAST_SHARED_CHARACTERS else ""


def _normalized_call(part: Part) -> str:
    return part.name + json.dumps(parsed(part.text), sort_keys=True)
