"""A prompt in YAML: a request body, a list of messages, or `system` and `user` keys."""

import re
from typing import Any

from ctxtui.errors import InputError
from ctxtui.formats.wire.common import ROLES, as_list, as_object
from ctxtui.source import limits
from ctxtui.source.records import Record

OPENING = r"(?:\s*(?:#.*|---.*)\n)*\s*(?:- +)?\{?[\w-]+:(?:\s|$)"
MESSAGES = r"(?m)^[ -]*\{?role: *['\"]?[A-Za-z]+['\"]?(?:,| *$)|^(?:system|user)(?:_\w+)?: *[|>][+-]?$|^ *- user:"
KEYS = {
    "system": "system", "system_prompt": "system", "system_message": "system", "user": "user", "user_prompt": "user",
    "user_message": "user", "prompt": "user", "assistant": "assistant",
}  # fmt: skip
VALUES_PER_CHARACTER = 20


def records(text: str, *, forced: bool) -> list[Record]:
    """Each YAML document as a request. Broken YAML is an error only if it is clearly meant as a prompt."""
    if fenced := re.fullmatch(r"(?s)```ya?ml(\n.*\n)```\s*", text):
        text = fenced[1]
    if not forced and not (re.match(OPENING, text[:4096]) and re.search(MESSAGES, text)):
        return []
    try:
        return [Record(1, _request(document)) for document in documents(text) if document is not None]
    except InputError:
        if forced or re.search(r"(?m)^(?:messages:|- role:|system: *[|>])", text):
            raise
        return []


def documents(text: str) -> list[Any]:
    """The values of a YAML text. Raises InputError if it is broken or too large."""
    import yaml

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
            """Keys stay text, as in JSON, even such as `200` and `no`."""
            self.flatten_mapping(node)
            for key, _ in node.value:
                key.tag = "tag:yaml.org,2002:str"
            return super().construct_mapping(node, deep)

    limits.YAML.check(len(text))
    try:
        found = list(yaml.load_all(text, Loader))
    # PyYAML lets these built-in errors through for a value that does not fit its tag, such as `!!bool maybe`.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"broken YAML: {getattr(error, 'problem', None) or 'a value cannot be read'}."
        raise InputError(cause, mark.line + 1 if mark else 0, mark.column + 1 if mark else 0) from None
    # Aliases of aliases let a few lines stand for gigabytes.
    to_visit, allowed = [found], VALUES_PER_CHARACTER * len(text) + 1000
    while to_visit:
        value = to_visit.pop()
        inner = list(value.values()) if isinstance(value, dict) else as_list(value)
        to_visit += inner
        if (allowed := allowed - len(inner)) < 0:
            raise InputError("its YAML aliases expand without end.")
    return found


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
