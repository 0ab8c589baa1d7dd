"""A prompt that a chat template has already rendered. Its markers become messages again."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ctxtui.formats.reading import Reading
from ctxtui.formats.text.copied import as_written
from ctxtui.formats.wire.common import ROLES, TEXT_KINDS, as_object, as_text, parsed
from ctxtui.transcript import Message, Part, Request, Role


class Markers(NamedTuple):
    """The regular expressions for what one family of templates puts around a message."""

    header: str
    """Opens a message. Its first group is the role."""
    ending: str


TEMPLATES = (
    Markers(r"<\|im_start\|>(\w*)(?:<\|im_sep\|>|\n| |\Z)", r"<\|im_end\|>"),
    Markers(r"<\|(?:start_header_id|header_start)\|>(\w+)<\|(?:end_header_id|header_end)\|>\n{0,2}",
            r"<\|eo[tm](?:_id)?\|>"),
    Markers(r"<\|start\|>([\w.]*)((?:[^<]|<\|c\w+\|>){0,200})(?:<\|message\|>|\Z)", r"<\|(?:end|call|return)\|>"),
    Markers(r"<start_of_turn>(\w+)\n?", "<end_of_turn>"),
    Markers(r"<\|turn>(\w+)\n?", r"<turn\|>"),
    Markers(r"<\|(system|user|assistant)\|>\n?", r"<\|end(?:oftext)?\|>|</s>"),
    Markers(r"<｜(User|Assistant)｜>", "<｜end▁of▁sentence｜>"),
    Markers(r"\[(INST|/INST|SYSTEM_PROMPT)\] ?", r" ?</s>|\[/SYSTEM_PROMPT\]| \Z"),
)  # fmt: skip
START = r"\s*(?:<\|begin_of_text\|>|<\|startoftext\|>|<bos>|<s> ?|(<｜begin▁of▁sentence｜>))*"
SPEAKERS: dict[str, Role] = {**ROLES, "inst": "user", "/inst": "assistant", "system_prompt": "system"}
INLINE = (
    r"(?s)<think>\n?((?:(?!<think>).)*?)\n?</think>\n*|\n?<tool_call>\n?((?:(?!<tool_call>).)*?)\n?</tool_call>"
    r"|\n?<tool_response>\n?((?:(?!<tool_response>).)*?)\n?</tool_response>"
)


def recognizes(text: str) -> bool:
    """Text that only mentions a marker does not start with one."""
    return _opening_markers(as_written(text, _header_characters)) is not None


def read(text: str, reading: Reading) -> None:
    text = as_written(text, _header_characters)
    markers, start = _opening_markers(text) or (_markers_anywhere(text), 0)
    messages, tail = _framed(text, _located(text, start, markers))
    thread = reading.conversation()
    marker = re.search(r"<[^<>]+>|\[\w+\]", text[start:])
    # A text that ends in an open message is all prompt. Otherwise its last messages are the reply.
    closed = not re.sub(markers.ending, "", tail).strip() and bool(re.search(markers.ending, tail))
    end = len(messages)
    while end and messages[end - 1].role == "assistant":
        end -= 1
    if closed and end < len(messages):
        tail = messages[end].parts[0].raw["before"]
    thread.request = Request("rendered", {"marker": marker[0] if marker else "", "tail": tail})
    if closed:
        thread.converse(messages)
    else:
        thread.converse(messages[:end])
        for message in messages[end:]:
            thread.add(message)


def _framed(text: str, located: Iterable[tuple[int, Message]]) -> tuple[list[Message], str]:
    """The messages, each part with the template's text before it, and the template's text after the last."""
    messages, done = [], 0
    for start, message in located:
        parts = []
        for part in message.parts:
            found = max(done, text.find(part.text, max(start, done)))
            parts.append(part._replace(raw={"before": text[done:found]}))
            done = found + len(part.text)
        messages.append(message._replace(parts=parts))
    return messages, text[done:]


def _opening_markers(text: str) -> tuple[Markers, int] | None:
    """The markers with which the text opens, and where it starts after any begin-of-text token."""
    start = re.match(START, text)
    assert start
    for markers in TEMPLATES:
        # DeepSeek puts its system prompt before any header.
        header = re.compile(markers.header)
        if header.search(text) if start[1] else header.match(text, start.end()):
            return markers, start.end()
    return None


def _header_characters(text: str) -> int:
    """How much of the text is headers. Harmony's are measured without their details, which can hold anything."""
    opening = _opening_markers(text)
    if opening is None:
        return 0
    headers = re.finditer(opening[0].header, text)
    return sum(1 + len(header[0]) - (len(header[2]) if header.re.groups > 1 else 0) for header in headers)


