"""The system prompt and tool definitions, which only recent versions of Claude Code log."""

from typing import Any

from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.wire.common import as_list, as_object, as_text, checked_objects, content_items, type_of
from ctxtui.formats.wire.tools import tool_definitions
from ctxtui.transcript import Message, Part, Request

# A marker between the prompt's sections, which is not sent.
BOUNDARY = "__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__"
# Both go before every message, and after what the command line has put in.
SYSTEM_PLACE, TOOLS_PLACE = -2.0, -1.0


class Setup:
    """Keeps a thread's system prompt and tools in step with the last that the log recorded."""

    def __init__(self, thread: ThreadBuilder) -> None:
        self._thread = thread
        self._shapes: dict[str, dict[str, Any]] = {}
        self._next: dict[str, Any] = {}
        self._held: dict[float, dict[str, list[int]]] = {}
        """The blocks of each text, by SYSTEM_PLACE or TOOLS_PLACE."""
        self._history: list[tuple[int, list[int]]] = []
        """How many blocks there were at each change, and the standing ones from then on."""
        self._requested_model = self._last_model = ""

    def snapshot(self, attachment: dict[str, Any]) -> None:
        """A snapshot of the prompt. A request's own shape, where those are logged, is closer to what was sent."""
        if not self._shapes:
            sections = [*content_items(attachment.get("cliPrefix")), *content_items(attachment.get("systemPrompt"))]
            tools = attachment.get("tools") or self._next.get("tools")
            self._next = {"system": sections, "tools": tools}

    def request(self, record: dict[str, Any]) -> None:
        """A request's shape, its system prompt and tools, is logged once. Later requests name it by its hash."""
        key = as_text(record.get("shapeHash"))
        if "shape" in record:
            self._shapes[key] = as_object(record["shape"])
        self._next = self._shapes.get(key, self._next)
        if settings := as_object(record.get("params")):
            self._requested_model = as_text(settings.get("model"))
            edits = map(as_object, as_list(as_object(settings.get("context_management")).get("edits")))
            keeps = any(type_of(edit).startswith("clear_thinking") and edit.get("keep") == "all" for edit in edits)
            self._thread.request = Request("anthropic", keeps_thinking=keeps)

    def inherit(self, parts: list[Part]) -> None:
        """Start with another agent's system prompt and tools."""
        self._hold([part for part in parts if part.kind != "tool_definition"], SYSTEM_PLACE)
        self._hold([part for part in parts if part.kind == "tool_definition"], TOOLS_PLACE)

    def has_changed_model(self) -> bool:
        """Whether the last logged request went to another model than it did when this was last asked."""
        before, self._last_model = self._last_model, self._requested_model
        return before not in ("", self._requested_model)

    def held_at(self, block: int) -> list[int]:
        """The system prompt and tools that were in force when a block was written."""
        earlier = [ids for count, ids in self._history if count <= block] or [ids for _, ids in self._history[:1]]
        return [*self._thread.given, *(earlier[-1] if earlier else ())]

    def apply(self) -> None:
        """Bring the thread up to date, just before a call."""
        system, tools = self._next.get("system"), self._next.get("tools")
        self._next = {}
        if system:
            texts = [as_text(item.get("text")) for item in content_items(system)]
            self._hold([Part("system", text) for text in texts if text and text != BOUNDARY], SYSTEM_PLACE)
        if tools:
            defined = [_as_sent(tool) for tool in checked_objects(tools, "'tools'")]
            loaded = [tool for tool in defined if not tool.get("defer_loading")]
            self._hold(list(tool_definitions(loaded).parts), TOOLS_PLACE)
        held = [id for texts in self._held.values() for ids in texts.values() for id in ids]
        if held and (not self._history or held != self._history[-1][1]):
            self._history.append((len(self._thread.blocks), held))

    def _hold(self, parts: list[Part], place: float) -> None:
        thread, is_first = self._thread, place not in self._held
        held, wanted = self._held.setdefault(place, {}), {part.text: part for part in parts}
        for text in [text for text in held if text not in wanted]:
            thread.remove(held.pop(text), "rewritten")
        new = [part for text, part in wanted.items() if text not in held]
        ids = thread.add(Message("system", new), place=place + len(thread.blocks) * 1e-6)
        for id in ids:
            held.setdefault(thread.blocks[id].part.text, []).append(id)
        if is_first and len(thread.calls) == 1:
            # A session's first snapshot lacks the tools, which its first call had all the same.
            thread.backdate(ids)


def _as_sent(tool: dict[str, Any]) -> dict[str, Any]:
    schema = as_object(tool.get("schema"))
    if "input_schema" in schema:
        return schema
    return (
        {"name": tool.get("name"), "description": tool.get("description"), "input_schema": schema} if schema else tool
    )
