"""Collects a series of full requests, and writes it as conversations when they are asked for."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.reading import Reading
from ctxtui.formats.series.labels import Labels, labels_of
from ctxtui.formats.series.logged import LoggedRequest
from ctxtui.formats.series.match import Matcher
from ctxtui.formats.series.quoting import argument_texts
from ctxtui.formats.series.sorting import Strand, sort_requests
from ctxtui.formats.series.units import UnitStore
from ctxtui.formats.series.writer import ThreadWriter
from ctxtui.formats.wire.common import Prompt, Reply, as_name, as_object, parsed
from ctxtui.formats.wire.detect import HISTORY_KEYS
from ctxtui.transcript import Failure, Message
from ctxtui.units import counted

STORED_ELSEWHERE = "The request continues a response stored on the server, whose history is not here."
NAME_CHARACTERS = 60


class Series:
    """What a request is can depend on later ones, so threads are written only when `Reading.threads` is read.

    Each time, only what has changed since the last is matched and written.
    """

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._store = UnitStore(reading)
        self._requests: list[LoggedRequest] = []
        self._first_messages: Sequence[Message] = ()
        """They get their keys when a second request comes."""
        self._settings: dict[str, Any] = {}
        """The latest value of each field of a body."""
        self._matcher = Matcher()
        self._writers: dict[LoggedRequest, ThreadWriter] = {}
        """By first request."""

    def add(
        self, prompt: Prompt, answer: Reply | None = None, response_id: Any = None, labels: Labels | None = None
    ) -> LoggedRequest:
        """Add a request. Those with a time in their `labels` may come in any order."""
        if len(self._requests) == 1:
            self._requests[0].own = self._store.units(self._first_messages)[0]
            self._start_again()
        if self._requests:
            units, stored_json = self._store.units(prompt.messages)
            body = {key: self._shared(key, value, stored_json) for key, value in prompt.request.body.items()}
            prompt = prompt._replace(request=prompt.request._replace(body=body))
        else:
            units, self._first_messages = self._store.without_keys(prompt.messages), prompt.messages
        request = LoggedRequest(units, prompt.request, prompt.model, labels or labels_of(prompt.request.body))
        request.answer, request.response_id = answer, response_id
        self._requests.append(request)
        self._reading.defer(self._write)
        return request

    def answer(self, request: LoggedRequest, answer: Reply | Failure, response_id: Any = None) -> None:
        """Give a request the outcome that the log has in a later record."""
        if isinstance(answer, Failure):
            request.failure = answer
        else:
            request.answer, request.response_id = answer, response_id
        if not self._matcher.take_outcome(request):
            self._start_again()
        self._reading.defer(self._write)

    def _shared(self, key: str, value: Any, stored_json: dict[int, object]) -> Any:
        """A field of a body, with what earlier bodies have too stored only once."""
        if key in HISTORY_KEYS and isinstance(value, list):
            return list(map(stored_json.get, map(id, value), value))
        if id(value) in stored_json:
            return stored_json[id(value)]
        if key not in self._settings or self._settings[key] != value:
            self._settings[key] = value
        return self._settings[key]

    def _start_again(self) -> None:
        for request in self._requests:
            request.reset()
        self._matcher = Matcher()
        for writer in self._writers.values():
            writer.written.clear()

    def _write(self) -> None:
        requests = _in_order_of_time(self._requests)
        if requests[: len(self._matcher.requests)] != self._matcher.requests:
            self._start_again()
        for request in requests[len(self._matcher.requests) :]:
            self._matcher.add(request)
        strands = sort_requests(requests)
        writers = {strand: self._written(strand) for strand in strands}
        for strand, writer in writers.items():
            if strand.parent:
                _attach(strand, writer.thread, writers[strand.parent])
        ours = {writer.thread for writer in self._writers.values()}
        threads = self._reading.threads
        place = next((index for index, thread in enumerate(threads) if thread in ours), len(threads))
        threads[:] = [thread for thread in threads if thread not in ours]
        threads[place:place] = [writer.thread for strand, writer in writers.items() if not strand.parent]
        self._writers = {strand.requests[0]: writer for strand, writer in writers.items()}

    def _written(self, strand: Strand) -> ThreadWriter:
        """The strand's writer, brought up to date."""
        first = strand.requests[0]
        retried = [request for request, after in pairwise(strand.requests) if _is_retried(request, after)]
        skipped = set(retried)
        requests = [request for request in strand.requests if request not in skipped]
        # A log with outcomes has a record of each call. A bare body is all that there is of the calls before it.
        whole_history = not (strand.parent or first.timing) and (not first.has_outcome or len(self._requests) == 1)
        writer = self._writers.get(first)
        can_resume = writer and writer.written and writer.written == requests[: len(writer.written)]
        if writer and can_resume and writer.whole_history == whole_history:
            writer.answer()
        else:
            thread = ThreadBuilder(self._reading.split) if strand.parent else self._reading.new_thread()
            writer = ThreadWriter(self._reading, thread, whole_history=whole_history)
        for request in requests[len(writer.written) :]:
            writer.write(request)
        thread = writer.thread
        thread.disown_all()
        thread.window, thread.is_stray = _window(requests), strand.is_stray
        notes = [note for request in strand.requests for note in request.notes]
        if first.request.body.get("previous_response_id") and not first.has_stored_input:
            notes.append(STORED_ELSEWHERE)
        thread.notes = list(dict.fromkeys([*notes, *_retry_notes(retried), *_cut_off_notes(requests)]))
        return writer


