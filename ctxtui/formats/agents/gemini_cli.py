"""Gemini CLI's chat recordings: one object, or JSONL in which later records revise earlier ones."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ctxtui.formats.agents.lines import any_line, each_line
from ctxtui.formats.agents.sidecar import Sidecar
from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.injected import mark_injected, recast
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import gemini
from ctxtui.formats.wire.common import as_count, as_name, as_text, as_tokens, content_items, is_plain_name, type_of
from ctxtui.transcript import Message, Part, Request, Usage

UNSENT = ("info", "warning", "error")
# Their next prompt holds none of their thinking, even within a turn.
FORGETFUL_MODELS = ("gemini-1", "gemini-2")


@any_line
def recognizes(record: dict[str, Any]) -> bool:
    return ("sessionId" in record and "projectHash" in record) or (type_of(record) == "gemini" and "id" in record)


def reader(reading: Reading) -> Callable[[Any], None]:
    chat = GeminiLog(reading, reading.conversation(), reading.path)
    reading.on_snapshot = chat.catch_up
    return each_line(chat.read, reading)


class GeminiLog:
    def __init__(self, reading: Reading, thread: ThreadBuilder, path: Path | None) -> None:
        self.reading, self.thread, self.path = reading, thread, path
        # The log does not say how its user signed in. The usual way, with a Google account, is billed as Vertex AI is.
        thread.request = Request("gemini", server="vertex")
        self.session = ""
        self.history: dict[str, list[tuple[str, ...]]] = {}
        """For each message that stands, the keys of its parts."""
        self.blocks: dict[tuple[str, ...], list[int]] = {}
        """By key. A call or a result is logged in several messages, and has one key in all."""
        self.last_reply: str | None = None
        self.summarised = False
        self.starters: dict[str, tuple[str, str]] = {}
        self.children: dict[Path, tuple[GeminiLog, Sidecar]] = {}

    def read(self, record: dict[str, Any]) -> None:
        if "$rewindTo" in record:
            ids = list(self.history)
            kept = ids[: ids.index(record["$rewindTo"])] if record["$rewindTo"] in self.history else []
            self.history = {id: self.history[id] for id in kept}
            self.thread.hold(self._standing(), "rewound")
        elif "$set" in record or "projectHash" in record:
            self._update(record.get("$set", record), replaces="$set" in record)
        else:
            self._message(record)

    def catch_up(self) -> None:
        if self.path and is_plain_name(self.session):
            for path in sorted((self.path.parent / self.session).glob("*.jsonl")):
                if path not in self.children:
                    child = GeminiLog(self.reading, self.thread.subagent("subagent"), None)
                    self.children[path] = child, Sidecar(path, child.read, self.reading)
        for path, (child, file) in self.children.items():
            file.catch_up()
            self.thread.adopt(child.thread, *self.starters.get(path.stem, ("subagent", "")))

    def _update(self, fields: dict[str, Any], *, replaces: bool) -> None:
        self.session = as_text(fields.get("sessionId")) or self.session
        self.thread.title = as_text(fields.get("summary")) or self.thread.title
        messages = fields.get("messages")
        for message in messages or ():
            self._message(message)
        if replaces and messages is not None:
            self.history = {id: self.history[id] for m in messages if (id := m.get("id")) in self.history}
            self._reuse_blocks()
            if self.summarised:
                self.thread.compact(self._standing())
            else:
                self.thread.hold(self._standing(), "dropped")
            self.summarised = False

    def _standing(self) -> list[int]:
        return [id for keys in self.history.values() for key in keys for id in self.blocks[key]]

    def _reuse_blocks(self) -> None:
        """A compaction logs what it keeps again under new ids. The window holds the same text as before."""
        blocks, standing = self.thread.blocks, set(self._standing())
        leaving = {(blocks[id].kind, blocks[id].text): id for id in self.thread.held if id not in standing}
        unsent = self.thread.unsent
        for key in (key for keys in self.history.values() for key in keys):
            ids = self.blocks[key]
            ids[:] = [leaving.pop((blocks[id].kind, blocks[id].text), id) if id in unsent else id for id in ids]

    def _message(self, record: dict[str, Any]) -> None:
        kind, thread = type_of(record), self.thread
        if kind not in ("user", "gemini"):
            if kind not in UNSENT:
                self.reading.unknown(kind)
            return
        id = as_text(record.get("id")) or f"#{len(self.history)}"
        said, results = _parts(record, "user" if kind == "user" else "model")
        if kind == "user" and _is_command(said):
            return
        known = id in self.history
        self.history.setdefault(id, [])
        if kind == "gemini":
            self._answer(id, record, said, known)
        elif not known and said:
            message = mark_injected(Message("user", said, record))
            is_summary = said[0].text.lstrip().startswith(("<state_snapshot>", "<scratchpad>"))
            self.summarised = self.summarised or is_summary
            ids = thread.add_first(recast(message, "summary")) if is_summary else thread.add(message)
            self.blocks[id, "said"] = ids
            self.history[id].append((id, "said"))
        self._results(id, results)

    def _answer(self, id: str, record: dict[str, Any], said: list[Part], known: bool) -> None:
        thread, usage = self.thread, _usage(record.get("tokens"))
        keyed = {("call", p.call_id) if p.kind == "tool_call" else (id, p.kind): p for p in said}
        if known and id != self.last_reply:
            keyed = {key: part for key, part in keyed.items() if key in self.blocks}
        new = {key: part for key, part in keyed.items() if key not in self.blocks}
        message = Message("assistant", list(new.values()), record)
        follows_reply = self.last_reply is not None and thread.blocks[-1:] and thread.blocks[-1].kind == "assistant"
        if known and id == self.last_reply:
            ids = thread.extend_reply(message)
            if usage:
                thread.report(usage)
        elif not usage and follows_reply and record.get("toolCalls") and not known:
            ids, self.last_reply = thread.extend_reply(message), id
        elif not known and (usage or record.get("model") or isinstance(record.get("content"), str)):
            ids, self.last_reply = thread.reply(message, usage, as_name(record.get("model"))), id
        else:
            # The program wrote this turn itself.
            ids = thread.add(message) if new else []
        for key, part in new.items():
            self.blocks[key] = [block for block in ids if thread.blocks[block].part is part]
        self.history[id] = list(dict.fromkeys([*self.history[id], *keyed]))
        if (thread.model or "").startswith(FORGETFUL_MODELS) and (id, "thinking") in self.history[id]:
            self.history[id].remove((id, "thinking"))
            thread.remove(self.blocks[id, "thinking"], "thinking dropped")
        for call in record.get("toolCalls") or ():
            if agent := as_name(call.get("agentId")):
                self.starters[agent] = as_text(call.get("name")), as_text(call.get("id"))

    def _results(self, id: str, parts: list[Part]) -> None:
        for call_id in dict.fromkeys(part.call_id for part in parts):
            key, own = ("result", call_id), [_unwrapped(part) for part in parts if part.call_id == call_id]
            if key not in self.blocks:
                self.blocks[key] = self.thread.add(Message("user", own))
            elif (ids := self.blocks[key])[0] in self.thread.held and self._differs(ids[0], own[0]):
                ids[0] = self.thread.replace(ids[0], own[0].text, "cleared")
            if key not in self.history[id]:
                self.history[id].append(key)

    def _differs(self, id: int, part: Part) -> bool:
        return part.kind == "tool_result" and self.thread.blocks[id].part.text != part.text


def _parts(record: dict[str, Any], role: str) -> tuple[list[Part], list[Part]]:
    """What a message says, with one part for its thinking and one for a reply's text, and the tool results in it."""
    parts = list(gemini.message({"role": role, "parts": record.get("content")}).parts)
    results = [part for part in parts if part.call_id and part.kind != "tool_call"]
    if role == "user":
        return [part for part in parts if not part.call_id and (part.text or part.kind != "user")], results
    thoughts = [f"{as_text(t.get('subject'))}\n{as_text(t.get('description'))}" for t in record.get("thoughts") or ()]
    thoughts = thoughts or [part.text for part in parts if part.kind == "thinking"]
    said = [Part("thinking", "\n\n".join(thoughts), opaque=True)] if thoughts else []
    if text := "".join(part.text for part in parts if part.kind == "assistant"):
        said.append(Part("assistant", text))
    calls = record.get("toolCalls") or ()
    said += [
        Part("tool_call", as_text(c.get("args") or {}), as_text(c.get("name")), as_text(c.get("id"))) for c in calls
    ]
    if not calls:
        # A call with no id is logged again, with one, once it has run.
        said += [p for p in parts if p.kind == "tool_call" and gemini.field(p.raw, "functionCall").get("id")]
    return said, [part for call in calls for part in _result(call)]


