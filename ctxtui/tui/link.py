"""The screen's end of the engine: what has been asked, and what came back."""

from collections.abc import Callable

from ctxtui.draw.block_list import first_calls
from ctxtui.draw.legend import parts_shown
from ctxtui.draw.timeline import outline
from ctxtui.errors import CtxtuiError
from ctxtui.ledger.profile import Profile
from ctxtui.playback.playhead import Playhead
from ctxtui.profiling.engine import Answer, Engine, Failure, Input, News, Question, Working
from ctxtui.profiling.profiler import NO_POLICY, Scenario
from ctxtui.profiling.redact import NAME


class Link:
    def __init__(self, source: Input, question: Question, tell: Callable[[News], object]) -> None:
        self.source, self.question = source, question
        self.answer: Answer | None = None
        self.working = ""
        self.problem = ""
        """Why the last question or the last change to the input got no answer."""
        self._other_side: Scenario | None = None
        self._engine = Engine(source, question, lambda news: tell(_prepared(news)))
        self.start, self.stop = self._engine.start, self._engine.stop

    @property
    def scenario(self) -> Scenario:
        return self.question.scenario

    @property
    def waiting(self) -> bool:
        return self.answer is None or self.answer.question != self.question

    @property
    def title(self) -> str:
        if self.scenario.redact:
            return NAME
        return self.source.path.name if self.source.path else self.source.name

    def ask(self, question: Question) -> None:
        if question != self.question:
            self.question, self.problem = question, ""
            self._engine.ask(question)

    def suppose(self, scenario: Scenario) -> None:
        self._other_side = None
        self.ask(self.question._replace(scenario=scenario))

    def flip(self) -> None:
        """Between the conversation as it was recorded and the last what-if."""
        scenario, other = self.scenario, self._other_side
        self.suppose((other or self._as_recorded)._replace(redact=scenario.redact))
        self._other_side = None if other else scenario

    @property
    def _as_recorded(self) -> Scenario:
        return Scenario(
            policy=NO_POLICY, bare=self.scenario.bare, offline=self.scenario.offline, redact=self.scenario.redact
        )

    def profile_for(self, scenario: Scenario) -> Profile:
        """The thread on screen under another scenario. It takes a while, so it is for background work."""
        assert self.answer
        return self._engine.profile(self.answer.transcript, self.answer.question._replace(scenario=scenario))

    def recorded(self) -> Profile:
        return self.profile_for(self._as_recorded)

    def hear(self, news: News, playhead: Playhead | None) -> None:
        """Take in news, and move the playhead to any new profile. Raises what leaves nothing to show."""
        if isinstance(news, Working):
            self.working = news.doing
            return
        self.working = ""
        if isinstance(news, Failure):
            self._fail(news, playhead is None)
            return
        before, self.answer = self.answer, news
        if before and before.transcript is not news.transcript:
            self.problem = ""
        if playhead is None or before is None or news.profile is None:
            return
        if before.question[1:] != news.question[1:]:
            playhead.playing = False
            playhead.go(len(news.profile.calls), news.profile)
        elif before.question == news.question and before.transcript is not news.transcript:
            playhead.grow(news.profile)
        elif before.question != news.question:
            added = len(news.profile.calls) != len(playhead.moment.profile.calls) and playhead.at_end
            playhead.go(len(news.profile.calls) if added else playhead.moment.number, news.profile)

    def _fail(self, failure: Failure, nothing_shown: bool) -> None:
        if nothing_shown or not isinstance(failure.error, CtxtuiError):
            raise failure.error
        if self.answer and failure.question == self.question:
            self.ask(self.answer.question)
        self.problem = "That could not be done." if self.scenario.redact else str(failure.error)


def _prepared(news: News) -> News:
    """Works out, on the engine's thread, what the first picture of a profile needs from all of its calls."""
    if isinstance(news, Answer) and news.profile:
        for prepare in (first_calls, outline, parts_shown):
            prepare(news.profile)
        news.profile.window(1)
    return news
