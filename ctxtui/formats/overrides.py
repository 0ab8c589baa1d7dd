"""What the user adds to a conversation: a system prompt, tools, documents and a next message."""

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from ctxtui.errors import InputError
from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.documents import splitter
from ctxtui.formats.reading import WRONG_SHAPE, as_input_error
from ctxtui.formats.wire.common import as_object
from ctxtui.formats.wire.detect import wire
from ctxtui.formats.wire.exchanges import find_exchange
from ctxtui.formats.wire.media import with_inline_images
from ctxtui.source.files import chunks, opened, read_text
from ctxtui.source.records import values
from ctxtui.transcript import Message, Part, in_order, whole_characters


class OverrideOptions(NamedTuple):
    system: Path | None = None
    tools: Path | None = None
    request: Path | None = None
    """A captured request whose system prompt and tools are used, unless they are given themselves."""
    docs: tuple[Path, ...] = ()
    split: str | None = None

    @property
    def files(self) -> list[Path]:
        return [file for file in (self.system, self.tools, self.request, *self.docs) if file]


class Overrides(NamedTuple):
    standing: Sequence[Message] = ()
    """In every call."""
    next_parts: Sequence[Part] = ()
    """In the next call, as one user message."""
    split: str | None = None

    @property
    def make_a_conversation(self) -> bool:
        return bool(self.standing or self.next_parts)

    def with_message(self, message: str | None) -> "Overrides":
        if message is None:
            return self
        return self._replace(next_parts=[*self.next_parts, Part("user", whole_characters(message))])

    def onto(self, builder: ThreadBuilder) -> ThreadBuilder:
        if not self.make_a_conversation:
            return builder
        builder = builder.fork()
        builder.bare = False
        if self.next_parts:
            builder.add(Message("user", self.next_parts))
        return builder


def read_overrides(options: OverrideOptions) -> Overrides:
    system, tools, request, docs, split = options
    splitter(split)
    instructions, definitions = _captured(request) if request else ([], [])
    if request and not instructions and not definitions:
        raise InputError("there is no request with a system prompt or tools in it.", file=str(request))
    standing = [*(_system(system) if system else instructions), *(_tools(tools) if tools else definitions)]
    parts = [part for doc in docs for part in with_inline_images(Part("document", read_text(doc), doc.name))]
    return Overrides(standing, parts, split)


def _system(path: Path) -> list[Message]:
    text = read_text(path)
    if _may_be_a_request(text):
        instructions, _ = _captured(path, text)
        if not instructions:
            raise InputError("this request has no system prompt.", file=str(path))
        return instructions
    return [Message("system", [Part("system", text)])]


def _tools(path: Path) -> list[Message]:
    text = read_text(path)
    if _may_be_a_request(text):
        _, definitions = _captured(path, text)
        if not definitions:
            raise InputError("this request has no tools.", file=str(path))
        return definitions
    try:
        tools = [tool for _, value in values(text, 1) for tool in _listed_tools(value)]
        body = {"tools": tools, "toolConfig": {"tools": tools}, "messages": [], "contents": []}
        keys = {key for tool in tools for key in as_object(tool)}
        declared = not keys.isdisjoint(("functionDeclarations", "function_declarations"))
        return list(
            wire("gemini" if declared else "bedrock" if "toolSpec" in keys else "openai-chat").prompt(body).messages
        )
    except (InputError, *WRONG_SHAPE) as error:
        fault = as_input_error(error, "as tool definitions")
        raise InputError(fault.cause, fault.line, fault.column, str(path)) from None


def _listed_tools(value: Any) -> list[Any]:
    """One definition, a list of them, or an MCP server's answer to tools/list."""
    if isinstance(value, dict):
        value = (as_object(value.get("result")) or value).get("tools", value)
    return value if isinstance(value, list) else [value]


def _may_be_a_request(text: str) -> bool:
    """A system prompt can be JSON too, and a tool can have a parameter called `messages`."""
    if text.lstrip().startswith("curl "):
        return True
    try:
        first = next(values(text, 1), None) if text.lstrip().startswith(("{", "[")) else None
    except InputError:
        return re.match(r'\s*\{\s*"(?:model|messages|system|max_tokens|contents|instructions)"', text) is not None
    return first is not None and (
        find_exchange(first.value) is not None or "entries" in as_object(as_object(first.value).get("log"))
    )


def _captured(path: Path, text: str | None = None) -> tuple[list[Message], list[Message]]:
    """The instructions and the tools. Of several conversations the agent's own has the most, and side calls little."""
    from ctxtui.formats.parser import Parser

    parser = Parser(str(path), None, Overrides())
    if text is None:
        with opened(path) as file:
            for data in chunks(file):
                parser.feed(data)
    else:
        parser.feed(whole_characters(text).encode())
    parser.finish()
    openings = [
        list(takewhile(lambda block: block.standing, in_order(thread.blocks, thread.calls[0].added)))
        for thread in parser.transcript().conversations
    ]
    blocks = max(openings, key=lambda opening: sum(len(block.text) for block in opening), default=[])
    messages = {id(block.message): block.message for block in blocks if block.name != "response schema"}.values()
    definitions = [message for message in messages if message.parts[0].kind == "tool_definition"]
    return [message for message in messages if message not in definitions], definitions
