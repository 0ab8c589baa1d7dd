"""The screen's end of the engine: what has been asked, and what came back."""

from collections.abc import Callable

from ctxtui.analysis.inspector import Inspector
from ctxtui.draw.block_list import first_calls
from ctxtui.draw.legend import parts_shown
from ctxtui.draw.timeline import outline
from ctxtui.errors import CtxtuiError
from ctxtui.formats.loader import Input
from ctxtui.ledger.profile import Profile
from ctxtui.playback.playhead import Playhead
from ctxtui.profiling.engine import Engine, EngineEvent, ProfileFailed, ProfileRequest, ProfileResult
from ctxtui.profiling.redact import NAME
from ctxtui.profiling.scenario import Scenario
from ctxtui.progress import Progress


class Link:
    def __init__(self, source: Input, request: ProfileRequest, tell: Callable[[EngineEvent], object]) -> None:
        self.source, self.request = source, request
        self.answer: ProfileResult | None = None
        self.inspector: Inspector
        self.working = ""
        self.problem = ""
        """Why the last question or the last change to the input got no answer."""
        self._other_side: Scenario | None = None
        self._engine = Engine(source, request, lambda news: tell(_prepared(news)))
        self.start, self.stop = self._engine.start, self._engine.stop

    @property
    def scenario(self) -> Scenario:
        return self.request.scenario

    @property
    def waiting(self) -> bool:
        return self.answer is None or self.answer.request != self.request

    @property
    def title(self) -> str:
        if self.scenario.redact:
            return NAME
        return self.source.path.name if self.source.path else self.source.name

    def ask(self, request: ProfileRequest) -> None:
        if request != self.request:
            self.request, self.problem = request, ""
            self._engine.submit(request)

    def suppose(self, scenario: Scenario) -> None:
        self._other_side = None
        self.ask(self.request._replace(scenario=scenario))

    def flip(self) -> None:
        """Between the conversation as it was recorded and the last what-if."""
        scenario, other = self.scenario, self._other_side
        self.suppose((other or self._as_recorded)._replace(redact=scenario.redact))
        self._other_side = None if other else scenario

    @property
    def _as_recorded(self) -> Scenario:
        return self.scenario.as_recorded()

    def profile_for(self, scenario: Scenario) -> Profile:
        """The thread on screen under another scenario. It takes a while, so it is for background work."""
        assert self.answer
        full = self._engine.profile(self.answer.transcript, self.answer.request._replace(scenario=scenario))
        return Inspector(full, redact=scenario.redact).profile

    def recorded(self) -> Profile:
        return self.profile_for(self._as_recorded)

    def hear(self, news: EngineEvent, playhead: Playhead | None) -> None:
        """Take in news, and move the playhead to any new profile. Raises what leaves nothing to show."""
        if isinstance(news, Progress):
            self.working = f"{news.activity} {news.done:,}"
            return
        self.working = ""
        if isinstance(news, ProfileFailed):
            self._fail(news, playhead is None)
            return
        if news.profile:
            self.inspector = Inspector(news.profile, redact=news.request.scenario.redact)
            news = news._replace(profile=self.inspector.profile)
        before, self.answer = self.answer, news
        if before and before.transcript is not news.transcript:
            self.problem = ""
        if playhead is None or before is None or news.profile is None:
            return
        if before.request[1:] != news.request[1:]:
            playhead.playing = False
            playhead.go(len(news.profile.calls), news.profile)
        elif before.request == news.request and before.transcript is not news.transcript:
            playhead.grow(news.profile)
        elif before.request != news.request:
            added = len(news.profile.calls) != len(playhead.call.profile.calls) and playhead.at_end
            playhead.go(len(news.profile.calls) if added else playhead.call.number, news.profile)

    def _fail(self, failure: ProfileFailed, nothing_shown: bool) -> None:
        if nothing_shown or not isinstance(failure.error, CtxtuiError):
            raise failure.error
        if self.answer and failure.request == self.request:
            self.ask(self.answer.request)
        self.problem = "That could not be done." if self.scenario.redact else str(failure.error)


def _prepared(news: EngineEvent) -> EngineEvent:
    """Works out, on the engine's thread, what the first picture of a profile needs from all of its calls."""
    if isinstance(news, ProfileResult) and news.profile:
        for prepare in (first_calls, outline, parts_shown):
            prepare(news.profile)
        news.profile.window(1)
    return news
