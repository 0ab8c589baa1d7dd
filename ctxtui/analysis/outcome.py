"""What a scenario comes to over a whole conversation, for setting it beside another."""

from typing import NamedTuple

from ctxtui.analysis.money import bills
from ctxtui.ledger.profile import Profile


class Outcome(NamedTuple):
    profile: Profile
    sent_tokens: int
    estimated: bool
    failed_calls: int
    """Rejected, or too long for the window."""
    usd: float | None
    usd_estimated: bool


class Loss(NamedTuple):
    blocks: int
    tokens: int
    first: int | None
    """The oldest block that is gone or cut."""


def outcome(profile: Profile) -> Outcome:
    billed, calls = bills(profile), profile.calls
    due = [bill for bill in billed or () if bill.due]
    return Outcome(
        profile,
        sum(call.prompt for call in calls),
        any(call.quality == "estimated" for call in calls),
        sum(call.rejected or call.prompt > (call.window or call.prompt) for call in calls),
        sum(bill.usd for bill in due) if billed else None,
        any(bill.estimated for bill in due),
    )


def loss(profile: Profile, number: int) -> Loss:
    """What the recorded call holds and this one does not, whole or in part."""
    recorded: set[int] = set()
    for call in profile.thread.calls[:number]:
        recorded.difference_update(call.removed)
        recorded.update(call.added)
    kept = {profile.recorded_id(block.id): block.tokens for block in profile.window(number)}
    blocks = profile.blocks
    lost = {
        id: blocks[id].tokens - kept.get(id, 0)
        for id in recorded
        if blocks[id].tokens > kept.get(id, 0) and blocks[id].reason not in (None, "thinking dropped")
    }
    return Loss(len(lost), sum(lost.values()), min(lost, default=None))
