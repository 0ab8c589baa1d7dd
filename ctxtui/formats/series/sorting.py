"""Sorts linked requests into conversations, their subagents and their side calls."""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from math import inf
from typing import Literal

from ctxtui.formats.series.logged import LoggedRequest
from ctxtui.formats.series.quoting import argument_texts, quotable, quotes
from ctxtui.formats.series.units import LEAST_SHARED_CHARACTERS, Unit

# How far back or ahead a parent is looked for. That keeps sorting linear.
TOOL_CALLS_TRIED = 64
NEIGHBOURS_TRIED = 3
SIBLINGS_TRIED = 32
FARTHEST_SIDE_CALL = 12
BRIEF_REPLY_CHARACTERS, BRIEF_OUTPUT_CAP = 200, 100
# A probe asks next to nothing, or allows next to no reply.
PROBE_CHARACTERS, PROBE_OUTPUT_CAP = 40, 1


class Strand:
    """The requests that make one thread."""

    def __init__(self, kind: Literal["conversation", "subagent", "side call"], parent: "Strand | None" = None) -> None:
        self.kind, self.parent = kind, parent
        self.requests: list[LoggedRequest] = []
        self.started_by: Unit | None = None
        """For a subagent, the parent's tool call."""
        self.is_stray = False
        """A lone question of another kind than the conversation beside it, as a client's probe is."""

    @property
    def is_one_question(self) -> bool:
        """One call, and any failed attempts at it, with no tool to go on with."""
        return not self.requests[0].setup.has_tools and all(request.failed for request in self.requests[:-1])

    def hang_under(self, parent: "Strand", kind: Literal["subagent", "side call"]) -> None:
        ancestor: Strand | None = parent
        while ancestor and ancestor is not self:
            ancestor = ancestor.parent
        if ancestor is None:
            self.kind, self.parent = kind, parent


def sort_requests(requests: Sequence[LoggedRequest]) -> list[Strand]:
    """All strands. The conversations among them are in the order in which they began, but for any probe."""
    requests = [request for request in requests if not request.is_warm_up]
    if len(requests) == 1:
        only = Strand("conversation")
        only.requests = list(requests)
        return [only]
    strand_of = _Branches(requests).strands()
    strands = list(dict.fromkeys(strand_of.values()))
    if len(strands) > 1:
        by_content = {request: strand for request, strand in strand_of.items() if not request.stands_apart}
        _find_subagents(by_content)
        _find_subagents_side_calls(strands)
        _find_by_purpose(strand_of)
        _find_side_calls(strands, strand_of)
        for strand in strands:
            while strand.kind == "side call" and strand.parent and strand.parent.kind == "side call":
                strand.parent = strand.parent.parent
    return _probes_last(strands)


class _Branches:
    """Parts each family of linked requests into its conversation and what branches off that."""

    def __init__(self, requests: Sequence[LoggedRequest]) -> None:
        self._requests = requests
        self._after: defaultdict[LoggedRequest, list[LoggedRequest]] = defaultdict(list)
        for request in requests:
            if request.before:
                self._after[request.before].append(request)
        self._end = {request: request.number for request in requests}
        """The number of the last request that goes on from each, however indirectly."""
        for request in reversed(requests):
            if request.before:
                self._end[request.before] = max(self._end[request.before], self._end[request])
        self._heirs = {before: self._heir(before, after) for before, after in self._after.items()}
        dead_ends = (request for request in requests if request.before and request not in self._after)
        asked = {(request.first, request.before, _question_key(request)) for request in dead_ends}
        self._dead_questions = Counter((first, key) for first, _, key in asked)

    def strands(self) -> dict[LoggedRequest, Strand]:
        strand_of: dict[LoggedRequest, Strand] = {}
        for request in self._requests:
            strand = strand_of.get(request.before or request.first) or Strand("conversation")
            before = request.before
            goes_on = request.summary_keys is not None or (request.setup.has_tools and not request.is_summary_call)
            if strand.kind == "side call" and strand.parent and goes_on:
                strand = strand.parent
            elif before and strand.kind != "side call" and request.summary_keys is None:
                if request.is_summary_call or self._is_side_call(request, before):
                    strand = Strand("side call", strand)
                elif self._is_fork(request, before):
                    strand = Strand("subagent", strand)
                    strand.started_by = _starter(request, before)
            strand.requests.append(request)
            strand_of[request] = strand
        return strand_of

    def _heir(self, before: LoggedRequest, after: Sequence[LoggedRequest]) -> LoggedRequest:
        """Of the requests that go on from one, that with which the conversation does."""
        if len(after) == 1:
            return after[0]

        def claim(request: LoggedRequest) -> tuple[int, ...]:
            is_same_agent = not request.is_summary_call and request.setup.is_same_agent(before.setup)
            is_same_call = (request.model, request.setup.output_cap) == (before.model, before.setup.output_cap)
            return is_same_agent, request in self._after, is_same_call, self._end[request]

        return max(after, key=claim)

    def _is_side_call(self, request: LoggedRequest, before: LoggedRequest) -> bool:
        """A side call is sent the history for another task, and the conversation goes on without its reply."""
        heir, setup, is_dead_end = self._heirs[before], request.setup, request not in self._after
        if heir is request:
            is_last = is_dead_end or all(after.is_summary_call for after in self._after[request])
            return is_last and _has_another_task(request, before)
        if not is_dead_end:
            return heir in self._after and not setup.has_tools and not setup.is_same_agent(heir.setup)
        # A branch that the user abandoned has the settings of the calls before it, or of those after.
        neighbours = (before.setup, heir.setup)
        if not any(setup.is_same_agent(other) and setup.has_schema == other.has_schema for other in neighbours):
            return bool(_task_of(request)) or not _has_tool_definitions(request)
        # The same question again is a retry or a regenerated reply. Another is an edit, unless it keeps coming.
        if _question_key(request) == _question_key(heir) or not _task_of(request):
            return False
        is_routine = self._dead_questions[request.first, _question_key(request)] > 1
        return is_routine or all((setup.model, setup.output_cap) != (n.model, n.output_cap) for n in neighbours)

    def _is_fork(self, request: LoggedRequest, before: LoggedRequest) -> bool:
        """A forked subagent is sent its parent's history, a stand-in for the tool's result, and its task."""
        if len(self._after[before]) == 1 or not _tool_calls(before):
            return False
        others = [other for other in self._after[before][:SIBLINGS_TRIED] if _asks(other) < _asks(request)]
        results = {unit.key for unit in request.new_units if unit.part.kind == "tool_result"}
        return any(
            self._end[other] > request.number and results.isdisjoint(unit.key for unit in other.new_units)
            for other in others
        )


