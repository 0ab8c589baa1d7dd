"""The log that Claude Code stores for each session."""

from collections.abc import Callable
from typing import Any

from ctxtui.formats.agents.claude import attachments
from ctxtui.formats.agents.claude.side_calls import SideCalls
from ctxtui.formats.agents.claude.subagents import Subagents
from ctxtui.formats.agents.lines import any_line, each_line
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire.common import as_object, as_text, is_plain_name, type_of

TITLES_BEST_FIRST = ("customTitle", "aiTitle", "summary")
BOOKKEEPING = frozenset({
    "summary", "custom-title", "ai-title", "last-prompt", "permission-mode", "mode", "file-history-snapshot",
    "file-history-delta", "queue-operation", "pr-link", "tag", "agent-name", "agent-color", "agent-setting",
    "attribution-snapshot", "worktree-state", "task-summary", "content-replacement", "bridge-session",
    "speculation-accept", "saved_hook_context", "frame-link", "relocated", "atis-latch", "api-request",
    "api-request-shape", "api-request-blob", "session-owner", "tools-used", "cost-state", "api-request-route",
    "isolation-latch", "fork-context-ref",
})  # fmt: skip
CHAINED = ("user", "assistant", "system", "attachment", "progress")


@any_line
def recognizes(record: dict[str, Any]) -> bool:
    kind = type_of(record)
    if kind in CHAINED:
        wraps_message = isinstance(record.get("message"), dict) and type_of(record["message"], "role") == kind
        return "parentUuid" in record or wraps_message or ("sessionId" in record and "uuid" in record)
    return kind in BOOKKEEPING and any(key in record for key in ("sessionId", "leafUuid", "snapshot"))


def reader(reading: Reading) -> Callable[[Any], None]:
    return each_line(StoredLog(reading).read, reading)


class StoredLog:
    """Sends each record to the agent that it belongs to: the main one or a subagent."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.agents = Subagents(reading)
        self.side_calls = SideCalls(reading)
        self.titles: dict[str, str] = {}
        self.session = ""
        self.own_agent: str | None = None
        """Set if the file is a subagent's, which is then the main thread."""
        self.has_main = False
        reading.on_snapshot = self.catch_up

    def read(self, record: dict[str, Any]) -> None:
        kind, agents = type_of(record), self.agents
        if kind not in CHAINED:
            if kind not in BOOKKEEPING:
                self.reading.unknown(kind)
            self.titles.update({key: record[key] for key in TITLES_BEST_FIRST if isinstance(record.get(key), str)})
        elif kind == "attachment" and not attachments.is_known(record):
            self.reading.unknown(f"attachment/{record['attachment'].get('type')}")
        self.session = as_text(record.get("sessionId")) or self.session
        if record.get("isSidechain") and (key := self._sidechain(record)):
            agents.read_inline(key, record)
            return
        self.has_main = self.has_main or kind in ("user", "assistant")
        agents.main.thread.ran_in(record.get("cwd"))
        agents.read(agents.main, record)
        if kind == "progress":
            self._progress(as_object(record.get("data")), as_text(record.get("parentToolUseID")))

    def _sidechain(self, record: dict[str, Any]) -> str | None:
        """The subagent that a record belongs to, unless the whole file is that subagent's."""
        key = as_text(record.get("agentId"))
        if not self.has_main and self.own_agent is None:
            self.own_agent = key
        if key:
            return None if key == self.own_agent else key
        parent = as_text(record.get("parentUuid"))
        if self.own_agent is not None and (not self.has_main or self.agents.main.knows(parent)):
            return None
        # Old logs name no agent: a record belongs with its parent, or starts a subagent.
        for key, agent in reversed(self.agents.subagents.items()):
            if agent.knows(parent):
                return key
        return as_text(record.get("uuid"))

    def _progress(self, data: dict[str, Any], call_id: str) -> None:
        """A progress record can hold a copy of a subagent's message."""
        if type_of(data) not in ("agent_progress", "skill_progress"):
            return
        key, inner = as_text(data.get("agentId")) or call_id, data.get("message")
        self.agents.started(key, call_id)
        if isinstance(inner, dict) and isinstance(inner.get("message"), dict):
            self.agents.read_inline(key, inner)

    def catch_up(self) -> None:
        """Set the title, and read the files of the subagents and the side calls."""
        agents, path = self.agents, self.reading.path
        agents.main.thread.title = next((self.titles[key] for key in TITLES_BEST_FIRST if key in self.titles), "")
        if path and self.own_agent is None:
            for name in dict.fromkeys([path.name.partition(".")[0], self.session]):
                if is_plain_name(name):
                    agents.look_in(path.parent / name / "subagents")
                    self.side_calls.look_in(path.parent / name / "subagents")
            for key in agents.named_without_files():
                if is_plain_name(key) and (file := path.with_name(f"agent-{key}.jsonl")).is_file():
                    agents.open_file(key, file)
        agents.catch_up()
        self.side_calls.catch_up([agents.main, *agents.subagents.values()])
