"""Rasterizes a cell's character: from our own shapes, from the font, or from a placeholder."""

import unicodedata
from functools import cache

import fontpkg  # type: ignore[import-untyped]
from PIL import Image, ImageDraw, ImageFont

from ctxtui.record.shapes import Shape, shape_of, thickness

LEVELS = 7
"""A pixel's coverage goes from 0 to this. Few levels keep a frame within a GIF's 256 colours."""
FINE = 8
"""Curves are drawn this many times too large, then reduced."""
UNASSIGNED = "\U0010ffff"
LOOKALIKES = {"\ufffd": "?", "✓": "√", "✔": "√", "✗": "✕", "✘": "✕", "○": "◌", "⏎": "↵", "⋯": "…"}


class Glyphs:
    def __init__(self, font_size: int) -> None:
        self.size = font_size
        self.width = round(font_size / 1.6)
        self.height = 2 * self.width
        self.bitmap = cache(self._bitmap)

    def covers(self, text: str) -> bool:
        """Whether this is drawn as itself, and not as a placeholder."""
        text = _composed(text)
        if text.isspace() or shape_of(text, self.width, self.height) or _initials(text):
            return True
        font = _font(self.size, "")
        return all(bytes(font.getmask(each)) != bytes(font.getmask(UNASSIGNED)) for each in text)

    def _bitmap(self, text: str, cells: int, effect: str) -> bytes:
        """A level for each pixel, column by column, so that a row of cells is their bytes joined."""
        text, width, height = _composed(text), self.width * cells, self.height
        shape = shape_of(text, width, height)
        image = _drawn(shape, width, height) if shape else Image.new("L", (width, height))
        draw, thin = ImageDraw.Draw(image), thickness(self.width)
        if initials := _initials(text):
            for letter, (x, y) in zip(initials, ((0.3, 0.5), (0.72, 0.85)), strict=True):
                draw.text((width * x, height * y), letter, 255, _font(self.size * 9 // 16, "bold"), "ms")
        elif not self.covers(text):
            outline = (thin, round(height * 0.22), width - thin - 1, round(height * 0.78))
            draw.rounded_rectangle(outline, self.width // 4, fill=48, outline=150, width=thin)
        elif not shape and not text.isspace():
            draw.text((width // 2, round(height * 0.77)), text, 255, _font(self.size, effect), "ms")
        if effect in ("strike", "underline"):
            y = round(height * (0.52 if effect == "strike" else 0.88))
            draw.rectangle((0, y, width, y + thin - 1), 255)
        levels = image.point([round(value * LEVELS / 255) for value in range(256)])
        return levels.transpose(Image.Transpose.TRANSPOSE).tobytes()


def _composed(text: str) -> str:
    text = unicodedata.normalize("NFC", text).replace("\ufe0f", "") or " "
    return LOOKALIKES.get(text, text)


def _initials(text: str) -> str:
    """Two letters for the picture of a control character: ES for ␛, CR for ␍."""
    if len(text) > 1 or not "␀" <= text <= "␡":
        return ""
    first, *rest = unicodedata.name(text).removeprefix("SYMBOL FOR ").split()
    return first[0] + (rest[-1][0] if rest else first[1])


def _drawn(shape: Shape, width: int, height: int) -> Image.Image:
    image = Image.new("L", (width * FINE, height * FINE))
    draw = ImageDraw.Draw(image)
    for left, top, right, bottom in shape.boxes:
        image.paste(255, (left * FINE, top * FINE, right * FINE, bottom * FINE))
    for stroke in shape.strokes:
        draw.line([(x * FINE - 0.5, y * FINE - 0.5) for x, y in stroke], 255, thickness(width) * FINE, "curve")
    return image.reduce(FINE)


@cache
def _font(size: int, effect: str) -> ImageFont.FreeTypeFont:
    path = fontpkg.path("JetBrains Mono", style="italic" if effect == "italic" else "normal")
    # The other layout engine is used only where a system library is found, and so would change the bytes.
    font = ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
    font.set_variation_by_axes([750 if effect == "bold" else 430])
    return font
