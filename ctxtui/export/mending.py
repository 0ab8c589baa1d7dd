"""Mends what an API would refuse. It leaves things out, moves them and renames ids, and never makes up a result."""

from collections.abc import Collection, Iterable, Sequence
from itertools import count

from ctxtui.errors import CtxtuiError
from ctxtui.export.acceptance import (
    CLAUDE_APIS,
    SIGNED_MESSAGE_KEYS,
    Destination,
    illegal_ids,
    is_blank,
    stranded_reasoning,
)
from ctxtui.export.dialects import THINKING_KEYS
from ctxtui.export.outgoing import Json, OutgoingMessage, OutgoingPart
from ctxtui.formats.wire.tool_pairs import pair_tools
from ctxtui.transcript import Message, Part
from ctxtui.units import counted


class Mender:
    """Works on one call's messages. `notes` says what it did."""

    def __init__(self, messages: Sequence[OutgoingMessage], destination: Destination, *, partial: bool) -> None:
        self.messages, self.notes = list(messages), list[str]()
        self._destination, self._partial = destination, partial
        # Neighbouring replies are merged when they are written, so results need only follow the last of them.
        self._api = "" if destination.api == "openai-chat" else destination.api

    def mend(self) -> None:
        self._leave_out_unpaired()
        self._rename_ids()
        self._move_late_results()
        if self._api in CLAUDE_APIS:
            blank = [index for index, (_, part) in enumerate(self._parts()) if is_blank(part)]
            self._leave_out(blank, "empty text")
        if self._api == "openai-responses":
            self._leave_out(stranded_reasoning(self._parts()), "reasoning item", " that no reply follows")

    def _parts(self) -> list[tuple[Message, Part]]:
        return [
            (message.message, item.part._replace(text=item.text)) for message in self.messages for item in message.items
        ]

    def _leave_out_unpaired(self) -> None:
        parts = self._parts()
        pairs = pair_tools(parts, self._api, partial=self._partial)
        if len(parts) - 1 in _with_attachments(pairs.unasked, parts):
            raise CtxtuiError("it ends on a tool result whose call is not in it, which the API would refuse.")
        self._note(pairs.unanswered, "tool call", " without a result")
        self._note(pairs.unasked, "tool result", " without a call")
        self._replace(dict.fromkeys([*pairs.unanswered, *_with_attachments(pairs.unasked, parts)]))

    def _rename_ids(self) -> None:
        parts = self._parts()
        taken = {part.call_id for _, part in parts}
        unused = (id for number in count(1) if (id := f"call{number:05}") not in taken)
        ids = dict(zip(illegal_ids(parts, self._destination), unused, strict=False))
        if not ids:
            return
        self.notes.append(f"{counted(len(ids), 'tool call')} got a new id, as the API would refuse the old.")
        for result, call in pair_tools(parts, self._api, partial=self._partial).calls.items():
            if call in ids:
                ids |= dict.fromkeys(_with_attachments([result], parts), ids[call])
        items = [item for message in self.messages for item in message.items]
        self._replace({index: _with_id(items[index], id) for index, id in ids.items()})

    def _move_late_results(self) -> None:
        """Put all the results of a reply straight after it, if any of them is late."""
        parts = self._parts()
        pairs = pair_tools(parts, self._api, partial=self._partial)
        if not pairs.late:
            return
        self.notes.append(f"{counted(len(pairs.late), 'tool result')} moved up to follow the call.")
        owners = [number for number, message in enumerate(self.messages) for _ in message.items]
        items = [item for message in self.messages for item in message.items]
        disordered = {self._end_of_reply(owners[pairs.calls[result]]) for result in pairs.late}
        moved: dict[int, list[OutgoingMessage]] = {end: [] for end in disordered}
        gone: list[int] = []
        for result, call in pairs.calls.items():
            if (end := self._end_of_reply(owners[call])) in disordered:
                indices, source = _with_attachments([result], parts), self.messages[owners[result]]
                whole = len(indices) == len(source.items)
                own = [items[index] for index in indices]
                moved[end].append(source if whole else source._replace(items=own, intact=False))
                gone += indices
        remaining = self._replaced(dict.fromkeys(gone))
        in_order = (each for number, message in enumerate(remaining) for each in (message, *moved.get(number, ())))
        self.messages = [message for message in in_order if message.items]

    def _end_of_reply(self, number: int) -> int:
        while number + 1 < len(self.messages) and self.messages[number + 1].role == "assistant":
            number += 1
        return number

    def _note(self, indices: Collection[int], noun: str, why: str = "") -> None:
        if indices:
            self.notes.append(f"left out, as the API would refuse it: {counted(len(indices), noun)}{why}.")

    def _leave_out(self, indices: Collection[int], noun: str, why: str = "") -> None:
        self._note(indices, noun, why)
        self._replace(dict.fromkeys(indices))

    def _replace(self, changes: dict[int, OutgoingPart | None]) -> None:
        self.messages = [message for message in self._replaced(changes) if message.items]

    def _replaced(self, changes: dict[int, OutgoingPart | None]) -> list[OutgoingMessage]:
        """The messages with the parts at these indices replaced, or removed for None."""
        messages, start = [], 0
        for message in self.messages:
            numbered = list(enumerate(message.items, start))
            start += len(numbered)
            if any(index in changes for index, _ in numbered):
                items = [kept for index, item in numbered if (kept := changes.get(index, item))]
                message = message._replace(items=items, intact=False)
            messages.append(message)
        return messages


def without_thinking(written: Sequence[Json], stale: Sequence[Json]) -> list[Json]:
    """The written messages without these items, and without the thinking of these messages."""
    ids, kept = set(map(id, stale)), []
    for message in written:
        content = message.get("content")
        if id(message) in ids:
            message = {key: value for key, value in message.items() if key not in THINKING_KEYS + SIGNED_MESSAGE_KEYS}
        elif isinstance(content, list) and not ids.isdisjoint(map(id, content)):
            message = {**message, "content": [item for item in content if id(item) not in ids]}
            if not message["content"]:
                continue
        kept.append(message)
    return kept


def _with_attachments(results: Iterable[int], parts: Sequence[tuple[Message, Part]]) -> list[int]:
    """These results, each with the images and documents that came in it."""
    found = []
    for result in results:
        found.append(result)
        call_id = parts[result][1].call_id
        for index in range(result + 1, len(parts)):
            part = parts[index][1]
            if not call_id or part.call_id != call_id or part.kind not in ("image", "document"):
                break
            found.append(index)
    return found


def _with_id(item: OutgoingPart, id: str) -> OutgoingPart:
    """Wherever its API keeps the id."""
    raw, shape = dict(item.raw), str(item.raw.get("type"))
    if item.part.kind in ("tool_call", "tool_result"):
        if key := next((key for key in ("toolUse", "toolResult") if key in raw), None):
            raw[key] = {**raw[key], "toolUseId": id}
        elif shape == "tool_result":
            raw["tool_use_id"] = id
        elif shape.endswith(("_call", "_output")):
            raw["call_id"] = id
        elif raw and item.part.kind == "tool_call":
            raw["id"] = id
    return item._replace(part=item.part._replace(call_id=id, raw=raw))
