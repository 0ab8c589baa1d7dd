import json
import re
from itertools import pairwise

import pytest

from ctxtui.draw.spans import fit, text_of
from ctxtui.scenes.script import PAGES, VIEWS
from ctxtui.tui.viewer import Views
from ctxtui.tui.views.cost import PAGES as COST_PAGES
from tests.record.filming import camera, text
from tests.tui.driving import Driver


def calls_of(shots):
    return [int(re.search(r"◀ (?:call )?([\d,]+)", text(shot.grid))[1].replace(",", "")) for shot in shots]


@pytest.mark.anyio
@pytest.mark.parametrize(("view", "key"), [("window", "1"), ("tokens", "2"), ("findings", "5"), ("what-if", "w")])
async def test_a_frame_is_what_the_running_app_shows(view, key):
    filmed = camera(size=(100, 30))
    filmed.stage.turn_to(view, "attention")
    async with Driver("trip.json").running((100, 30)) as driver:
        await driver.do(key, 0)
        lines = driver.app.viewer.canvas.lines
    assert text(filmed.still()) == "\n".join(text_of(fit(line, 100)) for line in lines)


def test_every_view_and_page_can_be_named():
    assert [view.replace("-", "_") for view in VIEWS] == list(Views._fields)
    assert [page.capitalize() for page in PAGES] == list(COST_PAGES)


def test_a_range_plays_each_of_its_calls_and_no_other():
    assert list(dict.fromkeys(calls_of(camera().calls(3, 6, 2, None)))) == [3, 4, 5, 6]


def test_speed_divides_the_length():
    usual, fast = (sum(shot.seconds for shot in camera().calls(2, 3, speed, None)) for speed in (1, 2))
    assert fast == pytest.approx(usual / 2)


@pytest.mark.parametrize(("duration", "seconds"), [(None, 20), (3, 3), (0.5, 0.5)])
def test_a_long_log_is_condensed_and_does_not_flicker(tmp_path, duration, seconds):
    turn = [{"role": "user", "content": "one more question"}, {"role": "assistant", "content": "an answer " * 40}]
    (path := tmp_path / "long.json").write_text(json.dumps({"model": "gpt-4o", "messages": turn * 1_200}))
    shots = list(camera(path).calls(1, 1_200, 1, duration))
    calls = calls_of(shots)
    assert sum(shot.seconds for shot in shots) == pytest.approx(seconds)
    assert (calls[0], calls[-1]) == (1, 1_200) and all(a <= b for a, b in pairwise(calls))
    assert len(shots) <= 5 * seconds + 3


def test_an_eviction_is_animated():
    screens = [text(shot.grid) for shot in camera(window=1800, reserve=300).calls(6, 7, 1, None)]
    first = [
        next(index for index, screen in enumerate(screens) if words in screen)
        for words in ("over the window", "turn 1 evicted", "▚▚▚▚")
    ]
    assert first == sorted(first) and "▚" not in screens[-1]
