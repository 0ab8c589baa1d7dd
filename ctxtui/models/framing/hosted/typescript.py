"""Tools and response schemas as OpenAI's models read them."""

from typing import Any, NamedTuple

from ctxtui.models.framing.hosted.schemas import MAX_DEPTH, Schema, expanded, properties, required, types, variants
from ctxtui.models.request_fields import Tool, as_list, as_mapping, as_string, compact_json, function_of

SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}
# The decoder enforces these, so the model is not shown them.
HIDDEN_KEYWORDS = (
    "required", "additionalProperties", "$schema", "format", "default", "pattern", "minimum", "maximum",
    "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems", "minLength", "maxLength",
)  # fmt: skip


def declaration(tool: Tool, spread_unions: bool = False) -> str:
    """A tool as a TypeScript type. With `spread_unions`, a described union takes a line for each of its types."""
    return _TypeScriptWriter(spread_unions).declaration(tool)


class _TypeScriptWriter(NamedTuple):
    spread_unions: bool

    def declaration(self, tool: Tool) -> str:
        if tool.builtin == "namespace":
            members = [] if tool.deferred else as_list(tool.raw.get("tools"))
            return commented(tool.description) + "".join(self.declaration(function_of(as_mapping(m))) for m in members)
        schema = {} if tool.deferred else expanded(tool.parameters)
        argument = f"_: {_comments(schema)}{self._type(schema)}" if properties(schema) else ""
        return f"{commented(tool.description)}type {tool.name} = ({argument}) => any;\n\n"

    def _type(self, schema: Schema) -> str:
        if values := as_list(schema.get("enum")) or ([schema["const"]] if "const" in schema else []):
            return " | ".join(map(compact_json, values))
        if options := _options(schema):
            return " | ".join(map(self._type, options))
        if len(parts := as_list(schema.get("allOf"))) == 1:
            return self._type(as_mapping(parts[0]))
        name = next(iter(types(schema)), "object" if properties(schema) else "any")
        if name == "array":
            items = as_mapping(schema.get("items"))
            item = self._type(items)
            return f"Array<\n{_comments(items)}{item}\n>" if "\n" in item else f"{item}[]"
        return self._object(schema) if name == "object" else SCALARS.get(name, "any")

    def _object(self, schema: Schema) -> str:
        members, needed = properties(schema), set(required(schema))
        if not members:
            return "object"
        rows = [
            (_comments(member), f"{name}{'' if name in needed else '?'}:{self._value(member)}", _default(member))
            for name, member in members.items()
        ]
        if not any(before or after or "\n" in field for before, field, after in rows):
            return "{ " + ", ".join(field for _, field, _ in rows) + " }"
        return "{\n" + "".join(f"{before}{field},{after}\n" for before, field, after in rows) + "}"

    def _value(self, schema: Schema) -> str:
        options = _options(schema) if self.spread_unions and schema.get("description") else []
        if not options or "enum" in schema:
            return f" {self._type(schema)}"
        return "\n" + "".join(f"{_comments(option)} | {self._type(option)}\n" for option in options)


def response_format(name: str, schema: Any, description: str = "") -> str:
    shown = compact_json(_without_hidden_keywords(schema))
    return f"# Response Formats\n\n## {name}\n\n{commented(description)}{shown}"


def _options(schema: Schema) -> list[Schema]:
    """The members of a union, whether it is written as `anyOf` or as a list of types."""
    names = dict.fromkeys(types(schema))
    return variants(schema) or [{**schema, "type": name} for name in names if len(names) > 1]


def _without_hidden_keywords(node: Any, depth: int = 0, names: bool = False) -> Any:
    """`names` says that the keys are a schema's property names, and so not keywords."""
    if depth > MAX_DEPTH:
        return None
    if isinstance(node, list):
        return [_without_hidden_keywords(item, depth + 1) for item in node]
    if not isinstance(node, dict):
        return node
    kept = (key for key in node if names or key not in HIDDEN_KEYWORDS)
    return {key: _without_hidden_keywords(node[key], depth + 1, key == "properties" and not names) for key in kept}


def commented(text: str) -> str:
    return "".join(f"// {line.strip()}".rstrip() + "\n" for line in text.strip().splitlines())


def _comments(schema: Schema) -> str:
    title, description = (commented(as_string(schema.get(key))) for key in ("title", "description"))
    return f"{title}//\n{description}" if title and description else title + description


def _default(schema: Schema) -> str:
    return f" // default: {compact_json(schema['default'])}" if "default" in schema else ""
