"""Finds the earlier request that each one goes on from."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from ctxtui.formats.series.alignment import Pair
from ctxtui.formats.series.compaction import find_compaction
from ctxtui.formats.series.logged import LoggedRequest
from ctxtui.formats.series.units import LEAST_SHARED_CHARACTERS, Unit, Units, carried_over, reply_in, with_history
from ctxtui.transcript import Part

# Thousands of requests may hold "yes", so only so many of each are looked at. That keeps matching linear.
HOLDERS_KEPT = 2
KEYS_ASKED = 48
FAMILIES_TRIED = 4
REQUESTS_TRIED = 5
RECENT_REQUESTS = 16
# A client can act on a reply this long before the recorder has seen its end. An earlier request cannot hold the reply.
HANDOVER_SECONDS = 0.25


class RequestMatch(NamedTuple):
    earlier: LoggedRequest
    pairs: list[Pair]
    """The positions, in the earlier request and the new, of each part of the history that both hold."""
    goes_on: bool
    """The new request has a reply to the earlier one. If not, it is another attempt at that."""
    reply: tuple[int, int]
    """Where the new request holds what it has of that reply beyond the pairs."""
    is_next: bool
    """It holds the earlier one's question, then its reply, and no later reply."""
    keeps_question: bool
    """It holds that question as it was sent, and not a shortened or rewritten one."""
    inserted: int
    dropped: int


