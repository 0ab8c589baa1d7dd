"""Trajectories of SWE-agent and mini-swe-agent."""

import json
from collections.abc import Callable
from typing import Any

from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.injected import recast
from ctxtui.formats.reading import Reading
from ctxtui.formats.wire import openai_chat, openai_responses
from ctxtui.formats.wire.common import as_name, as_object, as_text, as_tokens, type_of
from ctxtui.formats.wire.media import with_inline_images
from ctxtui.transcript import Message, Request

SENT_FIELDS = ("role", "content", "tool_calls", "tool_call_id", "reasoning_content")
UNKNOWN_SHORTENING = "The file does not say how old observations were shortened, so they are shown whole."


def recognizes(record: Any) -> bool:
    if "attempts" in record:
        return recognizes(record["attempts"][0])
    if "history" in record:
        first = record["history"][0]
        return "role" in first and ("trajectory" in record or "agent" in first or "message_type" in first)
    is_mini = as_text(record.get("trajectory_format")).startswith("mini-swe-agent")
    return "messages" in record and (is_mini or "exit_status" in record["info"])


def reader(reading: Reading) -> Callable[[Any], None]:
    def read(record: Any) -> None:
        for attempt in record.get("attempts") or [record]:
            thread = reading.conversation()
            thread.request = Request("openai-chat")
            (_read_history if "history" in attempt else _read_mini)(attempt, thread)

    return read


def _read_history(record: dict[str, Any], thread: ThreadBuilder) -> None:
    config = record.get("replay_config")
    agent = as_object(as_object(json.loads(config) if isinstance(config, str) else config).get("agent"))
    thread.model = as_name(as_object(agent.get("model")).get("name"))
    processors = agent.get("history_processors") or [as_object(agent.get("history_processor"))]
    if not agent or any(type_of(p) in ("closed_window", "remove_regex") for p in processors):
        thread.notes.append(UNKNOWN_SHORTENING)
    shortener = Shortener(thread, next((p for p in processors if type_of(p) == "last_n_observations"), {}))
    sends_images = any(type_of(p) == "image_parsing" for p in processors)
    for entry in record["history"]:
        message = _chat_message(entry, thread)
        if sends_images:
            message = message._replace(parts=[piece for part in message.parts for piece in with_inline_images(part)])
        if entry.get("is_demo"):
            thread.add(recast(message, "system", "demonstration"))
        elif message.role == "assistant":
            shortener.shorten()
            thread.reply(message)
        elif message.role == "system":
            thread.add(message)
        else:
            shortener.observe(thread.add(message), entry.get("tags") or ())
    if record["history"][-1].get("role") != "assistant":
        shortener.shorten()


class Shortener:
    """The history processor that sends only the last few observations whole."""

    def __init__(self, thread: ThreadBuilder, settings: dict[str, Any]) -> None:
        self.thread, self.settings = thread, settings
        self.observations: list[list[int]] = []
        self.done = 1
        """The first is the task, which always stays."""

    def observe(self, ids: list[int], tags: Any) -> None:
        kept = set(tags) & set(self.settings.get("always_keep_output_for_tags") or ["keep_output"])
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
    for entry in record["messages"]:
        response = as_object(as_object(entry.get("extra")).get("response"))
        usage = openai_chat.usage(response.get("usage"))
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
    if ids := entry.get("tool_call_ids"):
        sent["tool_call_id"] = ids[0]
    message = openai_chat.message(sent)
    # Once the agent has acted, the user's role carries the environment's answers.
    return recast(message, "tool_result") if message.role == "user" and thread.calls else message
