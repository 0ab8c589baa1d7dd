"""The call at which an agent's user would best have compacted."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest
from itertools import accumulate
from typing import NamedTuple

from ctxtui.analysis.cost.money import bills, main_thread_usd
from ctxtui.analysis.findings.finding import Conversation, Effect, Fault, Harm, ids, size, total
from ctxtui.analysis.findings.pricing import usd_saved
from ctxtui.analysis.findings.rereads import shows_file
from ctxtui.analysis.statements import key_words
from ctxtui.ledger.profile import BlockProfile, CallProfile, Profile, cached_on_profile
from ctxtui.policies.policy import make_step
from ctxtui.priority import giving_way
from ctxtui.subjects.titles import request_in
from ctxtui.subjects.words import opening
from ctxtui.units import amount, counted
from ctxtui.words import STOP_WORDS

# About the median of the summaries in public logs of Claude Code.
ASSUMED_SUMMARY = 3_000
# A summary loses detail, so it has to free this many tokens and save this share of the bill.
FEWEST_FREED = 20_000
WORTHWHILE = 0.1
WORTH_INTERRUPTING = 0.2
# Nobody stops a working agent for less, and so small a history is mostly what it is working from.
FREED_BY_INTERRUPTING = 50_000
# Where the agent went on to compact by itself, doing it sooner loses nothing more.
WORTH_HASTENING = 0.02
FOLLOW_UP = (
    # It opens as an answer, an addition or a correction.
    r"(?i)(?:yes|yeah|yep|no|nope|but|so|sure|continue|proceed|go ahead|that|i mean|ok(?:ay)?\W*$|\d+|also|and|instead"
    r"|still|actually|sorry|wait|basically|you|hm+|when i)\b"
    # It asks about the work so far.
    r"|(?:why|what|how|where|which|do|does|did|is|are|was|were)\b"
    # It quotes the agent.
    r'|["“>]'
    # It is a word or two.
    r"|[a-z']+(?: [a-z']+)?\W*$"
    # It points back, or wraps up the work just done.
    r"|.{0,40}\b(?:this|that|it|these|those|they|them|their|again|continue|commit|push|pull request)\b"
)
# It reports that the work does not run, or pastes what that printed.
COMPLAINT = (
    r"(?i)error|exception|traceback|fail(?:s|ed|ing)\b|\bstill\b|(?:n['’]t|not) work|\bcurl |^\S*[$❯] "
    r"|\b(?:does|is)(?:n['’]t| not)\b|\w\.[a-z]+:\d+"
)
COMPLAINT_CHARACTERS, OPENING_CHARACTERS = 300, 2_000
# Those patterns are English. In another language, a request stands alone only if it has this many tokens and all that
# it changes is new.
BRIEF_TOKENS = 100
# Other languages, and pasted code, have a few of English's commonest words too.
ENGLISH_SHARE = 0.15
# New work changes no file that this many requests before it changed.
RECENT_CHANGES = 3
# A slash command works on what is there, and nobody types before one agent's message to another.
NOT_TYPED = ("<command-message>", "<teammate-message")
# A reply that asks something often has a sentence or two after that.
QUESTION, ASKING_CHARACTERS = r"[?？](?!\w)", 300
# A question with fewer words of substance names no topic of its own.
TOPIC_WORDS = 3
# What a request's first calls fetch is what the agent is about to work on.
EARLIEST_INTERRUPTION = 10
# With fewer calls still to come, only hindsight would compact.
CALLS_TO_COME, CALLS_AFTER_INTERRUPTING = 20, 30
# This many calls, the best by a quick estimate, are priced in full.
PRICED = 3


class Compaction(NamedTuple):
    call: CallProfile
    """The first to be sent with the summary."""
    folded: Sequence[BlockProfile]
    kept: Sequence[BlockProfile]
    """What the agent would be given again, or would have to read again."""
    effect: Effect


def late_compaction(conversation: Conversation) -> Iterator[Fault]:
    profile = conversation.profile
    if not conversation.controls.compact or profile.peak.prompt < FEWEST_FREED:
        return
    summary, needed = _logged_summary(conversation) or ASSUMED_SUMMARY, _needed_until(conversation)
    freed = [tokens - summary for tokens in _foldable(conversation, needed)]
    possible = [call for call in profile.calls[1:] if freed[call.number - 1] >= FEWEST_FREED and not call.compactions]
    worth, whole_bill = _worth_of_a_token(profile), main_thread_usd(profile)

    last_own = max((call.number for call in profile.calls if call.compactions), default=0)

    def best_of(calls: Sequence[CallProfile], least_share: float) -> Compaction | None:
        calls = [call for call in calls if call.number + CALLS_TO_COME <= len(profile.calls)]
        guesses = {call.number: freed[call.number - 1] * worth[call.number - 1] for call in calls}
        likely = nlargest(PRICED, calls, key=lambda call: guesses[call.number])
        likely = [call for call in likely if guesses[call.number] > least_share * whole_bill / 2]
        options = [_compaction(conversation, call, summary, needed) for call in likely]
        savings = [usd_saved(profile, each.effect) or 0 for each in options]
        return options[savings.index(max(savings))] if options and max(savings) >= least_share * whole_bill else None

    # Reading a request is slow, so only those that could be chosen are read.
    sooner = [call for call in giving_way(possible) if call.number < last_own and _is_new_request(profile, call)]
    ends = {call.turn: call.number for call in profile.calls}
    starts = {call.turn: call.number for call in reversed(profile.calls)}
    later = [call for call in possible if freed[call.number - 1] >= FREED_BY_INTERRUPTING]
    later = [call for call in later if call.number - starts[call.turn] + 1 >= EARLIEST_INTERRUPTION]
    later = [call for call in later if call.number + CALLS_AFTER_INTERRUPTING <= ends[call.turn]]
    new_turns = _turns_of_new_work(profile) if possible else set()
    new_work = [call for call in giving_way(possible) if call.turn in new_turns and _is_new_request(profile, call)]
    if best := best_of(new_work, WORTHWHILE) or best_of(sooner, WORTH_HASTENING):
        yield _fault(conversation, best, Harm.NONE)
    elif call := _before_forced_compaction(profile, sooner):
        yield _fault(conversation, _compaction(conversation, call, summary, needed), Harm.RISK)
    elif best := best_of(later, WORTH_INTERRUPTING):
        yield _fault(conversation, best, Harm.NONE)


def _logged_summary(conversation: Conversation) -> int:
    """The mean size of the log's own summaries, or 0."""
    recorded = len(conversation.profile.thread.blocks)
    sizes = [block.tokens for block in conversation.of_kind["summary"] if block.id < recorded and block.tokens]
    return round(sum(sizes) / len(sizes)) if sizes else 0


