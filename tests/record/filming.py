"""Screens for the tests of the encoders."""

import io

from PIL import Image, ImageSequence

from ctxtui.bundled import bundled
from ctxtui.draw.masking import secrets_of
from ctxtui.draw.palette import load_palette
from ctxtui.record.cells import grid_of
from ctxtui.tui.app import ContextApp
from ctxtui.tui.recorder import recording
from tests.tui.driving import open_at_once

DARK = load_palette("dark")
TRIP = bundled("samples") / "trip.json"


def recorder(path=TRIP, size=(80, 24), palette=DARK, **scenario):
    """A context in which the app is open on a file, with no terminal."""
    app = ContextApp(palette, real_time=False)
    open_at_once(app.session, path, **scenario)
    return recording(app, size, lambda done, total: None)


def filmed(first, last, speed=1, duration=None, **options):
    with recorder(**options) as camera:
        return list(camera.calls(first, last, speed, duration))


def grid(*lines, width=12):
    return grid_of(lines, width, DARK, secrets_of(None))


def text(grid):
    return "\n".join("".join(cell.text for cell in row) for row in grid)


def frames(data):
    """Each picture of a GIF, with its milliseconds."""
    return [
        (each.convert("RGB"), each.info["duration"]) for each in ImageSequence.Iterator(Image.open(io.BytesIO(data)))
    ]
