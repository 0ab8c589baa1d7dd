"""From a thread to its stream: sizes first, then the usage."""

from ctxtui.forking import forked
from ctxtui.ledger.checkpoint import settled
from ctxtui.ledger.reconcile import Reconciler
from ctxtui.ledger.sized_thread import SizedThread
from ctxtui.ledger.sizes import Sizer
from ctxtui.models.token_counter import TokenCounter
from ctxtui.transcript import Thread


class Ledger:
    """One model's books. A thread that continues the last one given is taken up where that one had settled."""

    def __init__(self, counter: TokenCounter, keeps_thinking: bool, use_usage: bool) -> None:
        self._counter, self._use_usage = counter, use_usage
        self._opening = Sizer(counter), Reconciler(keeps_thinking)
        self._checkpoint = self._opening
        self._last: tuple[Thread, SizedThread] | None = None

    def sized(self, thread: Thread) -> SizedThread:
        if self._last and self._last[0] is thread:
            return self._last[1]
        sizer, reconciler = self._checkpoint if self._continues(thread) else self._opening
        sizer, reconciler = forked(sizer), forked(reconciler)
        start, end = len(sizer.tails), len(thread.calls)
        pause = max(start, settled(end))
        self._counter.prepare(thread.blocks[sizer.known :])
        sizer.measure(thread, pause)
        saved = forked(sizer)
        sizer.measure(thread, end)
        sizer.measure_unsent(thread)
        reconciler.open(thread.blocks, sizer)
        reconciler.enter(thread.calls[start:pause], self._use_usage)
        self._checkpoint = saved, forked(reconciler)
        reconciler.enter(thread.calls[pause:], self._use_usage)
        self._last = thread, SizedThread(thread.blocks, reconciler.tokens, reconciler.estimated, reconciler.entries)
        return self._last[1]

    def _continues(self, thread: Thread) -> bool:
        sizer = self._checkpoint[0]
        if self._last is None or len(thread.calls) <= len(sizer.tails):
            return False
        last, calls, blocks = self._last[0], len(sizer.tails), sizer.known
        return last.calls[:calls] == thread.calls[:calls] and last.blocks[:blocks] == thread.blocks[:blocks]
