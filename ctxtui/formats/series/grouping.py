"""Sorts a series of full requests into conversations."""

from collections import Counter, defaultdict
from itertools import islice
from typing import Any

from ctxtui.formats.injected import mark_injected
from ctxtui.formats.reading import Reading
from ctxtui.formats.series.match import RequestChain, Units, units_of
from ctxtui.formats.wire.common import Prompt, Reply
from ctxtui.formats.wire.detect import HISTORY_KEYS
from ctxtui.transcript import Message

HOLDERS_ASKED = 2
CANDIDATES = 4


class Series:
    """A request that continues an earlier one joins its conversation. Any other starts a new one."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._last: RequestChain | None = None
        self._unindexed: dict[RequestChain, None] = {}
        # The conversations that hold each part, and that end with it, by the part's key. The latest come last.
        self._holders: defaultdict[int, dict[RequestChain, None]] = defaultdict(dict)
        self._ending_with: defaultdict[int, dict[RequestChain, None]] = defaultdict(dict)
        self._endings: dict[RequestChain, int] = {}
        self._by_response: dict[str, RequestChain] = {}
        self._previous: Prompt | None = None

    def add(self, prompt: Prompt, answer: Reply | None = None, response_id: Any = None) -> RequestChain:
        """Add a request, and return the conversation that it joined or started."""
        # A finished example with no model is a line of a data set, however much it shares with another.
        is_finished = bool(prompt.messages) and prompt.messages[-1].role == "assistant"
        example = is_finished and not answer and not prompt.model
        prompt = self._previous = prompt._replace(messages=self._prepared(prompt))
        stored = prompt.request.body.get("previous_response_id")
        conversation = self._by_response.get(stored) if isinstance(stored, str) else None
        if conversation:
            conversation.append(prompt)
        elif self._last and not example:
            conversation = self._continued(prompt, answered=answer is not None)
        if conversation is None:
            conversation = RequestChain(self._reading, prompt, answered=answer is not None)
            if stored:
                conversation.note("The request continues a response stored on the server, whose history is not here.")
        if not example:
            self._last = conversation
            self._unindexed[conversation] = None
        if answer:
            self.answer(conversation, answer, response_id)
        return conversation

    def answer(self, conversation: RequestChain, answer: Reply, response_id: Any = None) -> None:
        conversation.answer(answer)
        self._unindexed[conversation] = None
        if isinstance(response_id, str):
            self._by_response[response_id] = conversation

    def shared(self, body: dict[str, Any]) -> dict[str, Any]:
        """The body, with whatever equals the last one's settings or opening message stored only once."""
        before = self._previous.request.body if self._previous else {}
        body = {key: before[key] if key in before and before[key] == value else value for key, value in body.items()}
        for key in HISTORY_KEYS:
            old, new = before.get(key), body.get(key)
            if isinstance(old, list) and isinstance(new, list) and old[:1] == new[:1]:
                body[key] = [*old[:1], *new[1:]]
        return body

    def _prepared(self, prompt: Prompt) -> list[Message]:
        """Mark injected text, and reuse the last request's instructions and tools where they are equal."""
        messages = [mark_injected(message) for message in prompt.messages]
        for index, before in enumerate(self._previous.messages[: len(messages)] if self._previous else ()):
            if before.role not in ("system", "developer"):
                break
            if before == messages[index]:
                messages[index] = before
        return messages

    def _continued(self, prompt: Prompt, *, answered: bool) -> RequestChain | None:
        """Add the request to the conversation that it continues best, if there is one."""
        self._index()
        units = units_of(self._reading.beyond_given(message) for message in prompt.messages)
        matches = {chain: match for chain in self._candidates(units) if (match := chain.match(units))}
        if not matches:
            return None
        best = max(matches, key=lambda chain: matches[chain].strength)
        best.continue_with(prompt, units, matches[best].pairs, answered=answered)
        return best

    def _index(self) -> None:
        """Index the conversations that have changed. It waits for a second request, so one alone costs nothing."""
        for conversation in self._unindexed:
            keys = conversation.held().history_keys
            for key in keys:
                self._holders[key].pop(conversation, None)
                self._holders[key][conversation] = None
            if conversation in self._endings:
                del self._ending_with[self._endings.pop(conversation)][conversation]
            if keys:
                self._endings[conversation] = keys[-1]
                self._ending_with[keys[-1]][conversation] = None
        self._unindexed.clear()

    def _candidates(self, units: Units) -> list[RequestChain]:
        """The conversations that share the most parts with a request.

        Only the latest few holders of each part count, since thousands may hold "yes".
        """
        votes: Counter[RequestChain] = Counter()
        for key in units.history_keys:
            for index in (self._ending_with, self._holders):
                for conversation in islice(reversed(index.get(key, {})), HOLDERS_ASKED):
                    votes[conversation] += 1
        ranked = [conversation for conversation, _ in votes.most_common(CANDIDATES)]
        return ranked if self._last is None or self._last in ranked else [*ranked, self._last]
