"""A session's main agent and its subagents, whichever file their records are in."""

from pathlib import Path
from typing import Any

from ctxtui.formats.agents.claude.agent import Agent
from ctxtui.formats.agents.sidecar import Sidecar, json_object
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire.common import as_text, content_items, type_of


class Subagents:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.main = Agent(reading.conversation())
        self.subagents: dict[str, Agent] = {}
        self._files: dict[str, Sidecar] = {}
        self._starters: dict[str, str] = {}
        """The tool call that started each subagent."""
        self._names: dict[str, str] = {}
        self._prompts: dict[str, str] = {}
        """Old logs link a subagent to its tool call only by the prompt that both hold."""
        self._owners: dict[str, Agent] = {}
        """By tool call."""
        self._placed: dict[Agent, Agent] = {}
        """The agent that each subagent stands under."""

    def read(self, agent: Agent, record: dict[str, Any]) -> None:
        agent.read(record)
        if type_of(record) == "assistant":
            for item in content_items(record["message"].get("content")):
                task = item.get("input")
                if item.get("name") in ("Task", "Agent") and isinstance(task, dict):
                    id = as_text(item.get("id"))
                    self._names[id] = ": ".join(as_text(task[k]) for k in ("subagent_type", "description") if k in task)
                    self._prompts[as_text(task.get("prompt"))] = id
                    self._owners.setdefault(id, agent)
        elif isinstance(result := record.get("toolUseResult"), dict) and isinstance(result.get("agentId"), str):
            for item in content_items(record["message"].get("content")):
                self.started(result["agentId"], as_text(item.get("tool_use_id")))

    def started(self, key: str, call_id: str) -> None:
        if call_id:
            self._starters.setdefault(key, call_id)

    def read_inline(self, key: str, record: dict[str, Any]) -> None:
        """A subagent's record in the main log. Its own file, where there is one, is the fuller copy."""
        if key not in self._files:
            if key not in self.subagents:
                self._hire(key)
            self.read(self.subagents[key], record)

    def open_file(self, key: str, path: Path) -> None:
        if key in self._files:
            return
        if partial := self.subagents.get(key):
            self._placed[partial].thread.disown(partial.thread)
            self._owners = {id: owner for id, owner in self._owners.items() if owner is not partial}
        agent = self._hire(key)
        self._files[key] = Sidecar(path, lambda record: self.read(agent, record), self.reading)
        details = json_object(path.with_suffix(".meta.json"))
        self.started(key, as_text(details.get("toolUseId")))
        self._names[key] = ": ".join(as_text(details[k]) for k in ("agentType", "description") if k in details)

    def named_without_files(self) -> list[str]:
        return [key for key in self._starters if key not in self._files]

    def catch_up(self) -> None:
        """Read what the subagents' files have gained, and put each subagent under the agent that started it."""
        for file in self._files.values():
            file.catch_up()
        for key, agent in self.subagents.items():
            thread = agent.thread
            if key not in self._starters:
                prompt = next((block.text for block in thread.blocks if block.kind == "user"), "")
                self.started(key, self._prompts.get(prompt, ""))
            starter = self._starters.get(key, "")
            thread.title = self._names.get(starter) or self._names.get(key) or "subagent"
            self._place(agent, self._owners.get(starter, self.main), starter)

    def _hire(self, key: str) -> Agent:
        agent = self.subagents[key] = Agent(self.main.thread.subagent("subagent"), self.main)
        self._placed[agent] = self.main
        return agent

    def _place(self, agent: Agent, owner: Agent, call_id: str) -> None:
        above: Agent | None = owner
        while above and above is not agent:
            above = self._placed.get(above)
        # A fork's file repeats the call that started it, but no agent can stand under itself.
        owner = self.main if above else owner
        if self._placed[agent] is not owner:
            self._placed[agent].thread.disown(agent.thread)
            self._placed[agent] = owner
        owner.thread.adopt(agent.thread, agent.thread.title, call_id)
