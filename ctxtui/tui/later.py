"""An answer that is too slow to work out while painting."""

from collections.abc import Callable
from typing import Generic, TypeVar

from ctxtui.tui.state import State

Question = TypeVar("Question")
Answer = TypeVar("Answer")


class Later(Generic[Question, Answer]):
    """One question is worked on at a time, so those asked meanwhile, as under a held key, are skipped."""

    def __init__(self, state: State, work: Callable[[Question], Answer]) -> None:
        self._state, self._work = state, work
        self._asked: Question | None = None
        self._working = False
        self.done: tuple[Question, Answer] | None = None
        """The last answer, which may be to an earlier question."""

    def ask(self, question: Question) -> None:
        """Ask at every paint: the end of the work brings one."""

        def work() -> None:
            try:
                with self._state.background_turn:
                    self.done = question, self._work(question)
            finally:
                self._working = False

        # Work on a profile that is about to go would only slow its successor.
        if not self._working and question != self._asked and not self._state.outdated:
            self._asked, self._working = question, True
            self._state.in_background(work)

    def get(self, question: Question) -> Answer | None:
        """None until this very question is answered."""
        self.ask(question)
        done = self.done
        return done[1] if done and done[0] == question else None

    def ready(self, question: Question) -> bool:
        return question == self._asked and not self._working
