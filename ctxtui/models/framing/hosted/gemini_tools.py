"""Tools, calls and results as each generation of Gemini reads them."""

from collections.abc import Iterator
from textwrap import indent
from typing import Any

from ctxtui.models.framing.hosted.schemas import MAX_DEPTH, Schema, expanded, properties, required, types, variants
from ctxtui.models.request_fields import Tool, as_list, as_mapping, as_string, compact_json, to_json, value_at

PYTHON_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "object": "dict"}
QUOTE = "<escape>"
DECLARED = ("description", "enum", "items", "nullable", "properties", "required", "title", "type", "anyOf")


def schema_words(schema: Schema, of_response: bool = False, typed: bool = True) -> Iterator[str]:
    """Before 2.5, only a schema's own words are billed. Those of a response schema include more."""
    yield from (as_string(schema.get(key)) for key in ("description", "format", "default"))
    if of_response:
        yield as_string(schema.get("title"))
        yield from value_words([value_at(schema, key) or None for key in ("property_ordering", "minimum", "maximum")])
    if typed:
        yield _kind(schema)
    yield from map(str, as_list(schema.get("enum")))
    yield from required(schema)
    for name, member in properties(schema).items():
        yield name
        yield from schema_words(member, of_response, typed)
    for inner in [*variants(schema), as_mapping(schema.get("items"))]:
        if inner:
            yield from schema_words(inner, of_response, typed)


def value_words(value: Any, depth: int = 0) -> Iterator[str]:
    """The keys and values in a call's arguments or a result. A number is one token, however long."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, int | float):
        yield "0"
    elif depth < MAX_DEPTH:
        yield from as_mapping(value)
        for inner in as_list(value) or as_mapping(value).values():
            yield from value_words(inner, depth + 1)


def returned(tool: Tool) -> Schema:
    """The schema of a tool's result."""
    return expanded(as_mapping(value_at(tool.raw, "response") or value_at(tool.raw, "response_json_schema")))


def python_function(tool: Tool, schema: Schema) -> str:
    """Gemini 2.5 reads a tool as a Python function, with a dataclass for each object."""
    classes: list[str] = []
    arguments = "".join(f"    {field},\n" for field in _fields(schema, _capitalised(tool.name), classes))
    docstring = _docstring(tool.description, "Args", schema)
    result = _annotation(returned(tool) or {"type": "object"}, f"{_capitalised(tool.name)}Response", classes)
    return "".join(classes) + f"def {tool.name}(\n{arguments}) -> {result}:\n{docstring}\n"


def python_call(name: str, arguments: Any) -> str:
    pairs = as_mapping(arguments).items() if isinstance(arguments, dict) else [("input", arguments)]
    return f"print(default_api.{name}({', '.join(f'{key} = {to_json(value)}' for key, value in pairs)}))"


def _kind(schema: Schema) -> str:
    """Its type, which is "null" only if it has no other."""
    return min(types(schema), key=lambda kind: kind == "null", default="")


def _capitalised(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


def _fields(schema: Schema, owner: str, classes: list[str]) -> list[str]:
    needed, fields = set(required(schema)), {}
    for name, member in properties(schema).items():
        annotation = _annotation(member, owner + _capitalised(name), classes)
        optional = "" if name in needed else " | None"
        default = f" = {member.get('default')!r}" if optional or "default" in member else ""
        fields[name] = f"{name}: {annotation}{optional}{default}"
    return [fields[name] for name in sorted(fields, key=lambda name: name not in needed)]


def _annotation(schema: Schema, name: str, classes: list[str]) -> str:
    kind = _kind(schema)
    if values := as_list(schema.get("enum")):
        return f"Literal[{', '.join(map(repr, values))}]"
    if options := [option for option in variants(schema) if types(option) != ["null"]]:
        return " | ".join(_annotation(option, name, classes) for option in options)
    if kind == "array":
        return f"list[{_annotation(as_mapping(schema.get('items')), name, classes)}]"
    if not properties(schema):
        return " | ".join(PYTHON_TYPES.get(each, "Any") for each in types(schema) if each != "null") or "Any"
    fields = "".join(f"  {field}\n" for field in _fields(schema, name, classes))
    docstring = _docstring(as_string(schema.get("description")), "Attributes", schema)
    classes.append(f"@dataclasses.dataclass(kw_only=True)\nclass {name}:\n{docstring}{fields}\n\n")
    return name


def _docstring(description: str, heading: str, schema: Schema) -> str:
    lines = "".join(
        f"    {name}: {as_string(member.get('description'))}\n" for name, member in properties(schema).items()
    )
    description = indent(description, "  ").lstrip(" ")
    return f'  """{description}\n\n  {heading}:\n{lines}  """\n'


def declaration(tool: Tool, schema: Schema) -> str:
    """Gemini 3 and Gemma 4 read a tool as a `literal`, with only some of its schema's keywords."""
    return f"declaration:{tool.name}{literal(declared_fields(tool, schema))}"


def declared_fields(tool: Tool, schema: Schema) -> dict[str, Any]:
    fields = {"description": tool.description, "parameters": _declared(schema), "response": _declared(returned(tool))}
    return {key: value for key, value in fields.items() if value}


def literal(value: Any, depth: int = 0) -> str:
    """From Gemini 3: JSON with sorted, bare keys, and a special token for a quote."""
    if depth > MAX_DEPTH:
        return ""
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{literal(value[key], depth + 1)}" for key in sorted(value, key=str)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(literal(item, depth + 1) for item in value) + "]"
    return f"{QUOTE}{value}{QUOTE}" if isinstance(value, str) else compact_json(value)


def _declared(schema: Schema) -> dict[str, Any]:
    fields = {key: schema.get(key) for key in DECLARED} | {
        "type": _kind(schema).upper(),
        "nullable": schema.get("nullable") or "null" in types(schema),
        "properties": {name: _declared(member) for name, member in properties(schema).items()},
        "items": schema.get("items") and _declared(as_mapping(schema["items"])),
        "anyOf": [_declared(option) for option in variants(schema)],
    }
    return {key: value for key, value in fields.items() if value}
