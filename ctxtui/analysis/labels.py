"""Short names for blocks: a tool result goes by its tool and what that was called on."""

import json
import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

from ctxtui.transcript import Block

# The arguments that name what a tool was called on, best first.
TARGET_ARGUMENTS = (
    "command",
    "cmd",
    "pattern",
    "query",
    "url",
    "file_path",
    "filePath",
    "absolute_path",
    "path",
    "description",
)
PATCHED_FILE = r"^\*\*\* Begin Patch\s+\*\*\* \w+ File: (.+)"
PREAMBLE = r"^(?:(?:ba|z)?sh -l?c )?(?:cd \S+ *(?:&&|;) *)?"
NAME_CHARACTERS = 30
TARGET_CHARACTERS = 200


def opening(text: str, characters: int = NAME_CHARACTERS) -> str:
    """The first words, on one line."""
    words = " ".join(text[: characters * 8].split())
    return words if len(words) <= characters else words[: characters - 1].rstrip() + "…"


def shortened(words: str, characters: int) -> str:
    """Fit words into `characters`: first drop the folders of paths, and only then cut the end."""
    if len(words) > characters and " " not in words and (folder := re.search(r"[/\\].", words[1 - characters :])):
        return "…" + words[1 - characters :][folder.start() :]
    if len(words) > characters:
        words = re.sub(r"(?<!\S)[^\s/]*/\S*/(?=[^\s/])", "…/", words)
    return opening(words, max(2, characters))


def server_of(tool: str) -> str:
    """The MCP server in a name such as mcp__github__list_issues, or ''."""
    steps = tool.split("__")
    return steps[1] if len(steps) > 2 and steps[0] == "mcp" else ""


def original_of(blocks: Sequence[Block], block: Block) -> int:
    """The id of the recorded block that this one is, or is a copy of."""
    while block.origin is not None:
        block = blocks[block.origin]
    return block.id


class ToolCalls:
    """Pairs results with their calls."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks = blocks

    @cached_property
    def _by_call_id(self) -> dict[str, list[Block]]:
        calls: dict[str, list[Block]] = {}
        tool_calls = [block for block in self._blocks if block.kind == "tool_call"]
        for block in sorted(tool_calls, key=lambda call: call.place):
            calls.setdefault(block.part.call_id, []).append(block)
        return calls

    def call_of(self, block: Block) -> Block | None:
        if block.kind == "tool_call":
            return block
        if not block.part.call_id:
            return None
        # Some servers number their calls from zero again in each reply.
        calls = self._by_call_id.get(block.part.call_id, ())
        before = bisect_right(calls, block.place, key=lambda call: call.place)
        return calls[before - 1] if before else None

    def tool(self, block: Block) -> str:
        return block.name or (call.name if (call := self.call_of(block)) else "")

    def target(self, block: Block) -> str:
        """What the tool was called on, or ''."""
        call = self.call_of(block)
        if call is None:
            return ""
        try:
            value = json.loads(call.text)
        except (ValueError, RecursionError):
            value = call.text
        if isinstance(value, dict):
            values = [*map(value.get, TARGET_ARGUMENTS), *value.values()]
            value = next((each for each in values if each and isinstance(each, str)), value or "")
            if isinstance(value, dict):
                value = next((each for each in values if each and isinstance(each, list)), value)
        if isinstance(value, list) and all(isinstance(word, str) for word in value):
            value = " ".join(value)
        words = (value if isinstance(value, str) else call.text)[: TARGET_CHARACTERS * 8]
        patched = re.match(PATCHED_FILE, words)
        return opening(patched[1] if patched else re.sub(PREAMBLE, "", words), TARGET_CHARACTERS)

    def describe(self, block: Block, characters: int = NAME_CHARACTERS) -> str:
        """Read(cart.py), a document's title, or the first words."""
        if block.kind in ("tool_call", "tool_result") and (tool := self.tool(block)):
            target = self.target(block)
            return opening(tool, TARGET_CHARACTERS) + (f"({shortened(target, characters)})" if target else "")
        if block.injected and block.name:
            return f"injected {opening(block.name)}"
        title = shortened(opening(block.name, TARGET_CHARACTERS), 2 * characters)
        return title or f"“{opening(block.text, characters)}”"
