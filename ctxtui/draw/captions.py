"""Sentences about a call or a block, shared by the screen and the report."""

from collections import Counter
from collections.abc import Collection, Sequence

from ctxtui.analysis.files import room_of
from ctxtui.analysis.find import Match, Position
from ctxtui.analysis.forecast import forecast
from ctxtui.draw.format import roughly, runs, short
from ctxtui.draw.text import plain
from ctxtui.ledger.call_window import CallWindow, refreshed_at
from ctxtui.ledger.profile import BlockProfile, CallProfile, Profile
from ctxtui.ledger.stays import Stay
from ctxtui.transcript import Reason
from ctxtui.units import amount, counted

KIND_NAMES = {
    "tool_definition": "tool def",
    "tool_call": "tool call",
    "tool_result": "tool result",
    "tool_prompt": "tool prompt",
}
REFRESHED_NAMES = {
    "system": "instructions", "tool_definition": "tools", "tool_prompt": "tools", "document": "documents",
    "image": "images", "user": "the last question",
}  # fmt: skip
FURTHEST_FORECAST = 1_000


def kind_name(block: BlockProfile) -> str:
    return "injected" if block.block.injected else KIND_NAMES.get(block.kind, block.kind)


def label_of(block: BlockProfile) -> str:
    return plain(block.label)


def numbered_label(block: BlockProfile, profile: Profile) -> str:
    return f"{profile.sized.number(block.id)} {label_of(block)}"


def badge(profile: Profile, call: CallProfile) -> str:
    if profile.origin == "what-if":
        return "◆ WHAT-IF"
    return "● RECORDED" if call.sent or call.entry.call.is_waiting else "● AS WRITTEN"


def is_end_of_log(profile: Profile, call: CallProfile) -> bool:
    """Whether this call was never made, and follows those that were. A log often ends so, on a tool's result."""
    return not call.sent and call.number > 1 and bool(profile.agent or profile.calls[call.number - 2].usage)


def quality(call: CallProfile) -> list[str]:
    """Fullest wording first."""
    if call.quality == "reported":
        return ["total reported, parts ~estimated", "reported"] if call.parts_estimated else ["reported"]
    return ["~estimated" if call.quality == "estimated" else "counted"]


def departure(call: CallWindow) -> str:
    """What left at this call, or ''."""
    blocks = call.profile.sized.blocks
    reasons = call.departures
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
    # Instructions and tools outlive their turns.
    whole_turns = all(blocks[id].standing for id in call.held if blocks[id].turn in turns)
    what = counted(len(ids), "block")
    if len(ids) == 1 and blocks[ids[0]].standing and blocks[ids[0]].kind == "system":
        what = "system prompt"
    elif call.profile.source.is_files:
        what = _file_names(call.profile, ids)
    elif whole_turns and reason != "compacted" and 0 not in turns:
        what = _turn_names(turns)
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
        number = call.profile.sized.number(largest.id)
        sizes = {f"block {number} ({kind_name(largest)})": largest.tokens, "the reserve": call.reserve}
        sizes["what is not in the log"] = call.parts["hidden"]
        name = max(sizes, key=lambda name: sizes[name])
        return f"still {over} over: {name} takes {amount(sizes[name], call.parts_estimated and name != 'the reserve')}"
    if call.overflow:
        return "; ".join(filter(None, [f"{over} over", call.entry.note]))
    if call.cut:
        return f"the server or the app probably cut {amount(call.cut, True)} tokens of this prompt"
    return call.entry.note


def recollection(call: CallWindow) -> str:
    """What a policy brought back at this call, or ''."""
    ids = set(call.entry.recalled).intersection(call.entry.added)
    if not ids:
        return ""
    sized = call.profile.sized
    turns = {sized.blocks[id].turn for id in ids}
    what = counted(len(ids), "block") if turns & {0, call.turn} else _turn_names(turns)
    if call.profile.source.is_files:
        what = _file_names(call.profile, ids)
    return f"{what} recalled, {amount(sum(sized.tokens[id] for id in ids), call.parts_estimated)} tokens"


