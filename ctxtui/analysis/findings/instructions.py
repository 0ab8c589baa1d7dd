"""Sentences that are meant to hold for the whole conversation, and the loss of one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from ctxtui.analysis.findings.finding import Evidence, Finding, ids
from ctxtui.analysis.labels import opening
from ctxtui.ledger.profile import BlockProfile

# A quick test for the pattern below.
CUES = ("never", "always", "must", "from now", "remember", "important", "allerg", "do not", "don't", "don’t", "only")
STANDING_ORDER = (
    r"(?:(?:please|and|but|also|oh),? )*(?:never(?! ?mind)|always|from now on|remember(?: that| to|:|,)|important:"
    r"|(?:you|we) (?:must|should (?:never|always))|(?:answer|reply|respond|speak|write) only"
    r"|only (?:ever|use|answer|reply|respond)|(?:do not|don['’]t) ever|(?:i am|i['’]m|\w+ \w+ is) (?:\w+ )?allergic)"
)
# Said in passing this is about the task at hand, so it counts in the first request alone.
PROHIBITION = r"(?:(?:please|and|but|also),? )*(?:do not|don['’]t) (?!worry|know|forget)"
# The middle of a long message is pasted material, whose orders are not the user's.
ENDS_CHARACTERS = 800
LONGEST_SENTENCE = 300
QUOTED_CHARACTERS = 70
# A summary keeps an instruction if it has this share of its words.
KEPT_SHARE = 0.6
TEMPLATE = "dropped by the template"
LOSSES = ("evicted", "compacted", "clipped", "dropped", TEMPLATE)
MOST_LOSSES = 20
# A first message shorter than this is a greeting.
REQUEST_WORDS = 5


def instructions(text: str, *, first_request: bool = False) -> list[str]:
    """The sentences that give a standing order, in English."""
    if len(text) > 2 * ENDS_CHARACTERS:
        text = f"{text[:ENDS_CHARACTERS]}\n…{text[-ENDS_CHARACTERS:]}"
    if not any(map(text.lower().__contains__, CUES)):
        return []
    order = re.compile(f"{STANDING_ORDER}|{PROHIBITION}" if first_request else STANDING_ORDER)
    # A line break before a small letter is only wrapping.
    sentences = (each.strip(" \t\r\n*-•#") for each in re.split(r"(?<=[.!?;])\s+|\n(?! *[a-z])", text))
    return [
        sentence
        for sentence in sentences
        if len(sentence) <= LONGEST_SENTENCE and order.match(sentence.lower()) and not sentence.endswith("?")
    ]


def key_words(text: str) -> set[str]:
    """Rough stems of the longer words."""
    return {word[:5] for word in re.findall(r"\w{4,}", text.lower())}


def quoted(sentence: str) -> str:
    return f"“{opening(sentence, QUOTED_CHARACTERS)}”"


def lost_instruction(evidence: Evidence) -> Iterator[Finding]:
    profile = evidence.call.profile
    gone = {
        id: (call.number, reason)
        for call in evidence.calls_so_far
        if call.entry.removed or call.entry.turned_away
        for id, reason in (*call.entry.removed.items(), *call.entry.turned_away.items())
        if reason in LOSSES
    }
    if not gone:
        return
    held = evidence.call.held
    blocks = [profile.blocks[id] for id in sorted(gone.keys() - held) if profile.blocks[id].block.origin is None]
    lost = list(islice(_losses(evidence, blocks, gone), MOST_LOSSES))
    if not lost:
        return
    block, what, sentence = lost[0]
    call, reason = gone[block.id]
    distinct = list({each.id: each for each, _, _ in lost}.values())
    details = [f"Also lost, from block {each.id}: {quoted(words)}" for each, _, words in lost[1:4]]
    if reason == "compacted":
        details.insert(0, "The summary does not have its words.")
    yield Finding(
        "lost-instruction",
        0,
        ids(distinct),
        f"{what} was {reason} at call {call}: {quoted(sentence)}",
        _fix(block, reason),
        policy=evidence.policy(evidence.step_on("pin", distinct)) if profile.policy and reason != TEMPLATE else None,
        evidence=details,
    )


def _fix(block: BlockProfile, reason: str) -> str:
    if reason == TEMPLATE:
        return "Put it in the user's message, or use a template that reads it."
    if block.block.standing:
        return "Pin it, or shorten the prompt before the server does."
    return "Move it to the system prompt, or pin it."


def _losses(
    evidence: Evidence, blocks: Sequence[BlockProfile], gone: Mapping[int, tuple[int, str]]
) -> Iterator[tuple[BlockProfile, str, str]]:
    """Each loss as its block, what it was and its words."""
    kinds = evidence.of_kind
    still_held = "\n".join(block.text for kind in ("system", "user", "summary") for block in kinds[kind])
    summary = key_words("\n".join(block.text for block in kinds["summary"]))
    # Nobody can tell what an encrypted summary keeps.
    unreadable = any(block.block.part.opaque for block in kinds["summary"])
    first_turn = next((block.turn for block in evidence.call.profile.thread.blocks if block.kind == "user"), None)
    has_system = any(block.block.standing for block in kinds["system"])
    for block in blocks:
        compacted, first = gone[block.id][1] == "compacted", block.block.turn == first_turn
        if block.kind == "system" and block.block.standing:
            cut = gone[block.id][1] in ("evicted", "clipped", TEMPLATE) or not (compacted or has_system)
            if cut and block.text not in still_held:
                yield block, "The system prompt", block.text
        elif block.kind == "user" and not (compacted and unreadable):
            orders = instructions(block.text, first_request=first)
            for sentence in orders:
                words = key_words(sentence)
                if sentence not in still_held and not (words and len(words & summary) >= KEPT_SHARE * len(words)):
                    yield block, "An instruction", sentence
            # A summary retells the first request, and a clipped one is still there in part.
            left_whole = gone[block.id][1] in ("evicted", "dropped") and not kinds["summary"]
            is_request = first and not orders and len(block.text.split()) >= REQUEST_WORDS
            if is_request and left_whole and block.text not in still_held:
                yield block, "The first request", block.text
