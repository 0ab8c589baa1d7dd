"""The model calls of a trace. Spans come in any order, so the conversations are built when asked for."""

from collections import Counter
from typing import Any, NamedTuple

from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.reading import Reading, refusing_deep_nesting
from ctxtui.formats.series.grouping import Series
from ctxtui.formats.traces.conventions import ModelCall
from ctxtui.formats.wire import openai_chat
from ctxtui.formats.wire.common import Reply, as_text, read_messages, seconds
from ctxtui.formats.wire.errors import failure_of
from ctxtui.transcript import Message, Part

NO_CONTENT = "The trace holds token counts but no messages. Turn on your instrumentation's content capture for those."


class TracedCall(NamedTuple):
    trace: str
    start: float
    end: float
    call: ModelCall
    error: str = ""


class TracedCalls:
    """Collects the spans of model calls, and rebuilds the conversations from all of them at each snapshot."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._parents: dict[str, str] = {}
        self._calls: dict[str, TracedCall] = {}
        self._seen: dict[int, Any] = {}
        self._stale = False
        reading.on_snapshot = self.build

    def link(self, name: str, parent: str) -> None:
        """Note the parent of a span of any kind."""
        self._parents[name] = parent

    def add(self, name: str, traced: TracedCall) -> None:
        """A call replaces an earlier one with its name."""
        call = traced.call
        call = call._replace(messages=self._interned(call.messages), tools=self._interned(call.tools))
        self._calls[name] = traced._replace(call=call)
        self._stale = True

    def build(self) -> None:
        if not self._stale:
            return
        self._stale = False
        self._reading.threads.clear()
        series = Series(self._reading)
        without_content: dict[str, ThreadBuilder] = {}

        def write(traced: TracedCall) -> None:
            call, time = traced.call, seconds(traced.start)
            answer = Reply(read_messages(call.reply, openai_chat.message), call.usage, call.answered_by, time)
            if call.messages:
                has_failed = bool(traced.error) and not call.usage
                is_answered = bool(call.reply or call.usage) and not has_failed
                request = series.add(openai_chat.prompt(call.body()), answer if is_answered else None)
                if has_failed:
                    request.failure = failure_of(traced.error)
                return
            if traced.trace not in without_content:
                without_content[traced.trace] = self._reading.conversation()
                without_content[traced.trace].notes.append(NO_CONTENT)
                without_content[traced.trace].add(Message("user", [Part("user", opaque=True)]))
            without_content[traced.trace].time = time
            without_content[traced.trace].reply(Message("assistant", ()), call.usage, call.answered_by or call.model)

        self._reading.each(self._distinct(), refusing_deep_nesting(write), "call")

    def _interned(self, values: list[Any]) -> list[Any]:
        """Share one copy of each message, since every span repeats the history."""
        return [self._seen.setdefault(hash(as_text(value)), value) for value in values]

    def _distinct(self) -> list[TracedCall]:
        """Each layer of instrumentation reports the same call. The innermost counts, and the rest fill its gaps."""
        outer = {name: self._calls_around(name) for name in self._calls}
        wrappers = {name for names in outer.values() for name in names}
        inner = sorted((name for name in self._calls if name not in wrappers), key=lambda name: self._calls[name].start)
        sharing = Counter(wrapper for name in inner for wrapper in outer[name])
        distinct: list[TracedCall] = []
        for name in inner:
            traced = self._calls[name]
            for wrapper in outer[name]:
                if sharing[wrapper] == 1:
                    traced = traced._replace(call=traced.call.completed_by(self._calls[wrapper].call))
            if distinct and _same_call(distinct[-1], traced):
                distinct[-1] = distinct[-1]._replace(call=traced.call.completed_by(distinct[-1].call))
            else:
                distinct.append(traced)
        return distinct

    def _calls_around(self, name: str) -> list[str]:
        """The ancestors of a span that are model calls too, innermost first."""
        ancestors = {name: None}
        while (name := self._parents.get(name, "")) and name not in ancestors:
            ancestors[name] = None
        return [ancestor for ancestor in list(ancestors)[1:] if ancestor in self._calls]


def _same_call(one: TracedCall, other: TracedCall) -> bool:
    """Whether two spans with no link between them are one call, as when two libraries both trace it."""
    first, second = one.call, other.call
    if not one.start <= other.start <= other.end <= one.end or one.start == one.end:
        return False
    same_usage = bool(first.usage and second.usage and first.usage[:2] == second.usage[:2])
    if not first.messages or not second.messages:
        return same_usage
    same_question = first.messages[-1].get("content") == second.messages[-1].get("content")
    same_reply = [reply.get("content") for reply in first.reply] == [reply.get("content") for reply in second.reply]
    return same_question and same_reply and (same_usage or not first.usage or not second.usage)
