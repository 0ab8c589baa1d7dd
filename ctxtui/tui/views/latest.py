"""An answer that is worked out off the UI thread."""

from collections.abc import Callable
from typing import Generic, TypeVar

from ctxtui.tui.state import Background

Question = TypeVar("Question")
Answer = TypeVar("Answer")


class Latest(Generic[Question, Answer]):
    """One question is worked on at a time, so those asked meanwhile, as under a held key, are skipped."""

    def __init__(self, work: Callable[[Question], Answer], in_background: Background) -> None:
        self._work, self._in_background = work, in_background
        self._asked: Question | None = None
        self._working = False
        self.done: tuple[Question, Answer] | None = None
        """The last answer, which may be to an earlier question."""

    def ask(self, question: Question) -> None:
        """Ask at every paint: the end of the work brings one."""

        def work() -> None:
            try:
                self.done = question, self._work(question)
            finally:
                self._working = False

        if not self._working and question != self._asked:
            self._asked, self._working = question, True
            self._in_background(work)
