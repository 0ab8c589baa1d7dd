"""Finds a conversation in structured text that no reader knows, so that it is not counted as one message.

Prose and source code also mention roles. So the text must open as data does, and its turns must make up most of it.
"""

import re
from typing import NamedTuple

from ctxtui.formats.embedded import yaml

CHARACTERS_SEARCHED = 1 << 21
# A conversation that starts within this many characters is what the text is about, however long its last turn.
PREAMBLE = 300

ASKS = r"user|human|you|customer|question|query|prompt"
ANSWERS = r"assistant|(?:chat)?bot|ai|model|agent|(?:chat)?gpt|claude|gemini|llm|answer|response|reply"
SUFFIX = r"(?:[ _-]?(?:message|msg|input|query|question|prompt|text|said|response|reply|output|answer))?"
ROLE = rf"(?:(?P<asks>{ASKS})|{ANSWERS}){SUFFIX}"
ROLE_KEY = r"(?:role|sender|speaker|author|from|who|type|source)"
QUOTE = r"""(?:\\*["']|&quot;)"""
ROLE_FIELD = rf"\b{ROLE_KEY}{QUOTE}?\s*[:=]\s*{QUOTE}?{ROLE}(?={QUOTE}|\s*[,}}\n])"
# Two words, or a block of text. One word after `user:` or `model:` is a setting.
SPEECH = r'''(?=[ \t]*(?:[|>][+-]?$|"""|[^\w\n]{0,12}(?:[^\W\d][^\s"<]{0,40} [^\W\d]|[^\0-~]{2})))'''
TIME = r"\d\d?:\d\d(?::\d\d)?"
# A page's styles and code are not its content, but data that a script holds may be.
STYLE_OR_CODE = r'(?is)<(style|svg|script)\b(?:(?!</\1|"role"|<\1).)*+</\1>'


class Structure(NamedTuple):
    opening: str
    turns: tuple[str, ...]
    """The ways in which it marks whose turn it is."""
    unless: str = "<example"
    """A prompt's examples are part of the prompt."""


STRUCTURES = {
    "XML or HTML": Structure(
        r"\s*<[?!a-z]",
        (
            rf"<{ROLE}(?: [^<>]{{0,200}})?>\s*(?:<[^<>]{{1,40}}>\s*)?{SPEECH}",
            rf"<{ROLE_KEY}>\s*{ROLE}\s*<",
            rf"""\bclass=["'](?:[\w -]{{0,80}}[ _-])?{ROLE}["' _-]""",
            rf">[^\w<>]{{0,4}}{ROLE}(?::|\s*</(?:b|strong|h\d|span|div|dt|td)>)",
            ROLE_FIELD,
        ),
    ),
    "log": Structure(
        rf"(?:.*\n){{0,3}}?.{{0,40}}{TIME}",
        (rf"{TIME}.{{0,80}}?(?<![\w/.]){ROLE}(?: ?\([^()\n]{{0,40}}\))?(?:\]:?| ?[:>|]){SPEECH}", ROLE_FIELD),
    ),
    "TOML": Structure(
        r"(?:\s*#.*\n)*\s*(?:[\w-]+ *=.*\n\s*)*\[\[?[\w.-]+\]\]?\s*\n",
        (rf"^{ROLE_KEY} *= *{QUOTE}?{ROLE}{QUOTE}?$", rf"^{ROLE} *={SPEECH}", rf"^\[\[(?:[\w-]+\.)*{ROLE}\]"),
    ),
    # A fence at the margin is Markdown's, after front matter.
    "YAML": Structure(yaml.OPENING, (ROLE_FIELD, rf"^[ -]+{ROLE}:{SPEECH}"), unless="<example|^```"),
    "text around JSON": Structure(
        r"""\s*"[\[{]|(?:.*\n){0,5}?(?:data: ?)?[\[{][\s\[{]*["']""",
        (ROLE_FIELD, rf"{QUOTE}{ROLE}{QUOTE} *:{SPEECH}"),
        unless=r"^(?:def|class|import|from|function|export) \w",
    ),
}


def conversation_structure(text: str) -> str | None:
    """The kind of structured text that this is, if it holds a conversation."""
    text = text[:CHARACTERS_SEARCHED]
    for name, (opening, turns, unless) in STRUCTURES.items():
        if re.match(opening, text[:4096], re.IGNORECASE) and not re.search(unless, text, re.MULTILINE):
            content = re.sub(STYLE_OR_CODE, "", text)
            if any(_takes_turns(turn, content) for turn in turns):
                return name
    return None


def _takes_turns(turn: str, text: str) -> bool:
    turns = list(re.finditer(turn, text, re.IGNORECASE | re.MULTILINE))
    if len({found["asks"] is None for found in turns}) < 2:
        return False
    first, last = turns[0].start(), turns[-1].start()
    # The last turn is taken to be as long as the others.
    length = (last - first) * len(turns) / (len(turns) - 1)
    return first < PREAMBLE or length > len(text) / 2
