"""The state of a replay: which blocks the prompt holds, and what has been done to the others.

It lasts from call to call, so a replay costs only what changes. A block always goes by its recorded id, whatever copy
now stands in its place. Steps change this state through a `PolicyWindow`, and the replay applies the recorded calls.
"""

from ctxtui.copying import with_own_containers
from ctxtui.ledger.block_columns import BlockColumns
from ctxtui.ledger.rendering import Rendering
from ctxtui.ledger.sized_thread import SizedThread
from ctxtui.policies.turns import Turns
from ctxtui.transcript import Block, Reason

LATEST_QUESTION = "the latest question"
FORGETTING = ("evicted", "compacted", "stored")
"""The reasons for which a block leaves only for want of room."""


class CallChanges:
    """What has happened to the contents during the current call."""

    def __init__(self) -> None:
        self.recorded: set[int] = set()
        """The blocks that the recorded call added."""
        self.arrived: list[int] = []
        """Those, and the blocks that returned for the steps to judge again."""
        self.aged: list[int] = []
        """The blocks of the turn that this call's question ended."""
        self.before_call: dict[int, int | None] = {}
        """For each block that changed, what stood for it in the call before."""
        self.before_steps: dict[int, int | None] = {}
        """For each block that a step changed, what stood for it until then."""
        self.reasons: dict[int, Reason] = {}
        self.moved: dict[int, float] = {}


class Contents(BlockColumns):
    def __init__(self, sized: SizedThread, pinned: set[int], *, bare: bool, may_grow: bool) -> None:
        super().__init__(sized, may_grow=may_grow)
        self.pinned = pinned
        self.bare = bare
        self.prompt = self.hidden = self.framing = 0
        """`prompt` includes the other two."""
        self.rendering = Rendering()
        """What the template or server adds, whose tokens are in `framing`, and what it drops."""
        self.shown: dict[int, int] = {}
        """For each block that is held, its own id or that of the copy in its place."""
        self.protected: dict[int, None] = {}
        """The held blocks that are standing or pinned."""
        self.turns = Turns()
        """The other held blocks."""
        self.places: dict[int, float] = {}
        """Of the blocks that a step has moved."""
        self.altered: dict[int, Reason] = {}
        """The blocks that the recorded call holds, and that a step has removed or rewritten."""
        self.long_gone: set[int] = set()
        """More of those, which need not return when the log frees room."""
        self.forgotten: list[int] = []
        """The blocks that steps have removed for want of room, in the order that they left."""
        self.as_forgotten: dict[int, int] = {}
        """For each of them, what stood for it when it left."""
        self.recalled: dict[int, Reason] = {}
        """Those that are back for this call, each with why it had left."""
        self.summaries: set[int] = set()
        """Those that steps wrote."""
        self.summarized_calls: set[tuple[int, str]] = set()
        """The exchange and id of each tool call that went into a summary."""
        self.temporary = False
        self.undo: dict[int, int | None] = {}
        """What to put back before the next call: the changes made while `temporary` was set."""
        self.harmed: dict[int, str] = {}
        """The important blocks that a step has altered, each with words for what it is."""
        self.changes = CallChanges()
        self.effects = 0
        """How many things the steps have done so far."""

    def copy(self) -> "Contents":
        """Between two calls."""
        other = with_own_containers(self)
        other.turns = self.turns.copy()
        return other

    def is_question(self, id: int) -> bool:
        """Whether it is the user's own words in the latest turn."""
        block = self.blocks[id]
        return block.kind == "user" and block.turn == self.turns.latest

    def show(self, id: int, shown: int | None, reason: Reason) -> None:
        """Make `shown` the block that stands for `id`. None removes it."""
        before, block = self.shown.get(id), self.blocks[id]
        self.changes.before_call.setdefault(id, before)
        if before == shown:
            return
        self.changes.reasons[id] = reason
        is_protected = block.standing or id in self.pinned
        if before is not None:
            self.prompt -= self.tokens[before]
        elif is_protected:
            self.protected[id] = None
        else:
            self.turns.add(block)
        if shown is not None:
            self.prompt += self.tokens[shown]
            self.shown[id] = shown
            return
        del self.shown[id]
        if is_protected:
            del self.protected[id]
        else:
            self.turns.remove(block)

    def alter(self, id: int, shown: int | None, reason: Reason) -> None:
        """`show`, for a change that the policy makes and the recorded call did not."""
        before, block = self.shown.get(id), self.blocks[id]
        self.changes.before_steps.setdefault(id, before)
        self.effects += before != shown
        if self.temporary:
            self.undo.setdefault(id, before)
        if reason not in ("switched off", "edited") and (what := self._importance(block)):
            self.harmed[id] = what
        self.show(id, shown, reason)
        if shown is None and before is not None and reason in FORGETTING and id not in self.recalled:
            self.forgotten.append(id)
            self.as_forgotten[id] = before
        if id in self.summaries:
            if shown is None and not self.temporary:
                self.summaries.discard(id)
        elif shown == id:
            del self.altered[id]
        else:
            self.altered[id] = reason
            if reason == "compacted" and block.kind == "tool_call":
                self.summarized_calls.add((block.exchange, block.part.call_id))

    def put_away(self) -> None:
        """Remove again what was recalled."""
        for id, reason in self.recalled.items():
            if id in self.shown:
                self.alter(id, None, "stored")
            self.altered[id] = reason
        self.recalled.clear()

    def _importance(self, block: Block) -> str:
        """What to call a block whose loss the user must be told of, or ''."""
        if block.standing:
            return "tool definitions" if block.kind == "tool_definition" else "the system prompt"
        if block.id in self.pinned:
            return "a pinned block"
        return LATEST_QUESTION if self.is_question(block.id) and not self.bare else ""
