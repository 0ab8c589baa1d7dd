"""What an image costs, from its width and height."""

from math import ceil, floor, sqrt

from ctxtui.models.framing.hosted.rules import Rules

Pixels = tuple[int, int]

# A linked image is taken to be a photograph or a screenshot of this size.
DEFAULT_PIXELS = (1024, 768)


def image_tokens(pixels: Pixels, rules: Rules, detail: str = "") -> int:
    """`detail` is the resolution that the request asks for, in the provider's own word."""
    if detail in ("", "auto"):
        detail = rules.get("default_detail", "")
    rules = rules | rules.get("detail", {}).get(detail, {})
    return int(rules.get("extra", 0) + METHODS[rules["method"]](pixels, rules))


def _scaled_down(pixels: Pixels, scale: float) -> Pixels:
    width, height = (max(1, int(side * min(1, scale) + 1e-6)) for side in pixels)
    return width, height


def _cells(pixels: Pixels, side: float) -> int:
    return ceil(pixels[0] / side) * ceil(pixels[1] / side)


def _tiles(pixels: Pixels, rules: Rules) -> int:
    pixels = _scaled_down(pixels, rules["long_side"] / max(pixels))
    pixels = _scaled_down(pixels, rules["short_side"] / min(pixels))
    return int(rules["base"] + rules["each"] * _cells(pixels, rules["tile"]))


def _patches(pixels: Pixels, rules: Rules) -> int:
    """An image over budget shrinks to the budget's area, and then until one side is a whole number of patches."""
    patch, budget = rules["patch"], rules["budget"]
    pixels = _scaled_down(pixels, rules["long_side"] / max(pixels))
    if _cells(pixels, patch) > budget:
        scale = sqrt(budget / (pixels[0] * pixels[1]))
        pixels = _scaled_down(pixels, min(max(1, floor(side * scale)) * patch / side for side in pixels))
    return ceil(round(float(rules["multiplier"]) * min(budget, _cells(pixels, patch)), 6))


def _largest_fit(pixels: Pixels, rules: Rules) -> int:
    """An image over budget shrinks no more than it must."""
    patch, long, short = rules["patch"], max(pixels), min(pixels)
    sizes = (
        _cells((side, max(1, round(side * short / long))), patch)
        for side in range(min(long, rules["long_side"]), 0, -1)
    )
    return next(size for size in sizes if size <= rules["budget"])


def _crops(pixels: Pixels, rules: Rules) -> int:
    """The whole image, and above a small size its crops too."""
    if max(pixels) <= rules["small"]:
        return int(rules["each"])
    side = min(max(min(pixels) / 1.5, rules["least_crop"]), rules["most_crop"])
    return int(rules["each"] * (1 + _cells(pixels, side)))


def _grid(pixels: Pixels, rules: Rules) -> int:
    """Any image is scaled to the largest grid of its shape that the budget holds."""
    scale = sqrt(rules["budget"] / (pixels[0] * pixels[1]))
    return int(min(rules["budget"], max(1, floor(pixels[0] * scale)) * max(1, floor(pixels[1] * scale))))


def _flat(pixels: Pixels, rules: Rules) -> int:
    return int(rules["base"])


METHODS = {
    "tiles": _tiles,
    "patches": _patches,
    "largest fit": _largest_fit,
    "crops": _crops,
    "grid": _grid,
    "flat": _flat,
}