def _file_names(profile: Profile, ids: Collection[int]) -> str:
    subjects = set(map(profile.sources.of, ids))
    files = [name for kind, name in subjects if kind == "file"]
    if len(subjects) == 1:
        return plain(subjects.pop().name)
    return counted(len(files), "file") if files else counted(len(ids), "block")


def _turn_names(turns: Collection[int]) -> str:
    return f"{'turns' if len(turns) > 1 else 'turn'} {runs(list(turns))}"


def refreshment(call: CallWindow) -> str:
    """What the app wrote afresh for this call, or ''."""
    blocks = call.profile.sized.blocks
    names = dict.fromkeys(REFRESHED_NAMES[blocks[id].kind] for id in sorted(refreshed_at(call.profile, call.number)))
    return f"changed since the last call: {', '.join(names)}" if names else ""


def outlook(profile: Profile, call: CallProfile) -> list[str]:
    """How soon the history is compacted or the window is full, fullest wording first."""
    if profile.source.is_files:
        return _room_words(profile)
    ahead = forecast(profile, call.call)
    if call.history_room is None and not ahead.compacts_at:
        return ["window unknown"]
    left, size = ahead.calls_left, ahead.compacts_at
    if left is None:
        whens = ["not growing"] if ahead.growth == 0 else []
    elif left == 0:
        whens = [f"at the next {ahead.unit}"]
    elif left > FURTHEST_FORECAST:
        whens = [f"in over {FURTHEST_FORECAST:,} {ahead.unit}s"]
    else:
        whens = [f"in {about}{counted(roughly(left), ahead.unit)}" for about in ("about ", "~")]
    if size:
        full, brief = (f"compacts at {figure}" for figure in (amount(round(size, -2), True), short(size, True)))
        if left is None:
            return [*(f"{start} · {when}" for when in whens for start in (full, brief)), *(whens or [full, brief])]
        return [f"{full}: {whens[0]}", f"{brief}: {whens[-1]}", f"compacts {whens[-1]}"]
    if left is None:
        return whens or [f"room for history {amount(call.history_room or 0, call.parts_estimated)}"]
    if call.overflow:
        return ["full"]
    rate = [f"full {whens[0]}, at {short(ahead.growth, True)} tokens each"] if ahead.growth and left > 1 else []
    return [*rate, *(f"full {when}" for when in whens)]


def _room_words(profile: Profile) -> list[str]:
    room, call = room_of(profile), profile.calls[-1]
    # The legend shows more of the window free, or less of it over, than the model's cap on a prompt leaves.
    if room.fits is not None and (room.spare, room.over) != (call.free, call.overflow):
        return [f"{room.verdict}: a prompt may take {amount(profile.model.input_cap or 0)}", room.verdict]
    return ["does not fit" if room.over else room.verdict]


def life_story(block: BlockProfile) -> str:
    """When a block was in the window, and why it left."""
    return _story(block.stays, block.turned_away, block)


def phrase_story(match: Match) -> str:
    summary = {None: "", True: "; the summary still holds it", False: "; the summary does not hold it"}
    return _story(match.stays, match.turned_away, match.holder, match.recalled) + summary[match.in_summary]


def whereabouts(position: Position) -> str:
    return f"at call {position.call}, {position.share:.0%} into the prompt, near token {position.token:,}"


def _story(
    stays: Sequence[Stay], turned_away: tuple[int, Reason] | None, block: BlockProfile, recalled: Collection[int] = ()
) -> str:
    if turned_away and not stays:
        return f"never entered: {turned_away[1]} at call {turned_away[0]}"
    if not stays:
        return "is in a reply that no later call held" if block.block.message.role == "assistant" else "was never sent"
    steps: list[str] = []
    verb = "entered"
    for stay in stays:
        steps.append(f"{'recalled' if stay.first in recalled else verb} at call {stay.first}")
        verb = "recalled" if stay.reason == "stored" else "returned"
        steps.append(f"left at call {stay.last + 1}: {stay.reason}" if stay.reason else "still in the window")
    return ", ".join(steps if len(steps) <= 6 else [*steps[:2], "…", *steps[-2:]])