def _result(call: dict[str, Any]) -> Iterator[Part]:
    """`result` can also hold the results of the call's siblings."""
    call_id, items = as_text(call.get("id")), list(content_items(call.get("result")))
    named = [item for item in items if as_text((item.get("functionResponse") or {}).get("id")) == call_id]
    own = [item for item in items if item in named or "functionResponse" not in item] if named else items
    for part in gemini.message({"role": "tool", "parts": own}).parts if own else ():
        yield part._replace(call_id=call_id)


def _unwrapped(part: Part) -> Part:
    """A tool's output reaches the model as text, without JSON's escapes."""
    response = gemini.field(gemini.field(part.raw, "functionResponse"), "response")
    values = list(response.values()) if isinstance(response, dict) else []
    return part._replace(text=values[0]) if len(values) == 1 and isinstance(values[0], str) else part


def _is_command(said: list[Part]) -> bool:
    word = said[0].text.partition(" ")[0] if len(said) == 1 else ""
    return word.startswith("/") and word[1:].replace("-", "").isalpha()


def _usage(tokens: Any) -> Usage | None:
    if not isinstance(tokens, dict):
        return None
    thinking, shown = as_tokens(tokens.get("thoughts")), as_count(tokens.get("output"))
    output = None if shown is None else shown + thinking
    return Usage(as_tokens(tokens.get("input")), output, thinking, as_tokens(tokens.get("cached")))
