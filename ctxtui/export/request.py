"""One call as a request body of the API that it came from. What a policy left alone passes through untouched."""

from collections.abc import Sequence

from ctxtui.errors import CtxtuiError
from ctxtui.export.dialects import API_WRITERS, ApiWriter
from ctxtui.export.outgoing import Json, OutgoingMessage, outgoing
from ctxtui.export.settings import capped, write_system, write_tools
from ctxtui.ledger.profile import CallProfile, Profile

# A stored completion has its response beside its request.
RESPONSE_KEYS = ("choices", "usage", "object", "id", "created", "request_id", "system_fingerprint")
DEFAULT_CAP = 1_024


def request_body(profile: Profile, call: CallProfile) -> Json:
    """Raises CtxtuiError if what is left is no valid request."""
    request = call.request
    api = request.api if request.api in API_WRITERS else "openai-chat"
    native = api == request.api and bool(request.body)
    writer, body = API_WRITERS[api], dict(request.body) if native else {}
    if "choices" in body:
        body = {key: value for key, value in body.items() if key not in RESPONSE_KEYS and value is not None}
    messages = outgoing(profile, call.number, native)
    write_tools(body, [message for message in messages if message.of("tool_definition")], writer, profile.thread)
    # Tools and response schemas are the parts that carry data, and are no messages.
    spoken = [message for message in messages if not (message.role == "system" and message.items[0].part.data)]
    if writer.system_keys:
        spoken = write_system(body, spoken, writer)
    if not native or ("model" not in body and api not in ("gemini", "bedrock") and profile.thread.model):
        body = {"model": profile.thread.model or profile.model.name, **body}
    written = _write_messages(spoken, writer, merge=not native or api == "bedrock")
    if not written:
        raise CtxtuiError(f"call {call.number} has no message left under {profile.policy or 'no policy'}.")
    _put_messages(body, written, api, profile, untouched=all(message.intact and message.raw for message in spoken))
    room = call.reserve + (call.free or 0)
    if api == "anthropic" and not native:
        body["max_tokens"] = max(1, min(max(call.reserve, DEFAULT_CAP), room))
    refused = call.window is not None and profile.model.reserve_counts and (request.output_cap or 0) > room
    return capped(body, writer, room) if refused else body


def _put_messages(body: Json, written: list[Json], api: str, profile: Profile, untouched: bool) -> None:
    key, first = API_WRITERS[api].list_key, written[0]
    if api == "ollama" and "prompt" in body:
        # A generate request has one prompt. With more than that, it becomes a chat.
        if [message["role"] for message in written if message["role"] != "system"] == ["user"]:
            body |= {"prompt" if message["role"] == "user" else "system": message["content"] for message in written}
            return
        for name in ("prompt", "system", "images"):
            body.pop(name, None)
    if api == "openai-responses":
        written = _without_orphaned_ids(written, profile)
    elif api in ("gemini", "bedrock") and first.get("role") in ("model", "assistant") and profile.policy:
        # These refuse a history that opens with a reply.
        written = [{"role": "user", API_WRITERS[api].parts_key: [{"text": "…"}]}, *written]
    if not (isinstance(body.get(key), str) and untouched and len(written) == 1):
        body[key] = written


def _write_messages(messages: Sequence[OutgoingMessage], writer: ApiWriter, merge: bool) -> list[Json]:
    written: list[Json] = []
    for message in messages:
        # A reply taken from a response has fields that a request may not.
        as_sent = message.intact and message.raw and "usage" not in message.raw
        for raw in [message.raw] if as_sent else writer.messages(message):
            if merge and written and (merged := _merged(written[-1], raw, writer.parts_key)):
                written[-1] = merged
            else:
                written.append(raw)
    return written


def _merged(first: Json, second: Json, parts_key: str) -> Json | None:
    """Two neighbouring messages as one, if the API needs them so."""
    if first.get("role") != second.get("role"):
        return None
    if parts_key:
        # Tool results must come first in their message.
        parts = sorted([*first[parts_key], *second[parts_key]], key=lambda part: part.get("type") != "tool_result")
        return {**first, parts_key: parts}
    if second.get("role") == "assistant" and "tool_calls" in second:
        text = "".join(content for content in (first["content"], second["content"]) if isinstance(content, str))
        calls = [*first.get("tool_calls", ()), *second["tool_calls"]]
        return {"role": "assistant", "content": text or None, "tool_calls": calls}
    return None


def _without_orphaned_ids(items: list[Json], profile: Profile) -> list[Json]:
    """The Responses API refuses an item that names itself by id when the reasoning that led to it is gone."""
    kept = {id(item) for item in items}
    without_reasoning = {
        block.exchange for block in profile.thread.blocks if block.kind == "thinking" and id(block.part.raw) not in kept
    }
    orphans = {
        block.message.raw.get("id")
        for block in profile.thread.blocks
        if block.exchange in without_reasoning
        and block.message.role == "assistant"
        and isinstance(block.message.raw, dict)
    }
    return [{key: value for key, value in item.items() if key != "id" or value not in orphans} for item in items]