def _has_another_task(request: LoggedRequest, before: LoggedRequest) -> bool:
    """For a last request, where nothing later shows whether the conversation went on from it."""
    setup, usual = request.setup, before.setup
    # An agent that is handed the conversation gets the result of the handover, and no new task.
    if setup.has_tools or setup.has_instructions_like(usual) or not _task_of(request):
        return False
    was_steady = before.before is not None and before.before.setup.keys == usual.keys
    was_steady = was_steady and len(setup.instructions + usual.instructions) >= LEAST_SHARED_CHARACTERS
    has_lower_cap = bool(setup.output_cap) and setup.output_cap != usual.output_cap
    return usual.has_tools or was_steady or has_lower_cap or request.model != before.model


def _question_key(request: LoggedRequest) -> int | None:
    return request.question.key if request.question else None


def _task_of(request: LoggedRequest) -> list[str]:
    return [unit.part.text for unit in request.new_units if unit.message.role == "user" and not unit.part.call_id]


def _has_tool_definitions(request: LoggedRequest) -> bool:
    return any(unit.part.kind == "tool_definition" for unit in request.units.settings)


def _asks(request: LoggedRequest) -> tuple[bool, bool]:
    """Greater for a request that adds a user's words than for one that adds only a harness's, or neither."""
    return any(unit.part.kind == "user" for unit in request.new_units), bool(_task_of(request))


def _tool_calls(request: LoggedRequest) -> list[Unit]:
    return [unit for unit in request.reply if unit.part.kind == "tool_call"]


def _tasks_in(tool_call: Unit) -> list[str]:
    """The arguments that could be a task: some words, and not a path or a name."""
    return [text for text in argument_texts(tool_call) if " " in text and 2 * len(text) >= LEAST_SHARED_CHARACTERS]


def _starter(request: LoggedRequest, parents_request: LoggedRequest) -> Unit | None:
    """The tool call that a fork's history ends on, or the one that holds its task, or else the parent's only one."""
    inherited = [unit for unit in request.units.history if unit.part.kind == "tool_call"]
    recent = [*(_tool_calls(parents_request.before) if parents_request.before else ()), *_tool_calls(parents_request)]
    texts = _task_of(request)
    quoted = [call for call in recent if any(task in text for task in _tasks_in(call) for text in texts)]
    ids = {call.part.call_id for call in recent}
    last_calls = _tool_calls(parents_request)
    if found := quoted or [call for call in inherited if call.part.call_id in ids]:
        return found[-1]
    return last_calls[0] if len(last_calls) == 1 else None


