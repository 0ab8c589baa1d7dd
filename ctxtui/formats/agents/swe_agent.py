"""Trajectories of SWE-agent and mini-swe-agent."""

from collections.abc import Callable
from typing import Any

from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.injected import recast
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import openai_chat, openai_responses
from ctxtui.formats.wire.common import (
    as_list,
    as_name,
    as_object,
    as_text,
    as_tokens,
    checked_object,
    first_object,
    list_field,
    objects_field,
    parsed,
    seconds,
    texts_field,
    type_of,
)
from ctxtui.formats.wire.media import with_inline_images
from ctxtui.formats.wire.usage import read_usage
from ctxtui.transcript import Message, Request

SENT_FIELDS = ("role", "content", "tool_calls", "tool_call_id", "reasoning_content")
UNKNOWN_SHORTENING = "The file does not say how old observations were shortened, so they are shown whole."


def recognizes(record: Any) -> bool:
    record = as_object(record)
    if "attempts" in record:
        return recognizes(first_object(as_list(record["attempts"])))
    if "history" in record:
        first = first_object(as_list(record["history"]))
        return "role" in first and ("trajectory" in record or "agent" in first or "message_type" in first)
    is_mini = as_text(record.get("trajectory_format")).startswith("mini-swe-agent")
    return "messages" in record and (is_mini or "exit_status" in as_object(record.get("info")))


def reader(reading: Reading) -> Callable[[Any], None]:
    def read(record: Any) -> None:
        for attempt in objects_field(checked_object(record, "a trajectory"), "attempts") or [record]:
            thread = reading.conversation()
            thread.request = Request("openai-chat")
            if "history" in attempt:
                _read_history(attempt, thread)
            else:
                _read_mini(attempt, thread)

    return read


def _read_history(record: dict[str, Any], thread: ThreadBuilder) -> None:
    """SWE-agent's own format, whose history is whole: its processors say what of it was sent."""
    agent = as_object(as_object(parsed(record.get("replay_config"))).get("agent"))
    thread.model = as_name(as_object(agent.get("model")).get("name"))
    listed = objects_field(agent, "history_processors") or [as_object(agent.get("history_processor"))]
    processors = {type_of(processor): processor for processor in reversed(listed)}
    if not agent or "closed_window" in processors or "remove_regex" in processors:
        thread.notes.append(UNKNOWN_SHORTENING)
    shortener = Shortener(thread, processors.get("last_n_observations", {}))
    history = objects_field(record, "history", required=True)
    for entry in history:
        message = _chat_message(entry, thread)
        if "image_parsing" in processors:
            message = message._replace(parts=[piece for part in message.parts for piece in with_inline_images(part)])
        if entry.get("is_demo"):
            thread.add(recast(message, "system", "demonstration"))
        elif message.role == "assistant":
            shortener.shorten()
            thread.reply(message)
        elif message.role == "system":
            thread.add(message)
        else:
            shortener.observe(thread.add(message), texts_field(entry, "tags"))
    if history and history[-1].get("role") != "assistant":
        shortener.shorten()


class Shortener:
    """The history processor that sends only the last few observations whole."""

    def __init__(self, thread: ThreadBuilder, settings: dict[str, Any]) -> None:
        self.thread, self.settings = thread, settings
        self.observations: list[list[int]] = []
        self.done = 1
        """How many observations have been dealt with. The first is the task, which always stays."""

    def observe(self, ids: list[int], tags: list[str]) -> None:
        kept = set(tags) & set(texts_field(self.settings, "always_keep_output_for_tags") or ["keep_output"])
        self.observations.append([] if kept else ids)

    def shorten(self) -> None:
        if not self.settings:
            return
        stride = as_tokens(self.settings.get("polling")) or 1
        end = max(self.done, len(self.observations) // stride * stride - as_tokens(self.settings.get("n")))
        for ids in filter(None, self.observations[self.done : end]):
            lines = sum(len(self.thread.blocks[id].text.splitlines()) for id in ids)
            self.thread.replace(ids[0], f"Old environment output: ({lines} lines omitted)", "cleared")
            self.thread.remove(ids[1:], "cleared")
        self.done = end


def _read_mini(record: dict[str, Any], thread: ThreadBuilder) -> None:
    config = as_object(as_object(record.get("info")).get("config"))
    thread.model = as_name(as_object(config.get("model")).get("model_name"))
    for entry in objects_field(record, "messages", required=True):
        response = as_object(as_object(entry.get("extra")).get("response"))
        usage = read_usage(response.get("usage"), response)
        thread.time = seconds(response.get("created") or entry.get("created_at"))
        if "output" in entry and "role" not in entry and type_of(entry) != "function_call_output":
            thread.request = Request("openai-responses")
            answer = openai_responses.answer(entry)
            thread.reply(Message("assistant", ()), answer.usage)
            for message in answer.messages:
                thread.extend_reply(message)
        elif "type" in entry and type_of(entry, "role") != "exit":
            thread.add(openai_responses.message({key: value for key, value in entry.items() if key != "extra"}))
        elif type_of(entry, "role") != "exit":
            message = _chat_message(entry, thread)
            if message.role == "assistant":
                thread.reply(message, usage, thread.model or as_name(response.get("model")))
                continue
            if usage:
                # A reply that could not be parsed is billed, and only the complaint about it is kept.
                thread.reply(Message("assistant", ()), usage)
            thread.add(message)


def _chat_message(entry: dict[str, Any], thread: ThreadBuilder) -> Message:
    sent = {key: entry[key] for key in SENT_FIELDS if key in entry}
    if ids := list_field(entry, "tool_call_ids"):
        sent["tool_call_id"] = ids[0]
    message = openai_chat.message(sent)
    # Once the agent has acted, the user's role carries the environment's answers.
    return recast(message, "tool_result") if message.role == "user" and thread.calls else message
