"""Reads JSON Schema, however malformed, and expands its references."""

from collections.abc import Collection, Mapping
from typing import Any

from ctxtui.models.request_fields import as_list, as_mapping, as_string

Schema = Mapping[str, Any]

MAX_DEPTH = 40
# A few references that each use the next one twice would otherwise expand without end.
MAX_NODES = 50_000
# Gemini's gRPC clients send a type as its index here.
NUMBERED_TYPES = dict(enumerate(("string", "number", "integer", "boolean", "array", "object", "null"), start=1))


def expanded(root: Schema, repeats: int = 1) -> Schema:
    """Each `$ref` replaced by what it points to. One within itself is followed `repeats` times, then left empty."""
    nodes = 0

    def expand(node: Any, trail: tuple[str, ...], depth: int) -> Any:
        nonlocal nodes
        nodes += 1
        if depth > MAX_DEPTH:
            return {}
        if isinstance(node, list):
            return [expand(item, trail, depth + 1) for item in node]
        if not isinstance(node, dict):
            return node
        own = {
            key: expand(value, trail, depth + 1) for key, value in node.items() if not _holds_definitions(key, depth)
        }
        if not (reference := as_string(node.get("$ref"))):
            return own
        del own["$ref"]
        if trail.count(reference) >= repeats or nodes > MAX_NODES:
            return own
        return {**expand(_target(root, reference), (*trail, reference), depth + 1), **own}

    return as_mapping(expand(dict(root), (), 0))


def properties(schema: Schema) -> dict[str, Schema]:
    return {str(name): as_mapping(value) for name, value in as_mapping(schema.get("properties")).items()}


def required(schema: Schema) -> list[str]:
    return [name for name in as_list(schema.get("required")) if isinstance(name, str)]


def variants(schema: Schema) -> list[Schema]:
    return [
        as_mapping(variant) for variant in as_list(schema.get("anyOf") or schema.get("any_of") or schema.get("oneOf"))
    ]


def types(schema: Schema) -> list[str]:
    named = schema.get("type")
    if isinstance(named, int):
        named = NUMBERED_TYPES.get(named)
    return [name.lower() for name in as_list(named) or [named] if isinstance(name, str)]


def uses_only(schema: Schema, keywords: Collection[str]) -> bool:
    """For an expanded schema. One that refers to itself has an empty end, and fails."""
    inner = [*properties(schema).values(), *variants(schema)]
    if "items" in schema:
        inner.append(as_mapping(schema["items"]))
    if any(key not in keywords for key, value in schema.items() if value is not None):
        return False
    return all(member and uses_only(member, keywords) for member in inner)


def _holds_definitions(key: str, depth: int) -> bool:
    return key == "$defs" or (key == "definitions" and depth == 0)


def _target(root: Schema, reference: str) -> dict[str, Any]:
    node = root
    for key in reference.split("/")[1:]:
        node = as_mapping(node.get(key.replace("~1", "/").replace("~0", "~")))
    return {key: value for key, value in node.items() if not _holds_definitions(key, 0)}
