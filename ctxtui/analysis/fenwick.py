"""Running sums that stay quick when an early term changes: a Fenwick tree."""


class Sums:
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
