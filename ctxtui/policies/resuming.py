"""Replays a growing log at the cost of what was added to it."""

from ctxtui.ledger.sized_thread import UNSETTLED_CALLS, SizedThread, checkpoint_for
from ctxtui.policies.replay import Replay, Terms


class Replayer:
    """A thread that continues the last one, on the same terms, is resumed from where it was. For one thread's use."""

    def __init__(self) -> None:
        self._saved: list[Replay] = []
        """The replay up to the last settled call, then one up to the ledger's checkpoint, in case a size is revised."""

    def replay(self, sized: SizedThread, terms: Terms) -> SizedThread:
        # Until they are put back, a failure leaves no replay that is half advanced.
        saved, self._saved = self._saved, []
        while saved and not saved[0].take_over(sized, terms):
            del saved[0]
        settled, *earlier = saved or [Replay(sized, terms, may_grow=True)]
        calls = len(sized.entries)
        if not earlier or len(settled.entries) < checkpoint_for(calls):
            settled.add_calls(checkpoint_for(calls))
            earlier = [settled.copy()]
        settled.add_calls(max(0, calls - UNSETTLED_CALLS))
        whole = settled.copy()
        whole.add_calls(calls)
        self._saved = [settled, *earlier]
        return whole.result()
