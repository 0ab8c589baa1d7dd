"""Tools and response schemas as OpenAI's models read them."""

from typing import Any

from ctxtui.models.hosted.schemas import DEEPEST, Schema, expanded, properties, required, types, variants
from ctxtui.models.hosted.values import Tool, compact, function_of, listed, mapping, string

SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}
UNSHOWN = (
    "required", "additionalProperties", "$schema", "format", "default", "pattern", "minimum", "maximum",
    "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems", "minLength", "maxLength",
)  # fmt: skip


def declaration(tool: Tool) -> str:
    if tool.builtin == "namespace":
        members = "".join(declaration(function_of(mapping(member))) for member in listed(tool.raw.get("tools")))
        return _commented(tool.description) + ("" if tool.deferred else members)
    schema = {} if tool.deferred else expanded(tool.parameters)
    argument = f"_: {_comments(schema)}{_type(schema)}" if properties(schema) else ""
    return f"{_commented(tool.description)}type {tool.name} = ({argument}) => any;\n\n"


def response_format(name: str, schema: Any, description: str = "") -> str:
    return f"# Response Formats\n\n## {name}\n\n{_commented(description)}{compact(_shown(schema))}"


def _shown(node: Any, depth: int = 0, names: bool = False) -> Any:
    if depth > DEEPEST:
        return None
    if isinstance(node, list):
        return [_shown(item, depth + 1) for item in node]
    if not isinstance(node, dict):
        return node
    kept = (key for key in node if names or key not in UNSHOWN)
    return {key: _shown(node[key], depth + 1, key == "properties" and not names) for key in kept}


def _commented(text: str) -> str:
    return "".join(f"// {line.strip()}".rstrip() + "\n" for line in text.strip().splitlines())


def _comments(schema: Schema) -> str:
    title, description = (_commented(string(schema.get(key))) for key in ("title", "description"))
    return f"{title}//\n{description}" if title and description else title + description


def _type(schema: Schema) -> str:
    if values := listed(schema.get("enum")) or ([schema["const"]] if "const" in schema else []):
        return " | ".join(map(compact, values))
    if options := variants(schema):
        return " | ".join(map(_type, options))
    if len(parts := listed(schema.get("allOf"))) == 1:
        return _type(mapping(parts[0]))
    names = types(schema) or (["object"] if properties(schema) else ["any"])
    return " | ".join(_named_type(name, schema) for name in dict.fromkeys(names))


def _named_type(name: str, schema: Schema) -> str:
    if name == "array":
        items = mapping(schema.get("items"))
        item = _type(items)
        return f"Array<\n{_comments(items)}{item}\n>" if "\n" in item else f"{item}[]"
    return _object(schema) if name == "object" else SCALARS.get(name, "any")


def _object(schema: Schema) -> str:
    members, needed = properties(schema), set(required(schema))
    if not members:
        return "object"
    rows = [
        (_comments(member), f"{name}{'' if name in needed else '?'}: {_type(member)}", _default(member))
        for name, member in members.items()
    ]
    if not any(before or after or "\n" in field for before, field, after in rows):
        return "{ " + ", ".join(field for _, field, _ in rows) + " }"
    return "{\n" + "".join(f"{before}{field},{after}\n" for before, field, after in rows) + "}"


def _default(schema: Schema) -> str:
    return f" // default: {compact(schema['default'])}" if "default" in schema else ""
