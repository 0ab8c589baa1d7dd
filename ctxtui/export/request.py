"""One call as a request body of the API that it came from. What a policy left alone passes through untouched."""

from collections.abc import Sequence

from ctxtui.errors import CtxtuiError
from ctxtui.export.acceptance import Destination, faults, needs_an_opening, stale_thinking
from ctxtui.export.dialects import API_WRITERS, ApiWriter
from ctxtui.export.mending import Mender, without_thinking
from ctxtui.export.outgoing import Json, OutgoingMessage, outgoing
from ctxtui.export.settings import write_system, write_tools
from ctxtui.formats.wire.common import as_name, as_object, joined_text
from ctxtui.ledger.profile import CallProfile, Profile
from ctxtui.transcript import Request, Thread
from ctxtui.units import counted

# A stored completion has its response beside its request.
RESPONSE_KEYS = ("choices", "usage", "object", "id", "created", "request_id", "system_fingerprint")
CHAINED = "previous_response_id"
OPENING = "…"


def api_of(request: Request) -> str:
    return request.api if request.api in API_WRITERS else "openai-chat"


def request_body(profile: Profile, call: CallProfile) -> tuple[Json, list[str]]:
    """A body that its API accepts, and what was mended for that. Raises CtxtuiError if there is none."""
    request, api = call.request, api_of(call.request)
    native = api == request.api and bool(request.body)
    writer, body = API_WRITERS[api], dict(request.body) if native else {}
    if "choices" in body:
        body = {key: value for key, value in body.items() if key not in RESPONSE_KEYS and value is not None}
    if body.get(CHAINED):
        body = _unchained(body, profile.thread, call.number)
    destination = Destination(api, call.logged_model or profile.thread.model or profile.model.name, dict(body))
    messages = outgoing(profile, call.number, native)
    write_tools(body, [message for message in messages if message.of("tool_definition")], writer, profile.thread)
    # Tools and response schemas are the parts that carry data, and are no messages.
    spoken = [message for message in messages if not (message.role == "system" and message.items[0].part.data)]
    if writer.system_keys:
        spoken = write_system(body, spoken, writer)
    if not native or ("model" not in body and api not in ("gemini", "bedrock") and profile.thread.model):
        body = {"model": profile.thread.model or profile.model.name, **body}

    try:
        as_left = _with_messages(body, spoken, destination, profile, merge=not native or api == "bedrock")
        if not any(faults(as_left, destination)):
            return as_left, []
        return _mended(body, spoken, destination, profile)
    except CtxtuiError as error:
        raise CtxtuiError(f"call {call.number} under {profile.policy or 'no policy'}: {error}") from None


def _unchained(body: Json, thread: Thread, number: int) -> Json:
    """Where the file holds the earlier calls of a chain, the body spells them out, and must not also refer to them."""
    first = number - 1
    while first and thread.calls[first].request.body.get(CHAINED) and _follows(thread, first):
        first -= 1
    stored = thread.calls[first].request.body.get(CHAINED)
    return {**body, CHAINED: stored} if stored else {key: value for key, value in body.items() if key != CHAINED}


def _follows(thread: Thread, index: int) -> bool:
    """Whether this call's prompt takes up the reply to the one before."""
    return not set(thread.calls[index].added).isdisjoint(thread.calls[index - 1].reply)


def _mended(
    settings: Json, messages: Sequence[OutgoingMessage], destination: Destination, profile: Profile
) -> tuple[Json, list[str]]:
    api, writer = destination.api, API_WRITERS[destination.api]
    mender = Mender(messages, destination, partial=Request(api, settings).is_partial)
    mender.mend()
    body, notes = _with_messages(settings, mender.messages, destination, profile, merge=True), mender.notes
    if needs_an_opening(body, destination):
        text = {"type": "text", "text": OPENING} if api == "anthropic" else {"text": OPENING}
        body[writer.list_key] = [{"role": "user", writer.parts_key: [text]}, *body[writer.list_key]]
        notes.append(f"it would open with a reply, so a user's “{OPENING}” was put first.")
    if stale := stale_thinking(body, destination):
        body[writer.list_key] = _joined(without_thinking(body[writer.list_key], stale), writer)
        thoughts = counted(len(set(map(id, stale))), "signed thought")
        notes.append(f"left out, as {destination.model} refuses thinking whose history changed: {thoughts}.")
    if fault := next(faults(body, destination), None):
        raise CtxtuiError(f"the API would refuse what is left, since {fault}.")
    return body, notes


def _with_messages(
    settings: Json, messages: Sequence[OutgoingMessage], destination: Destination, profile: Profile, *, merge: bool
) -> Json:
    api, writer, body = destination.api, API_WRITERS[destination.api], dict(settings)
    written = _write_messages(messages, writer)
    if not written:
        raise CtxtuiError("it has no message left.")
    if merge:
        written = _joined(written, writer)
    if api == "ollama" and "prompt" in body:
        # A generate request has one prompt. With more than that, it becomes a chat.
        if [message["role"] for message in written if message["role"] != "system"] == ["user"]:
            return body | {"prompt" if each["role"] == "user" else "system": each["content"] for each in written}
        for name in ("prompt", "system", "images"):
            body.pop(name, None)
    if api == "openai-responses":
        written = _without_orphaned_ids(written, profile)
    untouched = all(message.intact and message.raw for message in messages)
    if not (isinstance(body.get(writer.list_key), str) and untouched and len(written) == 1):
        body[writer.list_key] = written
    return body


def _write_messages(messages: Sequence[OutgoingMessage], writer: ApiWriter) -> list[Json]:
    written: list[Json] = []
    for message in messages:
        # A reply taken from a response has fields that a request may not.
        as_sent = message.intact and message.raw and "usage" not in message.raw
        written += [message.raw] if as_sent else writer.messages(message)
    return written


def _joined(written: Sequence[Json], writer: ApiWriter) -> list[Json]:
    joined: list[Json] = []
    for message in written:
        if joined and (merged := _merged(joined[-1], message, writer.parts_key)):
            joined[-1] = merged
        else:
            joined.append(message)
    return joined


def _merged(first: Json, second: Json, parts_key: str) -> Json | None:
    """Two neighbouring messages as one, if the API needs them so."""
    if first.get("role") != second.get("role"):
        return None
    if parts_key:
        if not (isinstance(first.get(parts_key), list) and isinstance(second.get(parts_key), list)):
            return None
        # Tool results must come first in their message.
        parts = [*first[parts_key], *second[parts_key]]
        return {**first, parts_key: sorted(parts, key=lambda part: as_object(part).get("type") != "tool_result")}
    if second.get("role") == "assistant" and (first.get("tool_calls") or second.get("tool_calls")):
        text = "".join(joined_text(message.get("content"), "") for message in (first, second))
        calls = [*(first.get("tool_calls") or ()), *(second.get("tool_calls") or ())]
        return {**second, **first, "content": text or None, "tool_calls": calls}
    return None


def _without_orphaned_ids(items: list[Json], profile: Profile) -> list[Json]:
    """The Responses API refuses an item that names itself by id when the reasoning that led to it is gone."""
    kept = {id(item) for item in items}
    without_reasoning = {
        block.exchange for block in profile.thread.blocks if block.kind == "thinking" and id(block.part.raw) not in kept
    }
    orphans = {
        as_name(block.message.raw.get("id"))
        for block in profile.thread.blocks
        if block.exchange in without_reasoning
        and block.message.role == "assistant"
        and isinstance(block.message.raw, dict)
    }
    return [
        {key: value for key, value in item.items() if key != "id" or as_name(value) not in orphans} for item in items
    ]
