"""Lines up one request's contents with those of the request before it, in about linear time."""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence

Pair = tuple[int, int]
# A history this long is first tried as one stretch, with no more than this many parts at either end to look into.
LONG_HISTORY, ENDS = 64, 16


def align(old: list[int], new: list[int]) -> list[Pair]:
    """Pairs of positions, in order, at which `old` and `new` hold the same key."""
    if new[: len(old)] == old:
        return list(enumerate(range(len(old))))
    if stretch := _one_stretch(old, new):
        return list(zip(stretch, range(len(stretch)), strict=True))
    pairs: list[Pair] = []
    # The last part of a request is new, even if the same text came long before.
    for i, j in _anchors(old, new if new[-1:] == old[-1:] else new[:-1]):
        pairs += _between(old, new, pairs[-1] if pairs else (-1, -1), (i, j))
        pairs.append((i, j))
    i, j = pairs[-1] if pairs else (-1, -1)
    pairs += _from_the_start(old, new, i + 1, j + 1)
    # A sliding window over messages that repeat can leave no unique key, so try a plain overlap too.
    overlap = _overlap(old, new)
    skipped = pairs[-1][1] + 1 - len(pairs) if pairs else 0
    stops_short = skipped > 0 and pairs[-1][0] < len(old) - 1
    needed = len(pairs) - skipped if stops_short else len(pairs)
    if overlap and overlap >= needed:
        return [(len(old) - overlap + j, j) for j in range(overlap)]
    return pairs


def shared_length(old: Sequence[object], new: Sequence[object]) -> int:
    """How many first items are equal. Comparing lists spares a step of Python for each."""
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if old[low:middle] == new[low:middle] else (low, middle - 1)
    return low


def _one_stretch(old: list[int], new: list[int]) -> range | None:
    """Where `old` holds nearly all of `new` unbroken, if it does, as under a sliding window. That needs no search."""
    if len(new) < LONG_HISTORY:
        return None
    starts = (old.index(key) - j for j, key in enumerate(new[:ENDS]) if old.count(key) == 1)
    if (start := next(starts, -1)) < 0:
        return None
    length = shared_length(old[start:], new)
    is_all = length >= len(new) - ENDS and set(old[start + length :]).isdisjoint(new[length:])
    return range(start, start + length) if is_all else None


def _anchors(old: Sequence[int], new: Sequence[int]) -> list[Pair]:
    """The longest increasing subsequence of the keys that each side holds exactly once, as in patience diff."""
    in_old, in_new = Counter(old), Counter(new)
    position = {key: i for i, key in enumerate(old) if in_old[key] == 1 == in_new[key]}
    ends: list[int] = []
    last: list[Pair] = []
    before: dict[Pair, Pair | None] = {}
    link = None
    for pair in ((position[key], j) for j, key in enumerate(new) if key in position):
        length = bisect_left(ends, pair[0])
        before[pair] = last[length - 1] if length else None
        # Of equally long chains, the first found reaches furthest into `old`.
        link = pair if length == len(ends) else link
        ends[length : length + 1], last[length : length + 1] = [pair[0]], [pair]
    chain = []
    while link:
        chain.append(link)
        link = before[link]
    return chain[::-1]


def _between(old: Sequence[int], new: Sequence[int], low: Pair, high: Pair) -> list[Pair]:
    """Pair the keys between two anchors. They are matched from the back, since an app drops the oldest first."""
    if high[0] == low[0] + 1 or high[1] == low[1] + 1:
        return []
    positions: defaultdict[int, deque[int]] = defaultdict(deque)
    for i in range(low[0] + 1, high[0]):
        positions[old[i]].appendleft(i)
    pairs, limit = [], high[0]
    inserted = max(0, high[1] - low[1] - high[0] + low[0])
    for j in range(high[1] - 1, low[1], -1):
        places = positions[new[j]]
        while places and places[0] >= limit:
            places.popleft()
        # A repeated message must not reach back past more than the app removed.
        if places and places[0] - low[0] >= j - low[1] - inserted:
            limit = places.popleft()
            pairs.append((limit, j))
    return pairs[::-1]


def _from_the_start(old: Sequence[int], new: Sequence[int], i: int, j: int) -> Iterator[Pair]:
    while i < len(old) and j < len(new) and old[i] == new[j]:
        yield i, j
        i, j = i + 1, j + 1


def _overlap(old: Sequence[int], new: Sequence[int]) -> int:
    """The length of the longest end of `old` with which `new` starts, by the Knuth-Morris-Pratt table."""
    joined = [*new, None, *old]
    borders = [0] * len(joined)
    for index in range(1, len(joined)):
        length = borders[index - 1]
        while length and joined[index] != joined[length]:
            length = borders[length - 1]
        borders[index] = length + 1 if joined[index] == joined[length] else length
    return borders[-1]
