"""The calls that Claude Code makes beside the conversation, such as for a compaction's summary."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ctxtui.formats.agents.claude.agent import Agent, messages_of
from ctxtui.formats.agents.sidecar import Sidecar
from ctxtui.formats.builder import Splitter, ThreadBuilder
from ctxtui.formats.injected import all_injected
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import anthropic
from ctxtui.formats.wire.common import (
    as_list,
    as_name,
    as_object,
    as_text,
    checked_object,
    object_field,
    seconds,
    type_of,
)
from ctxtui.transcript import Block, Call, Message, Usage

FOLDER, FILE = "model-calls", "calls.jsonl.record"


@dataclass
class LoggedCall:
    purpose: str
    model: str | None
    history_end: str
    """The uuid of the last record of an agent's that the call held, if it held any."""
    messages: list[Message] = field(default_factory=list)
    """Its own, which follow that history."""
    usage: Usage | None = None
    time: float | None = None


class SideCalls:
    """Reads their file, and gives each call a thread under the agent whose history it held."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._files: dict[Path, Sidecar] = {}
        self._unanswered: dict[str, LoggedCall] = {}
        """By the uuid of each one's latest record."""
        self._unplaced: list[LoggedCall] = []

    def look_in(self, subagents_folder: Path) -> None:
        path = subagents_folder / FOLDER / FILE
        if path not in self._files and path.is_file():
            self._files[path] = Sidecar(path, self._read, self._reading)

    def catch_up(self, agents: Sequence[Agent]) -> None:
        """The first agent is the main one. A call waits until its history has been read."""
        for file in self._files.values():
            file.catch_up()
        calls, self._unplaced = self._unplaced, []
        for call in calls:
            agent = next((agent for agent in agents if not call.history_end or agent.knows(call.history_end)), None)
            if agent:
                _write(call, agent, self._reading.split)
            else:
                self._unplaced.append(call)

    def _read(self, record: Any) -> None:
        """A call is a chain of records: what was sent, its own messages, and what came back."""
        record = checked_object(record, "a record")
        attachment = object_field(record, "attachment")
        call = self._unanswered.pop(as_text(record.get("parentUuid")), None)
        if sent := object_field(attachment, "sent"):
            call = LoggedCall(as_text(attachment.get("source")), as_name(sent.get("model")), _history_end(sent))
        if call is None:
            return
        if came := object_field(attachment, "came"):
            call.usage, call.time = anthropic.usage(came.get("usage")), seconds(record.get("timestamp"))
            if call.usage and call.usage.prompt:
                self._unplaced.append(call)
            return
        if type_of(record) == "user":
            message = anthropic.message(object_field(record, "message", required=True))
            call.messages.append(all_injected(message, "instructions"))
        self._unanswered[as_text(record.get("uuid"))] = call


def _history_end(sent: dict[str, Any]) -> str:
    runs = [as_object(run) for run in as_list(as_object(sent.get("from")).get("runs"))]
    return next((as_text(run.get("last")) for run in reversed(runs) if run.get("agentId") != FOLDER), "")


def _write(call: LoggedCall, agent: Agent, split: Splitter) -> None:
    name = "compaction" if call.purpose == "compact" else call.purpose or "side call"
    thread = ThreadBuilder(split)
    thread.title, thread.request, thread.time = name, agent.thread.request, call.time
    thread.window = agent.thread.window if call.model == agent.thread.model else None
    history = agent.window_at(call.history_end) if call.history_end else []
    # Other side calls can follow every turn, and a copy of the history for each would make reading quadratic.
    for message in (*messages_of(history if call.purpose == "compact" else ()), *call.messages):
        thread.add(message)
    thread.reply(Message("assistant", ()), call.usage, call.model)
    agent.thread.side_call(thread, name, after=_calls_before(call, history, agent.thread.calls))


def _calls_before(call: LoggedCall, history: Sequence[Block], calls: Sequence[Call]) -> int:
    """A compaction's history can stop short of the last calls, which it leaves as they are."""
    last = max((block.id for block in history if not block.standing), default=-1)
    answered = sum(bool(made.reply) and made.reply[0] <= last for made in calls)
    if call.purpose != "compact":
        return answered
    return next((index for index in range(answered, len(calls)) if calls[index].compactions), len(calls))