def _markers_anywhere(text: str) -> Markers:
    return next((markers for markers in TEMPLATES if re.search(markers.header, text)), TEMPLATES[0])


def _located(text: str, start: int, markers: Markers) -> Iterator[tuple[int, Message]]:
    """Each message, and where its content starts."""
    headers = list(re.compile(markers.header).finditer(text, start))
    if preamble := text[start : headers[0].start() if headers else None].strip():
        yield start, _message("system", preamble)
    waiting: deque[str] = deque()
    for header, after in zip(headers, [*headers[1:], None], strict=False):
        content, *closed = re.split(markers.ending, text[header.end() : after.start() if after else None], maxsplit=1)
        if after or closed or re.sub(r"</?think>", "", content).strip():
            yield from ((header.end(), message) for message in _messages(header, content, waiting))


def _messages(header: re.Match[str], content: str, waiting: deque[str]) -> Iterator[Message]:
    """The messages under one header. `waiting` holds the ids of the tool calls that have no result yet."""
    name = header[1].lower()
    details = header[2] if header.re.groups > 1 else ""
    role = SPEAKERS.get(name, "tool" if details or "." in name else "user")
    if role == "assistant" and (recipient := re.search(r"to=(?:functions\.)?([\w.]+)", details)):
        waiting.append(f"call_{header.start()}")
        yield Message(role, [Part("tool_call", content, recipient[1], waiting[-1])])
    elif role == "assistant" and "analysis" in details:
        yield Message(role, [Part("thinking", content)])
    elif role == "tool":
        yield _result(content, waiting)
    elif system := re.match(r"(?s)<<SYS>>\n(.*?)\n<</SYS>>\n*", content):
        yield from (_message("system", system[1]), _message(role, content[system.end() :]))
    else:
        yield from _with_inline_parts(role, content, waiting, header.start())


def _result(text: str, waiting: deque[str]) -> Message:
    return Message("tool", [Part("tool_result", text, call_id=waiting.popleft() if waiting else "")])


def _message(role: Role, text: str) -> Message:
    return Message(role, [Part(TEXT_KINDS[role], text)], {"role": role, "content": text})


def _with_inline_parts(role: Role, text: str, waiting: deque[str], place: int) -> Iterator[Message]:
    """Qwen and Hermes put thinking, calls and results in tags inside a message."""
    parts, done = [], 0
    for match in re.finditer(INLINE, text) if role != "system" and "</t" in text else ():
        thought, call, result = match.groups()
        function = as_object(parsed(call))
        # Thinking and calls count only in the assistant's messages, and results only in the others.
        is_misplaced = (role == "assistant") == (result is not None)
        if is_misplaced or (call is not None and "name" not in function):
            continue
        if before := text[done : match.start()]:
            parts.append(Part(TEXT_KINDS[role], before))
        done = match.end()
        if result is not None:
            yield _result(result, waiting)
        elif function:
            waiting.append(f"call_{place + done}")
            arguments = re.search(r'(?s)"arguments":\s*(.*)\}\Z', call)
            written = arguments[1] if arguments and parsed(arguments[1]) == function.get("arguments") else call
            parts.append(Part("tool_call", written, as_text(function["name"]), waiting[-1]))
        elif thought.strip():
            parts.append(Part("thinking", thought))
    if not done:
        yield _message(role, text)
    elif parts or text[done:].strip():
        yield Message(role, [*parts, Part(TEXT_KINDS[role], text[done:])] if text[done:] else parts)
