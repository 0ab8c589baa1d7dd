"""Reads and profiles on a worker thread, so that nothing it does holds up the keyboard."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from threading import Event, Thread
from typing import NamedTuple

from ctxtui.formats.loader import Input
from ctxtui.formats.parser import Parser
from ctxtui.ledger.profile import Profile
from ctxtui.priority import before_analyses, only_while
from ctxtui.profiling.profiler import Profiler
from ctxtui.profiling.scenario import Scenario
from ctxtui.progress import Progress, listening_to_progress
from ctxtui.source.files import is_database
from ctxtui.source.follow import POLL_SECONDS, Follower, ReadEvent, Status, read_in_background
from ctxtui.transcript import Transcript

# While input pours in, results are at least this far apart, and reading gets four times as long as profiling takes.
RESULT_SECONDS = 0.15
READING_PER_PROFILING = 4
# Work on a later profile reports no progress for this long.
QUIET_SECONDS = 0.1


class ProfileRequest(NamedTuple):
    """What to profile."""

    scenario: Scenario = Scenario()
    conversation: int = 1
    """0 is the latest."""
    subagents: tuple[int, ...] = ()
    """The way down from the main thread."""


class ProfileResult(NamedTuple):
    request: ProfileRequest
    transcript: Transcript
    profile: Profile | None
    """None while there are no messages."""
    growing: bool
    """More input may come."""
    complete: bool
    """All that the input holds for now has been read."""


class ProfileFailed(NamedTuple):
    error: Exception
    """A bug in ctxtui, unless it is a CtxtuiError."""
    request: ProfileRequest | None = None
    """None for a fault in the input."""


EngineEvent = Progress | ProfileResult | ProfileFailed


class Engine:
    """Keeps a profile of `source` up to date, and calls `listener` with each event, on the worker thread.

    The latest request is answered when it is submitted, and again whenever the input changes. No failure stops the
    engine: while the input is broken or missing, requests are answered from its last good state.
    """

    def __init__(
        self,
        source: Input,
        request: ProfileRequest,
        listener: Callable[[EngineEvent], object],
        prepare: Callable[[Profile], object] = lambda profile: None,
    ) -> None:
        """`prepare` is given each profile that is made ahead of its request, on the worker thread too."""
        self._source, self._request, self._listener, self._prepare = source, request, listener, prepare
        self._requests: SimpleQueue[ProfileRequest] = SimpleQueue()
        self._submitted = request
        self._expected: ProfileRequest | None = None
        self._ahead: ProfileResult | None = None
        """The answer to a request that was expected."""
        self._wake, self._stopped = Event(), Event()
        self._profiler = Profiler()
        self._parser: Parser | None = None
        """Takes the input. None from a failure until the input starts again."""
        self._shown: Parser | None = None
        """Gives the results. While a file is read again, this is still the parser of its last version."""
        self._transcript: Transcript | None = None
        """A cache of `_shown`'s transcript."""
        self._last_profile: Profile | None = None
        """Kept while the input may grow."""
        self._failure: Exception | None = None
        self._bytes_read, self._woken_at = 0, 0.0
        self._has_ended = self._is_caught_up = self._has_shown = False
        self._has_new_input = self._has_new_request = False

    def start(self) -> None:
        Thread(target=self._run, name="engine", daemon=True).start()

    def submit(self, request: ProfileRequest) -> None:
        """Of several requests that are waiting, only the last is answered."""
        self._submitted, self._expected = request, None
        self._requests.put(request)
        self._wake.set()

    def expect(self, request: ProfileRequest | None) -> None:
        """Work on a likely request while there is nothing else to do. Input that may still grow comes first."""
        self._expected = request
        self._wake.set()

    def stop(self) -> None:
        """Returns at once. The worker ends after the step that it is on."""
        self._stopped.set()
        self._wake.set()

    def profile(self, transcript: Transcript, request: ProfileRequest, *, growing: bool = False) -> Profile:
        """Profile on the calling thread. `growing` is for the worker's own."""
        thread = transcript.conversation(request.conversation or transcript.latest)
        for index in request.subagents:
            if index < len(thread.subagents):
                thread = thread.subagents[index].thread
        return self._profiler.showing(transcript, thread, request.scenario, growing=growing)

    def _run(self) -> None:
        path = self._source.path
        is_followed = self._source.is_followed and not (path and is_database(path))
        events = self._read_events(is_followed)
        while not self._stopped.is_set():
            self._catch_up(events)
            self._work_ahead()
            self._wake.wait(POLL_SECONDS if is_followed else None)
            self._wake.clear()

    def _catch_up(self, events: Iterator[ReadEvent]) -> None:
        """Take events until there is nothing new, and answer now and then."""
        self._woken_at = busy_since = time.monotonic()
        interval, is_idle = RESULT_SECONDS, False
        while not is_idle:
            # Each look at a file gives up the interpreter, and beside a busy analysis would wait 5 ms to get it back.
            with before_analyses():
                event = next(events)
                if self._stopped.is_set():
                    return
                self._take_event(event)
            self._take_requests()
            is_idle, now = event is None, time.monotonic()
            if (self._has_new_input or self._has_new_request) and (is_idle or now - busy_since >= interval):
                self._answer()
                busy_since = time.monotonic()
                interval = max(RESULT_SECONDS, READING_PER_PROFILING * (busy_since - now))

    def _work_ahead(self) -> None:
        request, transcript = self._expected, self._transcript
        if not (request and transcript and self._has_ended and self._requests.empty()):
            return
        is_answered = request in (self._request, self._ahead and self._ahead.request)
        # Another next message makes another transcript.
        if is_answered or request.scenario.message != self._request.scenario.message:
            return
        self._ahead = None
        # A failure is reported if the request is made.
        with suppress(Exception), only_while(lambda: request in (self._expected, self._submitted)):
            profile = self.profile(transcript, request)
            self._prepare(profile)
            self._ahead = ProfileResult(request, transcript, profile, growing=False, complete=True)

    def _read_events(self, is_followed: bool) -> Iterator[ReadEvent]:
        source = self._source
        if is_followed:
            return Follower(source.path, source.overrides.files, self._can_append, self._find_sidecars).events()
        return read_in_background(source.chunks(), self._wake, self._stopped)

    def _can_append(self) -> bool:
        return self._parser is not None and self._parser.streaming

    def _find_sidecars(self) -> None:
        try:
            if self._parser:
                self._parser.read_sidecars()
        except Exception as error:
            self._fail(error)

    def _take_event(self, event: ReadEvent) -> None:
        try:
            if isinstance(event, Exception):
                self._fail(event)
            elif event is Status.START:
                self._start_parser()
            elif event is not None and self._parser:
                self._parse(self._parser, event)
        except Exception as error:
            self._fail(error)

    def _start_parser(self) -> None:
        with listening_to_progress(self._listener):
            self._parser = self._source.parser()
        self._bytes_read, self._is_caught_up = 0, False
        if self._shown is None:
            self._show(self._parser)

    def _parse(self, parser: Parser, event: bytes | Status) -> None:
        self._is_caught_up = not isinstance(event, bytes)
        if isinstance(event, bytes):
            self._bytes_read += len(event)
            parser.feed(event)
            self._report(Progress("reading", self._bytes_read))
        elif event is Status.END:
            self._has_ended = True
            parser.finish(may_be_empty=self._source.may_be_empty(self._request.scenario.message))
        else:
            parser.flush()
        if self._is_caught_up or parser is self._shown:
            self._show(parser)

    def _report(self, progress: Progress) -> None:
        """A profile that is about to be replaced is not drawn again just to say so."""
        is_brief = self._has_shown and time.monotonic() - self._woken_at < QUIET_SECONDS
        if progress.activity == "downloading" or not is_brief:
            self._listener(progress)

    def _show(self, parser: Parser) -> None:
        self._shown, self._transcript, self._failure = parser, None, None
        self._has_new_input = True

    def _fail(self, error: Exception) -> None:
        self._parser, self._failure, self._has_new_input = None, error, False
        self._listener(ProfileFailed(error))

    def _take_requests(self) -> None:
        while not self._requests.empty():
            request = self._requests.get()
            if request.scenario.message != self._request.scenario.message:
                self._transcript = None
            self._request, self._has_new_request = request, True

    def _answer(self) -> None:
        self._has_new_input = self._has_new_request = False
        ahead, self._ahead = self._ahead, None
        try:
            with before_analyses():
                self._listener(ahead if ahead and ahead.request == self._request else self._result(self._request))
        except Exception as error:
            self._listener(ProfileFailed(error, self._request))

    def _result(self, request: ProfileRequest) -> ProfileResult | ProfileFailed:
        if self._transcript is None and self._shown:
            self._transcript = self._shown.transcript(request.scenario.message)
        transcript = self._transcript
        count = len(transcript.conversations) if transcript else 0
        if self._failure and not count:
            return ProfileFailed(self._failure, request)
        assert transcript, "the first event is a start or a failure"
        profile = None
        # A conversation that is not there yet may still come.
        if count and (count >= request.conversation or self._has_ended):
            with listening_to_progress(self._report):
                profile = self.profile(transcript, request, growing=not self._has_ended)
            if self._last_profile:
                profile.continue_from(self._last_profile)
            self._last_profile, self._has_shown = None if self._has_ended else profile, True
        is_loading = self._shown is self._parser and not self._is_caught_up and self._source.pipe is None
        return ProfileResult(request, transcript, profile, growing=not self._has_ended, complete=not is_loading)
