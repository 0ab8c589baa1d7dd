"""Short names for blocks: a tool result goes by its tool and what that was called on."""

import json
from collections.abc import Sequence
from functools import cached_property

from ctxtui.transcript import Block

# The arguments that say most about a call, best first.
TELLING = ("command", "cmd", "pattern", "query", "url", "file_path", "filePath", "absolute_path", "path", "description")
NAME_CHARACTERS = 44


def opening(text: str, characters: int = NAME_CHARACTERS) -> str:
    """The first words, on one line."""
    words = " ".join(text[: characters * 8].split())
    return words if len(words) <= characters else words[: characters - 1].rstrip() + "…"


def server_of(tool: str) -> str:
    """The MCP server in a name such as mcp__github__list_issues, or ''."""
    steps = tool.split("__")
    return steps[1] if len(steps) > 2 and steps[0] == "mcp" else ""


class ToolCalls:
    """Pairs results with their calls."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks = blocks

    @cached_property
    def _by_call_id(self) -> dict[str, list[Block]]:
        calls: dict[str, list[Block]] = {}
        for block in self._blocks:
            if block.kind == "tool_call":
                calls.setdefault(block.part.call_id, []).append(block)
        return calls

    def call_of(self, block: Block) -> Block | None:
        if block.kind == "tool_call" or not block.part.call_id:
            return block if block.kind == "tool_call" else None
        # Some servers number their calls from zero again in each reply.
        calls = self._by_call_id.get(block.part.call_id, ())
        return next((call for call in reversed(calls) if call.place <= block.place), None)

    def tool(self, block: Block) -> str:
        return block.name or (call.name if (call := self.call_of(block)) else "") or "tool"

    def target(self, block: Block, characters: int = NAME_CHARACTERS) -> str:
        """What the tool was called on, or ''."""
        call = self.call_of(block)
        if call is None:
            return ""
        try:
            arguments = json.loads(call.text)
        except (ValueError, RecursionError):
            arguments = call.text
        if isinstance(arguments, dict):
            values = [*map(arguments.get, TELLING), *arguments.values()]
            arguments = next((value for value in values if value and isinstance(value, str | list)), arguments or "")
        if isinstance(arguments, list) and all(isinstance(word, str) for word in arguments):
            arguments = " ".join(arguments)
        words = arguments if isinstance(arguments, str) else call.text
        if len(words) > characters and "/" in words and len(words.split(maxsplit=1)) == 1:
            end = words[1 - characters :]
            return "…" + end[max(0, end.find("/")) :]
        return opening(words, characters)

    def describe(self, block: Block) -> str:
        if block.kind in ("tool_call", "tool_result"):
            return f"{self.tool(block)} {self.target(block)}".strip()
        if block.injected and block.name:
            return f"injected {opening(block.name)}"
        return opening(block.name) or f"“{opening(block.text)}”"
