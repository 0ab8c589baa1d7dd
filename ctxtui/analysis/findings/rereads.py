"""A file's lines that enter the window while an earlier copy of them is still there."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise, repeat
from pathlib import PurePosixPath
from typing import NamedTuple

from ctxtui.analysis.findings.finding import FLOOR_TOKENS, Conversation, Effect, Fault, entered
from ctxtui.analysis.findings.near_duplicates import LINE_NUMBER, unescaped
from ctxtui.analysis.findings.wording import PATH_CHARACTERS, commonest, times
from ctxtui.ledger.profile import BlockProfile, Profile
from ctxtui.priority import giving_way
from ctxtui.subjects.sources import Sources
from ctxtui.subjects.words import shortened
from ctxtui.units import amount

REPEATED_SHARE = 0.5
WHOLE_SHARE = 0.92
SMALLEST_REREAD = 150
# A look at a few lines of a longer file is how an edit is made to match.
GLANCE_TOKENS = 600
# Looking at a file after changing it is right. It is a fault only where large copies pile up.
SMALLEST_RECOPY = 800
FEWEST_RECOPIES = 2
RECOPIED_TOKENS = 2_500
# A read of less of the file than this is already a narrow one.
WIDE_SHARE = 0.5
# A narrow read or an edit still holds some lines around the change.
CONTEXT_TOKENS = 150
USER_CHARACTERS = 500
CHANGES_FILES = (
    r"fmt\b|(?<!-)format\b|prettier|\bblack\b|--fix|--write|\b(?:sed|perl) -\w*i|\bpatch\b|generate|codegen"
    r"|\bgit (?:-C \S+ )?(?:checkout|switch|restore|reset|revert|stash|merge|rebase|pull|cherry-pick|apply)\b"
)
# Where Codex has cut the middle out of a result.
CUT_SHORT = r" omitted \d+ of \d+ lines | (?:tokens|chars) truncated…| output truncated to fit "
# After such words from the user, the agent is right to look again.
USER_CHANGED = (
    r"(?i)\b(?:manually|again|re-?(?:read|apply)|undid|reverted|discarded"
    r"|(?:i|i've|i have) (?:\w+ )?(?:changed|edited|updated|removed|added|fixed|merged|pulled))\b"
)


class Copy(NamedTuple):
    """A read or a write that repeats what the window holds."""

    block: BlockProfile
    file: str
    share: float
    """How much of it is repeated."""
    originals: Sequence[int]
    """The earlier blocks that hold those lines."""

    @property
    def repeated(self) -> int:
        return round(self.block.tokens * self.share)


class _Files:
    """What the window has been shown of each file, and when each may last have changed. Give it the blocks in order."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._shown: dict[str, dict[int, int]] = defaultdict(dict)
        """By file and line, when the latest block to hold that line came."""
        self._blocks: dict[int, BlockProfile] = {}
        """By when they came."""
        self._changed: dict[str, int] = {}
        """By a file's name without its folder, which is how a command may give it. '' stands for every file."""
        self._now = 0
        self.edited: set[str] = set()
        """The files that the agent itself has changed."""
        self.awaiting_read: set[str] = set()
        """The files that an edit has failed on. The read that follows is part of that failure."""

    def show(self, block: BlockProfile) -> tuple[Copy, Copy]:
        """What it repeats of the blocks that came since its file last changed, and of all that are held."""
        files, lines, number = self._sources.files(block.id), _lines(block.text), block.stays[0].first
        changed = max(self._changed.get(name, 0) for name in ("", *map(_base_name, files)))
        known = [self._shown[file] for file in files]
        is_held = cache(lambda when: self._blocks[when].held_by(number))
        repeated: defaultdict[int, int] = defaultdict(int)
        for line, characters in lines.items():
            for shown in known:
                if line in shown and is_held(when := shown[line]):
                    repeated[when] += characters
                    break
        held = Counter({self._blocks[when].id: size for when, size in repeated.items()})
        fresh = Counter({self._blocks[when].id: size for when, size in repeated.items() if when > changed})
        self._now += 1
        self._blocks[self._now] = block
        for shown in known:
            shown.update(dict.fromkeys(lines, self._now))
        whole = max(1, sum(lines.values()))
        unchanged = Copy(block, files[0], fresh.total() / whole, [*fresh])
        return unchanged, Copy(block, files[0], held.total() / whole, [*held])

    def follow(self, result: BlockProfile) -> None:
        """Note what a tool call may have changed."""
        sources = self._sources
        action, files = sources.action(result.id), sources.files(result.id)
        if action in ("edit", "write") and sources.outcome(result.id):
            self.awaiting_read.update(files)
        elif action in ("edit", "write"):
            self.awaiting_read.difference_update(files)
        changed = files if action in ("edit", "write", "run") else ()
        self.edited.update(changed)
        names = [_base_name(file) for file in changed]
        if action == "run":
            command = sources.label(result.id)
            names += [""] if re.search(CHANGES_FILES, command) else re.findall(r"[\w.-]+", command)
        self._changed.update(dict.fromkeys([""] if action == "delegate" else names, self._now))

    def hear(self, message: BlockProfile) -> None:
        """Note what the user may have changed."""
        words = message.text[:USER_CHARACTERS]
        names = [""] if re.search(USER_CHANGED, words) else re.findall(r"[\w.-]+\.\w+", words)
        self._changed.update(dict.fromkeys(names, self._now))


