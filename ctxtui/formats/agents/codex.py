"""Codex's rollout files: Responses items, with events between them."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ctxtui.errors import InputError
from ctxtui.formats.agents.lines import any_line, each_line
from ctxtui.formats.agents.sidecar import Sidecar
from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.injected import all_injected, mark_injected, recast, summary
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import openai_responses
from ctxtui.formats.wire.common import (
    as_count,
    as_name,
    as_object,
    as_text,
    is_plain_name,
    object_field,
    objects_field,
    type_of,
)
from ctxtui.transcript import Block, Message, Part, Request, Usage, in_order

KINDS = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
WITH_PAYLOAD = (*KINDS, "token_usage_record")
UNSENT_PREFIXES = ("world_state", "inter_agent_communication", "session_state", "ghost_snapshot")
ITEMS = ("message", "reasoning", "agent_message", "compaction", "compaction_summary", "context_compaction")
SUMMARY_OPENING = "Another language model started to solve this problem"
# Codex reckons its budgets at 4 bytes a token, and allows a tool's output a fifth more than the stated limit.
TOKEN_BYTES = 4
OUTPUT_ALLOWANCE = 1.2
# A compaction that lists no history keeps the user's latest messages, up to this.
KEPT_USER_CHARACTERS = 20_000 * TOKEN_BYTES
DAY_SECONDS = 86_400
EXEC_EVENTS = ("thread.started", "turn.started", "turn.completed", "item.started", "item.updated", "item.completed")
NOT_A_ROLLOUT = (
    "this is the output of `codex exec --json`, which holds no prompt and no call's size. "
    "Open the run's rollout file under ~/.codex/sessions, or run ctxtui --last."
)


@any_line
def recognizes(record: dict[str, Any]) -> bool:
    if "payload" in record:
        return type_of(record) in KINDS
    return record.get("record_type") == "state" or type_of(record) in EXEC_EVENTS or _is_early_header(record)


def reader(reading: Reading) -> Callable[[Any], None]:
    rollout = Rollout(reading, reading.conversation(), reading.path)
    reading.on_snapshot = rollout.catch_up
    return each_line(rollout.read, reading)


def _is_early_header(record: dict[str, Any]) -> bool:
    """The first versions wrote a header and then bare items."""
    return {"id", "timestamp"} < record.keys() <= {"id", "timestamp", "instructions", "git", "model", "cwd"}


class Rollout:
    """Writes one rollout file to a thread. Each subagent has a file, and a `Rollout`, of its own."""

    def __init__(
        self, reading: Reading, thread: ThreadBuilder, path: Path | None, parent: "Rollout | None" = None
    ) -> None:
        self.reading, self.thread, self.path, self.parent = reading, thread, path, parent
        thread.request = Request("openai-responses")
        self.id = ""
        self.turn_ids: set[str] = set()
        self.inherited = False
        """A forked subagent's file starts with a copy of turns that its parent paid for."""
        self.output_bytes: int | None = None
        """The log holds a tool's whole output, but the model gets no more of it than this."""
        self.total: Any = None
        """The running total of usage. A token count that repeats it is no new call."""
        self.unmatched: tuple[str, int] | None = None
        """The kind of record and the prompt of the last usage, until the other kind repeats it."""
        self.replying = False
        self.lacks_usage = False
        self.usage_came_first = False
        """Early versions log a call's usage, and then each tool call with its output, one pair after another."""
        self.spawned: dict[str, tuple[str, str]] = {}
        """Each subagent's name and the tool call that started it, by its thread's id."""
        self.children: dict[str, tuple[Rollout, Sidecar]] = {}

    def read(self, record: dict[str, Any]) -> None:
        kind = type_of(record)
        payload = object_field(record, "payload", required=True) if kind in WITH_PAYLOAD else {}
        if kind == "event_msg":
            self._event(payload)
        elif kind == "response_item":
            self._item(payload)
        elif kind == "turn_context":
            self._settings(payload)
        elif kind == "session_meta":
            self._header(payload)
        elif kind == "token_usage_record":
            self._report(as_object(payload.get("usage")), kind)
        elif kind == "compacted":
            self._compact(payload)
        elif kind in EXEC_EVENTS:
            raise InputError(NOT_A_ROLLOUT)
        elif kind and record.get("payload") is None:
            self._item(record)
        elif not (kind.startswith(UNSENT_PREFIXES) or "record_type" in record or _is_early_header(record)):
            self.reading.unknown(kind)

    def catch_up(self) -> None:
        """Find the files of new subagents, and read what each file has gained."""
        for id, (name, call_id) in self.spawned.items():
            if id not in self.children and self.path and (path := _rollout_of(id, self.path)) and self._is_new(id):
                child = Rollout(self.reading, self.thread.subagent(name, call_id), path, self)
                child.thread.title = name
                self.children[id] = child, Sidecar(path, each_line(child.read, self.reading), self.reading)
        for child, file in self.children.values():
            file.catch_up()
            child.catch_up()

    def _is_new(self, id: str) -> bool:
        known = id == self.id or id in self.children
        return not known and (self.parent is None or self.parent._is_new(id))

    def _header(self, header: dict[str, Any]) -> None:
        if self.id:
            self.inherited = self.parent is not None and header.get("id") != self.id
            return
        self.id = as_text(header.get("id"))
        instructions = header.get("base_instructions")
        if text := as_text(instructions.get("text") if isinstance(instructions, dict) else instructions):
            self.thread.add(Message("system", [Part("system", text)]))

    def _settings(self, settings: dict[str, Any]) -> None:
        self.thread.model = as_name(settings.get("model")) or self.thread.model
        policy = as_object(settings.get("truncation_policy"))
        if limit := as_count(policy.get("limit")):
            unit_bytes = TOKEN_BYTES if policy.get("mode") == "tokens" else 1
            self.output_bytes = round(limit * OUTPUT_ALLOWANCE * unit_bytes)

    def _event(self, event: dict[str, Any]) -> None:
        kind, thread = type_of(event), self.thread
        if kind == "token_count":
            self._count(as_object(event.get("info")))
        elif kind in ("task_started", "turn_started"):
            self._end_reply()
            thread.window = as_count(event.get("model_context_window")) or thread.window
            turn = as_text(event.get("turn_id"))
            self.turn_ids.add(turn)
            self.inherited = self.inherited and self.parent is not None and turn in self.parent.turn_ids
        elif kind == "thread_rolled_back":
            self._roll_back(as_count(event.get("num_turns")) or 0)
        elif kind == "thread_name_updated":
            thread.title = as_text(event.get("thread_name"))
        elif id := event.get("new_thread_id") or event.get("agent_thread_id"):
            name = event.get("new_agent_nickname") or event.get("agent_path")
            self._spawn(id, name, event.get("call_id") or event.get("event_id"))

    def _count(self, info: dict[str, Any]) -> None:
        self.thread.window = as_count(info.get("model_context_window")) or self.thread.window
        last = as_object(info.get("last_token_usage"))
        total = info.get("total_token_usage") or last
        if last and total != self.total:
            self.total = total
            self._report(last, "token_count")

    def _report(self, last: dict[str, Any], source: str) -> None:
        prompt = as_count(last.get("input_tokens"))
        if not prompt or self.inherited:
            return
        # Recent versions log a call's usage in two kinds of record, and a compaction's in only one.
        earlier, self.unmatched = self.unmatched, (source, prompt)
        if earlier and earlier[0] != source and earlier[1] == prompt:
            self.unmatched = None
            return
        output, thinking, read, written = (
            as_count(last.get(f"{name}_tokens"))
            for name in ("output", "reasoning_output", "cached_input", "cache_write_input")
        )
        usage = Usage(prompt, output, thinking, cache_read=read or 0, cache_write=written or 0)
        if self.lacks_usage:
            self.thread.report(usage)
        else:
            self.thread.reply(Message("assistant", ()), usage)
        # Without the header this is the end of a log, and the usage is that of a reply which was cut off.
        self.replying = self.usage_came_first = not self.lacks_usage and bool(self.id)
        self.lacks_usage = False

    def _end_reply(self) -> None:
        self.replying = self.lacks_usage = False

    def _item(self, item: dict[str, Any]) -> None:
        message, thread = self._message(item), self.thread
        if message is None:
            return
        if message.role != "assistant" or self.inherited:
            self.replying = self.replying and self.usage_came_first and message.role == "tool"
            thread.add(message)
            self._note_spawn(message.parts[0])
        elif self.replying:
            thread.extend_reply(message)
        else:
            thread.reply(message)
            self.replying, self.lacks_usage, self.usage_came_first = True, True, False

    def _message(self, item: dict[str, Any]) -> Message | None:
        kind = type_of(item)
        if kind == "agent_message":
            sent = openai_responses.message({"role": "user", "content": item.get("content")})
            return all_injected(sent, "agent message")
        if kind not in ITEMS and not kind.endswith(("_call", "_output")):
            if not kind.startswith(UNSENT_PREFIXES):
                self.reading.unknown(kind)
            return None
        message = openai_responses.message(item)
        if message.role == "user" and message.parts[0].text.startswith(SUMMARY_OPENING):
            return recast(message, "summary")
        if message.role == "tool" and self.output_bytes:
            return message._replace(parts=[_middle_cut(part, self.output_bytes) for part in message.parts])
        return mark_injected(message)

    def _note_spawn(self, result: Part) -> None:
        call = self.thread.tool_call(result.call_id)
        if call and call.name == "spawn_agent" and (named := re.search(r'"agent_id"[^"]*"([^"]*)', result.text)):
            self._spawn(named[1], None, result.call_id)

    def _spawn(self, id: Any, name: Any, call_id: Any) -> None:
        if not self.inherited and is_plain_name(as_text(id)):
            self.spawned.setdefault(as_text(id), (as_name(name) or "subagent", as_text(call_id)))

    def _roll_back(self, turns: int) -> None:
        self._end_reply()
        held = in_order(self.thread.blocks, self.thread.held)
        questions = {id(block.message): block.place for block in reversed(held) if block.kind == "user"}
        if starts := list(questions.values())[:turns]:
            self.thread.hold([block.id for block in held if block.place < starts[-1]], "rewound")

    def _compact(self, compaction: dict[str, Any]) -> None:
        self._end_reply()
        thread = self.thread
        held = in_order(thread.blocks, thread.held)
        if compaction.get("replacement_history") is None:
            thread.compact(_latest_questions(held))
            thread.add(summary(as_text(compaction.get("message"))))
            return
        # A message that the new history repeats is the same block, as long as the order stands.
        copies: defaultdict[Any, deque[list[Block]]] = defaultdict(deque)
        for blocks in _by_message(held):
            copies[_identity(blocks[0].message)].append(blocks)
        place = max((block.place for block in held if block.message.role == "system"), default=-1)
        kept: list[int] = []
        new: list[tuple[Message, float]] = []
        for message in filter(None, map(self._message, objects_field(compaction, "replacement_history"))):
            waiting = copies[_identity(message)]
            while waiting and waiting[0][0].place <= place:
                waiting.popleft()
            if waiting and message.role != "developer" and not message.parts[0].opaque:
                blocks = waiting.popleft()
                kept += [block.id for block in blocks]
                place = blocks[-1].place
            else:
                place += 1e-4
                new.append((message, place))
        thread.compact(kept)
        thread.remove([block.id for block in held if block.message.role == "developer"], "compacted")
        for message, place in new:
            thread.add(message, place=place)


