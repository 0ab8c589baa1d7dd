"""Sentences about a call or a block, shared by the screen and the report."""

from collections import Counter
from collections.abc import Sequence

from ctxtui.analysis.find import Match, Position
from ctxtui.analysis.forecast import forecast
from ctxtui.draw.format import runs, short
from ctxtui.draw.text import plain
from ctxtui.ledger.call_window import CallWindow
from ctxtui.ledger.profile import BlockProfile, CallProfile, Profile, Stay, cached_on_profile
from ctxtui.priority import giving_way
from ctxtui.transcript import Reason
from ctxtui.units import amount, counted

KIND_NAMES = {
    "tool_definition": "tool def",
    "tool_call": "tool call",
    "tool_result": "tool result",
    "tool_prompt": "tool prompt",
}


def kind_name(block: BlockProfile) -> str:
    return "injected" if block.block.injected else KIND_NAMES.get(block.kind, block.kind)


def label_of(block: BlockProfile) -> str:
    return plain(block.label)


def badge(profile: Profile, call: CallProfile) -> str:
    if profile.origin == "what-if":
        return "◆ WHAT-IF"
    return "● RECORDED" if call.sent or call.entry.call.is_waiting else "● AS WRITTEN"


def quality(call: CallProfile) -> list[str]:
    """Fullest wording first."""
    if call.quality == "reported":
        return ["total reported, parts ~estimated", "reported"] if call.parts_estimated else ["reported"]
    return ["~estimated" if call.quality == "estimated" else "counted"]


@cached_on_profile
def history_turns(profile: Profile) -> list[int | None]:
    """By block id, its turn. None for instructions and tools, which outlive theirs."""
    return [None if block.standing else block.turn for block in giving_way(profile.sized.blocks)]


def departure(call: CallWindow) -> str:
    """What left at this call, or ''."""
    blocks = call.profile.sized.blocks
    reasons = {**call.entry.removed, **call.entry.turned_away}
    if not reasons:
        moved = f"{counted(len(call.entry.moved), 'block')} moved" if call.entry.moved else ""
        return "compacted" if call.compactions else moved
    # The caption is about the reason that took the most tokens.
    weights: Counter[Reason] = Counter()
    for id, reason in reasons.items():
        weights[reason] += call.leaving[id] + 1
    reason = weights.most_common(1)[0][0]
    ids = [id for id, why in reasons.items() if why == reason]
    size = amount(sum(call.leaving[id] for id in ids), call.parts_estimated)
    if reason == "restored":
        return ""
    if reason == "thinking dropped":
        return f"earlier thinking dropped, {size} tokens"
    turns = {blocks[id].turn for id in ids}
    whole_turns = turns.isdisjoint(map(history_turns(call.profile).__getitem__, call.held))
    what = counted(len(ids), "block")
    if whole_turns and reason != "compacted" and 0 not in turns:
        what = f"{'turns' if len(turns) > 1 else 'turn'} {runs(list(turns))}"
    others = Counter(why for why in reasons.values() if why not in (reason, "restored", "thinking dropped"))
    if reason == "compacted" and any(blocks[id].name == "simulated" for id in call.entry.added):
        return f"{what} folded into a simulated summary, {size} tokens"
    return f"{what} {reason}, {size} tokens" + "".join(f"; {count} {why}" for why, count in others.items())


def trouble(call: CallWindow) -> str:
    """Why this call cannot be sent as it stands, or ''."""
    over = amount(call.overflow, call.quality == "estimated")
    if call.rejected:
        return call.entry.note or f"rejected: {over} over the window"
    if call.overflow and call.window is not None and call.prompt <= call.window and not call.entry.note:
        room = amount(call.window - call.prompt, call.quality == "estimated")
        return f"{over} over: the reply has room for {room} of its {amount(call.reserve)}"
    if call.overflow and call.profile.policy and call.blocks and not call.entry.note:
        largest = max(call.blocks, key=lambda block: block.tokens)
        sizes = {f"block {largest.id} ({kind_name(largest)})": largest.tokens, "the reserve": call.reserve}
        sizes["what is not in the log"] = call.parts["hidden"]
        name = max(sizes, key=lambda name: sizes[name])
        return f"still {over} over: {name} takes {amount(sizes[name], call.parts_estimated and name != 'the reserve')}"
    if call.overflow:
        return "; ".join(filter(None, [f"{over} over", call.entry.note]))
    if call.cut:
        return f"the server or the app probably cut {amount(call.cut, True)} tokens of this prompt"
    return call.entry.note


def outlook(profile: Profile, call: CallProfile) -> list[str]:
    """The room for history and how long it will last, fullest wording first."""
    if call.history_room is None:
        return ["window unknown"]
    room = f"room for history {amount(call.history_room, call.parts_estimated)}"
    brief = f"history room {short(call.history_room, call.parts_estimated)}"
    rate = forecast(profile, call.call)
    if rate is None:
        return [room]
    fit = f"{rate.more:,} more {rate.unit}{' fits' if rate.more == 1 else 's fit'}"
    fit = fit if rate.more else f"no more {rate.unit}s fit"
    each = f"at ~{amount(rate.tokens)} a {rate.unit}"
    return [
        f"{room} · {fit} {each}",
        f"{room} · {fit}",
        f"{brief} · {fit}",
        f"{brief} · {counted(rate.more, 'more ' + rate.unit)}",
        fit,
    ]


def life_story(block: BlockProfile) -> str:
    """When a block was in the window, and why it left."""
    return _story(block.stays, block.turned_away, block)


def phrase_story(match: Match) -> str:
    summary = {None: "", True: "; the summary still holds it", False: "; the summary does not hold it"}
    return _story(match.stays, match.turned_away, match.holder) + summary[match.in_summary]


def whereabouts(position: Position) -> str:
    return f"at call {position.call}, {position.share:.0%} into the prompt, near token {position.token:,}"


def _story(stays: Sequence[Stay], turned_away: tuple[int, Reason] | None, block: BlockProfile) -> str:
    if turned_away and not stays:
        return f"never entered: {turned_away[1]} at call {turned_away[0]}"
    if not stays:
        return "is in a reply that no later call held" if block.block.message.role == "assistant" else "was never sent"
    steps: list[str] = []
    for stay in stays:
        steps.append(f"{'returned' if steps else 'entered'} at call {stay.first}")
        steps.append(f"left at call {stay.last + 1}: {stay.reason}" if stay.reason else "still in the window")
    return ", ".join(steps if len(steps) <= 6 else [*steps[:2], "…", *steps[-2:]])
