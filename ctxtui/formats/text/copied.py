"""Undoes what copying from a browser, a terminal or a Markdown page does to a conversation."""

import re
from collections.abc import Callable

COLOURS = r"\x1b\[[0-9;:?]*[A-Za-z]|\x1b\(B"
FENCED = r"(?s)\s*(`{3,}+|~{3,}+)[^`\n]*\n(.*?\n?) {0,3}\1\s*"
# No-break and other fixed spaces, and marks of no width.
ODD_SPACES = {
    **dict.fromkeys("\xa0\u2002\u2003\u2007\u2009\u202f", " "),
    **dict.fromkeys("\u200b\u200e\u2060\ufeff", ""),
}


def as_written(text: str, labelled: Callable[[str], int]) -> str:
    """The text, with only those repairs after which `labelled` finds more of it to be labels.

    A no-break space in a message is really sent, so it stays unless the labels have them too.
    """
    versions = [text]
    for repair in (without_colours, _with_plain_spaces, unfenced):
        versions += [repaired for version in versions if (repaired := repair(version)) != version]
    best = max(versions, key=labelled) if len(versions) > 1 else text
    # A browser that kept no ordinary space changed them all.
    return best if " " in best else _with_plain_spaces(best)


def without_colours(text: str) -> str:
    return re.sub(COLOURS, "", text) if "\x1b" in text else text


def _with_plain_spaces(text: str) -> str:
    if not text.isascii():
        for odd, plain in ODD_SPACES.items():
            text = text.replace(odd, plain)
    return text


def unfenced(text: str) -> str:
    fenced = re.fullmatch(FENCED, text) if text[-80:].rstrip().endswith(("```", "~~~")) else None
    return fenced[2] if fenced else text
