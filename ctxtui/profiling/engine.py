"""Parses and profiles on a thread of its own, so that nothing it does holds up the keyboard."""

import time
from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue
from threading import Event, Semaphore, Thread
from typing import NamedTuple

from ctxtui.errors import CtxtuiError, InputError
from ctxtui.formats.loader import Input
from ctxtui.formats.overrides import read_overrides
from ctxtui.formats.parser import Parser
from ctxtui.ledger.profile import Profile
from ctxtui.profiling.profiler import Profiler
from ctxtui.profiling.scenario import Scenario
from ctxtui.progress import Progress, listening_to_progress
from ctxtui.source.follow import Arrival, Signal, followed, from_file, from_pipe
from ctxtui.transcript import Transcript

QUIET_SECONDS = 0.02
BUSY_SECONDS = 0.15
CHUNKS_AHEAD = 8


class ProfileRequest(NamedTuple):
    """What to profile."""

    scenario: Scenario = Scenario()
    conversation: int = 1
    """0 is the last."""
    subagents: tuple[int, ...] = ()
    """The way down from the main thread."""


class ProfileResult(NamedTuple):
    request: ProfileRequest
    transcript: Transcript
    profile: Profile | None
    """None while there are no messages."""
    growing: bool
    complete: bool
    """All that the input holds for now has been read."""


class ProfileFailed(NamedTuple):
    error: Exception
    request: ProfileRequest | None = None
    """None for a fault in the input."""


EngineEvent = Progress | ProfileResult | ProfileFailed


class Engine:
    def __init__(self, source: Input, request: ProfileRequest, listener: Callable[[EngineEvent], object]) -> None:
        self._source, self._request, self._listener = source, request, listener
        self._events: SimpleQueue[Arrival | ProfileRequest | Exception | None] = SimpleQueue()
        self._room, self._stopped = Semaphore(CHUNKS_AHEAD), Event()
        self._profiler = Profiler()
        self._parser: Parser | None = None
        self._transcript: Transcript | None = None
        self._received = 0
        self._ended = self._caught_up = self._stale = False

    def start(self) -> None:
        for work in (self._pump, self._work):
            Thread(target=work, daemon=True).start()

    def submit(self, request: ProfileRequest) -> None:
        """Of several questions waiting, only the last is answered."""
        self._events.put(request)

    def stop(self) -> None:
        self._stopped.set()
        self._events.put(None)
        self._room.release()

    def _arrivals(self) -> Iterator[Arrival]:
        source = self._source
        if source.stored:
            return iter((Signal.BEGIN, source.stored(), Signal.END))
        if source.pipe is not None:
            return from_pipe(source.pipe)
        if not source.follow or (source.path and source.path.exists() and not source.path.is_file()):
            return from_file(source.path)
        return followed(source.path, source.overrides.files, self._appendable, self._stopped)

    def _appendable(self) -> bool:
        return self._parser is not None and self._parser.streaming

    def _pump(self) -> None:
        try:
            for arrival in self._arrivals():
                self._room.acquire()
                if self._stopped.is_set():
                    return
                self._events.put(arrival)
        except OSError as error:
            self._events.put(InputError(f"{(error.strerror or 'cannot be read').lower()}.", file=self._source.name))
        except Exception as error:
            self._events.put(error)

    def _work(self) -> None:
        due: float | None = None
        pause = BUSY_SECONDS
        while not self._stopped.is_set():
            try:
                event = self._events.get(timeout=None if due is None else QUIET_SECONDS)
            except Empty:
                due = 0
            else:
                if event is None or not self._attempt(lambda: self._take(event), None):  # noqa: B023
                    due = None
                    continue
                due = due or time.monotonic() + pause
                if not isinstance(event, bytes) and event is not Signal.BEGIN and self._events.empty():
                    due = 0
            if time.monotonic() >= due:
                started, due = time.monotonic(), None
                self._attempt(self._respond, self._request)
                # While input pours in, most of the time goes to reading it.
                pause = max(BUSY_SECONDS, 4 * (time.monotonic() - started))

    def _attempt(self, work: Callable[[], None], request: ProfileRequest | None) -> bool:
        try:
            work()
        except Exception as error:
            self._parser = self._parser if request else None
            self._listener(ProfileFailed(error, request))
            return False
        return True

    def _take(self, event: Arrival | ProfileRequest | Exception) -> None:
        if isinstance(event, Exception):
            raise event
        if isinstance(event, ProfileRequest):
            self._stale = self._stale or event.scenario.message != self._request.scenario.message
            self._request = event
            return
        self._room.release()
        source = self._source
        if event is Signal.BEGIN:
            self._parser = Parser(source.name, source.path, read_overrides(source.overrides), source.format)
            self._received, self._caught_up = 0, False
        elif event is Signal.MISSING:
            raise CtxtuiError(f"{source.name}: a followed file is gone. This is how it last was.")
        elif self._parser and isinstance(event, bytes):
            self._received, self._caught_up = self._received + len(event), False
            self._parser.feed(event)
            self._listener(Progress("reading", self._received))
        elif self._parser:
            self._ended, self._caught_up = event is Signal.END, True
            empty_is_fine = not self._ended or (
                source.path is None and bool(source.overrides.files or self._request.scenario.message is not None)
            )
            if (self._ended or not self._parser.streaming) and (self._received or not empty_is_fine):
                self._parser.finish()
        self._stale = True

    def _respond(self) -> None:
        # Where the input has turned bad, questions are about its last good state.
        if self._stale and self._parser:
            self._transcript, self._stale = self._parser.transcript(self._request.scenario.message), False
        transcript, request = self._transcript, self._request
        if transcript is None:
            return
        profile = None
        if len(transcript.conversations) >= request.conversation or (self._ended and transcript.conversations):
            with listening_to_progress(self._listener):
                profile = self.profile(transcript, request) if transcript.conversations else None
        complete = self._caught_up or self._parser is None or self._source.pipe is not None
        self._listener(ProfileResult(request, transcript, profile, not self._ended, complete))

    def profile(self, transcript: Transcript, request: ProfileRequest) -> Profile:
        thread = transcript.conversation(request.conversation or len(transcript.conversations))
        for index in request.subagents:
            thread = thread.subagents[index].thread if index < len(thread.subagents) else thread
        return self._profiler.showing(transcript, thread, request.scenario)
