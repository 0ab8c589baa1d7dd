"""Pieces that every wire shape needs."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from ctxtui.errors import InputError
from ctxtui.transcript import Kind, Message, Part, Request, Role, Usage

ROLES: dict[str, Role] = {
    "system": "system", "developer": "developer", "user": "user", "human": "user", "assistant": "assistant",
    "ai": "assistant", "model": "assistant", "tool": "tool", "function": "tool", "ipython": "tool",
}  # fmt: skip
TEXT_KINDS: dict[Role, Kind] = {
    "system": "system", "developer": "system", "user": "user", "assistant": "assistant", "tool": "tool_result",
}  # fmt: skip


class Prompt(NamedTuple):
    """A request body, read. `messages` starts with the system prompt, the tools and any response schema."""

    messages: Sequence[Message]
    request: Request
    model: str | None = None


class Reply(NamedTuple):
    """A response body, read."""

    messages: Sequence[Message]
    usage: Usage | None = None
    model: str | None = None


def read_messages(raws: Any, read: Callable[[Any], Message]) -> list[Message]:
    """Read each item of a list, and say which one is at fault."""
    if not isinstance(raws, list | tuple):
        raise InputError("'messages' must be a list.")
    messages = []
    for number, raw in enumerate(raws, 1):
        try:
            if not isinstance(raw, dict):
                raise InputError("it is not an object with a role and content.")
            messages.append(read(raw))
        except InputError as error:
            raise InputError(f"message {number}: {error.cause}") from None
    return messages


def message_of(raw: dict[str, Any], content: Any, read: Callable[[dict[str, Any], Kind], Iterable[Part]]) -> Message:
    """`read` gives the parts in one item of its content. An empty message has one part, of no text."""
    role = role_of(raw.get("role"))
    kind = TEXT_KINDS[role]
    return Message(role, [part for item in content_items(content) for part in read(item, kind)] or [Part(kind)], raw)


def role_of(name: Any) -> Role:
    role = ROLES.get(name.strip().lower()) if isinstance(name, str) else None
    if role is None:
        cause = "it has no role" if name is None else f"its role {name!r:.40} is unknown"
        raise InputError(f"{cause}. Use system, user, assistant or tool.")
    return role


def type_of(item: dict[str, Any], key: str = "type") -> str:
    """The `type` of a record or a part, or another keyword in it, in lower case. Empty if it has none."""
    return as_text(item.get(key)).strip().lower()


def as_text(value: Any) -> str:
    """A string as it is, null as nothing, and anything else as compact JSON."""
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def as_count(value: Any) -> int | None:
    """A token count or a time, which some logs write as a string or a float."""
    try:
        count = int(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return count if 0 <= count < 1e24 and not isinstance(value, bool) else None


def as_tokens(value: Any) -> int:
    """A count that is 0 where the log has none."""
    return as_count(value) or 0


def is_plain_name(name: str) -> bool:
    """Whether an id from a log is safe in a file's name, and so cannot lead outside the log's folder."""
    return len(name) < 200 and name.replace("-", "").replace("_", "").isalnum()


def as_name(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def content_items(content: Any) -> Iterable[dict[str, Any]]:
    """A message's content as typed items, whether it was null, a string, one item or a list."""
    if content is None:
        return []
    items = content if isinstance(content, list | tuple) else [content]
    return [item if isinstance(item, dict) else {"type": "text", "text": as_text(item)} for item in items]
