"""The turns of a VS Code chat. Copilot's metadata has what was sent; without it, what was shown has to serve."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ctxtui.errors import InputError
from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.injected import summary
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import media
from ctxtui.formats.wire.common import (
    as_count,
    as_list,
    as_name,
    as_object,
    as_text,
    checked_object,
    content_items,
    joined_text,
    list_field,
    merged_result,
    objects_field,
    seconds,
    tool_call,
)
from ctxtui.transcript import Message, Part, Usage

Raw = dict[str, Any]
NOTE = "VS Code saves neither the system prompt nor the tools, and at most one prompt size for each turn."
SHOWN_NOTE = "Some turns are saved only as they were shown, without attached files, tool arguments or tool results."
RESULTS_NOTE = "The results of some tool calls are not in the file."
# Copilot wraps what the user typed and attached in these. The rest of the message is its own.
USERS_OWN = r"(?ms)^(<attachments>\n(?:(?!^<attachments>).)*?^</attachments>\n*|<(?:userRequest|prompt|user_query)>.*)"


def write_session(reading: Reading, session: Raw) -> None:
    requests = list_field(session, "requests")
    thread = reading.conversation()
    thread.title = as_text(session.get("customTitle"))
    thread.notes.append(NOTE)
    turns = _Turns(thread, [_metadata(as_object(request)) for request in requests])
    reading.each(requests, turns.write, "turn")
    # The limit is saved only for the model that the input box has selected.
    selected = as_object(as_object(session.get("inputState")).get("selectedModel"))
    if requests and selected.get("identifier") == as_object(requests[-1]).get("modelId"):
        thread.window = as_count(as_object(selected.get("metadata")).get("maxInputTokens")) or None


class _Turns:
    """Writes turns in order. A turn's results and summaries can be saved with a later one, so all are gathered."""

    def __init__(self, thread: ThreadBuilder, metadatas: Sequence[Raw]) -> None:
        self._thread = thread
        self._environment: list[int] = []
        self._results: Raw = {}
        self._summaries: dict[str | None, str] = {}
        for metadata in metadatas:
            self._results.update(as_object(metadata.get("toolCallResults")))
            for entry in map(as_object, [metadata.get("summary"), *as_list(metadata.get("summaries"))]):
                if round_id := as_name(entry.get("toolCallRoundId")):
                    self._summaries[round_id] = as_text(entry.get("text"))

    def write(self, request: Any) -> None:
        thread, metadata = self._thread, _metadata(checked_object(request, "a turn"))
        if "message" not in request:
            raise InputError("it has no 'message'.")
        thread.model = _model(request, metadata) or thread.model
        thread.time = seconds(request.get("timestamp"))
        if not self._environment and (text := joined_text(metadata.get("renderedGlobalContext"), "")):
            self._environment = thread.add(Message("user", [Part("system", text, "environment")]))
        thread.add(Message("user", list(_question(request, metadata))))
        calls_before, rounds = len(thread.calls), objects_field(metadata, "toolCallRounds")
        for each_round in rounds:
            self._write_round(each_round)
        if not rounds and (shown := _shown(objects_field(request, "response"))):
            self._note(SHOWN_NOTE)
            thread.reply(Message("assistant", shown))
        if len(thread.calls) > calls_before:
            thread.report(_usage(request, metadata))

    def _write_round(self, raw: Raw) -> None:
        thread, thinking = self._thread, as_object(raw.get("thinking"))
        parts = []
        if (thought := joined_text(thinking.get("text"), "")) or thinking.get("encrypted"):
            parts.append(Part("thinking", thought, opaque=not thought))
        if text := as_text(raw.get("response")):
            parts.append(Part("assistant", text))
        calls = [
            tool_call(call.get("name"), call.get("arguments"), call.get("id"))
            for call in objects_field(raw, "toolCalls")
        ]
        thread.reply(Message("assistant", [*parts, *calls] or [Part("assistant")]))
        for call in calls:
            if result := as_object(self._results.get(call.call_id)):
                thread.add(Message("tool", _result(result, call.call_id)))
            else:
                self._note(RESULTS_NOTE)
        if text := as_text(raw.get("summary")) or self._summaries.get(as_name(raw.get("id")), ""):
            thread.compact(self._environment)
            thread.add(summary(text))

    def _note(self, note: str) -> None:
        if note not in self._thread.notes:
            self._thread.notes.append(note)


