"""One call as a request body of the API that it came from. What a policy left alone passes through untouched."""

from collections.abc import Sequence
from typing import Any

from ctxtui.export.dialects import DIALECTS, Dialect
from ctxtui.export.outgoing import Json, Outgoing, outgoing
from ctxtui.ledger.profile import CallProfile, Profile

# A stored completion has its response beside its request.
RESPONSE_KEYS = ("choices", "usage", "object", "id", "created", "request_id", "system_fingerprint")
DEFAULT_CAP = 1_024


def request_body(profile: Profile, call: CallProfile) -> Json:
    request = call.entry.call.request
    api = request.api if request.api in DIALECTS else "openai-chat"
    native = api == request.api and bool(request.body) and "prompt" not in request.body
    dialect, body = DIALECTS[api], dict(request.body) if native else {}
    if "choices" in body:
        body = {key: value for key, value in body.items() if key not in RESPONSE_KEYS and value is not None}
    messages = outgoing(profile, call.call, native)
    tools = [message for message in messages if message.of("tool_definition")]
    schemas = [message for message in messages if message.role == "system" and message.items[0].part.data]
    spoken = [message for message in messages if not any(message is other for other in (*tools, *schemas))]
    _write_tools(body, tools, dialect, profile)
    if dialect.system_keys:
        spoken = _write_system(body, spoken, dialect)
    if not native or ("model" not in body and api not in ("gemini", "bedrock") and profile.thread.model):
        body = {"model": profile.thread.model or profile.model.name, **body}
    written = _write_messages(spoken, dialect, merge=not native or api == "bedrock")
    if not (
        isinstance(body.get(dialect.list_key), str) and all(message.intact for message in spoken) and len(spoken) == 1
    ):
        body[dialect.list_key] = _without_orphaned_ids(written, profile) if api == "openai-responses" else written
    if api == "anthropic" and not native:
        body["max_tokens"] = max(1, min(max(call.reserve, DEFAULT_CAP), call.reserve + (call.free or 0)))
    if call.window is not None and call.prompt + (request.output_cap or 0) > call.window and call.reserve:
        body = _capped(body, dialect, call.reserve)
    return body


def _write_tools(body: Json, tools: Sequence[Outgoing], dialect: Dialect, profile: Profile) -> None:
    """The request's own stay as they are, unless some were switched off or added."""
    key = "functions" if "functions" in body else dialect.tools_key
    own = body.get(key) or (body.get("config") or {}).get(key)
    recorded = {id(block.message) for block in profile.thread.blocks if block.kind == "tool_definition"}
    if own and len(tools) == 1 and tools[0].intact and (len(recorded) == 1 or tools[0].message.raw == own):
        return
    items = [item for message in tools for item in message.items]
    if isinstance(own, list) and all(item.raw in own for item in items):
        body[key] = [item.raw for item in items]
    elif items:
        body.pop(key, None)
        body[dialect.tools_key] = dialect.tools([item.part.data for item in items])
    if not items and own:
        for name in (key, "tool_choice", "parallel_tool_calls"):
            body.pop(name, None)


def _write_system(body: Json, messages: Sequence[Outgoing], dialect: Dialect) -> list[Outgoing]:
    """Takes the system prompt out of the messages and into its own field. Returns the rest."""
    key = next((key for key in dialect.system_keys if key in body), dialect.system_keys[0])
    own = body.get(key) or next(
        (config[key] for key in dialect.system_keys if key in (config := body.get("config") or {})), None
    )
    listed = body.get(dialect.list_key)

    def is_setting(message: Outgoing) -> bool:
        inline = isinstance(listed, list) and bool(message.raw) and message.raw in listed
        return message.role in ("system", "developer") and not inline

    settings = [message for message in messages if is_setting(message)]
    if not (own and len(settings) == 1 and settings[0].intact and settings[0].raw):
        texts = [item.text for message in settings for item in message.items if item.text]
        body.pop(key, None) if own else None
        body |= {key: dialect.system(texts)} if texts else {}
    return [message for message in messages if not is_setting(message)]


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


def _capped(body: Json, dialect: Dialect, reserve: int) -> Json:
    """The request's output cap, lowered to the reserve that there is room for."""

    def lowered(value: Any, path: Sequence[str]) -> Any:
        if not path:
            return min(value, reserve) if isinstance(value, int) else value
        return (
            {**value, path[0]: lowered(value[path[0]], path[1:])}
            if isinstance(value, dict) and path[0] in value
            else value
        )

    for path in dialect.cap_paths:
        body = lowered(body, path)
    return body
