"""Sizes a thread: counts its blocks, then reconciles the counts with the usage in the log."""

from threading import Lock

from ctxtui.ledger.reconcile import Reconciler
from ctxtui.ledger.sized_thread import SizedThread, checkpoint_for
from ctxtui.ledger.sizes import Sizer
from ctxtui.ledger.thinking import ThinkingRule
from ctxtui.models.token_counter import TokenCounter
from ctxtui.transcript import Thread


class Ledger:
    """Sizes threads for one model. A thread that continues the last one is resumed from a checkpoint."""

    def __init__(self, counter: TokenCounter, *, thinking_rule: ThinkingRule, use_usage: bool) -> None:
        self._counter, self._use_usage = counter, use_usage
        self._empty = Sizer(counter), Reconciler(thinking_rule)
        self._checkpoint = self._empty
        self._last: tuple[Thread, SizedThread] | None = None
        self._lock = Lock()

    def sized(self, thread: Thread) -> SizedThread:
        with self._lock:
            if self._last is None or self._last[0] is not thread:
                self._last = thread, self._size(thread)
            return self._last[1]

    def _size(self, thread: Thread) -> SizedThread:
        sizer, reconciler = self._checkpoint if self._continues(thread) else self._empty
        sizer, reconciler = sizer.copy(), reconciler.copy()
        start, end = len(sizer.tails), len(thread.calls)
        checkpoint = max(start, checkpoint_for(end))

        self._counter.prepare(thread.blocks[sizer.sized_blocks :])
        sizer.measure(thread, checkpoint)
        saved_sizer = sizer.copy()
        sizer.measure(thread, end)
        sizer.measure_unsent(thread)

        reconciler.start(thread.blocks, sizer)
        reconciler.add_calls(thread.calls[start:checkpoint], self._use_usage)
        saved_reconciler = reconciler.copy()
        reconciler.add_calls(thread.calls[checkpoint:], self._use_usage)

        self._checkpoint = saved_sizer, saved_reconciler
        return SizedThread(
            thread.blocks, reconciler.tokens, reconciler.estimated, reconciler.entries, renderings=sizer.renderings
        )

    def _continues(self, thread: Thread) -> bool:
        """Whether the thread starts with all that the checkpoint covers."""
        sizer = self._checkpoint[0]
        if self._last is None or len(thread.calls) <= len(sizer.tails):
            return False
        last, calls, blocks = self._last[0], len(sizer.tails), sizer.sized_blocks
        return last.calls[:calls] == thread.calls[:calls] and last.blocks[:blocks] == thread.blocks[:blocks]
