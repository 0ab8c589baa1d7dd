"""Whether one request holds text from another, in whatever wrapping an app gives it."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ctxtui.formats.series.logged import LoggedRequest
from ctxtui.formats.series.units import LEAST_SHARED_CHARACTERS, Unit
from ctxtui.formats.wire.common import parsed

# What an app may strip, escape or wrap anew: tags, line breaks and quotes.
SEAMS = r'</?[\w-]+>|[\n"\\]'
SAMPLE_CHARACTERS = 80
END_CHARACTERS = 2_000
UNITS_SAMPLED = 4


def samples(text: str) -> list[str]:
    """A few stretches from each end of a text, of which a quotation is likely to keep one."""
    ends = text if len(text) <= 2 * END_CHARACTERS else f"{text[:END_CHARACTERS]}\n{text[-END_CHARACTERS:]}"
    stretches = (stretch.strip()[:SAMPLE_CHARACTERS] for stretch in re.split(SEAMS, ends))
    telling = [stretch for stretch in stretches if len(stretch) >= LEAST_SHARED_CHARACTERS]
    return list(dict.fromkeys([*telling[:2], *telling[-2:]]))


def quotes(request: LoggedRequest, units: Iterable[Unit]) -> bool:
    """Whether a request holds some of the text of these parts."""
    texts = [unit.part.text for unit in request.units.all if unit.part.kind != "tool_definition"]
    return any(sample in text for unit in units for sample in _samples_of(unit) for text in texts)


def quotable(request: LoggedRequest) -> list[Unit]:
    """What a call about a conversation would quote: its start, its latest parts or its reply."""
    said = [unit for unit in request.units.history if unit.part.kind != "system"]
    return [*said[:UNITS_SAMPLED], *said[UNITS_SAMPLED:][-UNITS_SAMPLED:], *request.reply]


def argument_texts(tool_call: Unit) -> Iterator[str]:
    """Each string among a tool call's arguments."""
    to_visit: list[Any] = [parsed(tool_call.part.text)]
    while to_visit:
        value = to_visit.pop()
        if isinstance(value, str):
            yield value.strip()
        elif isinstance(value, dict | list):
            to_visit += value.values() if isinstance(value, dict) else value


def _samples_of(unit: Unit) -> list[str]:
    return samples("\n".join(argument_texts(unit)) if unit.part.kind == "tool_call" else unit.part.text)
