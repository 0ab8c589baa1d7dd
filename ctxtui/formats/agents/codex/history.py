"""What Codex does to its history between calls."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Any

from ctxtui.formats.agents.codex.items import TOKEN_BYTES, content_kinds
from ctxtui.formats.builder import ThreadBuilder
from ctxtui.formats.injected import summary
from ctxtui.formats.wire import openai_responses
from ctxtui.formats.wire.common import as_object, type_of
from ctxtui.transcript import Block, Message, Part, in_order

# A compaction that lists no history keeps the user's latest messages, up to this.
KEPT_USER_CHARACTERS = 20_000 * TOKEN_BYTES
# The item that answers each kind of call that Codex runs itself.
OUTPUT_TYPES = {
    "function_call": "function_call_output",
    "local_shell_call": "function_call_output",
    "custom_tool_call": "custom_tool_call_output",
}
PLACE_STEP = 1e-4


class History:
    """Keeps a thread's window in step with the history that Codex holds."""

    def __init__(self, thread: ThreadBuilder) -> None:
        self._thread = thread
        self._instructions = ""
        self._instruction_blocks: list[int] = []
        self._checked = 0
        """The tool calls before this block have their outputs."""

    def set_instructions(self, text: str) -> None:
        """The base instructions of the header, which every call holds once."""
        self._instructions = text
        self._instruction_blocks = self._thread.add(Message("system", [Part("system", text)]))

    def is_news(self, message: Message) -> bool:
        """False for the history's own copy of the base instructions. Other ones take the place of the header's."""
        if message.role != "developer" or not self._instructions:
            return True
        if [part.text for part in message.parts] == [self._instructions]:
            return False
        if "model.base_instructions" in content_kinds(message.raw):
            self._thread.remove(self._instruction_blocks, "rewritten")
            self._instructions = ""
        return True

    def note_tools(self, messages: Iterable[Message]) -> None:
        """Codex asks for the reasoning of all turns from just those models whose tools it puts into the history."""
        has_tools = any(type_of(as_object(message.raw)) == "additional_tools" for message in messages)
        self._thread.request = self._thread.request._replace(keeps_thinking=has_tools)

    def abort_open_calls(self) -> None:
        """Codex sends "aborted" for a tool call whose turn ended without its output."""
        thread = self._thread
        recent = [block for block in thread.blocks[self._checked :] if block.part.call_id and block.id in thread.held]
        answered = {block.part.call_id for block in recent if block.kind != "tool_call"}
        for block in recent:
            kind = OUTPUT_TYPES.get(type_of(as_object(block.part.raw)))
            if kind and block.part.call_id not in answered:
                output = openai_responses.message({"type": kind, "call_id": block.part.call_id, "output": "aborted"})
                thread.add(output, place=block.place + PLACE_STEP)
        self._checked = len(thread.blocks)

    def roll_back(self, turns: int) -> None:
        held = self._held()
        questions = {id(block.message): block.place for block in reversed(held) if block.kind == "user"}
        if starts := list(questions.values())[:turns]:
            self._thread.hold([block.id for block in held if block.place < starts[-1]], "rewound")

    def summarize(self, text: str, *, is_own: bool) -> None:
        """A compaction of the first versions, which logs only its summary."""
        held = self._held()
        self._keep([*(block.id for block in held if block.standing), *_latest_questions(held)], is_own)
        self._thread.add(summary(text))

    def replace(self, messages: Iterable[Message], *, is_own: bool) -> None:
        """A compaction that lists the new history. A message that it repeats is the same block, if the order stands."""
        messages = [message for message in messages if self.is_news(message)]
        self.note_tools(messages)
        held = self._held()
        fixed = [block for block in held if block.id in self._instruction_blocks or block.id in self._thread.given]
        copies: defaultdict[Any, deque[list[Block]]] = defaultdict(deque)
        for blocks in _by_message(held):
            copies[_identity(blocks[0].message)].append(blocks)
        place = max((block.place for block in fixed), default=-1)
        first_said = next((block.place for block in held if not block.standing), float("inf"))
        kept = [block.id for block in fixed]
        new: list[tuple[Message, float]] = []
        for message in messages:
            waiting = copies[_identity(message)]
            while waiting and waiting[0][0].place <= place:
                waiting.popleft()
            # Codex writes its settings anew. Matching a late copy of them would pass over the questions before it.
            is_late_setting = waiting and waiting[0][0].standing and waiting[0][0].place > first_said
            if waiting and not is_late_setting and not (message.parts and message.parts[0].opaque):
                blocks = waiting.popleft()
                kept += [block.id for block in blocks]
                place = blocks[-1].place
            else:
                place += PLACE_STEP
                new.append((message, place))
        self._keep(kept, is_own)
        for message, place in new:
            self._thread.add(message, place=place)

    def _keep(self, ids: list[int], is_own: bool) -> None:
        """A compaction that a fork inherited is no event of its own."""
        self._thread.hold(ids, "compacted")
        if is_own:
            self._thread.compact(ids)

    def _held(self) -> list[Block]:
        return in_order(self._thread.blocks, self._thread.held)


def _identity(message: Message) -> tuple[str, ...]:
    return message.role, *(part.text for part in message.parts)


def _by_message(held: list[Block]) -> list[list[Block]]:
    messages: defaultdict[int, list[Block]] = defaultdict(list)
    for block in held:
        messages[id(block.message)].append(block)
    return list(messages.values())


def _latest_questions(held: list[Block]) -> Iterator[int]:
    room = KEPT_USER_CHARACTERS
    for block in reversed(held):
        if block.kind == "user":
            room -= len(block.text)
            if room >= 0:
                yield block.id
