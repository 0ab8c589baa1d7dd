"""Finds the results that have a tool's own schema: JSON that is no error and no file."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ctxtui.fields.commands import api_command
from ctxtui.fields.parsing import AROUND_CHARACTERS, START, JsonText, Number, ToolValue, parse_result, payloads
from ctxtui.priority import giving_way
from ctxtui.subjects.sources import Sources
from ctxtui.subjects.tools import arguments_of, tool_use
from ctxtui.transcript import Block

FILE_TOOL = re.compile(r"(?i)grep|glob|bash|(?:power)?shell")
FILE_NAME = re.compile(r"\.\w+$")
JSON_FILE_ARGUMENT = re.compile(r'(?i)"(?!https?:)[^"\s]{1,300}\.(?:\w*json\w?|ipynb|lock|har)"')
TOOL_DEFINITION = re.compile(r'"(?:parameters|input_schema|inputSchema)\\*":\s*\{')
OUTPUT_KEYS = {"output", "stdout"}
ERROR_KEYS = ("error", "errors", "isError", "is_error")
SUCCESS_KEYS = ("ok", "success")
NO_ERROR: tuple[Any, ...] = (None, False, "", [], {})


class JsonResult(NamedTuple):
    block: Block
    tool: str
    call: Block | None
    parsed: JsonText


def json_results(blocks: Sequence[Block], sources: Sources | None = None, first: int = 0) -> Iterator[JsonResult]:
    """In the order of the blocks from the id `first` on, copies that a log or a policy made included."""
    sources = sources or Sources(blocks)
    for block in giving_way(blocks[first:]):
        if block.kind == "tool_result" and START.search(block.text, 0, AROUND_CHARACTERS) and not _is_sealed(block):
            call_id = sources.call_of(block.id)
            call = None if call_id is None else blocks[call_id]
            tool = sources.tool(block.id) or "tool"
            name = _schema_name(tool, call)
            parsed = parse_unless_error(block.text) if name and not sources.outcome(block.id) else None
            if parsed and (name == tool or not _is_shell_record(parsed)):
                yield JsonResult(block, name, call, parsed)


def parse_unless_error(text: str) -> JsonText | None:
    parsed = parse_result(text)
    return None if parsed is None or _is_error(parsed) else parsed


def _is_shell_record(parsed: JsonText) -> bool:
    """Some agents put a command's output in a record of their own, with its exit code."""
    return any(isinstance(each.value, dict) and OUTPUT_KEYS & each.value.keys() for each in payloads(parsed))


def _is_sealed(block: Block) -> bool:
    """A provider takes back the results of its own tools only as it wrote them. Tools' definitions are read whole."""
    if "properties" in block.text and TOOL_DEFINITION.search(block.text):
        return True
    raw = block.part.raw if isinstance(block.part.raw, dict) else {}
    return block.part.opaque or str(raw.get("type")).endswith(("_tool_result", "_call"))


def _schema_name(tool: str, call: Block | None) -> str:
    """Empty where the call returns whatever a file holds or a command prints, through an MCP server too."""
    name, arguments = tool.rpartition("__")[2], call.text if call else ""
    use = tool_use(name, arguments_of(arguments))
    if use.subject and use.subject.kind == "command":
        return api_command(use)
    is_file = any(map(FILE_NAME.search, use.files)) or FILE_TOOL.fullmatch(name) or JSON_FILE_ARGUMENT.search(arguments)
    return "" if is_file or use.action == "poll" else tool


def _is_error(node: Any) -> bool:
    """Whether a wrapper, or the top of a payload, says so. One failed record in a list does not."""
    if isinstance(node, JsonText):
        return "error" in node.before.lower() or all(map(_is_error, node.values))
    if isinstance(node, ToolValue):
        return isinstance(node.value, dict) and _says_error(node.value)
    if isinstance(node, dict):
        return _says_error(node) or any(map(_is_error, node.values()))
    return isinstance(node, list) and any(map(_is_error, node))


def _says_error(record: dict[str, Any]) -> bool:
    # A number of errors is something that the tool has measured.
    if any(record.get(key) not in NO_ERROR and not isinstance(record[key], Number) for key in ERROR_KEYS):
        return True
    return record.get("status") == "error" or any(record.get(key) is False for key in SUCCESS_KEYS)
