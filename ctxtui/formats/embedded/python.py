"""What `print(messages)` or a logger leaves: a Python repr or JSON, perhaps behind a prefix. Nothing is evaluated."""

import ast
import base64
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from ctxtui.errors import InputError
from ctxtui.formats.registry import recognize_json
from ctxtui.formats.wire.detect import APIS
from ctxtui.source.records import JSON_DECODER, Record, values

CLASS = r"(?:[A-Z]\w{0,40})?(?:Message|MessageChunk|Request|Response|Completion|PromptValue)\("
PAYLOAD = rf"""\[[\s\[]{{0,64}}+(?:\{{\s*["']|\(["'](?:system|user|human)|{CLASS})|\{{\s*["']|\b{CLASS}"""
TOKEN = (
    r"""(?s)('''.*?'''|\"\"\".*?\"\"\"|'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+")|([\[{(])|([\]})])"""
    r"""|<[\w.]+: ('[^'\n]*'|\d+)>|(<[^<>\n]{1,200}>)|(["']|\n(?=[^\s\[\]{}()"']))"""
)
LOG_PREFIX = r"\d\d:\d\d:\d\d|\b(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR)\b|level=|\[(?:debug|info)"
ABOUT_MESSAGES = r"""["'](?:role|messages)["']|Message\("""
SPEAKER_LABEL = r"(?i)\s*(?:system|user|human):"
RESPONSE_MARKS = ("choices", "usage", "candidates", "done", "response")
PAYLOADS_TRIED = 2000
OPENING = r"\s*(?:(?:```\w*|//.*)\n\s*)*"
NAMES = {"null": None, "true": True, "false": False, "nan": None, "inf": None, "NOT_GIVEN": None, "Omit": None}
LANGCHAIN = r"(Human|AI|System|Tool|Function|Remove)Message(?:Chunk)?"


class Payload(NamedTuple):
    """A value found in the text."""

    record: Record
    length: int
    logged: bool
    """It stands behind a log prefix, or opens the text."""


def records(text: str, *, forced: bool) -> list[Record]:
    """The logged requests or messages. Prose or source code that merely quotes a request gives none."""
    if not forced and re.match(SPEAKER_LABEL, text[:200]):
        return []
    opening = text[:4096].lstrip()
    if (
        re.match(r"(?:\[\s*)?\{[^{%]", opening)
        and not re.match(PAYLOAD, opening)
        and re.search(ABOUT_MESSAGES, opening)
    ):
        # This is JSON that is broken at its very start. Parsing it raises an error with the place.
        return list(values(text, 1))
    found = ((payload, recognize_json(payload.record.value)) for payload in _payloads(text))
    payloads = list(islice(found, PAYLOADS_TRIED))
    if any(format for _, format in payloads):
        payloads += found
    known = [payload for payload, format in payloads if format]
    if forced or any(payload.logged for payload in known) or 2 * sum(payload.length for payload in known) > len(text):
        only_requests = all(format in APIS for _, format in payloads if format)
        return [
            payload.record
            for payload, format in payloads
            if format or not only_requests or _is_response_or_error(payload.record.value)
        ]
    return [
        payload.record for payload, _ in payloads if payload.logged and isinstance(payload.record.value, InputError)
    ]


def _is_response_or_error(value: Any) -> bool:
    """Of the other values that a program logs beside its requests, only these are read."""
    return isinstance(value, InputError) or (isinstance(value, dict) and not value.keys().isdisjoint(RESPONSE_MARKS))


def _payloads(text: str) -> Iterator[Payload]:
    """Each value that opens as messages do. A broken one is given as its error, if it mentions messages."""
    pattern = re.compile(PAYLOAD)
    done = counted = line_start = 0
    line, line_end = 1, -1
    opening = lead.end() if (lead := re.match(OPENING, text)) else 0
    while match := pattern.search(text, done):
        start = match.start()
        line += text.count("\n", counted, start)
        counted, first_on_line = start, start > line_end
        if first_on_line:
            line_start, line_end = text.rfind("\n", 0, start) + 1, _line_end(text, start)
        value, done = _parsed(text, start, line_end if first_on_line else start)
        if isinstance(value, InputError):
            if not re.search(ABOUT_MESSAGES, text[start:done]):
                continue
            column = value.column + (start - line_start if value.line == 1 else 0)
            value = InputError(value.cause, line + value.line - 1, column)
        logged = start == opening or re.search(LOG_PREFIX, text[line_start : min(start, line_start + 200)]) is not None
        yield Payload(Record(line, value), done - start, logged)


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end


