"""A log whose records form a tree, of which the window holds one path."""

from collections.abc import Iterable

from ctxtui.formats.builder import ThreadBuilder
from ctxtui.transcript import Reason


class Segment:
    """A run of records that a rewind keeps or abandons whole."""

    __slots__ = ("added", "parent", "removed")

    def __init__(self, parent: "Segment | None", added: Iterable[int] = ()) -> None:
        self.parent = parent
        self.added = list(added)
        self.removed: list[int] = []

    def held(self) -> list[int]:
        """The blocks in the window at its end."""
        path: list[Segment] = []
        segment: Segment | None = self
        while segment:
            path.append(segment)
            segment = segment.parent
        removed = {id for step in path for id in step.removed}
        return [id for step in reversed(path) for id in step.added if id not in removed]


class Branches:
    """Keeps a thread's window on the path from the root to `tip`, the segment that is being added to."""

    def __init__(self, thread: ThreadBuilder) -> None:
        self.thread = thread
        self.root = self.tip = Segment(None)

    def grow(self, parent: Segment) -> Segment:
        """Start a segment. If it does not follow the tip, the window goes back to its parent."""
        self.go_to(parent)
        self.tip = Segment(parent)
        return self.tip

    def go_to(self, segment: Segment) -> None:
        if segment is not self.tip:
            standing = [id for id in self.thread.held if self.thread.blocks[id].standing]
            self.thread.hold([*standing, *segment.held()], "rewound")
            self.tip = segment

    def compact(self, keep: Iterable[int] = ()) -> Segment:
        """Start a new root that holds only `keep`."""
        self.tip = Segment(None, keep)
        self.thread.compact(self.tip.added)
        return self.tip

    def remove(self, id: int, reason: Reason, placeholder: str | None = None) -> None:
        """Take a block out of this branch, and leave it in the others."""
        self.tip.removed.append(id)
        if placeholder is None:
            self.thread.remove([id], reason)
        else:
            self.tip.added.append(self.thread.replace(id, placeholder, reason))
