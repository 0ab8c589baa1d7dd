"""The full screen under a program's direction. It can wait for the engine, and can paint with no app around it."""

from collections.abc import Callable
from functools import cache
from queue import SimpleQueue

from textual.message import Message

from ctxtui.draw.spans import Line, fit_rows
from ctxtui.formats.loader import Input
from ctxtui.playback.timing import Director
from ctxtui.profiling.engine import EngineEvent, ProfileFailed, ProfileRequest, ProfileResult
from ctxtui.tui.dialogs import Look
from ctxtui.tui.link import Link
from ctxtui.tui.supposing import Supposer
from ctxtui.tui.viewer import Start

# A view asks for one piece of work at each paint, and none has this many.
MOST_PAINTS = 100


class Stage(Supposer):
    class Stirred(Message):
        """There is news in the queue."""

    def __init__(self, source: Input, start: Start, look: Look, clock: Callable[[], float]) -> None:
        super().__init__(source, start, look, clock)
        self._chores: list[Callable[[], object]] | None = None
        """Background work, held back while there is no app to run it."""
        self._connect(source, start.request)

    def _connect(self, source: Input, request: ProfileRequest) -> None:
        queue: SimpleQueue[EngineEvent] = SimpleQueue()

        def tell(news: EngineEvent) -> None:
            queue.put(news)
            if self._chores is None:
                self.post_message(self.Stirred())

        self._news, self.link, self.view = queue, Link(source, request, tell), None
        # Mounting starts it, and so does waiting for it, whichever comes first.
        self.link.start = cache(self.link.start)

    def reopen(self, source: Input, request: ProfileRequest) -> None:
        """Start afresh, with nothing left of what was done to the views."""
        self.link.stop()
        self._connect(source, request)

    def on_stage_stirred(self) -> None:
        while not self._news.empty():
            self.on_viewer_heard(self.Heard(self._news.get()))

    def wait(self) -> None:
        """Until the whole input is read and the question answered. What comes on the way depends on timing."""
        link = self.link
        link.start()
        while link.answer is None or link.waiting or link.answer.growing:
            news = self._news.get()
            if isinstance(news, ProfileFailed) or (isinstance(news, ProfileResult) and not news.growing):
                link.hear(news, self.state.playhead if self.view else None)
        if link.answer.profile is None:
            link.answer.transcript.conversation(link.request.conversation)
        self.answered(link.answer)

    @property
    def director(self) -> Director:
        playhead = self.state.playhead
        if not isinstance(playhead, Director):
            call = playhead.call
            playhead = self.state.playhead = Director(call.profile, call.number, animated=playhead.animated)
        return playhead

    def turn_to(self, view: str, page: str) -> None:
        self.view = getattr(self.views, view.replace("-", "_"))
        self.views.cost.page = page.capitalize()

    def begin_offstage(self) -> None:
        """In place of being mounted. From here on, only `let_pass` moves time."""
        self._chores = []
        self.wait()

    def in_background(self, work: Callable[[], object]) -> None:
        if self._chores is None:
            super().in_background(work)
        else:
            self._chores.append(work)

    def let_pass(self, seconds: float) -> None:
        self.state.playhead.advance(seconds)

    def painted(self, width: int, height: int) -> list[Line]:
        """The screen once all the work that it asks for is done."""
        for _ in range(MOST_PAINTS):
            lines = self._paint(width, height)
            if not self._chores:
                break
            while self._chores:
                self._do(self._chores.pop(0))
        return fit_rows(lines, height)