def _find_subagents(strand_of: dict[LoggedRequest, Strand]) -> None:
    """Hang each conversation that its labels or its task show to be a subagent under its parent."""
    tool_calls: deque[tuple[LoggedRequest, Unit, list[str]]] = deque(maxlen=TOOL_CALLS_TRIED)
    # The latest request with each thread's id, and with each session's from its main thread.
    latest: dict[str, LoggedRequest] = {}
    for request, strand in strand_of.items():
        labels = request.labels
        if strand.kind == "conversation" and request is strand.requests[0] and not request.is_example:
            parent = latest.get(labels.parent or labels.session)
            if found := _given_task(request, tool_calls, strand_of):
                strand.hang_under(strand_of[found[0]], "subagent")
                strand.started_by = found[1]
            elif parent and (labels.excludes(parent.labels) or _runs_during(strand, parent, strand_of[parent])):
                strand.hang_under(strand_of[parent], "subagent")
                strand.started_by = _starter(request, parent)
        if strand.kind != "side call" and not strand.is_one_question:
            tool_calls += ((request, call, tasks) for call in _tool_calls(request) if (tasks := _tasks_in(call)))
            if labels.thread:
                latest[labels.thread] = request
            if labels.session and (strand.kind == "conversation" or labels.session not in latest):
                latest[labels.session] = request


def _find_subagents_side_calls(strands: Sequence[Strand]) -> None:
    """A subagent's router or title call is given the same task as the subagent itself."""
    started = [strand for strand in strands if strand.started_by]
    agents = {id(strand.started_by): strand for strand in started if not strand.is_one_question}
    for strand in started:
        if strand.is_one_question and (agent := agents.get(id(strand.started_by))):
            strand.hang_under(agent, "side call")


def _find_by_purpose(strand_of: dict[LoggedRequest, Strand]) -> None:
    """Hang each conversation that is said to be none under the last with its ids, or else under the nearest."""
    conversations = (strand for strand in strand_of.values() if strand.kind == "conversation")
    hosts = {strand: None for strand in conversations if not strand.requests[0].purpose}
    # A lone question may yet turn out to be a side call itself.
    hosts = {strand: None for strand in hosts if not strand.is_one_question} or hosts
    nearest = next(iter(hosts), None)
    by_ids: dict[tuple[str, str], Strand] = {}
    for request, strand in strand_of.items():
        ids = request.labels.session, request.labels.thread
        host = by_ids.get(ids, nearest)
        if host and strand.kind == "conversation" and request is strand.requests[0] and request.purpose:
            strand.hang_under(host, "subagent" if request.purpose == "subagent" else "side call")
        nearest = strand if strand in hosts else nearest
        if any(ids) and (strand in hosts or strand.kind == "subagent"):
            by_ids[ids] = strand


def _given_task(
    request: LoggedRequest,
    tool_calls: Sequence[tuple[LoggedRequest, Unit, list[str]]],
    strand_of: dict[LoggedRequest, Strand],
) -> tuple[LoggedRequest, Unit] | None:
    """The request and the tool call in its reply whose argument a new conversation is asked."""
    texts = _task_of(request)[-NEIGHBOURS_TRIED:]
    best, longest = None, 0
    for earlier, call, tasks in reversed(tool_calls):
        for task in tasks:
            text = next((text for text in texts if task in text), None) if len(task) > longest else None
            if text is None:
                continue
            is_waiting = strand_of[earlier].requests[-1].number > request.number
            is_same_agent = earlier.setup.keys == request.setup.keys
            # An agent may search for its own question, and another run of it be asked the same.
            if is_same_agent and (not is_waiting or any(task in unit.part.text for unit in _questions(earlier))):
                continue
            # A tool may hand its argument to a smaller model, as to read a page for it. That is a side call.
            is_agent = request.setup.has_tools or (is_waiting and request.model == earlier.model)
            if 2 * len(task) >= len(text) or (is_agent and len(task) >= LEAST_SHARED_CHARACTERS):
                best, longest = (earlier, call), len(task)
    return best


def _questions(request: LoggedRequest) -> list[Unit]:
    return [unit for unit in request.units.history if unit.part.kind == "user"]


def _runs_during(strand: Strand, request: LoggedRequest, parent: Strand) -> bool:
    """Whether another agent of the same session starts while the parent waits for a tool."""
    first = strand.requests[0]
    is_other_agent = first.setup.has_tools and first.setup.keys != request.setup.keys
    return is_other_agent and bool(_tool_calls(request)) and parent.requests[-1].number > first.number


