"""What an image costs an open model, by the method that its rules name."""

from math import ceil, floor, sqrt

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
    if columns * rows > rules["budget"]:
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
    """The fewest tiles that hold the image, and where there are several a small view of the whole too."""
    tiles = min(rules["most_tiles"], ceil(pixels[0] / rules["tile"]) * ceil(pixels[1] / rules["tile"]))
    return int(rules["each"] * (tiles + (tiles > 1)))


def _aspect(pixels: Pixels, rules: Rules) -> int:
    """The grid of tiles that is closest to the image in shape, whatever its size, and a small view of the whole."""
    most = rules["most_tiles"]
    grids = [(columns, rows) for rows in range(1, most + 1) for columns in range(1, most // rows + 1)]
    columns, rows = min(grids, key=lambda grid: abs(grid[0] / grid[1] - pixels[0] / pixels[1]))
    return int(rules["each"] * (columns * rows + 1))


METHODS = {"nearest": _nearest, "rows": _rows, "canvas": _canvas, "aspect": _aspect}