def _request(profile: Profile, call: CallProfile) -> list[BlockProfile]:
    """The blocks of the user's last message, if this call is the first to carry it."""
    added = [profile.blocks[id] for id in call.entry.added]
    # The notice that a background task has ended comes with words that are not the user's.
    if any(block.block.injected and block.block.name == "notification" for block in added):
        return []
    typed = [block for block in added if block.kind == "user" and not block.text.startswith(NOT_TYPED)]
    return [block for block in typed if block.block.message is typed[-1].block.message]


def _words(request: Sequence[BlockProfile]) -> str:
    return request_in("\n".join(block.text[:OPENING_CHARACTERS] for block in request)) or request[0].label


def _is_new_request(profile: Profile, call: CallProfile) -> bool:
    return bool(_request(profile, call)) and not _is_follow_up(profile, call)


def _is_follow_up(profile: Profile, call: CallProfile) -> bool:
    """Whether its message answers or stops the agent, or leans on what it has just said."""
    reply = [profile.blocks[id] for id in profile.calls[call.number - 2].reply_blocks]
    was_asked = any(
        block.kind == "assistant" and re.search(QUESTION, block.text[-ASKING_CHARACTERS:]) for block in reply
    )
    reply_calls = [block.id for block in reply if block.kind == "tool_call"]
    was_stopped = any(profile.sources.outcome(id) == "refused" for id in reply_calls)
    return was_asked or was_stopped or not _stands_alone(profile, call)


def _stands_alone(profile: Profile, call: CallProfile) -> bool:
    request = _request(profile, call)
    words = _words(request)
    if re.match(FOLLOW_UP, words) or re.search(COMPLAINT, request[0].text[:COMPLAINT_CHARACTERS]):
        return False
    if words.endswith("?") and len(key_words(words)) < TOPIC_WORDS:
        return False
    written = re.findall(r"\w{2,}", " ".join(block.text[:COMPLAINT_CHARACTERS] for block in request).lower())
    if sum(word in STOP_WORDS for word in written) > ENGLISH_SHARE * len(written):
        return True
    changed = _changed_files(profile)
    if total(request) < BRIEF_TOKENS or call.turn not in changed:
        return False
    return all(files.isdisjoint(changed[call.turn]) for turn, files in changed.items() if turn < call.turn)


def _turns_of_new_work(profile: Profile) -> set[int]:
    """The requests that change other files than were last changed or, changing none, are long jobs."""
    changed = _changed_files(profile)
    turns = sorted(changed)
    recent = ((turn, before) for at, turn in enumerate(turns) for before in turns[max(0, at - RECENT_CHANGES) : at])
    same = {turn for turn, before in recent if not changed[before].isdisjoint(changed[turn])}
    calls = Counter(call.turn for call in profile.calls)
    return {turn for turn in calls if turn in changed or calls[turn] > CALLS_TO_COME} - same


@cached_on_profile
def _changed_files(profile: Profile) -> dict[int, set[str]]:
    """By turn. They go by their names alone, since an agent reaches one file from several folders."""
    sources, changed = profile.sources, dict[int, set[str]]()
    for block in giving_way(profile.thread.blocks):
        if block.kind == "tool_call" and sources.action(block.id) in ("edit", "write"):
            changed.setdefault(block.turn, set()).update(file.rpartition("/")[2] for file in sources.files(block.id))
    return changed