def _find_side_calls(strands: Sequence[Strand], strand_of: dict[LoggedRequest, Strand]) -> None:
    """Hang each lone question that is about a conversation near it in time under that conversation."""
    everyone = list(strand_of)
    lone = {strand: None for strand in strands if strand.kind == "conversation" and strand.is_one_question}
    hosts = [request for request, strand in strand_of.items() if strand not in lone and strand.kind != "side call"]
    for strand in lone:
        request = strand.requests[-1]
        if request.is_example:
            continue
        host = next((other for other in _around(request, hosts, NEIGHBOURS_TRIED) if _serves(request, other)), None)
        if host is None and not request.writes_summary:
            others = (other for other in _around(request, everyone, 1) if strand_of[other] in lone)
            host = next((other for other in others if _serves_lone_question(request, other)), None)
        if host is None and request.writes_summary:
            host = next(_around(request, hosts, 1), None)
        if host:
            strand.hang_under(strand_of[host], "side call")


def _around(request: LoggedRequest, requests: Sequence[LoggedRequest], count: int) -> Iterator[LoggedRequest]:
    """The nearest before it and after it, in turn."""
    place = bisect_left(requests, request.number, key=lambda other: other.number)
    after = place + 1 if place < len(requests) and requests[place] is request else place
    for distance in range(count):
        yield from (requests[i] for i in (place - 1 - distance, after + distance) if 0 <= i < len(requests))


def _serves(request: LoggedRequest, host: LoggedRequest) -> bool:
    """Whether a lone question is a side call of the conversation that `host` is in."""
    is_other_task = not request.setup.has_instructions_like(host.setup)
    if request.labels.session and host.labels.session:
        if not request.labels.shares_session(host.labels):
            return False
        if is_other_task or host.setup.has_tools:
            return True
    if abs(host.number - request.number) > FARTHEST_SIDE_CALL:
        return False
    question, asked = _questions(host)[-1:], _questions(request)
    if asked and {unit.key for unit in asked} <= {unit.key for unit in _questions(host)}:
        # A router is asked just what the conversation is, so only its place tells it from a second try.
        is_just_before = 0 < host.number - request.number <= NEIGHBOURS_TRIED
        return is_other_task and is_just_before and bool(request.setup.instructions)
    if is_other_task:
        return quotes(request, quotable(host)) or any(unit.key == other.key for unit in asked for other in question)
    # With the same instructions, only a question that writes the conversation out is about it.
    if any(unit.message.role == "assistant" for unit in request.units.history):
        return False
    return quotes(request, question) and (request.model != host.model or quotes(request, host.reply))


def _serves_lone_question(request: LoggedRequest, host: LoggedRequest) -> bool:
    """Two calls with one question may be a comparison of prompts or models. A side call shows more than that."""
    if request.setup.keys == host.setup.keys and request.model == host.model:
        return False
    cap, hosts_cap = request.setup.output_cap, host.setup.output_cap
    is_smaller = cap is not None and cap <= min(BRIEF_OUTPUT_CAP, (hosts_cap or inf) / 2)
    is_other_task = not request.setup.has_instructions_like(host.setup) and bool(request.setup.instructions)
    # The next step of a pipeline quotes both too, but writes more than a title or a verdict.
    is_brief = sum(len(unit.part.text) for unit in request.reply) <= BRIEF_REPLY_CHARACTERS
    has_both = is_brief and request.number > host.number and quotes(request, host.reply)
    return (has_both or (is_smaller and is_other_task)) and quotes(request, _questions(host)[-1:])


def _probes_last(strands: list[Strand]) -> list[Strand]:
    """Mark the strays, and move to the end those that would open in place of the first real conversation."""
    conversations = [strand for strand in strands if strand.kind == "conversation"]
    real = next((strand for strand in conversations if not strand.is_one_question), None)
    real = real or next((strand for strand in conversations if not _is_probe(strand.requests[0])), None)
    if real is None:
        return strands
    opening, is_long = real.requests[0], len(real.requests) > 1
    for strand in conversations:
        request = strand.requests[0]
        if strand is real or not strand.is_one_question or request.is_example:
            continue
        is_before, is_logged = request.number < opening.number, is_long or opening.was_sent
        is_unlike = (request.model, request.setup.keys) != (opening.model, opening.setup.keys)
        is_unlike = is_unlike and (is_before or not request.setup.is_same_agent(opening.setup))
        if _is_probe(request):
            # A short question after the conversation, and like it, is the start of another.
            strand.is_stray = is_unlike or (is_logged and is_before)
        else:
            strand.is_stray = is_unlike and (is_long or (is_logged and opening.setup.has_tools))
    # The lines of a batch file or a data set keep their order.
    moved = dict.fromkeys(strand for strand in conversations[: conversations.index(real)] if strand.is_stray)
    return [*(strand for strand in strands if strand not in moved), *moved]


def _is_probe(request: LoggedRequest) -> bool:
    is_tiny = len(request.own) <= 2 and sum(len(unit.part.text) for unit in request.own) <= PROBE_CHARACTERS
    return is_tiny or request.setup.output_cap == PROBE_OUTPUT_CAP
