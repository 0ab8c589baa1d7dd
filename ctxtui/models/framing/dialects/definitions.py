"""A tool's definition as an open model reads it, in the notation that its rules name."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from ctxtui.models.framing.chat import chat_tool
from ctxtui.models.framing.dialects.rules import Rules
from ctxtui.models.framing.hosted import gemini_tools, typescript
from ctxtui.models.framing.hosted.schemas import expanded
from ctxtui.models.request_fields import as_list, as_mapping, compact_json, to_json, tool_of
from ctxtui.transcript import Block

JSON_STYLES: dict[str, dict[str, Any]] = {
    "spaced": {},
    "compact": {"separators": (",", ":")},
    "indented by 2": {"indent": 2},
    "indented by 4": {"indent": 4},
}


def definition(block: Block, rules: Rules) -> str:
    return NOTATIONS[rules["notation"]](block, rules)


def styled_json(value: Any, style: str) -> str:
    return to_json(value, **JSON_STYLES[style])


def _function(block: Block, rules: Rules) -> Mapping[str, Any]:
    """The definition as it reaches the template. Many servers read it into fields of their own first."""
    function = chat_tool(block)["function"]
    if fields := rules["fields"]:
        sent = {key: value for key, value in function.items() if value is not None}
        known = rules["field_defaults"] | sent
        function = {key: known[key] for key in fields if key in known}
    if "parameters" in function and (rules["schema_keys"] or rules["sorts_schema"]):
        function = {**function, "parameters": _schema(as_mapping(function["parameters"]), rules)}
    return dict(function)


def _schema(schema: Mapping[str, Any], rules: Rules) -> Any:
    if rules["schema_keys"]:
        schema = _only(schema, rules["schema_keys"], rules["property_keys"])
    return _sorted(schema) if rules["sorts_schema"] else schema


def _only(schema: Mapping[str, Any], keys: Collection[str], property_keys: Collection[str]) -> dict[str, Any]:
    kept = {key: schema[key] for key in keys if schema.get(key) not in (None, [], "")}
    if property_keys and "properties" in kept:
        members = as_mapping(kept["properties"]).items()
        kept["properties"] = {name: _only(as_mapping(member), property_keys, property_keys) for name, member in members}
    return kept


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value, key=str)}
    return list(map(_sorted, value)) if isinstance(value, list) else value


def _as_function(block: Block, rules: Rules) -> str:
    return styled_json(_function(block, rules), rules["tool_json"])


def _as_tool(block: Block, rules: Rules) -> str:
    tool = {"type": "function"} if rules["fields"] else chat_tool(block)
    return styled_json({**tool, "function": _function(block, rules)}, rules["tool_json"])


def _as_xml(block: Block, rules: Rules) -> str:
    function = _function(block, rules)
    schema = as_mapping(function.get("parameters"))
    lines = ["<function>", *_elements({key: function[key] for key in ("name", "description") if key in function})]
    lines.append("<parameters>")
    for name, member in as_mapping(schema.get("properties")).items():
        lines += ["<parameter>", *_elements({"name": name, **as_mapping(member)}), "</parameter>"]
    lines += [*_elements(schema, but=("type", "properties")), "</parameters>"]
    lines += [*_elements(function, but=("name", "description", "parameters")), "</function>"]
    return "\n".join(lines)


def _elements(values: Mapping[str, Any], but: Collection[str] = ()) -> Iterator[str]:
    for key, value in values.items():
        if key not in but:
            yield f"<{key}>{to_json(value) if isinstance(value, dict | list) else str(value).strip()}</{key}>"


def _as_go_value(block: Block, rules: Rules) -> str:
    """Ollama's templates that print a function alone get Go's notation for a struct, with JSON for its properties."""
    function = _function(block, rules)
    schema = as_mapping(function.get("parameters"))
    required = " ".join(map(str, as_list(schema.get("required"))))
    parameters = f"{schema.get('type', '')} <nil> <nil> [{required}] {compact_json(schema.get('properties', {}))}"
    return f"{{{block.name} {function.get('description', '')} {{{parameters}}}}}"


def _as_typescript(block: Block, rules: Rules) -> str:
    return typescript.declaration(tool_of(block))


def _as_declaration(block: Block, rules: Rules) -> str:
    tool = tool_of(block)
    return gemini_tools.declaration(tool, expanded(tool.parameters))


NOTATIONS: dict[str, Callable[[Block, Rules], str]] = {
    "tool": _as_tool,
    "function": _as_function,
    "xml": _as_xml,
    "go": _as_go_value,
    "typescript": _as_typescript,
    "declaration": _as_declaration,
}