def _in_order_of_time(requests: list[LoggedRequest]) -> list[LoggedRequest]:
    """A request with no time stays after the one before it."""
    times = [request.labels.time for request in requests if request.labels.time is not None]
    if times == sorted(times):
        return requests
    if times == sorted(times, reverse=True):
        return requests[::-1]
    time_of, time = {}, times[0]
    for request in requests:
        time = time_of[request] = request.labels.time or time
    return sorted(requests, key=time_of.__getitem__)


def _is_retried(request: LoggedRequest, after: LoggedRequest) -> bool:
    """Whether a request came to nothing and was sent again, so that it makes no call. One that was too long does."""
    if request.answer:
        is_void = bool(request.fault) and not (request.answer.usage and request.answer.usage.prompt)
    else:
        is_void = not request.failure.too_long if request.failure else after.was_sent
    return is_void and request.units.history_keys == after.units.history_keys


def _retry_notes(retried: list[LoggedRequest]) -> list[str]:
    statuses = Counter(request.failure.status if request.failure else None for request in retried)
    notes = []
    for status, count in statuses.items():
        subject = "1 request" if count == 1 else f"{count:,} requests"
        cause = f"failed with HTTP {status}" if status else "failed"
        notes.append(f"Not counted: {subject} that {cause} and {'was' if count == 1 else 'were'} sent again.")
    return notes


def _cut_off_notes(requests: list[LoggedRequest]) -> list[str]:
    faults = Counter(request.fault == "cancelled" for request in requests if request.fault and request.answer)
    return [
        f"{counted(count, 'call')} {'cancelled by the client' if is_cancelled else 'broken off by the server'}: "
        "the reply is what had come by then."
        for is_cancelled, count in faults.items()
    ]


def _window(requests: list[LoggedRequest]) -> int | None:
    """The last request's own window, or else the one that its model's server named in an error."""
    last = requests[-1]
    refused = (request.failure for request in reversed(requests) if request.model == last.model)
    return last.window or next((failure.window for failure in refused if failure and failure.window), None)


def _attach(strand: Strand, thread: ThreadBuilder, parent: ThreadWriter) -> None:
    first = strand.requests[0]
    if strand.kind == "subagent":
        parent.thread.adopt(thread, _subagent_name(strand), strand.started_by.part.call_id if strand.started_by else "")
        return
    earlier = bisect_left(parent.written, first.number, key=lambda request: request.number)
    name = "summary" if any(request.is_summary_call for request in strand.requests) else "side call"
    name = first.purpose if first.stands_apart else name
    parent.thread.side_call(thread, name, after=parent.call_counts[earlier - 1] if earlier else 0)


def _subagent_name(strand: Strand) -> str:
    """What the tool call says the task is, in the fewest words."""
    if strand.started_by is None:
        return "subagent"
    call = strand.started_by
    arguments = as_object(parsed(call.part.text))
    named = (as_name(value) for key, value in arguments.items() if key == "description" or key.endswith("name"))
    name = next(filter(None, named), None) or max(argument_texts(call), key=len, default="") or call.part.name
    return " ".join(name.split())[:NAME_CHARACTERS]
