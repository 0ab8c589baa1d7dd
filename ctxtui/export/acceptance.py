"""What the APIs refuse, checked on a body as it will be printed."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ctxtui.export.outgoing import Json
from ctxtui.formats.wire.common import as_object
from ctxtui.formats.wire.detect import wire
from ctxtui.formats.wire.tool_pairs import pair_tools, run_by_server
from ctxtui.models.catalogue.lookup import logged_model
from ctxtui.models.framing.hosted.rules import rules_for
from ctxtui.transcript import STANDING_ROLES, Message, Part, Request

Parts = Sequence[tuple[Message, Part]]

CLAUDE_APIS = ("anthropic", "bedrock")
# These want the user to speak first and last.
ALTERNATING_APIS = (*CLAUDE_APIS, "gemini")
ID_PATTERNS = {"anthropic": r"[a-zA-Z0-9_-]+", "bedrock": r"[a-zA-Z0-9_.:-]+"}
SIGNED_MESSAGE_KEYS = ("reasoning_details", "thinking_blocks")


class Destination(NamedTuple):
    """The API and model that a body is for, and the request that it was made from."""

    api: str
    model: str
    original: Json
    """Empty where the file holds no request of this API."""

    @property
    def provider(self) -> str:
        return logged_model(self.model).framing

    @property
    def binds_thinking(self) -> bool:
        """Whether signed thinking is refused once anything before it has changed."""
        binding = as_object(as_object(self.original.get("thinking")).get("block_binding"))
        if self.provider != "anthropic" or binding.get("prefix_mismatch_behavior") == "drop_block":
            return False
        return bool(rules_for("anthropic", logged_model(self.model).name)["binds_thinking"])

    def recorded_parts(self) -> Parts:
        return parts_of(self.original, self.api) if self.original else ()


def faults(body: Json, destination: Destination) -> Iterator[str]:
    """Each reason for which the API would refuse this body."""
    parts = parts_of(body, destination.api)
    if destination.api != "ollama":
        yield from _tool_faults(body, parts, destination)
    yield from _role_faults(body, parts, destination)
    if destination.api in CLAUDE_APIS and any(is_blank(part) for _, part in parts):
        yield "a message has empty text"
    if destination.api == "openai-responses" and stranded_reasoning(parts):
        yield "a reasoning item lacks the reply that it led to"
    if stale_thinking(body, destination):
        yield "it has signed thinking whose history has changed"


def parts_of(body: Json, api: str) -> Parts:
    """A body as its reader sees it."""
    return [(message, part) for message in wire(api).prompt(body).messages for part in message.parts]


def is_blank(part: Part) -> bool:
    return part.kind in ("user", "assistant") and not part.opaque and not part.text.strip()


def opens_with_a_reply(parts: Parts) -> bool:
    return next((message.role for message, _ in parts if message.role not in STANDING_ROLES), "") == "assistant"


def needs_an_opening(body: Json, destination: Destination) -> bool:
    """Anthropic puts a question of its own before an opening reply, so a request that came that way may stay so."""
    api = destination.api
    if api not in ALTERNATING_APIS or Request(api, body).is_partial or not opens_with_a_reply(parts_of(body, api)):
        return False
    return not (api == "anthropic" and body.get("messages") == destination.original.get("messages"))


def illegal_ids(parts: Parts, destination: Destination) -> list[int]:
    """The indices of the tool calls whose id is empty, malformed or already taken."""
    api, pattern, uses = destination.api, ID_PATTERNS.get(destination.api, r"(?s).+"), Counter[str]()
    found = []
    for index, (_, part) in enumerate(parts):
        if part.kind == "tool_call" and not run_by_server(part, api) and api not in ("gemini", "ollama"):
            uses[part.call_id] += 1
            if not re.fullmatch(pattern, part.call_id) or (api in CLAUDE_APIS and uses[part.call_id] > 1):
                found.append(index)
    return found


def stranded_reasoning(parts: Parts) -> list[int]:
    """The indices of the reasoning items that name themselves by id, and that no reply or call follows."""
    found, followed = [], False
    for index, (message, part) in reversed(list(enumerate(parts))):
        if part.kind != "thinking":
            followed = message.role == "assistant"
        elif not followed and as_object(part.raw).get("id"):
            found.append(index)
    return found


def stale_thinking(body: Json, destination: Destination) -> list[Json]:
    """What holds each signature that no longer follows the history that it signed: an item, or a whole message."""
    if not destination.binds_thinking:
        return []
    parts = parts_of(body, destination.api)
    recorded = destination.recorded_parts()
    alike = (_as_read(*ours) == _as_read(*theirs) for ours, theirs in zip(parts, recorded, strict=False))
    unchanged = next((index for index, same in enumerate(alike) if not same), len(recorded))
    if destination.api in CLAUDE_APIS:
        return [part.raw for _, part in parts[unchanged:] if part.kind == "thinking"]
    messages = (as_object(message.raw) for message, _ in parts[unchanged:])
    return [raw for raw in messages if any(map(raw.get, SIGNED_MESSAGE_KEYS))]


def _as_read(message: Message, part: Part) -> tuple[object, ...]:
    """Thoughts with the same words differ by their signatures, which are on the item or on its message."""
    signatures = [as_object(message.raw).get(key) for key in SIGNED_MESSAGE_KEYS]
    is_more_than_text = part.opaque or part.kind in ("image", "thinking")
    return message.role, signatures, part._replace(raw=part.raw if is_more_than_text else None)


def _tool_faults(body: Json, parts: Parts, destination: Destination) -> Iterator[str]:
    api = destination.api
    pairs = pair_tools(parts, api, partial=Request(api, body).is_partial)
    for indices, fault in (
        (illegal_ids(parts, destination), "a tool call has the id {!r}, which is empty, malformed or taken"),
        (pairs.unanswered, "the tool call {!r} has no result"),
        (pairs.unasked, "the tool result {!r} has no call"),
        (pairs.late, "the tool result {!r} does not come straight after its call"),
    ):
        yield from (fault.format(parts[index][1].call_id) for index in indices)
    if api == "bedrock" and pairs.calls and "toolConfig" in destination.original and "toolConfig" not in body:
        yield "it has tool calls and no tools"


def _role_faults(body: Json, parts: Parts, destination: Destination) -> Iterator[str]:
    api = destination.api
    if needs_an_opening(body, destination):
        yield "its first message is the assistant's"
    spoken = [message for message, _ in parts if message.role not in STANDING_ROLES]
    if not (api in ALTERNATING_APIS or destination.provider == "anthropic"):
        return
    if not spoken:
        yield "it has no message but the system's"
    elif spoken[-1].role == "assistant":
        # A request that was answered although it ended so is a prefill, which its model takes.
        recorded = destination.recorded_parts()
        if not recorded or recorded[-1][0].raw != spoken[-1].raw:
            yield "its last message is the assistant's"
