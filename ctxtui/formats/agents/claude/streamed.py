"""Sends each record of streamed output to the agent that it belongs to."""

from typing import Any

from ctxtui.formats.agents.claude.subagents import Subagents
from ctxtui.formats.agents.claude_code_stream import KINDS
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire.common import as_count, as_name, as_text, type_of


class StreamedLog:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.team = Subagents(reading)
        self.session = ""
        self.windows: dict[str, int | None] = {}
        self.launched = ""
        """The model as it was asked for. A suffix such as "[1m]" chooses its window."""
        reading.on_snapshot = self.catch_up

    def read(self, record: dict[str, Any]) -> None:
        kind, team = type_of(record), self.team
        starter = as_text(record.get("parent_tool_use_id"))
        if kind not in KINDS:
            self.reading.unknown(kind)
        elif kind == "result":
            for model, usage in (record.get("modelUsage") or {}).items():
                self.windows[model] = as_count(usage.get("contextWindow"))
        elif kind == "stream_event":
            agent = team.subagents.get(starter) if starter else team.main
            if agent and type_of(record["event"]) == "message_delta":
                agent.finish_reply(record["event"].get("usage") or {})
        elif record.get("subtype") == "init":
            self._start(as_text(record.get("session_id")), as_text(record.get("model")))
        elif starter and kind in ("user", "assistant", "system"):
            team.started(starter, starter)
            team.read_inline(starter, record)
        elif not starter:
            team.read(team.main, record)

    def _start(self, session: str, model: str) -> None:
        if self.team.main.thread.calls and session != self.session:
            # The output of another run was appended.
            self.catch_up()
            self.team = Subagents(self.reading)
        self.session, self.launched = session, model
        thread = self.team.main.thread
        thread.model = thread.model or as_name(model.partition("[")[0])

    def catch_up(self) -> None:
        self.team.catch_up()
        for agent in (self.team.main, *self.team.subagents.values()):
            model = agent.thread.model or ""
            asked_for = self.launched if agent is self.team.main and self.launched.startswith(f"{model}[") else model
            if window := self.windows.get(asked_for) or self.windows.get(model):
                agent.window.state(window)
