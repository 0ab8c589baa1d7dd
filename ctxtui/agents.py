"""Tells which coding agent wrote a thread, and when that agent compacts. agents.toml has the facts."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ctxtui.transcript import Thread

# An agent names itself in the opening of one of the first blocks of its system prompt.
MARKED_BLOCKS, MARKED_CHARACTERS = 3, 300


class Threshold(NamedTuple):
    """The rule for the size of prompt at which an agent compacts. agents.toml describes the fields."""

    share: float = 1
    margin: int = 0
    reply_margin: int = 0
    input_margin: int = 0
    usable: float = 1

    def tokens(self, window: int, output_cap: int | None = None, input_cap: int | None = None) -> int:
        margin = self.margin or min(self.reply_margin, output_cap or self.reply_margin)
        if self.input_margin and input_cap and input_cap < window:
            window, margin = input_cap, self.input_margin
        # A margin that was chosen for a large window may take at most half of a small one.
        return min(round(window / self.usable * self.share), window - min(margin, window // 2))


class CodingAgent(NamedTuple):
    """It holds none of the user's words."""

    name: str
    title: str
    formats: Sequence[str]
    marks: Sequence[str]
    memory_file: str
    notes_mark: str = ""
    compact: str = ""
    mcp_off: str = ""
    hourly_cache: str = ""
    fewer_notes: str = ""
    window: int | None = None
    own_window: str = ""
    compacts: Threshold | None = None
    older: tuple[str, Threshold] | None = None

    def threshold(self, version: str = "") -> Threshold | None:
        if self.older and version and _numbers(version) <= _numbers(self.older[0]):
            return self.older[1]
        return self.compacts

    def window_for(self, model: str, own: int | None) -> int | None:
        """The window that it works to with a model whose own is `own`, until a prompt shows otherwise."""
        if not own or not self.window or (self.own_window and re.search(self.own_window, model)):
            return own
        return min(own, self.window)


def agent_of(format: str, thread: Thread) -> CodingAgent | None:
    """By its notes, the format of its log, or else its system prompt. None for an app or a chat."""
    agents = coding_agents().values()
    first_prompt = [thread.blocks[id] for call in thread.calls[:1] for id in call.added]
    notes = next((block.text for block in first_prompt if block.injected and block.name == "environment"), "")
    if noting := [agent for agent in agents if notes and agent.notes_mark and re.search(agent.notes_mark, notes)]:
        return noting[0]
    if logging := [agent for agent in agents if format in agent.formats]:
        return logging[0]
    system = [block for block in first_prompt if block.kind == "system" and block.standing][:MARKED_BLOCKS]
    if not system:
        return None
    openings = "\n".join(block.text[:MARKED_CHARACTERS] for block in system)
    return next((agent for agent in agents if any(re.search(mark, openings) for mark in agent.marks)), None)


@cache
def coding_agents() -> dict[str, CodingAgent]:
    import tomllib

    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {name: _agent(name, **table) for name, table in tables.items()}


def _agent(name: str, compacts: Any = None, older: Any = None, **facts: Any) -> CodingAgent:
    return CodingAgent(
        name,
        compacts=compacts and Threshold(**compacts),
        older=older and (older["through"], Threshold(**older["compacts"])),
        **facts,
    )


@lru_cache
def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", version)))
