"""Makes a request that a Python program built into the JSON that its SDK would send."""

import json
from typing import Any

from ctxtui.formats.wire.detect import HISTORY_KEYS


def as_json(value: Any) -> Any:
    """The history is most of a request, so it is converted only if it has to be."""
    if _holds_sdk_objects(value):
        return _as_plain_json(value)
    if not isinstance(value, dict):
        return value
    return {key: inner if key in HISTORY_KEYS else _with_text_keys(inner) for key, inner in value.items()}


def _with_text_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {_key(key): _with_text_keys(inner) for key, inner in value.items()}
    return list(map(_with_text_keys, value)) if isinstance(value, list | tuple) else value


def _key(key: object) -> str:
    return key if isinstance(key, str) else json.dumps(key, default=str).strip('"')


def _holds_sdk_objects(value: Any) -> bool:
    """Whether a message, or an item of its content, is a Pydantic model. Looking costs less than converting."""
    messages = value
    if isinstance(value, dict):
        messages = value.get("messages") or value.get("input") or value.get("contents")
    if not isinstance(messages, list):
        return isinstance(messages, tuple)
    for message in messages:
        items = (message.get("content") or message.get("tool_calls")) if isinstance(message, dict) else [message]
        if isinstance(items, list) and any(hasattr(item, "model_dump") for item in items):
            return True
    return False


def _as_plain_json(value: Any) -> Any:
    def dumped(thing: Any) -> Any:
        return thing.model_dump(mode="json", exclude_none=True) if hasattr(thing, "model_dump") else str(thing)

    return json.loads(json.dumps(value, default=dumped))
