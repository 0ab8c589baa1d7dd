"""VS Code's chat: an export or a stored session, which newer versions keep as a log of patches."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ctxtui.errors import InputError
from ctxtui.formats.chats.vscode_turns import write_session
from ctxtui.formats.reading import Reading, refusing_deep_nesting
from ctxtui.formats.wire.common import as_count, as_object, checked_object, first_object, list_field, object_field

SNAPSHOT, SET, APPEND, DELETE = range(4)


def recognizes(record: Any) -> bool:
    record = first_object(record)
    if record.get("kind") in (SET, APPEND, DELETE):
        return isinstance(record.get("k"), list) and record.keys() <= {"kind", "k", "v", "i"}
    session = as_object(record.get("v")) if record.get("kind") == SNAPSHOT else record
    has_marks = not session.keys().isdisjoint(("responderUsername", "requesterUsername", "initialLocation"))
    has_turn = {"message", "response"} <= first_object(session.get("requests")).keys()
    return isinstance(session.get("requests"), list) and (has_marks or has_turn or session is not record)


def reader(reading: Reading) -> Callable[[Any], None]:
    sessions: list[dict[str, Any]] = []
    is_stale = False

    def read(record: Any) -> None:
        nonlocal is_stale
        record = checked_object(record, "a line")
        if "requests" in record:
            sessions.append(record)
        elif record.get("kind") == SNAPSHOT:
            sessions.append(object_field(record, "v", required=True))
        elif sessions:
            _patch(sessions[-1], record)
        else:
            raise InputError("this log of VS Code's chat lacks its first line, which the others only change.")
        is_stale = True

    def build() -> None:
        """A patch can change any earlier turn, so the conversations are built when they are asked for."""
        nonlocal is_stale
        if is_stale:
            is_stale = False
            reading.threads.clear()
            reading.each(sessions, refusing_deep_nesting(partial(write_session, reading)), "session")

    reading.on_snapshot = build
    return lambda record: reading.each(record, read, "item")


def _patch(session: dict[str, Any], patch: dict[str, Any]) -> None:
    """`k` is the path to a value. An append first cuts the list to the length `i`, if it has one."""
    kind, path = patch.get("kind"), list_field(patch, "k")
    if kind not in (SET, APPEND, DELETE) or not path:
        raise InputError("it is not a change to the chat.")
    holder: Any = session
    for key in path[:-1]:
        holder = _child(holder, key)
    old = _child(holder, path[-1])
    if kind != APPEND:
        holder[path[-1]] = patch.get("v")
    elif isinstance(old, list | None):
        holder[path[-1]] = [*(old or [])[: as_count(patch.get("i"))], *list_field(patch, "v")]
    else:
        raise InputError("it appends to something that is not a list.")


def _child(holder: Any, key: Any) -> Any:
    if isinstance(holder, dict) and isinstance(key, str):
        return holder.get(key)
    if isinstance(holder, list) and isinstance(key, int) and 0 <= key < len(holder):
        return holder[key]
    raise InputError("it changes a part of the chat that is not there.")