def repeated_files(conversation: Conversation) -> Iterator[Fault]:
    rereads, recopies = _copies(conversation)
    if rereads:
        yield _read_unchanged(conversation, rereads)
    counts, repeated = Counter(copy.file for copy in recopies), _repeated_by_file(recopies)
    piled = {file for file in counts if counts[file] >= FEWEST_RECOPIES and repeated[file] >= RECOPIED_TOKENS}
    if piled:
        yield _copied_after_changes(conversation, [copy for copy in recopies if copy.file in piled])


def is_main_result(profile: Profile, block: BlockProfile) -> bool:
    """A harness may answer a call with several blocks, of which the smaller are its own headings and reminders."""
    others = (id for id in profile.sources.results_of(block.id) if id != block.block.origin)
    return all(profile.blocks[id].tokens <= block.tokens for id in others)


def shows_file(profile: Profile, block: BlockProfile) -> bool:
    """Whether its text is a file's: the result of a read, the call that writes one, or an attachment."""
    sources = profile.sources
    if not sources.files(block.id):
        return False
    if block.kind == "tool_result":
        return sources.action(block.id) == "read" and not sources.outcome(block.id) and is_main_result(profile, block)
    return sources.action(block.id) in ("write", "attach")


def _copies(conversation: Conversation) -> tuple[list[Copy], list[Copy]]:
    """The reads of a file that had not changed, and the reads and writes that repeat most of one that had."""
    if not conversation.of_kind["tool_result"]:
        return [], []
    profile, sources = conversation.profile, conversation.profile.sources
    blocks = [block for block in giving_way(conversation.own_blocks) if block.kind != "thinking"]
    blocks.sort(key=lambda block: (block.stays[0].first, block.block.place))
    smallest = max(SMALLEST_REREAD // 2, conversation.smallest_scanned)
    showing = {block.id for block in giving_way(blocks) if block.tokens >= smallest and shows_file(profile, block)}
    counts = Counter(file for id in showing for file in sources.files(id))
    showing = {id for id in showing if any(counts[file] > 1 for file in sources.files(id))}
    files, rereads, recopies = _Files(sources), [], []
    largest = Counter[str]()
    for block in giving_way(blocks if showing else ()):
        if block.id in showing:
            fresh, held = files.show(block)
            action = sources.action(block.id)
            largest[held.file] = max(largest[held.file], block.tokens)
            is_wide = block.tokens >= WIDE_SHARE * largest[held.file]
            # It cannot know which lines somebody else has changed, or why an edit failed, without a look.
            must_look = held.file in files.awaiting_read or held.file not in files.edited
            is_forced = action == "attach" or (action == "read" and must_look)
            if action == "read" and fresh.share >= REPEATED_SHARE and fresh.repeated >= SMALLEST_REREAD:
                if is_wide or block.tokens >= GLANCE_TOKENS:
                    rereads.append(fresh)
            elif is_wide and not is_forced and held.share >= REPEATED_SHARE and held.repeated >= SMALLEST_RECOPY:
                recopies.append(held)
        elif block.kind == "user":
            files.hear(block)
        elif block.kind == "tool_result":
            files.follow(block)
    return rereads, recopies


def _lines(text: str) -> dict[int, int]:
    """The length of each line, by a hash of it and the one before. Line numbers and indentation do not count."""
    text = re.sub(LINE_NUMBER, "\n", "\n" + unescaped(text))
    lines = list(filter(None, map(str.strip, text.split("\n"), repeat("+ \t\r"))))
    return dict(zip(map(hash, pairwise(["", *lines])), map(len, lines), strict=True))


def _is_numbered(block: BlockProfile) -> bool:
    text = unescaped(block.text)
    return 2 * len(re.findall(LINE_NUMBER, text)) > text.count("\n")


def _first_read_habit(profile: Profile, copies: Sequence[Copy]) -> str:
    """How to read a file the first time, if most were read again for what that read had lacked."""
    firsts = [(profile.blocks[copy.originals[0]], copy.block) for copy in copies]
    if 2 * sum(bool(re.search(CUT_SHORT, first.text)) for first, _ in firsts) > len(copies):
        return "Long output is cut, so read a long file in ranges that do not overlap. "
    if 2 * sum(_is_numbered(again) and not _is_numbered(first) for first, again in firsts) > len(copies):
        return "Read a file with line numbers the first time. "
    return ""


def _base_name(file: str) -> str:
    return PurePosixPath(file).name


def _read_unchanged(conversation: Conversation, copies: Sequence[Copy]) -> Fault:
    whole = [copy.block for copy in copies if copy.share >= WHOLE_SHARE]
    sizes = {copy.block.id: copy.block.tokens - copy.repeated for copy in copies} | conversation.without(whole)
    files = {copy.file for copy in copies}
    what, verb = (f"{len(files)} files", "were") if len(files) > 1 else (_base_name(copies[0].file), "was")
    often = f" {times(len(copies))}" if len(copies) > len(files) else ""
    named = commonest((shortened(copy.file, PATH_CHARACTERS) for copy in copies), with_counts=True)
    habit = _first_read_habit(conversation.profile, copies)
    repeated = sum(copy.repeated for copy in copies)
    return Fault(
        title=f"{what} reread unchanged",
        message=f"{what} {verb} read again{often}, unchanged, with the earlier read still in the window"
        + (f": {named}." if len(files) > 1 else "."),
        fix=conversation.controls.fix(
            app="Have the tool answer “unchanged” when the prompt already holds that text.",
            memory=f"{habit}Do not read a file again unless it has changed.",
        ),
        blocks=_blocks(copies),
        calls=entered(copy.block for copy in copies),
        effect=Effect(sizes, estimated=len(whole) < len(copies)),
        steps=[conversation.step_on("off", whole)] if len(whole) == len(copies) else (),
        is_minor=repeated < FLOOR_TOKENS[1],
        is_needless_text=True,
        evidence=[f"The later reads repeat {amount(repeated, True)} tokens."],
    )


def _copied_after_changes(conversation: Conversation, copies: Sequence[Copy]) -> Fault:
    repeated = _repeated_by_file(copies)
    worst, _ = repeated.most_common(1)[0]
    writes = [copy for copy in copies if copy.block.kind != "tool_result"]
    own = [copy for copy in copies if copy.file == worst]
    rewrites = sum(copy.file == worst for copy in writes)
    done = {"read again": len(own) - rewrites, "rewritten whole": rewrites}
    how = " and ".join(f"{verb} {times(count)}" for verb, count in done.items() if count)
    others = commonest(shortened(file, PATH_CHARACTERS) for file, _ in repeated.most_common()[1:])
    also = f" The same goes for {others}." if others else ""
    habits = ["After changing a file, read only the lines around the change."] if len(writes) < len(copies) else []
    habits += ["Change a file with edits: do not write it out whole."] if writes else []
    unwritten = Counter[int]()
    for copy in writes:
        unwritten[copy.block.stays[0].first - 1] += copy.repeated - CONTEXT_TOKENS
    return Fault(
        title=f"{_base_name(worst)} copied whole {times(len(own))}",
        message=f"{shortened(worst, 2 * PATH_CHARACTERS)} was {how}, though little of it had changed.{also}",
        fix=conversation.controls.fix(
            app=f"Give the model tools that read and edit a range of lines, and tell it: “{' '.join(habits)}”",
            memory=" ".join(habits),
        ),
        blocks=_blocks(copies),
        calls=entered(copy.block for copy in copies),
        effect=Effect(
            {copy.block.id: copy.block.tokens - copy.repeated + CONTEXT_TOKENS for copy in copies},
            unwritten={number: tokens for number, tokens in unwritten.items() if number},
            estimated=True,
        ),
        evidence=[f"{amount(repeated.total(), True)} tokens of those copies were in the window already."],
    )


def _repeated_by_file(copies: Sequence[Copy]) -> Counter[str]:
    repeated = Counter[str]()
    for copy in copies:
        repeated[copy.file] += copy.repeated
    return repeated


def _blocks(copies: Sequence[Copy]) -> list[int]:
    return sorted({id for copy in copies for id in (copy.block.id, *copy.originals)})