def _middle_cut(part: Part, limit: int) -> Part:
    """A tool's output as Codex sends it: with its middle cut out, if it is over `limit` bytes."""
    data = part.text.encode(errors="replace")
    if len(data) <= limit:
        return part
    head, tail = (end.decode(errors="ignore") for end in (data[: limit // 2], data[len(data) - limit // 2 :]))
    return part._replace(text=f"{head}…{(len(data) - limit) // TOKEN_BYTES} tokens truncated…{tail}")


def _identity(message: Message) -> tuple[str, ...]:
    return message.role, *(part.text for part in message.parts)


def _by_message(held: list[Block]) -> list[list[Block]]:
    messages: defaultdict[int, list[Block]] = defaultdict(list)
    for block in held:
        messages[id(block.message)].append(block)
    return list(messages.values())


def _latest_questions(held: list[Block]) -> Iterator[int]:
    room = KEPT_USER_CHARACTERS
    for block in reversed(held):
        if block.kind == "user":
            room -= len(block.text)
            if room >= 0:
                yield block.id


def _rollout_of(id: str, beside: Path) -> Path | None:
    """A thread's file is beside its parent's, or in the folder of the day that its id tells."""
    from time import gmtime, strftime

    folders = [beside.parent]
    milliseconds = id.replace("-", "")[:12]
    if beside.parent.name.isdigit() and not milliseconds.strip("0123456789abcdef") and milliseconds.startswith("0"):
        # The id is in UTC and the folders are in local time.
        seconds = int(milliseconds, 16) / 1000
        days = (strftime("%Y/%m/%d", gmtime(max(0, seconds + shift))) for shift in (-DAY_SECONDS, 0, DAY_SECONDS))
        folders += [beside.parent.parent.parent.parent / day for day in days]
    return next((path for folder in folders for path in folder.glob(f"rollout-*{id}.jsonl")), None)
