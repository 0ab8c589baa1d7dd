"""The same text, or nearly the same, in several blocks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ctxtui.analysis.findings.finding import FLOOR_TOKENS, Conversation, Effect, Fault, entered, total
from ctxtui.analysis.findings.near_duplicates import Phrases, candidates, phrases, unescaped
from ctxtui.analysis.findings.overlaps import overlaps
from ctxtui.analysis.findings.rereads import is_main_result, repeated_files
from ctxtui.analysis.findings.wording import times
from ctxtui.ledger.profile import BlockProfile
from ctxtui.priority import giving_way
from ctxtui.subjects.subject import Subject
from ctxtui.units import amount

SMALLEST_COPY = 30
# A tool's acknowledgement is the same each time, and has to be there.
SMALLEST_RESULT = 150
SMALLEST_COMPARED = 80
NEARLY_EQUAL = 0.8
# A part of a larger text must match more closely: it may be there to show what changed.
CONTAINED = 0.92
# A text that is half an earlier one has had something pasted into it, or retrieved for it, again.
PASTED = 0.5
# Near copies are compared largest first, until both of these are passed.
COMPARED_TEXTS = 8
COMPARED_CHARACTERS = 200_000
ROUNDS = 4


class Member(NamedTuple):
    """One of a group of blocks with nearly the same text."""

    block: BlockProfile
    share: float = 1
    """How much of it the largest holds too."""
    covers: float = 1
    """How much of the largest it holds."""

    @property
    def is_whole(self) -> bool:
        return self.covers >= NEARLY_EQUAL


class Copy(NamedTuple):
    block: BlockProfile
    original: BlockProfile
    """What held the text when it came."""
    share: float

    @property
    def is_needless(self) -> bool:
        """Whether it can go whole: nothing in it is news, or the words of the user or the model."""
        is_material = self.block.kind in ("tool_result", "document") or self.block.block.injected
        came_together = self.block.entered == self.original.entered
        return is_material and (self.share == 1 or came_together)


def repeated_content(conversation: Conversation) -> Iterator[Fault]:
    large = [block for block in conversation.own_blocks if block.tokens >= SMALLEST_COPY]
    blocks = [block for block in giving_way(large) if _is_checked(conversation, block)]
    by_source: dict[Subject, list[Copy]] = defaultdict(list)
    for group in _groups(conversation, blocks):
        for copy in _copies(conversation, group):
            kind, name = conversation.profile.sources.of(copy.block.id)
            by_source[Subject(kind, "" if kind in ("document", "file") else name)].append(copy)
    for source, copies in by_source.items():
        if sum(copy.block.tokens * copy.share for copy in copies) >= FLOOR_TOKENS[0]:
            yield _between_blocks(conversation, source, copies)
    copied = {copy.block.id for copies in by_source.values() for copy in copies}
    yield from overlaps(conversation, blocks, copied)
    yield from repeated_files(conversation)


def _is_checked(conversation: Conversation, block: BlockProfile) -> bool:
    """Whether a repeat of it is something that the user can prevent, and that no other rule reports."""
    kind, sources, agent = block.block.kind, conversation.profile.sources, conversation.profile.agent
    # An image has no text by which to tell it from another.
    if block.block.part.opaque or not block.block.text or kind in ("thinking", "summary"):
        return False
    # A reply with a call written in it is that call.
    if kind in ("tool_call", "tool_result") or (kind == "assistant" and sources.call_of(block.id) is not None):
        action = sources.action(block.id)
        if block.tokens < SMALLEST_RESULT or action in ("edit", "write") or sources.outcome(block.id):
            return False
        # Searches overlap by their nature, and an agent's other own tools answer in their own fixed words.
        is_asked_for = action != "search" and (bool(action) or sources.of(block.id).kind != "tool")
        return not agent or (kind == "tool_result" and is_asked_for and is_main_result(conversation.profile, block))
    if block.block.injected and block.tokens < SMALLEST_RESULT:
        return False
    if agent and kind == "user":
        # Less than this is the same request typed again, or the agent's own wrapping of one.
        return block.tokens >= FLOOR_TOKENS[1]
    if not agent or (block.block.name == "environment" and agent.fewer_notes):
        return True
    return sources.of(block.id).kind in ("memory", "skill", "document")


def _groups(conversation: Conversation, blocks: Sequence[BlockProfile]) -> Iterator[list[Member]]:
    """Blocks with the same text or nearly the same, whether or not they were ever in the window together."""
    equal: dict[str, list[BlockProfile]] = defaultdict(list)
    for block in giving_way(blocks):
        equal[block.block.text].append(block)
    smallest = max(SMALLEST_COMPARED, conversation.smallest_scanned)
    large = [each for each in equal.values() if each[0].tokens >= smallest and each[0].kind != "tool_definition"]
    large.sort(key=lambda each: -each[0].tokens)
    texts = [unescaped(each[0].text) for each in giving_way(large)]
    proposed = [[head, *others] for head, others in candidates(texts).items()]
    proposed = [group for group in proposed if _meet([block for at in group for block in large[at]])]
    if conversation.profile.agent:
        # `_copies` would pass over those that are all reads of files.
        files = conversation.profile.sources.files
        reads = [all(block.kind == "tool_result" and files(block.id) for block in each) for each in large]
        proposed = [group for group in proposed if not all(reads[at] for at in group)]
    proposed.sort(key=lambda group: -sum(large[at][0].tokens for at in group[1:]))
    characters = 0
    for compared, group in enumerate(proposed):
        if compared >= COMPARED_TEXTS and characters > COMPARED_CHARACTERS:
            break
        characters += sum(len(texts[at]) for at in group)
        for members in _confirmed(conversation, [(large[at][0], phrases(texts[at])) for at in giving_way(group)]):
            yield [member._replace(block=block) for member in members for block in equal.pop(member.block.text)]
    yield from ([Member(block) for block in each] for each in equal.values() if len(each) > 1)


def _meet(blocks: Sequence[BlockProfile]) -> bool:
    """Whether two of them were in the window at once. A prompt that is rewritten at every call is no copy of itself."""
    stays = sorted((stay.first, stay.last) for block in blocks for stay in block.stays)
    return any(later[0] <= earlier[1] for earlier, later in pairwise(stays))


def _is_put_together(conversation: Conversation, block: BlockProfile) -> bool:
    """A user's message, or the passages that an app's tool found. Any two JSON results share much of their wording."""
    if block.kind != "tool_result" or conversation.profile.agent:
        return block.kind == "user"
    is_own_tool = conversation.profile.sources.of(block.id).kind in ("tool", "mcp")
    return is_own_tool and not block.text.startswith(("{", "["))


def _confirmed(conversation: Conversation, proposed: Sequence[tuple[BlockProfile, Phrases]]) -> Iterator[list[Member]]:
    """The copies of the first text. Those that are not may still be copies of each other."""
    for _ in range(ROUNDS):
        if len(proposed) < 2:
            return
        (largest, wording), *others = proposed
        known, members, rest = set(wording), [Member(largest)], []
        for block, own in others:
            shared = sum(map(known.__contains__, own))
            member = Member(block, shared / max(1, len(own)), shared / max(1, len(wording)))
            least = NEARLY_EQUAL if member.is_whole else CONTAINED
            if member.share >= (PASTED if _is_put_together(conversation, block) else least):
                members.append(member)
            else:
                rest.append((block, own))
        if len(members) > 1:
            yield members
        proposed = rest


def _copies(conversation: Conversation, group: Sequence[Member]) -> Iterator[Copy]:
    """The members that came while another held their text."""
    sources = conversation.profile.sources
    original = None
    for member in sorted(group, key=lambda each: (each.block.entered, not each.is_whole, each.block.block.place)):
        block = member.block
        if original is None or not original.block.held_by(block.stays[0].first):
            original = member
            continue
        first = original.block
        is_quotation = block.block.message.role == "assistant" and not member.is_whole
        # rereads.py has the copies of one file.
        is_same = sources.of(block.id) == sources.of(first.id)
        is_reread = block.kind == "tool_result" and is_same and sources.files(block.id)
        is_chance = block.kind == first.kind == "tool_result" and _agree_by_chance(conversation, block, first)
        must_stay = (block.block.standing and not first.block.standing) or (
            block.kind == "user" and first.block.injected
        )
        if not (is_quotation or is_reread or is_chance or must_stay):
            if block.text == first.text:
                yield Copy(block, first, 1)
            elif original.is_whole or _is_put_together(conversation, block):
                yield Copy(block, first, member.share * min(1, original.covers / member.covers))
        if member.is_whole and not original.is_whole:
            original = member


def _agree_by_chance(conversation: Conversation, result: BlockProfile, first: BlockProfile) -> bool:
    """Only one tool of an app can know that two different calls would give the same text."""
    sources = conversation.profile.sources
    is_one_tool = sources.tool(result.id) == sources.tool(first.id) and sources.action(result.id) != "run"
    return sources.label(result.id) != sources.label(first.id) and bool(conversation.profile.agent or not is_one_tool)


def _between_blocks(conversation: Conversation, source: Subject, copies: Sequence[Copy]) -> Fault:
    needless = [copy.block for copy in copies if copy.is_needless]
    sizes = {copy.block.id: round(copy.block.tokens * (1 - copy.share)) for copy in copies}
    worst = max(copies, key=lambda copy: copy.block.tokens * copy.share)
    name, first = conversation.name(worst.block), conversation.name(worst.original)
    count = sum(copy.original is worst.original for copy in copies) + 1
    if worst.block.tokens < NEARLY_EQUAL * worst.original.tokens:
        message = f"{name} repeats what the window already holds{'' if name == first else f' in {first}'}."
    else:
        how = ("" if worst.share == 1 else ", nearly unchanged") + ("" if name == first else f", first as {first}")
        message = f"{name} is in the window {times(count)}{how}."
    if len(copies) >= count:
        message += f" There are {len(copies):,} such repeats in all."
    repeated = total(copy.block for copy in copies) - sum(sizes.values())
    title, fix = _advice(conversation, source, worst)
    is_made = worst.block.kind == "tool_result" or worst.block.block.message.role == "assistant"
    least = FLOOR_TOKENS[1] if is_made else SMALLEST_RESULT if worst.block.kind == "user" else 0
    return Fault(
        title=title,
        message=message,
        fix=fix,
        blocks=sorted({block.id for copy in copies for block in (copy.original, copy.block)}),
        calls=entered(copy.block for copy in copies),
        effect=Effect(sizes | conversation.without(needless), estimated=len(needless) < len(copies)),
        steps=[conversation.step_on("off", needless)] if len(needless) == len(copies) else (),
        is_minor=repeated < least,
        is_needless_text=True,
        evidence=[f"The later copies repeat {amount(repeated, True)} tokens."],
    )


def _answer_one_message(conversation: Conversation, *replies: BlockProfile) -> bool:
    asked = [conversation.profile.blocks[reply.id - 1] for reply in replies]
    return all(block.kind == "user" and block.text == asked[0].text for block in asked)


def _advice(conversation: Conversation, source: Subject, copy: Copy) -> tuple[str, str]:
    """The title and the fix."""
    fix, block = conversation.controls.fix, copy.block
    if block.kind == "user" and source.kind == "file":
        return "A file is attached again", "Attach it once, and then name it without @: the first copy is still sent."
    if block.kind == "user" and not conversation.controls.agent and block.text.lower().startswith("error"):
        return "The same error comes back", "Stop retrying once an error repeats, or say in it what to do instead."
    if block.kind == "user":
        once = "Give it once, and afterwards only what is new: the earlier message is still sent."
        return "A text is pasted again", once
    if block.kind == "tool_call" and copy.original.kind == "tool_result":
        return "A call copies out a result", "Let the tool take the id of the earlier result in place of its text."
    if block.kind == "assistant" and _answer_one_message(conversation, block, copy.original):
        return "An exchange is repeated", "The same question has the same answer: keep one copy in the history."
    if block.block.message.role == "assistant":
        return "The model repeats itself", "Ask the model for only what has changed."
    if source.kind == "skill":
        again = "Its text stays in the window, so after the first time ask in plain words. Or shorten the skill."
        return f"The {source.heading} is loaded again", again
    if source.kind == "memory" and (agent := conversation.controls.agent):
        move = f", or move it into the top {agent.memory_file}, which is sent once" if "/" in source.name else ""
        return "A memory file is loaded again", f"The agent adds it again by itself. Shorten it{move}."
    if source.kind == "injected":
        setting = conversation.controls.agent.fewer_notes if conversation.controls.agent else ""
        return "Injected text is repeated", fix(app="Put less in it, or send only what has changed.", agent=setting)
    if block.kind != "tool_result":
        title = f"{'A document' if block.kind == 'document' else 'An instruction'} is repeated"
        app = "Before adding a text to the request, check that it is not there already."
        return title, fix(app=app, agent="Attach or import it once: it stays in the window.")
    if source.kind == "command":
        line = f"When you run `{source.name}` again, print only the part that may have changed."
    else:
        line = f"Do not repeat a call to {source.heading or 'read a file'} while you still have its result."
    title = f"{source.heading} repeats its output" if source.name else "A file's text is repeated"
    return title, fix(app="Have the tool return only what is new, or “unchanged”.", memory=line)
