"""A session's main agent and its subagents, whichever file their records are in."""

import os
import re
from pathlib import Path
from typing import Any

from ctxtui.formats.agents.claude.agent import Agent
from ctxtui.formats.agents.sidecar import Sidecar, json_object
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire.common import as_object, as_text, content_items, type_of

FILE_NAME = re.compile(r"agent-(.*)\.jsonl")


class Subagents:
    """Reads each agent's records, and links each subagent to the tool call that started it."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.main = Agent(reading.conversation())
        self.subagents: dict[str, Agent] = {}
        self._files: dict[str, Sidecar] = {}
        self._start_calls: dict[str, str] = {}
        """The tool call that started each subagent."""
        self._names: dict[str, str] = {}
        """By tool call, or by subagent where its own file gives one."""
        self._prompts: dict[str, str] = {}
        """Old logs link a subagent to its tool call only by the prompt that both hold."""
        self._callers: dict[str, Agent] = {}
        """The agent that made each tool call."""
        self._parents: dict[Agent, Agent] = {}
        """The agent that each subagent stands under."""

    def read(self, agent: Agent, record: dict[str, Any]) -> None:
        agent.read(record)
        if type_of(record) == "assistant":
            for item in content_items(as_object(record.get("message")).get("content")):
                task = item.get("input")
                if item.get("name") in ("Task", "Agent") and isinstance(task, dict):
                    id = as_text(item.get("id"))
                    self._names[id] = _name(task, "subagent_type")
                    self._prompts[as_text(task.get("prompt"))] = id
                    self._callers.setdefault(id, agent)
        elif isinstance(result := record.get("toolUseResult"), dict) and isinstance(result.get("agentId"), str):
            for item in content_items(as_object(record.get("message")).get("content")):
                self.started(result["agentId"], as_text(item.get("tool_use_id")))

    def started(self, key: str, call_id: str) -> None:
        if call_id:
            self._start_calls.setdefault(key, call_id)

    def read_inline(self, key: str, record: dict[str, Any]) -> None:
        """A subagent's record in the main log. Its own file, where there is one, is the fuller copy."""
        if key not in self._files:
            if key not in self.subagents:
                self._add_subagent(key)
            self.read(self.subagents[key], record)

    def look_in(self, folder: Path) -> None:
        """Open the files in a folder, or under it, that are new. A followed log asks at every line."""
        new: list[tuple[Path, str]] = []
        for parent, _, names in os.walk(folder):
            keys = (found[1] for found in map(FILE_NAME.fullmatch, names) if found)
            new += [(Path(parent, f"agent-{key}.jsonl"), key) for key in keys if key not in self._files]
        for path, key in sorted(new):
            self.open_file(key, path)

    def open_file(self, key: str, path: Path) -> None:
        """Read a subagent from its own file, in place of any records of it in the main log."""
        if key in self._files:
            return
        if partial := self.subagents.get(key):
            self._parents[partial].thread.disown(partial.thread)
            self._callers = {id: parent for id, parent in self._callers.items() if parent is not partial}
        agent = self._add_subagent(key)
        self._files[key] = Sidecar(path, lambda record: self.read(agent, record), self.reading)
        details = json_object(path.with_suffix(".meta.json"))
        self.started(key, as_text(details.get("toolUseId")))
        self._names[key] = _name(details, "agentType")

    def named_without_files(self) -> list[str]:
        return [key for key in self._start_calls if key not in self._files]

    def catch_up(self) -> None:
        """Read what the subagents' files have gained, and put each subagent under the agent that started it."""
        for file in self._files.values():
            file.catch_up()
        for key, agent in self.subagents.items():
            thread = agent.thread
            if key not in self._start_calls:
                prompt = next((block.text for block in thread.blocks if block.kind == "user"), "")
                self.started(key, self._prompts.get(prompt, ""))
            call_id = self._start_calls.get(key, "")
            thread.title = self._names.get(call_id) or self._names.get(key) or "subagent"
            self._place(agent, self._callers.get(call_id, self.main), call_id)

    def _add_subagent(self, key: str) -> Agent:
        agent = self.subagents[key] = Agent(self.main.thread.subagent("subagent"), self.main)
        self._parents[agent] = self.main
        return agent

    def _place(self, agent: Agent, parent: Agent, call_id: str) -> None:
        above: Agent | None = parent
        while above and above is not agent:
            above = self._parents.get(above)
        # A fork's file repeats the call that started it, but no agent can stand under itself.
        parent = self.main if above else parent
        if self._parents[agent] is not parent:
            self._parents[agent].thread.disown(agent.thread)
            self._parents[agent] = parent
        parent.thread.adopt(agent.thread, agent.thread.title, call_id)


def _name(fields: dict[str, Any], type_key: str) -> str:
    """A subagent's type and description, as far as they are given."""
    return ": ".join(as_text(fields[key]) for key in (type_key, "description") if key in fields)
