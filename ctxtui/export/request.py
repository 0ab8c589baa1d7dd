"""One call as a request body of the API that it came from. What a policy left alone passes through untouched."""

from collections.abc import Sequence

from ctxtui.errors import CtxtuiError
from ctxtui.export.dialects import DIALECTS, Dialect
from ctxtui.export.outgoing import Json, Outgoing, outgoing
from ctxtui.export.settings import capped, write_system, write_tools
from ctxtui.ledger.profile import CallProfile, Profile

# A stored completion has its response beside its request.
RESPONSE_KEYS = ("choices", "usage", "object", "id", "created", "request_id", "system_fingerprint")
DEFAULT_CAP = 1_024


def request_body(profile: Profile, call: CallProfile) -> Json:
    """Raises CtxtuiError if what is left is no valid request."""
    request = call.entry.call.request
    api = request.api if request.api in DIALECTS else "openai-chat"
    native = api == request.api and bool(request.body)
    dialect, body = DIALECTS[api], dict(request.body) if native else {}
    if "choices" in body:
        body = {key: value for key, value in body.items() if key not in RESPONSE_KEYS and value is not None}
    messages = outgoing(profile, call.call, native)
    write_tools(body, [message for message in messages if message.of("tool_definition")], dialect, profile.thread)
    # Tools and response schemas are the parts that carry data, and are no messages.
    spoken = [message for message in messages if not (message.role == "system" and message.items[0].part.data)]
    if dialect.system_keys:
        spoken = write_system(body, spoken, dialect)
    if not native or ("model" not in body and api not in ("gemini", "bedrock") and profile.thread.model):
        body = {"model": profile.thread.model or profile.model.name, **body}
    written = _write_messages(spoken, dialect, merge=not native or api == "bedrock")
    if not written:
        raise CtxtuiError(f"call {call.call} has no message left under {profile.policy or 'no policy'}.")
    _put_messages(body, written, api, profile, untouched=all(message.intact and message.raw for message in spoken))
    if api == "anthropic" and not native:
        body["max_tokens"] = max(1, min(max(call.reserve, DEFAULT_CAP), call.reserve + (call.free or 0)))
    room = call.reserve + (call.free or 0)
    refused = call.window is not None and profile.model.reserve_counts and (request.output_cap or 0) > room
    return capped(body, dialect, room) if refused else body


def _put_messages(body: Json, written: list[Json], api: str, profile: Profile, untouched: bool) -> None:
    key, first = DIALECTS[api].list_key, written[0]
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
        written = [{"role": "user", DIALECTS[api].parts_key: [{"text": "…"}]}, *written]
    if not (isinstance(body.get(key), str) and untouched and len(written) == 1):
        body[key] = written


def _write_messages(messages: Sequence[Outgoing], dialect: Dialect, merge: bool) -> list[Json]:
    written: list[Json] = []
    key = dialect.parts_key
    for message in messages:
        # A reply taken from a response has fields that a request may not.
        as_sent = message.intact and message.raw and "usage" not in message.raw
        for raw in [message.raw] if as_sent else dialect.messages(message):
            if merge and key and written and written[-1]["role"] == raw["role"]:
                parts = sorted([*written[-1][key], *raw[key]], key=lambda part: part.get("type") != "tool_result")
                written[-1] = {**written[-1], key: parts}
            elif (
                merge and written and written[-1].get("role") == raw.get("role") == "assistant" and "tool_calls" in raw
            ):
                calls = [*written[-1].get("tool_calls", ()), *raw["tool_calls"]]
                text = "".join(
                    content for content in (written[-1]["content"], raw["content"]) if isinstance(content, str)
                )
                written[-1] = {"role": "assistant", "content": text or None, "tool_calls": calls}
            else:
                written.append(raw)
    return written


def _without_orphaned_ids(items: list[Json], profile: Profile) -> list[Json]:
    """The Responses API refuses an item that names itself by id when the reasoning that led to it is gone."""
    kept = {id(item) for item in items}
    bereft = {
        block.exchange for block in profile.thread.blocks if block.kind == "thinking" and id(block.part.raw) not in kept
    }
    orphans = {
        block.message.raw.get("id")
        for block in profile.thread.blocks
        if block.exchange in bereft and block.message.role == "assistant" and isinstance(block.message.raw, dict)
    }
    return [{key: value for key, value in item.items() if key != "id" or value not in orphans} for item in items]
