"""A prompt that a chat template has already rendered. Its markers become messages again."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from ctxtui.formats.exchanges import parsed
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire.common import ROLES, TEXT_KINDS, as_object, as_text
from ctxtui.transcript import Message, Part, Role


class Dialect(NamedTuple):
    header: str
    """Opens a message. Its first group is the role."""
    ending: str


DIALECTS = (
    Dialect(r"<\|im_start\|>(\w*)(?:<\|im_sep\|>|\n| |\Z)", r"<\|im_end\|>"),
    Dialect(r"<\|(?:start_header_id|header_start)\|>(\w+)<\|(?:end_header_id|header_end)\|>\n{0,2}",
            r"<\|eo[tm](?:_id)?\|>"),
    Dialect(r"<\|start\|>([\w.]*)((?:[^<]|<\|c\w+\|>){0,200})(?:<\|message\|>|\Z)", r"<\|(?:end|call|return)\|>"),
    Dialect(r"<start_of_turn>(\w+)\n?", "<end_of_turn>"),
    Dialect(r"<\|turn>(\w+)\n?", r"<turn\|>"),
    Dialect(r"<\|(system|user|assistant)\|>\n?", r"<\|end(?:oftext)?\|>|</s>"),
    Dialect(r"<｜(User|Assistant)｜>", "<｜end▁of▁sentence｜>"),
    Dialect(r"\[(INST|/INST|SYSTEM_PROMPT)\] ?", r" ?</s>|\[/SYSTEM_PROMPT\]| \Z"),
)  # fmt: skip
START = r"\s*(?:<\|begin_of_text\|>|<\|startoftext\|>|<bos>|<s> ?|(<｜begin▁of▁sentence｜>))*"
SPEAKERS: dict[str, Role] = {**ROLES, "inst": "user", "/inst": "assistant", "system_prompt": "system"}
INLINE = (
    r"(?s)<think>\n?(.*?)\n?</think>\s*"
    r"|\s?<tool_call>\s*(.*?)\s*</tool_call>|\s?<tool_response>\n?(.*?)\n?</tool_response>"
)


def recognizes(text: str) -> bool:
    """Text that only mentions a marker does not start with one."""
    return _dialect(text) is not None


def read(text: str, reading: Reading) -> None:
    dialect, start = _dialect(text) or (next((d for d in DIALECTS if re.search(d.header, text)), DIALECTS[0]), 0)
    thread = reading.conversation()
    thread.converse(_messages(text[start:], dialect))


def _dialect(text: str) -> tuple[Dialect, int] | None:
    start = re.match(START, text)
    assert start
    for dialect in DIALECTS:
        # DeepSeek puts its system prompt before any header.
        header = re.compile(dialect.header)
        if header.search(text) if start[1] else header.match(text, start.end()):
            return dialect, start.end()
    return None


def _messages(text: str, dialect: Dialect) -> Iterator[Message]:
    headers = list(re.finditer(dialect.header, text))
    if preamble := text[: headers[0].start() if headers else None].strip():
        yield _message("system", preamble)
    waiting: list[str] = []
    for header, after in pairwise([*headers, None]):
        assert header
        content, *closed = re.split(dialect.ending, text[header.end() : after.start() if after else None], maxsplit=1)
        name, details = header[1].lower(), header[2] if header.re.groups > 1 else ""
        role = SPEAKERS.get(name, "tool" if details or "." in name else "user")
        if not after and not closed and not re.sub(r"</?think>|<\|start\|>|<\|im_start\|>", "", content).strip():
            return
        if recipient := re.search(r"to=(?:functions\.)?([\w.]+)", details) if role == "assistant" else None:
            waiting.append(f"call_{header.start()}")
            yield Message(role, [Part("tool_call", content, recipient[1], waiting[-1])])
        elif role == "assistant" and "analysis" in details:
            yield Message(role, [Part("thinking", content)])
        elif role == "tool":
            call_id = waiting.pop(0) if waiting else ""
            yield Message(
                role, [Part("tool_result", content, name.removeprefix("functions.") if "." in name else "", call_id)]
            )
        elif system := re.match(r"(?s)<<SYS>>\n(.*?)\n<</SYS>>\n*", content):
            yield from (_message("system", system[1]), _message(role, content[system.end() :]))
        else:
            yield from _with_inline_parts(role, content, waiting, header.start())


def _message(role: Role, text: str) -> Message:
    return Message(role, [Part(TEXT_KINDS[role], text)], {"role": role, "content": text})


def _with_inline_parts(role: Role, text: str, waiting: list[str], place: int) -> Iterator[Message]:
    """Qwen and Hermes put thinking, calls and results in tags inside a message."""
    closed = max(text.rfind("</think>"), text.rfind("</tool_"))
    parts, done = [], 0
    tags = role != "system" and closed >= 0 and text.count("<t") <= 2 * text.count("</t") + 8
    for match in re.finditer(INLINE, text) if tags else ():
        thought, call, result = match.groups()
        function = as_object(parsed(call))
        if (role == "assistant") == (result is not None) or (call is not None and "name" not in function):
            continue
        if said := text[done : match.start()]:
            parts.append(Part(TEXT_KINDS[role], said))
        done = match.end()
        if result is not None:
            yield Message("tool", [Part("tool_result", result, "", waiting.pop(0) if waiting else "")])
        elif function:
            waiting.append(f"call_{place + done}")
            arguments = re.search(r'(?s)"arguments":\s*(.*)\}\Z', call)
            spelt = arguments[1] if arguments and parsed(arguments[1]) == function.get("arguments") else None
            parts.append(
                Part("tool_call", spelt or as_text(function.get("arguments")), as_text(function["name"]), waiting[-1])
            )
        elif thought.strip():
            parts.append(Part("thinking", thought))
    if not done:
        yield _message(role, text)
    elif parts or text[done:].strip():
        yield Message(role, [*parts, Part(TEXT_KINDS[role], text[done:])] if text[done:] else parts)
