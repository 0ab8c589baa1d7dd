"""The step that cuts a tool's JSON results down to the fields that matter."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from ctxtui.policies.step import ReadingAhead, Step
from ctxtui.policies.window import PolicyWindow
from ctxtui.subjects.sources import Sources
from ctxtui.transcript import Block
from ctxtui.units import counted

if TYPE_CHECKING:
    from ctxtui.fields.densities import DensityLevel
    from ctxtui.fields.paths import Selection
    from ctxtui.fields.results import JsonResult

HOW_TO_LIST = "ctxtui fields --all lists those that they have."


def keep_fields(
    fields: "Mapping[str, Selection] | None" = None, level: "DensityLevel" = "compact", tools: Collection[str] = ()
) -> Step:
    """Keep only the fields of JSON results that the conversation uses, or those listed."""
    which = "no result of the tools named" if tools else "no result"
    return Step(_FieldKeeper(fields, level, tools), f"{which} is JSON with anything to drop", ["tool_result"])


class _FieldKeeper(ReadingAhead):
    def __init__(self, fields: "Mapping[str, Selection] | None", level: "DensityLevel", tools: Collection[str]) -> None:
        self._fields, self._level, self._tools = fields, level, tools
        self._results: Sequence[JsonResult] = ()
        self._selections: Mapping[int, Selection] = {}
        """By result, what is kept of it."""

    def read_ahead(self, blocks: Sequence[Block], sources: Sources, replayed: int) -> bool:
        from ctxtui.fields.densities import absent_fields
        from ctxtui.fields.results import json_results

        known = [each for each in self._results if each.block.id < replayed]
        self._results = [*known, *json_results(blocks, sources, replayed)]
        results = [each for each in self._results if not self._tools or each.tool in self._tools]
        lists, before = self._lists(blocks) if results else {}, self._selections
        self._selections = {each.block.id: kept for each in results if (kept := lists.get(each.tool, lists.get("*")))}
        self.notes = []
        listed = self._fields.get("*", {}) if self._fields else {}
        if listed and results and (absent := absent_fields([each.parsed for each in results], listed)):
            self.notes = [f"keep-fields is given {counted(absent, 'field')} that no result has. {HOW_TO_LIST}"]
        return all(before.get(each.block.id) == self._selections.get(each.block.id) for each in known)

    def __call__(self, window: PolicyWindow) -> None:
        # A result is cut as it enters, so no call's cached start is changed.
        for id in window.due(earlier=False):
            if id in self._selections:
                self._cut(window, id)

    def _cut(self, window: PolicyWindow, id: int) -> None:
        from ctxtui.fields.densities import text_at
        from ctxtui.fields.results import parse_unless_error

        text = window.block(id).text
        if parsed := parse_unless_error(text):
            window.rewrite(id, text_at(self._level, text, parsed, self._selections[id]), "rewritten")

    def _lists(self, blocks: Sequence[Block]) -> "Mapping[str, Selection]":
        """By tool. With none given, they are learned from the whole conversation."""
        if self._level == "normalized":
            return {"*": True}
        if self._fields is not None:
            return self._fields
        from ctxtui.fields.learning import learn

        return {tool: each.selection for tool, each in learn([blocks]).items()}