class Matcher:
    """Links requests, given in the order of time, into families: a conversation with its branches."""

    def __init__(self) -> None:
        self.requests: list[LoggedRequest] = []
        self._recent: deque[LoggedRequest] = deque(maxlen=RECENT_REQUESTS)
        self._by_response: dict[str, LoggedRequest] = {}
        # By a part's key: the requests that brought it in, and those that end with it and that none goes on from.
        self._holders: defaultdict[int, deque[LoggedRequest]] = defaultdict(lambda: deque(maxlen=HOLDERS_KEPT))
        self._open_ends: defaultdict[int, dict[LoggedRequest, None]] = defaultdict(dict)
        self._endings: dict[LoggedRequest, int] = {}
        # By a family's first request.
        self._latest: dict[LoggedRequest, LoggedRequest] = {}
        self._replies: defaultdict[LoggedRequest, set[int]] = defaultdict(set)
        """The keys of its own replies, unlike the examples that many prompts may share."""

    def add(self, request: LoggedRequest) -> None:
        # This waits for the next request, since a response can come on a line of its own.
        if self.requests:
            self._index(self.requests[-1])
        request.number = len(self.requests)
        self.requests.append(request)
        stored = request.request.body.get("previous_response_id")
        if isinstance(stored, str) and stored in self._by_response:
            self._extend(request, self._by_response[stored])
        if self._recent and request.is_matched and not request.extends:
            self._link(request)
        self._close_end(request.before)

    def take_outcome(self, request: LoggedRequest) -> bool:
        """Take in an outcome that has only just come. False if it can change what has been matched."""
        if request.number >= len(self.requests) or self.requests[request.number] is not request:
            return True
        later = self.requests[request.number + 1 :]
        if request.timing is None:
            # Its last message may have been taken for the reply, and it may be the retry of a request that has none.
            has_prefill = bool(request.own) and request.own[-1].message.role == "assistant"
            return not (has_prefill or later or any(map(_is_lost, self._recent)))
        ended = (request.labels.time or 0) + (request.timing.duration or 0) - HANDOVER_SECONDS
        if any(other.first is request.first or (other.labels.time or ended) >= ended for other in later):
            return False
        if later:
            self._index_reply(request, request.reply)
        return True

    def _index(self, request: LoggedRequest) -> None:
        if request.is_matched:
            self._recent.append(request)
            self._latest[request.first] = request
        self._index_reply(request, [*request.new_units, *request.reply])

    def _index_reply(self, request: LoggedRequest, brought: Sequence[Unit]) -> None:
        """`brought` is its reply, after any new parts of its prompt that are not in the index yet."""
        if isinstance(request.response_id, str):
            self._by_response[request.response_id] = request
        if not request.is_matched:
            return
        self._replies[request.first].update(unit.key for unit in request.reply)
        for unit in brought:
            self._holders[unit.key].append(request)
        if brought:
            self._close_end(request)
            self._endings[request] = brought[-1].key
            self._open_ends[brought[-1].key][request] = None

    def _close_end(self, request: LoggedRequest | None) -> None:
        if request in self._endings:
            del self._open_ends[self._endings.pop(request)][request]

    def _extend(self, request: LoggedRequest, stored: LoggedRequest) -> None:
        """The server keeps a response's input items, but not its `instructions` or `tools`."""
        resent, kept = request.resent, stored.units.all if stored.is_warm_up else stored.units.settings
        settings = [*request.own[:resent], *kept[stored.resent :]]
        units = [*settings, *request.own[resent:]]
        request.has_stored_input = True
        if stored.is_warm_up:
            request.hold(with_history(units))
        else:
            request.hold(with_history(units, len(settings)))
            request.before, request.first, request.extends = stored, stored.first, True

    def _link(self, request: LoggedRequest) -> None:
        matches = [match for family in self._candidates(request) if (match := self._best_in(family, request))]
        best = max(matches, key=lambda match: self._strength(match, request), default=None)
        is_plain = best and best.is_next and not best.inserted and best.earlier.setup.keys == request.setup.keys
        if not is_plain and (compaction := find_compaction(request, self._recent, best and best.earlier.first)):
            request.before, request.first = compaction.last_request, compaction.last_request.first
            request.summary_keys = compaction.summary_keys
            for writer in compaction.writers:
                writer.writes_summary = True
        elif best:
            earlier, (reply_start, reply_end) = best.earlier, best.reply
            request.before, request.first = earlier if best.goes_on else earlier.before, earlier.first
            request.new_from = reply_end if best.goes_on else earlier.new_from
            if best.goes_on and not earlier.has_outcome:
                earlier.reply_seen_later = request.units.all[reply_start:reply_end]
                self._replies[earlier.first].update(unit.key for unit in earlier.reply)

    def _candidates(self, request: LoggedRequest) -> list[list[LoggedRequest]]:
        """Requests that it may go on from, in the families that share the most with it."""
        votes: Counter[LoggedRequest] = Counter()
        found: defaultdict[LoggedRequest, dict[LoggedRequest, None]] = defaultdict(dict)
        for key in islice(reversed(request.units.history_keys), KEYS_ASKED):
            for index in (self._open_ends, self._holders):
                for earlier in islice(reversed(index[key]), HOLDERS_KEPT) if key in index else ():
                    votes[earlier.first] += 1
                    found[earlier.first][earlier] = None
        firsts = dict.fromkeys([*(first for first, _ in votes.most_common(FAMILIES_TRIED)), self._recent[-1].first])
        families = (dict.fromkeys([self._latest[first], *islice(found[first], REQUESTS_TRIED)]) for first in firsts)
        return [[earlier for earlier in family if not earlier.labels.excludes(request.labels)] for family in families]

    def _best_in(self, family: Sequence[LoggedRequest], request: LoggedRequest) -> RequestMatch | None:
        matches = []
        for earlier in family:
            if match := self._match(earlier, request):
                # A fork's stand-in result resembles its parent's, so only an exact match ends the search.
                is_certain = match.is_next and not match.inserted and match.keeps_question
                if is_certain and earlier in self._endings and earlier.setup.is_same_agent(request.setup):
                    return match
                matches.append(match)
        return max(matches, key=lambda match: (match.goes_on, self._strength(match, request)), default=None)

    def _strength(self, match: RequestMatch, request: LoggedRequest) -> tuple[int, ...]:
        """Greater for a better match. A router is sent the same history as the agent, but not its tools."""
        earlier = match.earlier
        is_same_setup, is_open = earlier.setup.keys == request.setup.keys, earlier in self._endings
        return match.is_next, len(match.pairs), earlier.setup.has_tools, -match.dropped, is_same_setup, is_open

    def _match(self, earlier: LoggedRequest, request: LoggedRequest) -> RequestMatch | None:
        """How a request goes on from an earlier one, or tries it again, if it does."""
        (old, reply_length), new = earlier.with_reply(), request.units
        # The last part of the old prompt: what its reply answered.
        asked = len(old.all) - reply_length - 1
        if asked < old.start:
            return None
        pairs = carried_over(old, reply_length, new)
        last_old, last_new = pairs[-1] if pairs else (old.start - 1, new.start - 1)
        rest = new.all[last_new + 1 :]
        has_reply = last_old > asked or _has_reply(rest)
        if last_old < asked:
            is_shortened = bool(rest) and _resembles(old.all[asked].part, rest[0].part)
            goes_on = has_reply and is_shortened
            own_replies = self._replies[earlier.first]
            related = (
                goes_on or (is_shortened and earlier.failed) or any(old.all[i].key in own_replies for i, _ in pairs)
            )
        else:
            goes_on = has_reply
            is_lost = request.was_sent and _is_lost(earlier) and earlier in self._recent and not reply_length
            is_retry = earlier.failed or bool(earlier.fault) or (is_lost and earlier.setup.is_same_agent(request.setup))
            related = goes_on or is_retry or earlier.before is not None
        inserted = last_new + 1 - new.start - len(pairs)
        if not related or inserted > 2 * len(pairs):
            return None
        has_other_reply = has_reply and reply_length > 0 and last_old == asked
        if (inserted > 0 or has_other_reply) and _may_be_chance(old, new, pairs):
            return None
        reply = reply_in(new.all, last_new + 1, carried=last_old > asked)
        if earlier.reply_seen_later and reply[0] < reply[1]:
            has_other_reply = {unit.key for unit in earlier.reply}.isdisjoint(unit.key for unit in new.all[reply[0] :])
        is_next = goes_on and not has_other_reply and not _has_reply(new.all[reply[1] :])
        dropped = len(old.history_keys) - len(pairs)
        return RequestMatch(earlier, pairs, goes_on, reply, is_next, last_old >= asked, inserted, dropped)


def _is_lost(request: LoggedRequest) -> bool:
    """Whether the log shows nothing of what became of it."""
    return not request.was_sent and not request.reply


def _has_reply(units: Sequence[Unit]) -> bool:
    return any(unit.message.role == "assistant" for unit in units)


def _may_be_chance(old: Units, new: Units, pairs: Sequence[Pair]) -> bool:
    """Whether two requests share so little that they may be unrelated."""
    if len(pairs) >= 3:
        return False
    characters = 0
    for i, j in pairs:
        part = old.all[i].part
        characters += len(part.text)
        if part.call_id == new.all[j].part.call_id:
            characters += len(part.call_id)
    return characters < LEAST_SHARED_CHARACTERS


def _resembles(old: Part, new: Part) -> bool:
    """Whether `new` is `old` as an app keeps it: a question without its retrieved text, or a cleared result."""
    if old.kind == "tool_result":
        return bool(old.call_id) and old.call_id == new.call_id
    shorter, longer = sorted((old.text.strip(), new.text.strip()), key=len)
    return old.kind == new.kind == "user" and 2 * len(shorter) >= LEAST_SHARED_CHARACTERS and shorter in longer
