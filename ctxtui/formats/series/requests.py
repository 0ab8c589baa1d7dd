"""Request bodies of any API: one or a series, bare or wrapped, or as a file with one message a line."""

from typing import Any

from ctxtui.errors import InputError
from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.injected import mark_injected
from ctxtui.formats.reading import Reading
from ctxtui.formats.series.grouping import Series
from ctxtui.formats.series.labels import Labels, labels_of
from ctxtui.formats.series.logged import LoggedRequest
from ctxtui.formats.wire.common import as_count, as_name, as_object, as_text, seconds, type_of
from ctxtui.formats.wire.detect import as_body, is_message, messages_api, response_api, wire
from ctxtui.formats.wire.errors import FAILURE_KEYS, find_failure
from ctxtui.formats.wire.exchanges import Exchange, Response, find_exchange, find_response
from ctxtui.servers import OTHER, server_at, server_of
from ctxtui.transcript import Failure, Request

CALL_ID_KEYS = ("request_id", "requestId", "call_id", "custom_id", "id", "call")


def api_of(record: Any) -> str | None:
    """The format's name, if this record is a request, a message, or a list of either."""
    if is_message(record):
        return messages_api([record]) or "openai-chat"
    if exchange := find_exchange(record):
        return exchange.api
    if isinstance(record, list):
        if not record:
            return "openai-chat"
        inner = find_exchange(record[0])
        return inner.api if inner else None
    return None


class RequestReader:
    """Reads requests, responses and single messages, in whatever mix a log has them."""

    def __init__(self, reading: Reading, api: str | None = None) -> None:
        """`api` overrides what each body looks like."""
        self._reading, self._forced = reading, api
        self._series = Series(reading)
        self._unanswered: LoggedRequest | None = None
        self._unanswered_by_id: dict[str, LoggedRequest] = {}
        self._lines: ThreadBuilder | None = None
        """The conversation of a file with one message a line."""
        self._replying = False

    def read(self, record: Any) -> None:
        is_response = isinstance(record, dict) and response_api(record) and not find_exchange(record)
        if is_response and self._answer(record):
            return
        if is_message(record):
            self._message(record)
        elif exchange := find_exchange(record):
            request = self.exchange(exchange)
            if not request.has_outcome and (id := _call_id(record)):
                self._unanswered_by_id[id] = request
        elif isinstance(record, list):
            for item in record:
                self.read(item)
        elif not isinstance(record, dict):
            raise InputError("this is neither a request nor a message.")
        elif self._lines and "content" in record and "type" not in record:
            self._message(record)
        elif not self._answer(record):
            self._reading.unknown(type_of(record) or record.get("event") or "not a request")

    def exchange(self, exchange: Exchange, labels: Labels | None = None) -> LoggedRequest:
        """Add one request and its response or error. `labels` is for a log that keeps those apart from both."""
        api = self._forced or exchange.api
        prompt = wire(api).prompt(exchange.body)
        if server := _server(exchange.url, api, prompt.model):
            prompt = prompt._replace(request=prompt.request._replace(server=server))
        if _is_batch_line(api, as_object(exchange.response)):
            prompt = prompt._replace(request=prompt.request._replace(tier="batch"))
        # A gateway's record keeps an error among the request's own fields.
        outcome = outcome_of(exchange.response) if exchange.response else None
        if outcome is None and not exchange.body.keys().isdisjoint(FAILURE_KEYS):
            outcome = find_failure(exchange.body)
        answer, response_id = outcome if isinstance(outcome, Response) else (None, None)
        labels = labels or labels_of(exchange.body, exchange.response)
        request = self._series.add(prompt, answer, response_id, labels)
        if isinstance(outcome, Failure):
            request.failure = outcome
        if server == "ollama":
            request.window = as_count(as_object(exchange.body.get("options")).get("num_ctx")) or None
        self._unanswered = None if outcome else request
        return request

    def answer(self, request: LoggedRequest, outcome: Response | Failure) -> None:
        if isinstance(outcome, Failure):
            self._series.answer(request, outcome)
        else:
            self._series.answer(request, *outcome)

    def _answer(self, record: dict[str, Any]) -> bool:
        """A response or an error on a line of its own answers the request with its id, or else the one before it."""
        request = self._unanswered_by_id.get(_call_id(record)) or self._unanswered
        if request is None or request.has_outcome or (outcome := outcome_of(record)) is None:
            return False
        self.answer(request, outcome)
        return True

    def _message(self, record: dict[str, Any]) -> None:
        thread = self._lines = self._lines or self._reading.conversation()
        api = self._forced or messages_api([record]) or thread.request.api or "openai-chat"
        try:
            messages = wire(api).prompt(as_body(api, [record])).messages
        except InputError as error:
            raise InputError(error.cause.removeprefix("message 1: ")) from None
        if thread.request.api in ("", "openai-chat"):
            thread.request = Request(api)
            if self._reading.format == "openai-chat":
                self._reading.format = api
        thread.model = as_name(record.get("model")) or thread.model
        thread.time = seconds(record.get("timestamp") or record.get("created_at")) or thread.time
        for message in messages:
            thread.write(mark_injected(message), replying=self._replying)
            self._replying = message.role == "assistant"
        if self._replying and record.get("usage") and (response := find_response({"usage": record["usage"]})):
            thread.report(response.reply.usage)


def _server(url: str, api: str, model: str | None) -> str:
    addressed, spelt = server_at(url), server_of(model)
    # A local Ollama passes such a model on, and sets no window for it.
    if spelt == "ollama-cloud":
        return spelt
    if addressed in ("", OTHER) and api in ("ollama", "bedrock") and not spelt:
        return api
    return server_of(model, addressed)


def _is_batch_line(api: str, beside: dict[str, Any]) -> bool:
    """By the fields that OpenAI's and Anthropic's batch files, or Gemini's and Vertex's, put beside a request."""
    return "custom_id" in beside or (api == "gemini" and ("key" in beside or "processed_time" in beside))


def _call_id(record: Any) -> str:
    fields = as_object(record)
    return next((as_text(fields[key]) for key in CALL_ID_KEYS if key in fields), "")


def outcome_of(logged: Any) -> Response | Failure | None:
    """A call that reports its usage was billed, even if its stream then broke off."""
    response = find_response(logged)
    if response and response.reply.usage and response.reply.usage.prompt:
        return response
    return find_failure(logged) or response
