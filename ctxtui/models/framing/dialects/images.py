"""What an image costs an open model, by the method that its rules name."""

from math import ceil, floor, inf, sqrt

from ctxtui.models.framing.dialects.rules import Rules
from ctxtui.models.framing.hosted import images
from ctxtui.models.framing.hosted.images import DEFAULT_PIXELS, Pixels


def image_tokens(pixels: Pixels | None, rules: Rules) -> int:
    pixels = pixels or DEFAULT_PIXELS
    if rules["method"] not in METHODS:
        return images.image_tokens(pixels, dict(rules))
    return int(rules.get("extra", 0) + METHODS[rules["method"]](pixels, rules))


def _nearest(pixels: Pixels, rules: Rules) -> int:
    """Each side goes to the nearest whole number of patches, unless their total is then out of bounds."""
    sides = [side / rules["patch"] for side in pixels]
    columns, rows = (max(1, round(side)) for side in sides)
    if columns * rows > rules.get("budget", inf):
        columns, rows = (max(1, floor(side * sqrt(rules["budget"] / (sides[0] * sides[1])))) for side in sides)
    elif columns * rows < rules["least"]:
        columns, rows = (ceil(side * sqrt(rules["least"] / (sides[0] * sides[1]))) for side in sides)
    return columns * rows


def _rows(pixels: Pixels, rules: Rules) -> int:
    """Rows of patches, with a marker after each."""
    scale = min(1, rules["long_side"] / max(pixels))
    columns, rows = (ceil(max(1, round(side * scale)) / rules["patch"]) for side in pixels)
    return int((columns + 1) * rows)


def _canvas(pixels: Pixels, rules: Rules) -> int:
    """The smallest grid of tiles that shrinks the image least, and with several tiles a small view of the whole."""
    width, height = (side / rules["tile"] for side in pixels)
    columns, rows = max(_grids(rules), key=lambda grid: min(1, grid[0] / width, grid[1] / height))
    return int(rules["each"] * (columns * rows + (columns * rows > 1)))


def _aspect(pixels: Pixels, rules: Rules) -> int:
    """The grid of tiles that is closest to the image in shape, whatever its size, and a small view of the whole."""
    columns, rows = min(_grids(rules), key=lambda grid: abs(grid[0] / grid[1] - pixels[0] / pixels[1]))
    return int(rules["each"] * (columns * rows + 1))


def _grids(rules: Rules) -> list[tuple[int, int]]:
    """Each allowed number of columns and rows, the fewest tiles first."""
    sizes = range(1, rules["most_tiles"] + 1)
    return [(tiles // rows, rows) for tiles in sizes for rows in sizes if tiles % rows == 0]


METHODS = {"nearest": _nearest, "rows": _rows, "canvas": _canvas, "aspect": _aspect}
