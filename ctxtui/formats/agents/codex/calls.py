"""Groups a rollout's items into calls, and finds each call's usage wherever a version logs it."""

from typing import Any

from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.wire.common import as_count, as_object
from ctxtui.formats.wire.usage import read_usage
from ctxtui.transcript import Failure, Message


class Calls:
    def __init__(self, thread: ThreadBuilder) -> None:
        self._thread = thread
        self.has_header = False
        self._total: Any = None
        """The running total of usage. A token count that repeats it is no new call."""
        self._unmatched: tuple[str, int] | None = None
        """The kind of record and the prompt of the last usage, until the other kind repeats it."""
        self._replying = False
        self._lacks_usage = False
        self._usage_came_first = False
        """Early versions log a call's usage, and then each tool call with its output, one pair after another."""

    def write(self, message: Message) -> None:
        if message.role != "assistant":
            self._replying = self._replying and self._usage_came_first and message.role == "tool"
            self._thread.add(message)
        elif self._replying:
            self._thread.extend_reply(message)
        else:
            self._thread.reply(message)
            self._replying, self._lacks_usage, self._usage_came_first = True, True, False

    def end_reply(self) -> None:
        self._replying = self._lacks_usage = False

    def overflow(self) -> None:
        """The server refused a prompt as too long. Codex logs none of its figures."""
        self.end_reply()
        self._thread.reply(Message("assistant", ()))
        self._thread.fail(Failure(too_long=True))

    def new_usage(self, info: dict[str, Any]) -> dict[str, Any]:
        """The usage in a token count, unless it repeats the one before."""
        last = as_object(info.get("last_token_usage"))
        total = info.get("total_token_usage") or last
        if not last or total == self._total:
            return {}
        self._total = total
        return last

    def report(self, last: dict[str, Any], source: str) -> None:
        """`source` is the kind of record that the usage is from."""
        prompt = as_count(last.get("input_tokens"))
        if not prompt:
            return
        # Recent versions log a call's usage in two kinds of record, and a compaction's in only one.
        earlier, self._unmatched = self._unmatched, (source, prompt)
        if earlier and earlier[0] != source and earlier[1] == prompt:
            self._unmatched = None
            return
        usage = read_usage(last)
        if self._lacks_usage:
            self._thread.report(usage)
        else:
            self._thread.reply(Message("assistant", ()), usage)
        # Without the header this is the end of a log, and the usage is that of a reply which was cut off.
        self._replying = self._usage_came_first = not self._lacks_usage and self.has_header
        self._lacks_usage = False
