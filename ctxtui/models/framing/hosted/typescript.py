"""Tools and response schemas as OpenAI's models read them."""

from typing import Any, NamedTuple

from ctxtui.models.framing.hosted.schemas import MAX_DEPTH, Schema, expanded, properties, required, types, variants
from ctxtui.models.request_fields import Tool, as_list, as_mapping, as_string, compact_json, function_of, to_json

SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}
CONSTRAINTS = (
    "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "pattern",
    "minItems", "maxItems",
)  # fmt: skip
# The decoder enforces these in a response schema, so the model is not shown them.
HIDDEN_KEYWORDS = ("required", "additionalProperties", "$schema", "format", "default", *CONSTRAINTS)


def declaration(tool: Tool, **style: bool) -> str:
    """A tool as a TypeScript type, in a style made of `_TypeScriptWriter`'s fields."""
    return _TypeScriptWriter(**style).declaration(tool)


class _TypeScriptWriter(NamedTuple):
    spread_unions: bool = False
    """A described union takes a line for each of its types."""
    constraints: bool = False
    """Bounds such as `minimum` are given in a comment."""
    early: bool = False
    """As in June 2023: no titles, no comments on items, and a line for every property."""

    def declaration(self, tool: Tool) -> str:
        if tool.builtin == "namespace":
            members = [] if tool.deferred else as_list(tool.raw.get("tools"))
            return commented(tool.description) + "".join(self.declaration(function_of(as_mapping(m))) for m in members)
        schema = {} if tool.deferred else expanded(tool.parameters)
        argument = f"_: {self._comments(schema)}{self._type(schema)}" if properties(schema) else ""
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
            item = ("" if self.early else self._comments(items)) + self._type(items)
            return f"Array<\n{item}\n>" if "\n" in item else f"{item}[]"
        return self._object(schema) if name == "object" else SCALARS.get(name, "any")

    def _object(self, schema: Schema) -> str:
        members, needed = properties(schema), set(required(schema))
        if not members:
            return "object"
        rows = [
            (self._comments(member), f"{name}{'' if name in needed else '?'}:{self._value(member)}", _default(member))
            for name, member in members.items()
        ]
        if not self.early and not any(before or after or "\n" in field for before, field, after in rows):
            return "{ " + ", ".join(field for _, field, _ in rows) + " }"
        return "{\n" + "".join(f"{before}{field},{after}\n" for before, field, after in rows) + "}"

    def _value(self, schema: Schema) -> str:
        options = _options(schema) if self.spread_unions and schema.get("description") else []
        if not options or "enum" in schema:
            return f" {self._type(schema)}"
        return "\n" + "".join(f"{self._comments(option)} | {self._type(option)}\n" for option in options)

    def _comments(self, schema: Schema) -> str:
        title = "" if self.early else commented(as_string(schema.get("title")))
        description = commented(as_string(schema.get("description")))
        bounds = ", ".join(f"{key}={schema[key]}" for key in CONSTRAINTS if self.constraints and key in schema)
        between = "//\n" if title and description else ""
        return title + between + description + (commented(f"Constraints: {bounds}") if bounds else "")


def response_format(name: str, schema: Any, description: str = "", escaped: bool = False) -> str:
    shown = to_json(_without_hidden_keywords(schema), separators=(",", ":"), ensure_ascii=escaped)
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


def _default(schema: Schema) -> str:
    return f" // default: {compact_json(schema['default'])}" if "default" in schema else ""
