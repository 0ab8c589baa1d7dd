"""Tells a request whose history was replaced by a summary from the start of a new conversation."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from ctxtui.formats.series.logged import LoggedRequest
from ctxtui.formats.series.quoting import quotable, quotes, samples
from ctxtui.formats.series.units import Unit
from ctxtui.transcript import STANDING_ROLES

LEAST_DROPPED_PARTS = 2
# Where the log lacks the reply that wrote a summary, its text has to say what it is, this near its start.
SUMMARY_WORD, HEADING_CHARACTERS = "summar", 300


class Compaction(NamedTuple):
    last_request: LoggedRequest
    """The conversation's last request before it."""
    summary_keys: frozenset[int]
    writers: Sequence[LoggedRequest]
    """The calls that wrote the summary."""


def find_compaction(
    request: LoggedRequest, recent: Sequence[LoggedRequest], family: LoggedRequest | None
) -> Compaction | None:
    """`family` is the first request of the conversation that it shares history with, if there is one."""
    # A lone question has no history to compact, unless another request went on from it.
    continued = {earlier.before for earlier in recent}
    tried = set()
    for latest in reversed(recent):
        if (family and latest.first is not family) or not (latest in continued or _has_history(latest)):
            continue
        if latest.writes_summary or latest.labels.excludes(request.labels):
            continue
        # An agent that changes its model can change all its instructions too.
        is_known = family is not None or (bool(latest.labels.thread) and latest.labels.thread == request.labels.thread)
        is_same_agent = latest.setup.is_same_agent(request.setup) or (is_known and latest.setup.has_tools)
        if latest.first not in tried and is_same_agent and latest.setup.has_tools == request.setup.has_tools:
            tried.add(latest.first)
            if compaction := _after(latest, request, recent, is_linked=family is not None):
                return compaction
    return None


def _after(
    latest: LoggedRequest, request: LoggedRequest, recent: Sequence[LoggedRequest], *, is_linked: bool
) -> Compaction | None:
    """`latest` is the agent's last request, which may itself be the one that asked for the summary."""
    old, sent = latest.whole(), set(request.units.history_keys)
    # A cleared tool result is no compaction.
    dropped = sum(unit.key not in sent and unit.part.kind != "tool_result" for unit in old.history)
    if dropped < LEAST_DROPPED_PARTS:
        return None
    # A summary comes before any reply that was kept.
    held = {unit.key for unit in old.all}
    opening = takewhile(lambda unit: unit.message.role != "assistant" or unit.key not in held, request.units.all)
    new = [unit for unit in opening if unit.key not in held and not unit.part.call_id]
    written = {
        writer: summary
        for writer in recent
        if not writer.writes_summary and (summary := _written_by(writer, new, request)) and _has_read(writer, latest)
    }
    others = (other for other in reversed(recent) if other.first is latest.first and other.number <= latest.number)
    last_request = next((other for other in others if other not in written and not other.writes_summary), None)
    if written and last_request:
        keys = frozenset(unit.key for summary in written.values() for unit in summary)
        return Compaction(last_request, keys, list(written))
    if is_linked or latest.labels.shares_session(request.labels):
        summary = [unit for unit in new if unit.part.kind == "summary" or _is_headed_summary(unit, request, latest)]
        if summary:
            return Compaction(latest, frozenset([summary[0].key]), ())
    return None


def _has_history(request: LoggedRequest) -> bool:
    return request.before is not None or any(unit.message.role == "assistant" for unit in request.units.all)


def _written_by(writer: LoggedRequest, new: Sequence[Unit], request: LoggedRequest) -> list[Unit]:
    """The new parts that hold the writer's reply as a summary."""
    question = writer.question
    if writer.failed or question is None:
        return []
    is_same_agent = writer.setup.is_same_agent(request.setup)
    is_question_kept = bool(question.part.text) and question.key in request.units.history_keys
    if is_same_agent and is_question_kept:
        return []
    asks_for_one = SUMMARY_WORD in (question.part.text + ("" if is_same_agent else writer.setup.instructions)).lower()
    if not writer.answer:
        if not asks_for_one or writer.reply or question.part.call_id:
            return []
        # The summary says what it is, or else is the longest text before the history that was kept.
        said = [unit for unit in new if unit.part.kind in ("user", "assistant")]
        keeps_history = not is_same_agent and request.question not in said
        longest = sorted(said, key=lambda unit: len(unit.part.text))[-1:] if keeps_history else []
        return [unit for unit in said if _says_summary(unit)][:1] or longest
    if any(unit.part.kind == "tool_call" for unit in writer.reply):
        return []
    # A reply that comes back as a reply is only the next turn, unless it was asked for as a summary.
    if is_question_kept or not (asks_for_one or (request.setup.has_tools and not writer.setup.has_tools)):
        new = [unit for unit in new if unit.message.role != "assistant"]
    encrypted = {unit.key for unit in writer.reply if unit.part.kind == "summary"}
    texts = [sample for unit in writer.reply if unit.part.kind == "assistant" for sample in samples(unit.part.text)]
    # A query that was rewritten to stand alone also comes back in the next request.
    if not asks_for_one and len(texts) == 1 and writer.reply[-1].part.text.rstrip().endswith("?"):
        return []
    return [unit for unit in new if unit.key in encrypted or any(text in unit.part.text for text in texts)]


def _has_read(writer: LoggedRequest, latest: LoggedRequest) -> bool:
    """Whether the writer was sent the conversation, as messages or written out in one."""
    if writer.first is latest.first:
        return True
    if writer.setup.has_tools or writer.number < latest.first.number:
        return False
    said = [unit for unit in latest.whole().history if unit.part.kind in ("user", "assistant", "summary")]
    return writer.labels.shares_session(latest.labels) or quotes(writer, [*quotable(latest), *said])


def _is_headed_summary(unit: Unit, request: LoggedRequest, latest: LoggedRequest) -> bool:
    """Instructions that an app rewrites at each call may well have the word, and so may the user's question."""
    if unit.message.role in STANDING_ROLES:
        return request.units.start > latest.units.start and _says_summary(unit)
    return unit.part.kind == "user" and unit is not request.units.all[-1] and _says_summary(unit)


def _says_summary(unit: Unit) -> bool:
    return SUMMARY_WORD in unit.part.text[:HEADING_CHARACTERS].lower()
