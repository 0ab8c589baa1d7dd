"""Replays a growing log at the cost of what was added to it.

The blocks that a policy makes are numbered after the log's, so their ids would change with each new line, and with them
every entry. A replay that may be resumed therefore leaves some ids spare between the two, for the log to grow into.
"""

from ctxtui.ledger.sized_thread import UNSETTLED_CALLS, SizedThread, checkpoint_for
from ctxtui.policies.replay import Replay, Terms

# A log that outgrows them is replayed from its start. Between these two, it has room to grow by half.
FEWEST_SPARE_IDS, MOST_SPARE_IDS = 256, 8_192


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
        spare_ids = min(max(FEWEST_SPARE_IDS, len(sized.blocks) // 2), MOST_SPARE_IDS)
        settled, *earlier = saved or [Replay(sized, terms, spare_ids)]
        calls = len(sized.entries)
        if not earlier or len(settled.entries) < checkpoint_for(calls):
            settled.add_calls(checkpoint_for(calls))
            earlier = [settled.copy()]
        settled.add_calls(max(0, calls - UNSETTLED_CALLS))
        whole = settled.copy()
        whole.add_calls(calls)
        self._saved = [settled, *earlier]
        return whole.result()