def _needed_until(conversation: Conversation) -> dict[int, int]:
    """By block, the last call that needs it: a memory file, or a copy of a file that is still to be changed."""
    profile, sources = conversation.profile, conversation.profile.sources
    changes = (block for block in conversation.of_kind["tool_call"] if sources.action(block.id) in ("edit", "write"))
    changed_at = {file: block.stays[0].first - 1 for block in giving_way(changes) for file in sources.files(block.id)}
    needed = {}
    for block in giving_way(conversation.own_blocks):
        if block.block.injected and sources.of(block.id).kind == "memory":
            needed[block.id] = len(profile.calls)
        elif block.kind in ("tool_call", "tool_result") and shows_file(profile, block):
            needed[block.id] = max(changed_at.get(file, 0) for file in sources.files(block.id))
    return needed


def _foldable(conversation: Conversation, needed: Mapping[int, int]) -> list[int]:
    """For each call, about how many of its tokens a summary could replace."""
    steps = [0] * (len(conversation.profile.calls) + 1)
    for block in giving_way(conversation.own_blocks):
        for stay in () if block.block.standing else block.stays:
            first = max(stay.first + (block.block.exchange == 0), needed.get(block.id, 0) + 1)
            if first <= stay.last:
                steps[first - 1] += block.tokens
                steps[stay.last] -= block.tokens
    return list(accumulate(steps[:-1]))


def _worth_of_a_token(profile: Profile) -> list[float]:
    """For each call, what a token of its history goes on to cost, until the log's own next compaction."""
    worth = [0.0] * len(profile.calls)
    billed = bills(profile) or ()
    for index in reversed(range(1, len(billed))):
        bill = billed[index]
        if not profile.calls[index].compactions:
            worth[index - 1] = worth[index] + (bill.token_price(bill.prompt // 2 + 1)[1] if bill.due else 0)
    return worth


def _before_forced_compaction(profile: Profile, requests: Sequence[CallProfile]) -> CallProfile | None:
    """The call that began a request in the middle of which the agent had to compact."""
    starts, start = {call.number for call in requests}, None
    for call in giving_way(profile.calls if starts else ()):
        if _request(profile, call):
            start = call if call.number in starts else None
        elif call.compactions and start:
            return start
    return None


def _compaction(conversation: Conversation, call: CallProfile, summary: int, needed: Mapping[int, int]) -> Compaction:
    profile, number = conversation.profile, call.number
    held = [block for block in profile.window(number) if not block.block.standing]
    held = [block for block in held if (block.block.turn, block.block.exchange) != (call.turn, 0)]
    kept = [block for block in held if needed.get(block.id, 0) >= number]
    spared = conversation.without(kept)
    folded = [block for block in held if block.id not in spared]
    longest_held = max(reversed(folded), key=lambda block: block.stays[-1].last)
    sizes = dict.fromkeys(ids(folded), 0) | {longest_held.id: summary}
    return Compaction(call, folded, kept, Effect(sizes, since=number, summary=summary, estimated=True))


def _fault(conversation: Conversation, compaction: Compaction, harm: Harm) -> Fault:
    profile, command = conversation.profile, conversation.controls.compact
    call, folded, kept, effect = compaction
    own = next((each.number for each in profile.calls[call.number :] if each.compactions), None)
    if harm:
        title = "It compacted mid-request"
        message = f"The agent had to compact at call {own}, in the middle of a request begun at call {call.number}."
    else:
        title = "Old work was not compacted"
        carried = counted((own or len(profile.calls) + 1) - call.number, "more call")
        message = f"{size(folded)} of earlier work were sent with {carried}."
    if request := _request(profile, call):
        fix = f"{command[0].upper()}{command[1:]} before call {call.number}'s request: “{opening(_words(request), 40)}”"
    else:
        # An agent shows its user how full it is, but not the numbers of its calls.
        level = f"about {round(call.prompt, -4):,} tokens"
        fix = f"In a task this long, interrupt the agent at {level}, {command}, and tell it to go on."
    basis = "the log's own" if _logged_summary(conversation) else "an assumed"
    evidence = [
        f"That call would be {amount(call.prompt - total(folded) + effect.summary, True)} tokens, not {call.prompt:,}.",
        f"The price includes the call that writes a summary of {basis} {effect.summary:,} tokens"
        + (f", and {size(kept)} of files that would be read again." if kept else "."),
        f"It assumes that the work then goes as it did{f', with the compaction at call {own}' if own else ''}.",
    ]
    summarize = make_step("summarize", at=call.number, recent="0%", tokens=effect.summary)
    return Fault(
        title=title,
        message=message,
        fix=fix,
        blocks=ids(sorted(folded, key=lambda block: -block.tokens)),
        calls=[call.number],
        effect=effect,
        steps=[conversation.step_on("pin", kept), summarize] if kept else [summarize],
        harm=harm,
        evidence=evidence,
    )
