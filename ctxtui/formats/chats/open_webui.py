"""Open WebUI's JSON export: one chat or all of them, each a tree of messages."""

import re
from collections.abc import Callable, Iterator
from html import unescape
from typing import Any

from ctxtui.errors import InputError
from ctxtui.formats.chats.trees import ChatNode, add_chain, write_tree
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import media, openai_chat, openai_responses
from ctxtui.formats.wire.common import (
    as_count,
    as_list,
    as_name,
    as_object,
    as_text,
    checked_object,
    first_object,
    object_field,
    objects_field,
    role_of,
    seconds,
    tool_call,
    type_of,
)
from ctxtui.formats.wire.usage import read_usage
from ctxtui.transcript import Message, Part, Request, Usage

NOTE = (
    "Open WebUI's export lacks the model's own system prompt and tools, and what was retrieved from files or the web."
)
DETAILS = r'(?s)<details type="(reasoning|tool_calls)"([^<>]*)>((?:(?!<details ).)*?)</details>\n*'


def recognizes(record: Any) -> bool:
    return isinstance(as_object(_chat(first_object(record)).get("history")).get("messages"), dict)


def reader(reading: Reading) -> Callable[[Any], None]:
    def conversation(record: Any) -> None:
        chat = _chat(checked_object(record, "a chat"))
        history = object_field(chat, "history")
        raws = {name: checked_object(raw, "a message") for name, raw in object_field(history, "messages").items()}
        if not raws:
            listed = enumerate(objects_field(chat, "messages"))
            raws = {str(number): {**raw, "parentId": str(number - 1)} for number, raw in listed}
        if any("content_list" in raw for raw in raws.values()):
            raise InputError("this is an export of Qwen Chat, a format that ctxtui does not read.")
        nodes: dict[str, ChatNode] = {}
        for name, raw in raws.items():
            # The server leaves stubs with only a status behind when a message is deleted in mid-reply.
            if "role" in raw or raw.get("content"):
                add_chain(nodes, name, _nodes(raw))
        settings = as_object(chat.get("params"))
        thread = reading.conversation()
        thread.title = as_text(chat.get("title") or record.get("title"))
        thread.model = as_name(next(iter(as_list(chat.get("models"))), None))
        thread.window = as_count(settings.get("num_ctx")) or None
        thread.request = Request(output_cap=as_count(settings.get("max_tokens")))
        thread.notes.append(NOTE)
        if system := as_text(settings.get("system") or chat.get("system")):
            thread.add(Message("system", [Part("system", system)]))
        current = as_name(history.get("currentId"))
        write_tree(thread, nodes, current if current in nodes else _deepest(raws))

    def read(record: Any) -> None:
        if record != []:
            reading.each(record, conversation, "chat")

    return read


def _chat(record: dict[str, Any]) -> dict[str, Any]:
    return as_object(record.get("chat")) or record


def _deepest(raws: dict[str, dict[str, Any]]) -> str | None:
    """The end of the longest branch, and of equals the latest."""
    children: dict[str | None, list[str]] = {}
    for name, raw in raws.items():
        parent = as_name(raw.get("parentId"))
        children.setdefault(parent if parent in raws else None, []).append(name)
    level, last = children.get(None, []), None
    while level:
        last = level[-1]
        level = [child for name in level for child in children.get(name, ())]
    return last


def _nodes(raw: dict[str, Any]) -> list[ChatNode]:
    role, parent = role_of(raw.get("role")), as_name(raw.get("parentId"))
    if role != "assistant":
        text = openai_chat.message({"role": role, "content": raw.get("content")}).parts
        return [ChatNode(parent, [Message(role, [*text, *map(_file, objects_field(raw, "files"))])])]
    model, output = as_name(raw.get("model")), objects_field(raw, "output")
    # Newer versions keep the reply as Responses items, and `content` is only their rendering.
    messages = list(map(openai_responses.message, output)) or list(_rendered(as_text(raw.get("content"))))
    nodes, time = [ChatNode(parent, ())], seconds(raw.get("timestamp"))
    for message in messages:
        is_stripped = not output and message.parts[0].kind == "thinking"
        nodes.append(ChatNode(None, [message], model, is_sent_again=not is_stripped, time=time))
    has_several_calls = any(message.role == "tool" for message in messages)
    usage = _usage(as_object(raw.get("usage") or raw.get("info")), has_several_calls)
    return [*nodes, ChatNode(None, (), model, usage)]


def _file(file: dict[str, Any]) -> Part:
    if type_of(file) == "image" or as_text(file.get("content_type")).startswith("image/"):
        return media.image(file.get("url"))
    name = as_text(file.get("name"))
    # Unless a file is sent whole, the model got only the passages that were retrieved.
    text = as_text(as_object(as_object(file.get("file")).get("data")).get("content"))
    return Part("document", text if file.get("context") == "full" else "", name)


def _rendered(content: str) -> Iterator[Message]:
    """A reply's text, with its reasoning and tool calls in `<details>` elements."""
    done = 0
    for match in re.finditer(DETAILS, content):
        yield from _said(content[done : match.start()])
        done = match.end()
        body = match[3].partition("</summary>")[2] or match[3]
        if match[1] == "reasoning":
            yield Message("assistant", [Part("thinking", unescape(re.sub(r"(?m)^(?:>|&gt;) ?", "", body)).strip())])
            continue
        fields = {key: unescape(value) for key, value in re.findall(r' (\w+)="([^"]*)"', match[2])}
        call_id = fields.get("id") or f"call_{match.start()}"
        yield Message("assistant", [tool_call(fields.get("name"), fields.get("arguments"), call_id)])
        yield Message("tool", [Part("tool_result", fields.get("result") or unescape(body).strip(), call_id=call_id)])
    yield from _said(content[done:])


def _said(text: str) -> Iterator[Message]:
    if text.strip():
        yield Message("assistant", [Part("assistant", text)])


def _usage(raw: dict[str, Any], has_several_calls: bool) -> Usage | None:
    """The provider's own figures, which are Ollama's or in one of OpenAI's two shapes."""
    if has_several_calls:
        # `input_tokens` and the details add up the reply's calls. If `prompt_tokens` differs, it is the last call's.
        prompt = as_count(raw.get("prompt_tokens"))
        return Usage(prompt) if prompt and prompt != raw.get("input_tokens") else None
    if not raw.get("prompt_tokens") and (prompt := as_count(raw.get("prompt_eval_count"))):
        return Usage(prompt, as_count(raw.get("eval_count")))
    return read_usage(raw or None)
