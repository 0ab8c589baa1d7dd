"""The source of each block of a thread, worked out when it is first asked for."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from ctxtui.priority import giving_way
from ctxtui.subjects.labels import LABEL_CHARACTERS, label_of
from ctxtui.subjects.outcomes import outcome_of
from ctxtui.subjects.pairs import Pairer, Pairs
from ctxtui.subjects.paths import Project, likely_root
from ctxtui.subjects.subject import SEVERAL_FILES, About, Action, Outcome, ParsedCall, Subject, Use
from ctxtui.subjects.texts import PLAIN, first_words, mentioned_file, text_subject
from ctxtui.subjects.tools import arguments_of, server_of, tool_use
from ctxtui.subjects.words import opening
from ctxtui.subjects.written import answered_call, on_open_file, written_edits
from ctxtui.transcript import Block

# The root is looked for in this many blocks and calls, so that it stays the same while a log grows.
OPENING_BLOCKS, OPENING_CALLS = 200, 100
STATED_ROOT = (
    r"<cwd>([^<\n]+)</cwd>|Current (?:Working|Workspace) Directory \((.+?)\) Files|\(Current directory: (.+)\)"
    r"|(?:[Ww]orking directory|working in the directory|Workspace root folder): *((?:/|[A-Za-z]:)[^\n]*)"
    r"|following folders:\s*- ([^\n]+)"
)
STARTED_PROCESS = r'(?:(?:session ID|with ID:|agentId:|shellId:|\(session|cell ID) |"session_id":)([\w-]+)'
NO_PROJECT = Project("")
# Most blocks share one of these.
PLAIN_ABOUTS = {subject: About(subject) for subject in PLAIN.values()}
# Under redaction these kinds keep their names, and those of the second set get names such as "file 3".
PUBLIC_KINDS = {"system", "definitions", "user", "replies", "thinking", "summary", "documents", "images", "files"}
NAMED_BY_KIND = {"file", "command", "url", "document", "memory", "tool"}


def _plainly_about(subject: Subject) -> About:
    return PLAIN_ABOUTS.get(subject) or About(subject)


class Sources:
    """Answers by block id. A clipped or cleared copy answers as its original does."""

    def __init__(self, blocks: Sequence[Block], folder: str = "") -> None:
        self._blocks, self._folder = blocks, folder
        self._abouts: dict[int, About] = {}
        self._outcomes: dict[int, Outcome] = {}
        self._calls: dict[int, ParsedCall | None] = {}

    @property
    def root(self) -> str:
        """The folder from which files are named, or '' if it is not known."""
        return self._project.root

    def about(self, id: int) -> About:
        about = self._abouts.get(id)
        if about is None:
            about = self._abouts[id] = self._work_out(self._blocks[id])
        return about

    def of(self, id: int) -> Subject:
        return self.about(id).subject

    def action(self, id: int) -> Action:
        """What a tool call did, asked of it or of its result."""
        return self.about(id).action

    def tool(self, id: int) -> str:
        """The tool that a block defines, calls or is the result of, or ''."""
        return self.about(id).tool

    def files(self, id: int) -> Sequence[str]:
        """Every file that a call read or changed. Of a command that does more, those that it is seen to change."""
        return self.about(id).files

    def original(self, id: int) -> int:
        """The block that this one is, or is a copy of."""
        while (origin := self._blocks[id].origin) is not None:
            id = origin
        return id

    def call_of(self, id: int) -> int | None:
        """The tool call that a block is or answers. Where calls are written in a reply's text, it is that reply."""
        block = self._blocks[id]
        if block.origin is not None:
            return self.call_of(block.origin)
        if block.kind == "tool_call" or id in self.pairs.results:
            return id
        return self.pairs.calls.get(id)

    def results_of(self, id: int) -> Sequence[int]:
        """The blocks that answer a tool call, asked of it or of one of them."""
        call = self.call_of(id)
        return () if call is None else self.pairs.results.get(call, ())

    def outcome(self, id: int) -> Outcome:
        """How a tool call ended, asked of it or of its result. Empty if it went well, or the log does not say."""
        call = self.call_of(id)
        key = self.original(id) if call is None else call
        if key not in self._outcomes:
            self._outcomes[key] = self._outcome(key)
        return self._outcomes[key]

    def label(self, id: int) -> str:
        return label_of(self._blocks[id], self.about(id))

    def prepare(self) -> None:
        """Work out every answer now, ahead of `numbered`, which needs them all."""
        for id in giving_way(range(len(self._blocks))):
            if self.about(id).tool:
                self.outcome(id)

    def numbered(self, blocks: Sequence[Block]) -> "Sources":
        """The same answers for `blocks`, which are these without their words. Each private name becomes a number."""
        hidden = Sources(blocks)
        hidden.pairs = self.pairs
        numbers: dict[str, dict[str, str]] = {}

        def number(kind: str, name: str) -> str:
            names = numbers.setdefault(kind, {})
            return names.setdefault(name, f"{kind} {len(names) + 1}" if kind in NAMED_BY_KIND else str(len(names) + 1))

        def public(subject: Subject, tool: str) -> Subject:
            kind, name = subject
            if kind in ("tool", "injected"):
                return Subject(kind, tool if kind == "tool" else "injected text")
            return subject if kind in PUBLIC_KINDS else Subject(kind, number(kind, name))

        made: dict[tuple[Subject, Action, str], About] = {}
        for id in giving_way(range(len(blocks))):
            subject, action, tool, files, _ = self.about(id)
            if tool:
                call = self.call_of(id)
                if (key := id if call is None else call) not in hidden._outcomes:
                    hidden._outcomes[key] = self.outcome(id)
                tool = blocks[id].name or (call is not None and blocks[call].name) or number("tool", tool)
            if (about := made.get((subject, action, tool))) is None:
                about = made[subject, action, tool] = About(public(subject, tool), action, tool)
            hidden._abouts[id] = about._replace(files=[number("file", file) for file in files]) if files else about
        return hidden

    def _work_out(self, block: Block) -> About:
        if block.origin is not None:
            return self.about(self.original(block.id))
        if block.kind == "user" and block.id and (path := mentioned_file(block, self._blocks[block.id - 1])):
            file = self._project.path(path)
            return About(Subject("file", file), "attach", files=[file])
        if block.kind in ("user", "thinking"):
            return _plainly_about(text_subject(block, NO_PROJECT))
        call = self.pairs.calls.get(block.id, block.id)
        if call != block.id and self._blocks[call].kind == "tool_call":
            return self.about(call)
        made = self._call(call)
        # A reply is about its call only if that is most of it.
        if made and (block.kind != "assistant" or 2 * made.characters > len(block.text)):
            return self._about_call(call, made.tool, made.use)
        if block.kind == "tool_result":
            tool = opening(block.name, LABEL_CHARACTERS)
            subject = Subject("mcp", server_of(tool)) if server_of(tool) else Subject("tool", tool or "unnamed tool")
            return About(subject, tool=tool, words=first_words(block.text, LABEL_CHARACTERS))
        names_files = block.kind in ("document", "system")
        subject = text_subject(block, self._project if names_files else NO_PROJECT)
        if subject.kind == "file":
            return About(subject, "attach", files=[subject.name])
        return About(subject, tool=block.name) if block.kind == "tool_definition" else _plainly_about(subject)

    def _call(self, id: int) -> ParsedCall | None:
        """The call that a block makes. Its arguments are parsed once."""
        block = self._blocks[id]
        if block.kind not in ("tool_call", "assistant"):
            return None
        if id not in self._calls:
            if block.kind == "tool_call":
                use = tool_use(block.name, arguments_of(block.text))
                self._calls[id] = ParsedCall(block.name or "unnamed tool", use, len(block.text))
            else:
                self._calls[id] = answered_call(block.text) if id in self.pairs.results else written_edits(block.text)
        return self._calls[id]

    def _about_call(self, id: int, tool: str, use: Use) -> About:
        if use.process and (started := self._processes.get(use.process, id)) < id:
            return self.about(started)._replace(action="poll", tool=tool, files=())
        result = self._blocks[self.pairs.results.get(id, [id])[0]]
        if stated := self._blocks[id].part.about or result.part.about:
            use = Use(subject=Subject(*stated), words=use.words or ", ".join(use.files))
        elif not use.subject and not use.files:
            use = on_open_file(tool, result.text) or use
        files = list(dict.fromkeys(map(self._project.path, use.files))) if use.files else []
        subject = use.subject or Subject("tool", opening(tool, LABEL_CHARACTERS))
        if files and not use.subject:
            subject = Subject("file", files[0]) if len(files) == 1 else SEVERAL_FILES
        words = use.words and self._project.without_root(use.words[: LABEL_CHARACTERS * 8])
        return About(subject, "" if use.process else use.action, tool, files, words)

    def _outcome(self, call: int) -> Outcome:
        made = self._call(call)
        use = made.use if made else Use()
        # Cline's heading for a result is a block of its own, before the result proper.
        for id in self.pairs.results.get(call, [call])[:2]:
            if self._blocks[id].kind == "tool_result" and (outcome := outcome_of(self._blocks[id], use)):
                return outcome
        return ""

    @cached_property
    def pairs(self) -> Pairs:
        """Whoever has them already, from an earlier profile of these blocks, may set this."""
        return Pairer().pairs(self._blocks)

    @cached_property
    def _processes(self) -> dict[str, int]:
        """The call that started each command that was left running."""
        started: dict[str, int] = {}
        for result, call in giving_way(self.pairs.calls.items()):
            if found := re.search(STARTED_PROCESS, self._blocks[result].text[:400]):
                started.setdefault(found[1], call)
        return started

    @cached_property
    def _project(self) -> Project:
        if self._folder:
            return Project(self._folder)
        for block in self._blocks[:OPENING_BLOCKS]:
            is_harness = block.kind == "system" or (block.kind == "tool_result" and block.text.endswith("bash-$"))
            if is_harness and block.name != "demonstration" and (stated := re.search(STATED_ROOT, block.text)):
                return Project(stated[stated.lastindex or 0].strip())
        ids = islice((block.id for block in self._blocks if block.kind == "tool_call"), OPENING_CALLS)
        return Project(likely_root(file for id in ids if (made := self._call(id)) for file in made.use.files))
