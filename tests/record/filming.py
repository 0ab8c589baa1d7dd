"""Screens for the tests of the encoders."""

import io

from PIL import Image, ImageSequence

from ctxtui.bundled import bundled
from ctxtui.draw.palette import load_palette
from ctxtui.formats.loader import Input
from ctxtui.profiling.engine import ProfileRequest
from ctxtui.record.cells import grid_of
from ctxtui.tui.filming import Camera
from ctxtui.tui.stage import Stage
from ctxtui.tui.viewer import Start
from tests.conversations import scenario_with

DARK = load_palette("dark")
TRIP = bundled("samples") / "trip.json"


def camera(path=TRIP, size=(80, 24), **scenario):
    stage = Stage(Input(path), Start(ProfileRequest(scenario_with(**scenario))), lambda: DARK, lambda: 0)
    stage.begin_offstage()
    stage.link.stop()
    return Camera(stage, *size)


def grid(*lines, width=12):
    return grid_of(lines, width, DARK, None)


def text(grid):
    return "\n".join("".join(cell.text for cell in row) for row in grid)


def frames(data):
    """Each picture of a GIF, with its milliseconds."""
    return [
        (each.convert("RGB"), each.info["duration"]) for each in ImageSequence.Iterator(Image.open(io.BytesIO(data)))
    ]
