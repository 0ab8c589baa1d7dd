"""The step that takes out of each block, as it enters, what costs tokens and says nothing."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ctxtui.copying import with_own_containers
from ctxtui.policies.step import ReadingAhead, Step
from ctxtui.policies.window import PolicyWindow
from ctxtui.subjects.sources import Sources
from ctxtui.transcript import Block

if TYPE_CHECKING:
    from ctxtui.policies.minifying.minifier import Minifier


def minify() -> Step:
    """Remove indentation, escape codes and repeated boilerplate from tool results and documents."""
    from ctxtui.policies.minifying.minifier import KINDS

    why = "nothing is indented JSON, escape codes or boilerplate, but in files that may be edited"
    return Step(_Minifying(), why, KINDS)


class _Minifying(ReadingAhead):
    def __init__(self) -> None:
        self._blocks: Sequence[Block] = ()
        self._sources = Sources(())
        self._is_log = False
        self._left: dict[int, str] = {}
        """The text that it left of each block."""
        self._minifier: Minifier | None = None
        self._is_own = False
        """Whether the minifier is this copy's alone, and knows the latest blocks."""

    def __copy__(self) -> "_Minifying":
        self._is_own = False
        return with_own_containers(self)

    def read_ahead(self, blocks: Sequence[Block], sources: Sources, replayed: int) -> bool:
        from ctxtui.policies.minifying.minifier import can_edit

        before, self._blocks = self._blocks, blocks
        self._sources, self._is_own = sources, False
        return self._minifier is None or can_edit(blocks, is_log=self._is_log) == can_edit(before, is_log=self._is_log)

    def __call__(self, window: PolicyWindow) -> None:
        from ctxtui.policies.minifying.minifier import KINDS

        for id in window.due(earlier=False):
            if (block := window.block(id)).kind in KINDS:
                self._left[id] = self._own_minifier(window).minified(id, block.text)
                window.rewrite(id, self._left[id], "minified")

    def _own_minifier(self, window: PolicyWindow) -> "Minifier":
        from ctxtui.policies.minifying.minifier import Minifier

        holds = partial(_holds, window, self._left)
        if self._minifier is None:
            self._is_log = not window.request.body
            self._minifier = Minifier(window.blocks, self._sources, holds, is_log=self._is_log)
        elif not self._is_own:
            self._minifier = self._minifier.continued(window.blocks, self._sources, holds)
        self._is_own = True
        return self._minifier


def _holds(window: PolicyWindow, left: Mapping[int, str], id: int) -> bool:
    return window.holds(id) and window.block(id).text == left[id]
