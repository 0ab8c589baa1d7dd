"""A curl command, from documentation or a browser's "Copy as cURL". It is never run, and its headers are ignored."""

import re
from collections.abc import Iterator

from ctxtui.errors import InputError
from ctxtui.formats.wire.detect import request_api
from ctxtui.source.records import Record, values

COMMAND = (
    r"(?:\s*(?:#.*|```\w*|(?:export )?\w+=.*)\n)*\s*(?:[$%>] )?curl(?:\.exe)?\s+(?:[-\\^`'\"$]|https?:|localhost|\d)"
)
PIECE = r"""(?s)\$'((?:[^'\\]++|\\.)*+)'|'([^']*+)'|"((?:[^"\\]++|\\.)*+)"|\\(.)|([^\s'"\\$]++|\$)|(\s++)|(.)"""
HERE_DOCUMENT = r"""(?s)<<-?\s*['"]?(\w+)['"]?[^\n]*\n(.*?)\n\s*\1\b"""
DATA_OPTIONS = ("-d", "--data", "--data-raw", "--data-binary", "--data-ascii", "--json")
ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", "'": "'", '"': '"'}


def records(text: str, *, forced: bool) -> list[Record]:
    """The JSON that the command sends. A model that only the address names is added to it."""
    if not forced and not re.match(COMMAND, text[:4096]):
        return []
    if '^"' in text and re.search(r'(?:-d|--data[\w-]*) \^"', text):
        # cmd.exe escapes with a caret.
        text = re.sub(r"(?s)\^(.)", r"\1", text)
    found, url, is_data = [], "", False
    for line, word in _words(text):
        option, _, attached = word.partition("=")
        if is_data:
            found.append((url, *_body(word, line, text)))
        elif option in DATA_OPTIONS and attached:
            found.append((url, *_body(attached, line, text)))
        elif word.startswith("-d{"):
            found.append((url, *_body(word[2:], line, text)))
        elif re.match("https?://", word):
            url = word
        is_data = word in DATA_OPTIONS
    if not any(body.lstrip()[:1] in ("{", "[") for _, _, body in found):
        if forced or "/v1" in url:
            raise InputError("this curl command sends no JSON. Copy it again with its -d part.")
        return []
    return [
        Record(place, {"url": own_url or url, "request": value} if _is_request(value) else value)
        for own_url, line, body in found
        for place, value in values(body, line)
    ]


def _is_request(value: object) -> bool:
    return isinstance(value, dict) and request_api(value) is not None


def _body(word: str, line: int, text: str) -> tuple[int, str]:
    """The line and the text of the body that a data option gives, which may be a here-document."""
    if word.startswith(("@", "$(cat")):
        if here := re.search(HERE_DOCUMENT, text):
            return text.count("\n", 0, here.start(2)) + 1, here[2]
        raise InputError("this curl command takes its body from another file. Open that file.", line)
    return line, word


def _words(text: str) -> Iterator[tuple[int, str]]:
    """As a shell splits them, with the line of each. shlex does not know the $'…' that browsers write."""
    pieces: list[str] = []
    line = first_line = 1
    for match in re.finditer(PIECE, re.sub(r"(?m)^(?:#|```).*", "", text) + " "):
        escaping, literal, quoted, escaped, plain, space, unclosed = match.groups()
        if space or escaped == "\n":
            if pieces:
                yield first_line, "".join(pieces)
            pieces = []
        elif unclosed:
            # The command was cut off, and its JSON will say so.
            yield line, "".join(pieces) + match.string[match.end() :]
            return
        else:
            first_line = first_line if pieces else line
            if escaping is not None:
                pieces.append(re.sub(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", _unescaped, escaping))
            else:
                pieces.append(literal or escaped or plain or re.sub(r'\\([$`"\\])', r"\1", quoted or ""))
        line += match[0].count("\n")


def _unescaped(match: re.Match[str]) -> str:
    return chr(int(match[1][1:], 16)) if len(match[1]) > 1 else ESCAPES.get(match[1], match[0])
