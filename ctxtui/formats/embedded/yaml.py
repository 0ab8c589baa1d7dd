"""A prompt in YAML: a request body, a list of messages, or `system` and `user` keys."""

import re
from typing import Any

from ctxtui.errors import InputError
from ctxtui.formats.wire.common import ROLES, as_object
from ctxtui.source.records import Record

OPENING = r"(?:\s*(?:#.*|---.*)\n)*\s*(?:- +)?\{?[\w-]+:(?:\s|$)"
MESSAGES = r"(?m)^[ -]*\{?role: *['\"]?[A-Za-z]+['\"]?(?:,| *$)|^(?:system|user)(?:_\w+)?: *[|>][+-]?$|^ *- user:"
KEYS = {
    "system": "system", "system_prompt": "system", "system_message": "system", "user": "user", "user_prompt": "user",
    "user_message": "user", "prompt": "user", "assistant": "assistant",
}  # fmt: skip


def records(text: str, *, forced: bool) -> list[Record]:
    """Each YAML document as a request. Broken YAML is an error only if it is clearly meant as a prompt."""
    if fenced := re.fullmatch(r"(?s)```ya?ml(\n.*\n)```\s*", text):
        text = fenced[1]
    if not forced and not (re.match(OPENING, text[:4096]) and re.search(MESSAGES, text)):
        return []
    from ctxtui.formats.embedded.yaml_values import documents

    try:
        return [Record(1, _request(document)) for document in documents(text) if document is not None]
    except InputError:
        if forced or re.search(r"(?m)^(?:messages:|- role:|system: *[|>])", text):
            raise
        return []


def _request(document: Any) -> Any:
    if isinstance(document, list):
        return [_message(item) for item in document]
    body = {**as_object(as_object(document).get("modelParameters")), **as_object(document)}
    if isinstance(body.get("messages"), list):
        return {**body, "messages": [_message(item) for item in body["messages"]]}
    messages = [
        {"role": KEYS[key], "content": text} for key, text in body.items() if key in KEYS and isinstance(text, str)
    ]
    if not messages:
        return document
    messages.sort(key=lambda message: message["role"] != "system")
    return {**{key: value for key, value in body.items() if key not in KEYS}, "messages": messages}


def _message(item: Any) -> Any:
    """`- user: Hello` is short for a role and its content."""
    if isinstance(item, dict) and "role" not in item and len(roles := item.keys() & ROLES) == 1:
        (role,) = roles
        if item.keys() <= {role, "metadata"}:
            return {"role": role, "content": item[role]}
    return item
