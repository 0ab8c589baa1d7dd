"""The Agent Trajectory Interchange Format, which Harbor and the NeMo Agent Toolkit write."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ctxtui.formats.agents.sidecar import json_object
from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.injected import all_injected, mark_injected, summary
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import media
from ctxtui.formats.wire.common import (
    as_count,
    as_name,
    as_object,
    as_text,
    checked_object,
    content_items,
    objects_field,
    seconds,
    tool_call,
    type_of,
)
from ctxtui.formats.wire.tools import tool_definitions
from ctxtui.formats.wire.usage import read_usage
from ctxtui.transcript import Kind, Message, Part, Request, Usage


def recognizes(record: Any) -> bool:
    return type_of(as_object(record), "schema_version").startswith("atif") and "steps" in record


def reader(reading: Reading) -> Callable[[Any], None]:
    def read(record: Any) -> None:
        trajectory = checked_object(record, "a trajectory")
        Trajectory(reading, reading.conversation(), trajectory, {reading.path}).read()

    return read


class Trajectory:
    """Writes one trajectory to a thread. `opened` holds the files read so far, so that links cannot loop."""

    def __init__(self, reading: Reading, thread: ThreadBuilder, record: dict[str, Any], opened: set[Path | None]):
        self.reading, self.thread, self.record, self.opened = reading, thread, record, opened
        children = objects_field(record, "subagent_trajectories")
        self.embedded = {as_text(child.get("trajectory_id")): child for child in children}
        self.replying = False

    def read(self) -> None:
        thread, agent = self.thread, as_object(self.record.get("agent"))
        thread.model, thread.request = as_name(agent.get("model_name")), Request("openai-chat")
        if agent.get("tool_definitions"):
            thread.add(tool_definitions(agent["tool_definitions"]))
        for step in objects_field(self.record, "steps", required=True):
            self._step(step)
        for child in list(self.embedded.values()):
            self._subagent(child, "")
        if following := as_name(self.record.get("continued_trajectory_ref")):
            thread.notes.append(f"The run goes on in {following}.")

    def _step(self, step: dict[str, Any]) -> None:
        thread, source = self.thread, type_of(step, "source")
        results = objects_field(as_object(step.get("observation")), "results")
        for result in results:
            for link in objects_field(result, "subagent_trajectory_ref"):
                if child := self.embedded.pop(as_text(link.get("trajectory_id")), None) or self._file(link):
                    self._subagent(child, as_text(result.get("source_call_id")))
        if as_object(as_object(step.get("extra")).get("context_management")).get("boundary") == "replace":
            thread.compact()
            if text := "\n".join(part.text for result in results for part in _parts(result.get("content"), "summary")):
                thread.add(summary(text))
            self.replying = False
            return
        if source == "agent":
            self._agent(step)
        elif source not in ("user", "system"):
            self.reading.unknown(source)
        elif parts := _parts(step.get("message"), "user"):
            if source == "user":
                thread.add(mark_injected(Message("user", parts)))
            elif thread.calls:
                thread.add(all_injected(Message("user", parts), "notice"))
            else:
                thread.add(Message("system", _parts(step.get("message"), "system")))
        for result in results:
            call_id = as_text(result.get("source_call_id"))
            if parts := _parts(result.get("content"), "tool_result", call_id):
                thread.add(Message("tool" if call_id else "user", parts))
        self.replying = source == "agent" and not results

    def _agent(self, step: dict[str, Any]) -> None:
        thread, parts = self.thread, _parts(step.get("message"), "assistant")
        thread.time = seconds(step.get("timestamp"))
        if thought := as_text(step.get("reasoning_content")):
            parts.insert(0, Part("thinking", thought))
        for call in objects_field(step, "tool_calls"):
            parts.append(tool_call(call.get("function_name"), call.get("arguments"), call.get("tool_call_id")))
        message, calls = Message("assistant", parts), as_count(step.get("llm_call_count"))
        # The metrics of a step that stands for several calls are their sum.
        usage = _usage(as_object(step.get("metrics"))) if calls in (None, 1) else None
        if step.get("is_copied_context") or calls == 0:
            thread.add(message)
        elif self.replying and thread.calls and not (usage and thread.calls[-1].usage):
            thread.extend_reply(message)
            thread.report(usage or thread.calls[-1].usage)
        else:
            thread.reply(message, usage, as_name(step.get("model_name")))

    def _file(self, link: dict[str, Any]) -> dict[str, Any]:
        """A linked trajectory, if it lies beside the log and has not been read."""
        name = Path(as_text(link.get("trajectory_path"))).name
        path = self.reading.path.parent / name if self.reading.path and name else None
        if path is None or path in self.opened:
            return {}
        self.opened.add(path)
        record = json_object(path)
        return record if recognizes(record) else {}

    def _subagent(self, record: dict[str, Any], call_id: str) -> None:
        name = as_text(as_object(record.get("agent")).get("name")) or "subagent"
        Trajectory(self.reading, self.thread.subagent(name, call_id), record, self.opened).read()


def _parts(content: Any, kind: Kind, call_id: str = "") -> list[Part]:
    parts = []
    for item in content_items(content or None):
        if type_of(item) == "image":
            parts.append(media.image(None, item, call_id))
        else:
            parts.append(Part(kind, as_text(item.get("text")), call_id=call_id))
    return parts


def _usage(metrics: dict[str, Any]) -> Usage | None:
    usage = read_usage(metrics, metrics.get("extra"))
    return usage if usage and usage.prompt else None
