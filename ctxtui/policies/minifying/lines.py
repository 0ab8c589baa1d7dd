"""Lines that come again and again: progress, one line many times over, and the same banner or reminder."""

import re
from collections.abc import Callable
from itertools import groupby, pairwise, takewhile
from operator import eq

from ctxtui.subjects.words import opening

BAR = r"[█▉▊▋▌▍▎▏░▒▓━╸╺─=#>.\- ]"
# A table of shares has percentages too, so progress needs a bar or a word for it.
PROGRESS = (
    r"(?i)[█░▒▓━]{2}|[\[|][=#>.\- ]{8,}[\]|]|#{8}|\bprogress\b"
    r"|\b(?:download|upload|receiv|resolv|compress|count|extract|unpack|fetch|load|writ|read|copy|build|updat)ing\b"
)
PERCENT = r"(\d{1,3}(?:\.\d{1,9})?) ?%"
FIGURES = rf"(?:(?<![\w/.-])\d[\d.,:/]*(?: ?[kKMGT]?i?B\b|[a-z]{{0,2}}\b)|{BAR}|\?)+"
LONGEST_PROGRESS = 300
FEWEST_LINES = 3
# A marker takes about half of this.
SHORTEST_REPEAT = 130
# Only lines this long are looked up, and a match is extended both ways.
LONG_LINE = 40
JSON_LINE = r'[\s\[{]*"|[\d\s,.\[\]{}-]*$'
# Tables and listings repeat by their nature. Boilerplate has a sentence in it.
SENTENCE = r"[^\W\d_A-Z]{2},? [^\W\d_A-Z]+,? [^\W\d_A-Z]{2}|[\u3040-\u30ff\u4e00-\u9fff]{8}"
# That something failed again is news. Code is no boilerplate. A tag says whose words a marker stands for.
ALWAYS_KEPT = (
    r"(?i)error|fail|exception|traceback|denied|\bexit"
    r"|^\s*\d+[:|→\t]|\w\(|\w = |[;{]\s*$|^\s*(?:import|from|return|class|def) "
    r"|^\s*</?[\w-]+>\s*$"
)

Place = tuple[int, list[str], int]
"""A block, its lines, and the index of one."""


def without_progress(text: str) -> str:
    """Of the lines that report one task's progress, only the last."""
    if text.count("%") < 2 or not re.search(r"%(?:(?<=\d%)|(?<=\d %))", text):
        return text
    lines: list[str] = []
    for shape, group in groupby(map(_as_last_drawn, text.split("\n")), _progress_shape):
        run = list(group)
        shares = [float(re.findall(PERCENT, line)[-1]) for line in run] if shape else []
        advances = len(shares) >= FEWEST_LINES and all(before <= after for before, after in pairwise(shares))
        lines += run[-1:] if advances else run
    return "\n".join(lines)


def without_repeated_lines(text: str) -> str:
    """A line that comes many times running, once and with a count."""
    lines = text.split("\n")
    filled = list(filter(None, lines))
    if not any(map(eq, filled, filled[1:])):
        return text
    kept: list[str] = []
    for line, group in groupby(lines):
        more = len(list(group)) - 1
        is_worthwhile = more + 1 >= FEWEST_LINES and 2 * more * len(line) >= SHORTEST_REPEAT
        if is_worthwhile and not re.match(JSON_LINE, line):
            kept += [line, f"[the same line {more} more times]"]
        else:
            kept += [line] * (more + 1)
    return "\n".join(kept)


def _as_last_drawn(line: str) -> str:
    """A carriage return draws a line again."""
    before, _, last = line.rstrip("\r ").rpartition("\r")
    return line[len(before) + 1 :] if "%" in before and "%" in last else line


def _progress_shape(line: str) -> str:
    """What stays the same while progress advances, or '' if the line reports none."""
    if (
        "%" not in line
        or len(line) > LONGEST_PROGRESS
        or not re.search(PERCENT, line)
        or not re.search(PROGRESS, line)
        or re.match(JSON_LINE, line)
    ):
        return ""
    return re.sub(FIGURES, " ", line)


class Boilerplate:
    """Puts a marker for a stretch of lines that the prompt already holds twice. The marker quotes its first words."""

    def __init__(self, holds: Callable[[int], bool]) -> None:
        """`holds` says whether the prompt still has an earlier block, as this left it."""
        self._holds = holds
        self._places: dict[str, tuple[Place, ...]] = {}
        """By long line, the last two places where it was kept."""

    def continued(self, holds: Callable[[int], bool]) -> "Boilerplate":
        """A copy that goes on apart from this one."""
        other = Boilerplate(holds)
        other._places = self._places.copy()
        return other

    def without(self, block: int, text: str, *, may_be_all: bool) -> str:
        lines, kept = text.split("\n"), list[str]()
        copied = judged = 0
        for at, line in enumerate(lines):
            if len(line) < LONG_LINE or at < copied:
                continue
            places = self._places.get(line, ())
            if len(places) == 2 and at >= judged and all(id == block or self._holds(id) for id, _, _ in places):
                start, judged = _shared(lines, at, copied, places)
                stretch = "\n".join(lines[start:judged])
                is_long = len(stretch) >= SHORTEST_REPEAT and re.search(SENTENCE, stretch)
                if is_long and (may_be_all or stretch.strip() != text.strip()):
                    worded = next(each for each in lines[start:judged] if any(map(str.isalpha, each)))
                    kept += [*lines[copied:start], f"[as above: {opening(worded, 40)}]"]
                    copied = judged
                    continue
            self._places[line] = (*places[-1:], (block, lines, at))
        return "\n".join([*kept, *lines[copied:]]) if copied else text


def _shared(lines: list[str], at: int, first: int, places: tuple[Place, ...]) -> tuple[int, int]:
    """The start and end of the lines around `at`, from `first` on, that are the same around each of these places."""

    def is_shared(offset: int) -> bool:
        line = lines[at + offset]
        for _, others, there in places:
            # In its own block, an earlier copy must end before this one starts.
            end = at if others is lines else len(others)
            if not 0 <= there + offset < end or others[there + offset] != line:
                return False
        return not line.strip() or not (re.search(ALWAYS_KEPT, line) or re.match(JSON_LINE, line))

    end = at + sum(1 for _ in takewhile(is_shared, range(len(lines) - at)))
    start = at - sum(1 for _ in takewhile(is_shared, range(-1, first - at - 1, -1))) if end > at else at
    worded = [number for number in range(start, end) if lines[number].strip()]
    return (worded[0], worded[-1] + 1) if worded else (at, at)
