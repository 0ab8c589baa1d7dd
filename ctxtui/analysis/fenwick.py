"""Prefix sums that stay quick when an early term changes, for finding where in a prompt a block lies."""

from ctxtui.ledger.sized_thread import Entry, SizedThread


class FenwickTree:
    def __init__(self, size: int) -> None:
        self._tree = [0.0] * (size + 1)

    def add(self, index: int, value: float) -> None:
        tree, at = self._tree, index + 1
        while at < len(tree):
            tree[at] += value
            at += at & -at

    def before(self, index: int) -> float:
        """The sum of the terms before `index`."""
        tree, total = self._tree, 0.0
        while index > 0:
            total += tree[index]
            index &= index - 1
        return total

    def within(self, total: float) -> int:
        """How many of the first terms sum to no more than `total`. No term may be negative."""
        tree, count = self._tree, 0
        step = 1 << len(tree).bit_length()
        while step := step >> 1:
            if count + step < len(tree) and tree[count + step] <= total:
                count += step
                total -= tree[count]
        return count


class HeldTokens(FenwickTree):
    """The tokens of the blocks that a call holds, by rank. Give it each call's entry in turn."""

    def __init__(self, sized: SizedThread) -> None:
        super().__init__(len(sized.blocks))
        self._tokens = sized.tokens
        self.ids = [block.id for block in sorted(sized.blocks, key=lambda block: block.place)]
        self.ranks = {id: rank for rank, id in enumerate(self.ids)}
        """Each block's index in a prompt that held them all."""

    def apply(self, entry: Entry) -> None:
        for id in entry.removed:
            self.add(self.ranks[id], -self._tokens[id])
        for id in entry.added:
            self.add(self.ranks[id], self._tokens[id])
