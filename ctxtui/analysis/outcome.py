"""A scenario's totals over a whole conversation, for comparing it with another."""

from collections.abc import Iterator, Sequence
from functools import cache
from heapq import heappop, heappush
from typing import NamedTuple

from ctxtui.analysis.cost.money import spend, total_usd
from ctxtui.ledger.profile import Profile
from ctxtui.ledger.stays import why_gone
from ctxtui.priority import giving_way


class Loss(NamedTuple):
    """What the recorded call holds and the what-if does not, whole or in part."""

    tokens: int
    first: int | None
    """The oldest block that is gone or cut."""


class Outcome(NamedTuple):
    profile: Profile
    sent_tokens: int
    estimated: bool
    failed_calls: int
    """Rejected, or too long for the window."""
    usd: float | None
    """Subagents included."""
    usd_estimated: bool
    usd_is_short: bool
    losses: Sequence[Loss]
    """One for each call."""


def outcome(profile: Profile) -> Outcome:
    spent, calls = spend(profile), profile.calls
    return Outcome(
        profile=profile,
        sent_tokens=sum(call.prompt for call in calls),
        estimated=any(call.quality == "estimated" for call in calls),
        failed_calls=sum(call.rejected or call.prompt > (call.window or call.prompt) for call in calls),
        usd=total_usd(profile),
        usd_estimated=bool(spent and spent.estimated),
        usd_is_short=bool(spent and spent.gaps),
        losses=list(_losses(profile)),
    )


def _losses(profile: Profile) -> Iterator[Loss]:
    tokens, stays = profile.sized.tokens, profile.stays
    is_routine = cache(lambda id: why_gone(stays.of(id), stays.turned_away.get(id)) == "thinking dropped")
    recorded: set[int] = set()
    kept: dict[int, int] = {}
    lost: dict[int, int] = {}
    oldest: list[int] = []
    total = 0
    for call, entry in giving_way(zip(profile.thread.calls, profile.sized.entries, strict=True)):
        recorded.difference_update(call.removed)
        recorded.update(call.added)
        gone = list(map(profile.recorded_id, entry.removed))
        come = {profile.recorded_id(id): tokens[id] for id in entry.added}
        kept |= dict.fromkeys(gone, 0) | come
        for id in {*call.removed, *call.added, *gone, *come}:
            total -= lost.pop(id, 0)
            missing = tokens[id] - kept.get(id, 0)
            if missing > 0 and id in recorded and not is_routine(id):
                lost[id] = missing
                total += missing
                heappush(oldest, id)
        while oldest and oldest[0] not in lost:
            heappop(oldest)
        yield Loss(total, oldest[0] if oldest else None)
