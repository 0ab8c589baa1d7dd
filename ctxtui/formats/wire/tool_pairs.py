"""Which tool result answers which call, as the APIs require it."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from ctxtui.formats.wire.common import as_object, type_of
from ctxtui.transcript import Message, Part

# The Responses API's other calls are run by the server, and get no result from the client.
CLIENT_CALLS = (
    "function_call", "custom_tool_call", "computer_call", "local_shell_call", "shell_call", "apply_patch_call",
)  # fmt: skip


class ToolPairs(NamedTuple):
    """Each number is an index into the parts that were paired."""

    calls: dict[int, int]
    """For each result, its call. A result in several parts has the same call for each."""
    unanswered: list[int]
    unasked: list[int]
    late: list[int]
    """Results that have their call, but do not come straight after it."""


def pair_tools(parts: Iterable[tuple[Message, Part]], api: str, *, partial: bool = False) -> ToolPairs:
    """Pair the parts of one prompt. `partial` says that the server holds its start, and the calls made there."""
    pairs = ToolPairs({}, [], [], [])
    waiting: dict[str, deque[int]] = {}
    reply_of: dict[int, int] = {}
    answered: dict[str, tuple[Message, int]] = {}
    optional: set[int] = set()
    reply, interrupted_by = 0, None
    before: Message | None = None
    for index, (message, part) in enumerate(parts):
        follows_reply = before is not None and before.role == "assistant"
        # Chat Completions wants the results after each message. The others join neighbours of one role.
        if message.role == "assistant" and not (before is message or (follows_reply and api != "openai-chat")):
            reply, interrupted_by = reply + 1, None
        if part.kind == "tool_call":
            same_id = waiting.setdefault(part.call_id, deque())
            while same_id and reply_of[same_id[0]] != reply:
                pairs.unanswered.append(same_id.popleft())
            same_id.append(index)
            reply_of[index] = reply
            if run_by_server(part, api):
                optional.add(index)
        elif part.kind == "tool_result" and not run_by_server(part, api):
            in_parts = api == "openai-chat" or not (waiting.get(part.call_id) or (part.raw and message.role != "tool"))
            if in_parts and answered.get(part.call_id, (None,))[0] is message:
                pairs.calls[index] = answered[part.call_id][1]
            elif waiting.get(part.call_id):
                pairs.calls[index] = waiting[part.call_id].popleft()
                answered[part.call_id] = message, pairs.calls[index]
            elif reply or not partial:
                pairs.unasked.append(index)
            # Gemini takes text among the results of one message.
            interrupted = interrupted_by is not None and not (api == "gemini" and interrupted_by is message)
            is_late = index in pairs.calls and (interrupted or reply_of[pairs.calls[index]] != reply)
            if is_late and api != "openai-responses":
                pairs.late.append(index)
        elif message.role != "assistant" and not part.call_id:
            interrupted_by = interrupted_by or message
        before = message
    unanswered = {*pairs.unanswered, *(index for same_id in waiting.values() for index in same_id)}
    return pairs._replace(unanswered=sorted(unanswered - optional))


def run_by_server(part: Part, api: str) -> bool:
    """Whether this call or result is of a tool that the provider runs within a reply."""
    raw = as_object(part.raw)
    shape = type_of(raw)
    if api == "anthropic":
        return shape.endswith(("_tool_use", "_tool_result"))
    if api == "openai-responses":
        return part.kind == "tool_call" and shape.endswith(("_call", "_request")) and shape not in CLIENT_CALLS
    return api == "gemini" and any(str(key).startswith(("executable", "code")) for key in raw)