def _metadata(request: Raw) -> Raw:
    return as_object(as_object(request.get("result")).get("metadata"))


def _model(request: Raw, metadata: Raw) -> str:
    """`modelId` has a vendor, as in "copilot/gpt-4.1". For "auto", the choice was shown as in "GPT-5 mini • 1x"."""
    named = as_text(metadata.get("resolvedModel")) or as_text(request.get("modelId")).split("/", 1)[-1]
    if named != "auto":
        return named
    shown = as_text(as_object(request.get("result")).get("details"))
    return "-".join(re.split("[•(]", shown)[0].lower().split())


def _usage(request: Raw, metadata: Raw) -> Usage | None:
    """That of the turn's last call. Each version has saved it in another place."""
    usage = as_object(as_object(request.get("result")).get("usage"))
    prompt = as_count(usage.get("promptTokens") or metadata.get("promptTokens") or request.get("promptTokens"))
    return Usage(prompt, as_count(usage.get("completionTokens") or metadata.get("outputTokens"))) if prompt else None


def _question(request: Raw, metadata: Raw) -> Iterator[Part]:
    rendered, message = content_items(metadata.get("renderedUserMessage") or None), request.get("message")
    text = joined_text(rendered, "") or as_text(message.get("text") if isinstance(message, dict) else message)
    pieces = re.split(USERS_OWN, text) if rendered else [text]
    for index, piece in enumerate(pieces):
        if len(pieces) == 1 or index % 2:
            yield Part("user", piece)
        elif piece:
            yield Part("system", piece, "reminder")
    for item in rendered:
        if link := as_object(item.get("imageUrl")):
            yield media.image(link.get("url"))


def _result(result: Raw, call_id: str) -> list[Part]:
    parts = []
    for item in content_items(result.get("content")):
        value = item.get("value", item.get("text"))
        if as_text(item.get("mimeType")).startswith("image/"):
            parts.append(media.image(item.get("data"), call_id=call_id))
        elif isinstance(value, dict):
            parts.append(Part("tool_result", _tree_text(value.get("node"))))
        elif value:
            parts.append(Part("tool_result", as_text(value)))
    return merged_result(parts, call_id, None)


def _tree_text(root: Any) -> str:
    """The text in a tree of prompt elements, as which Copilot's own tools return their results."""
    texts: list[str] = []
    to_visit = [root]
    while to_visit:
        node = as_object(to_visit.pop())
        to_visit += reversed(as_list(node.get("children")))
        if text := as_text(node.get("text")):
            needs_break = node.get("lineBreakBefore") and texts and not texts[-1].endswith("\n")
            texts.append(f"\n{text}" if needs_break else text)
    return "".join(texts)


def _shown(response: Sequence[Raw]) -> list[Part]:
    """The reply on the screen: Markdown, broken by links to files, and the names of the tools that ran."""
    thoughts, texts, calls = [], [], []
    for item in response:
        kind = item.get("kind")
        if kind == "thinking":
            thoughts.append(joined_text(item.get("value"), ""))
        elif kind == "toolInvocationSerialized":
            calls.append(tool_call(item.get("toolId"), None, item.get("toolCallId")))
        elif kind == "inlineReference":
            link = as_object(item.get("inlineReference"))
            path = as_text(as_object(link.get("uri")).get("path") or link.get("path"))
            texts.append(as_text(item.get("name") or link.get("name")) or path.rpartition("/")[2])
        elif kind in (None, "markdownContent", "markdownVuln"):
            texts.append(as_text((as_object(item.get("content")) or item).get("value")))
    written = [Part("thinking", "".join(thoughts)), Part("assistant", "".join(texts))]
    return [*(part for part in written if part.text.strip()), *calls]
