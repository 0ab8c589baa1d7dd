"""Finds the wording that a chat template adds of its own, by what it makes of a few made-up conversations."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

from ctxtui.errors import CtxtuiError
from ctxtui.models.framing.fragments import Fragment
from ctxtui.models.framing.protocol import APP_SYSTEM, TEMPLATE_SYSTEM, TEMPLATE_TOOLS, Addition
from ctxtui.models.framing.repairs import JsonObject

PROBE = "probe_text"
# Less than this is a heading or a role's name, which is framing.
FEWEST_WORDS = 4

Wording = Mapping[str, Addition]
"""By line, without the white space at its ends."""


def own_wording(
    render: Callable[[list[JsonObject], list[JsonObject]], str], markers: re.Pattern[str], app_system: str
) -> Wording:
    """`render` takes messages and tools. A line that recurs with each message or tool is framing."""
    turns = [{"role": role, "content": PROBE} for role in ("user", "assistant", "user", "assistant", "user")]
    schema = {"type": "object", "properties": {PROBE: {"type": "string", "description": PROBE}}, "required": [PROBE]}
    tool = {"type": "function", "function": {"name": PROBE, "description": PROBE, "parameters": schema}}
    wording: dict[str, Addition] = {}
    for addition, tools in ((TEMPLATE_SYSTEM, []), (TEMPLATE_TOOLS, [tool, tool])):
        found: set[str] = set()
        for system in ([], [{"role": "system", "content": PROBE}]):
            try:
                prompt = render([*system, *turns], tools)
            except CtxtuiError:
                continue
            lines = Counter(_lines(markers.sub("\n", prompt).replace(PROBE, "\n")))
            found.update(line for line, times in lines.items() if times == 1 and line not in wording)
        if sum(len(line.split()) for line in found) >= FEWEST_WORDS:
            wording |= dict.fromkeys(found, addition)
    return wording | dict.fromkeys(_lines(app_system), APP_SYSTEM)


def with_additions(fragments: Sequence[Fragment], wording: Wording) -> list[Fragment]:
    """Mark the framing that is the template's own wording, with the markers and lone words that lie within it."""
    marked: list[Fragment] = []
    waiting: list[Fragment] = []
    addition = None
    for fragment in fragments:
        has_words = fragment.form == "framing" and " " in fragment.text
        for line in fragment.text.splitlines(keepends=True) if has_words else [fragment.text]:
            piece = fragment._replace(text=line) if has_words else fragment
            if has_words and (found := wording.get(line.strip())):
                marked += [each._replace(addition=found) for each in waiting] if found == addition else waiting
                marked.append(piece._replace(addition=found))
                addition, waiting = found, []
            elif addition and fragment.form != "content" and " " not in line.strip():
                waiting.append(piece)
            else:
                marked += [*waiting, piece]
                addition, waiting = None, []
    return list(_rejoined([*marked, *waiting]))


def _lines(text: str) -> Iterator[str]:
    return (line for line in map(str.strip, text.splitlines()) if " " in line)


def _rejoined(fragments: Sequence[Fragment]) -> Iterator[Fragment]:
    for (_, form, _), run in groupby(fragments, lambda each: (each.block, each.form, each.addition)):
        if form == "framing":
            first, *rest = run
            yield first._replace(text="".join(each.text for each in (first, *rest))) if rest else first
        else:
            yield from run