def _parsed(text: str, start: int, line_end: int) -> tuple[Any, int]:
    """The value at `start`, or its InputError, and where it ends."""
    try:
        value, length = JSON_DECODER.raw_decode(text[start:line_end])
        return value, start + length
    except (ValueError, RecursionError):
        source, end = _source(text, start)
    try:
        return next(values(text[start:end], 1)).value, end
    except InputError as error:
        as_json = error
    if re.match(r'[\s\[]*\{\s*"', source) and not re.search(r"\b(?:None|True|False)\b|[\w]\(|: '", source):
        return as_json, end
    return _from_repr(source), end


def _from_repr(source: str) -> Any:
    """The value that a Python expression spells out, or its InputError."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _messages_in_pairs(_value(ast.parse(source, mode="eval").body))
    except SyntaxError as error:
        cause = f"broken Python repr: {error.msg.partition(' (')[0]}. If a logger cut it off, log json.dumps of it."
        return InputError(cause, error.lineno or 1, error.offset or 0)
    except (ValueError, RecursionError, MemoryError):
        return InputError("this is Python code, not a printed value. Print the messages, and open that.", 1)


def _source(text: str, start: int) -> tuple[str, int]:
    """The text up to the bracket that closes the first, with reprs such as <Role.USER: 'user'> made into literals."""
    pieces, depth, done, end = [], 0, start, len(text)
    for token in re.compile(TOKEN).finditer(text, start):
        _, opens, closes, member, other, stop = token.groups()
        if opens:
            depth += 1
        elif closes:
            depth -= 1
        if member or other:
            pieces += [text[done : token.start()], member or "None"]
            done = token.end()
        elif stop or (closes and depth <= 0):
            end = token.end() if closes else _line_end(text, token.start())
            break
    return "".join([*pieces, text[done:end]]), end


def _value(node: ast.expr | None) -> Any:
    """A literal or a constructor call as JSON. Raises ValueError for any other expression."""
    match node:
        case ast.Constant(value=bytes(data)):
            return base64.b64encode(data).decode()
        case ast.Constant(value=str() | int() | float() | None as constant):
            return constant
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return [_value(item) for item in items]
        case ast.Dict(keys=keys, values=items):
            return {str(_value(key)): _value(item) for key, item in zip(keys, items, strict=True)}
        case ast.Name(id=name) if name in NAMES:
            return NAMES[name]
        case ast.Attribute(attr=name):
            return name
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=arguments, keywords=keywords):
            fields = {key.arg: value for key in keywords if key.arg and (value := _value(key.value)) is not None}
            return _instance(name, [_value(argument) for argument in arguments], fields)
    raise ValueError


def _instance(name: str, arguments: list[Any], fields: dict[str, Any]) -> Any:
    """An object as its library would have written it in JSON."""
    first = arguments[0] if arguments else None
    if match := re.fullmatch(LANGCHAIN, name):
        return {"content": first, **fields, "type": match[1].lower()}
    if name in ("ModelRequest", "ModelResponse"):
        return {**fields, "kind": name.removeprefix("Model").lower()}
    if name.endswith("Part") and name != "Part":
        return {"part_kind": re.sub("(?<=.)(?=[A-Z])", "-", name.removesuffix("Part")).lower(), **fields}
    return fields or first


def _messages_in_pairs(value: Any) -> Any:
    """LangChain also takes ("human", "Hello")."""
    if not isinstance(value, list) or not value:
        return value
    pairs = all(isinstance(item, list) and len(item) == 2 and isinstance(item[0], str) for item in value)
    return [{"role": role, "content": content} for role, content in value] if pairs else value
