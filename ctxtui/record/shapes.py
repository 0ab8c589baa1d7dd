"""Block, box and dot characters as geometry. A font's own leave seams between cells; these meet exactly."""

import math
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

Rectangle = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""
Stroke = Sequence[tuple[float, float]]

COUNTS = {"ONE": 1, "THREE": 3, "FIVE": 5, "SEVEN": 7, "DOUBLE": 2, "TRIPLE": 3, "QUADRUPLE": 4}
PORTIONS = {"HALF": 2, "QUARTER": 4, "EIGHTH": 8}
ARMS = {"HORIZONTAL": ("LEFT", "RIGHT"), "VERTICAL": ("UP", "DOWN")} | {
    arm: (arm,) for arm in ("LEFT", "RIGHT", "UP", "DOWN")
}
BRAILLE_DOTS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))
# In shares of a cell. The diagonals run on past its corners, to meet those of the next cell at full thickness.
RISING, FALLING = ((-0.1, 1.1), (1.1, -0.1)), ((-0.1, -0.1), (1.1, 1.1))
STROKES: dict[str, Sequence[Stroke]] = {
    "╱": [RISING],
    "╲": [FALLING],
    "╳": [RISING, FALLING],
    "↳": [((0.15, 0.25), (0.15, 0.6), (0.9, 0.6)), ((0.6, 0.45), (0.9, 0.6), (0.6, 0.75))],
    "↵": [((0.85, 0.3), (0.85, 0.6), (0.1, 0.6)), ((0.4, 0.45), (0.1, 0.6), (0.4, 0.75))],
}


class Shape(NamedTuple):
    boxes: Sequence[Rectangle] = ()
    strokes: Sequence[Stroke] = ()
    """Each is as thick as `thickness` says."""


def thickness(width: int) -> int:
    return max(1, round(width / 9))


@cache
def shape_of(text: str, width: int, height: int) -> Shape | None:
    """None for a character that is left to a font."""
    if text in STROKES:
        return Shape(strokes=[[(x * width, y * height) for x, y in stroke] for stroke in STROKES[text]])
    name = unicodedata.name(text, "") if len(text) == 1 else ""
    if "─" <= text <= "╿" and name:
        return _lines(name.removeprefix("BOX DRAWINGS "), width, height)
    if "▀" <= text <= "▟" and name:
        return Shape(_shade(name, width, height) if "SHADE" in name else _blocks(name, width, height))
    if name.startswith("BRAILLE"):
        dots = [dot for bit, dot in enumerate(BRAILLE_DOTS) if ord(text) >> bit & 1]
        return Shape([_dot((x + 0.5) / 2 * width, (y + 0.5) / 4 * height, width * 0.3) for x, y in dots])
    return None


def _dot(x: float, y: float, size: float) -> Rectangle:
    side = max(1, round(size))
    left, top = int(x - side / 2 + 0.5), int(y - side / 2 + 0.5)
    return left, top, left + side, top + side


def _shade(name: str, width: int, height: int) -> list[Rectangle]:
    size = width * {"LIGHT": 0.2, "MEDIUM": 0.35, "DARK": 0.42}[name.split()[0]]
    return [_dot((x + 0.5) / 2 * width, (y + 0.5) / 4 * height, size) for x in range(2) for y in range(4)]


def _blocks(name: str, width: int, height: int) -> list[Rectangle]:
    """Read from the character's name: LOWER THREE EIGHTHS BLOCK, QUADRANT UPPER LEFT AND LOWER RIGHT."""
    if name.startswith("QUADRANT"):
        across = {"LEFT": (0, width // 2), "RIGHT": (width // 2, width)}
        down = {"UPPER": (0, height // 2), "LOWER": (height // 2, height)}
        corners = (corner.split() for corner in name.removeprefix("QUADRANT ").split(" AND "))
        return [(across[x][0], down[y][0], across[x][1], down[y][1]) for y, x in corners]
    side, *amount, _ = name.split()
    share = COUNTS.get(amount[0], 1) / PORTIONS[amount[-1].removesuffix("S")] if amount else 1
    x, y = max(1, round(width * share)), max(1, round(height * share))
    boxes = {"LEFT": (0, 0, x, height), "RIGHT": (width - x, 0, width, height), "UPPER": (0, 0, width, y)}
    return [boxes.get(side, (0, height - y, width, height))]


def _lines(name: str, width: int, height: int) -> Shape:
    """Read from the character's name: LIGHT DOWN AND RIGHT, UP HEAVY AND LEFT LIGHT. A double line is drawn heavy."""
    thin, words = thickness(width), name.split()
    weights = {"LIGHT": thin, "SINGLE": thin, "HEAVY": 3 * thin, "DOUBLE": 3 * thin}
    arms: dict[str, int] = {}
    weight = thin
    for clause in name.split(" AND "):
        weight = next((weights[word] for word in clause.split() if word in weights), weight)
        arms |= {arm: weight for word in clause.split() for arm in ARMS.get(word, ())}
    left, top = (width - thin) // 2, (height - thin) // 2
    if "ARC" in words:
        return Shape(strokes=[_arc(left + thin / 2, top + thin / 2, "RIGHT" in arms, "DOWN" in arms, width, height)])
    boxes = []
    for arm, weight in arms.items():
        spare = (weight - thin) // 2
        x0, y0, x1, y1 = left - spare, top - spare, left - spare + weight, top - spare + weight
        reaches = {"LEFT": (0, y0, x1, y1), "RIGHT": (x0, y0, width, y1), "UP": (x0, 0, x1, y1)}
        boxes.append(reaches.get(arm, (x0, y0, x1, height)))
    if len(boxes) == 2 and arms.keys() in ({"LEFT", "RIGHT"}, {"UP", "DOWN"}) and len(set(arms.values())) == 1:
        boxes = [(*boxes[0][:2], *boxes[1][2:])]
    return Shape(_dashes(boxes[0], COUNTS[words[1]], "LEFT" in arms) if "DASH" in words else boxes)


def _dashes(line: Rectangle, count: int, horizontal: bool) -> list[Rectangle]:
    left, top, right, bottom = line
    step = (right if horizontal else bottom) / count
    runs = [(round(step * (index + 0.2)), round(step * (index + 0.8))) for index in range(count)]
    return [(start, top, end, bottom) if horizontal else (left, start, right, end) for start, end in runs]


def _arc(x: float, y: float, rightward: bool, downward: bool, width: int, height: int) -> Stroke:
    radius, across, down = min(x, width - x), 1 if rightward else -1, 1 if downward else -1
    angles = (step * math.pi / 12 for step in range(7))
    bend = [(x + across * radius * (1 - math.cos(a)), y + down * radius * (1 - math.sin(a))) for a in angles]
    return [(x, height if downward else 0), *bend, (width if rightward else 0, y)]
