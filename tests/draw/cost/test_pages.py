"""The Cost view's pages, painted without the app."""

import pytest

import ctxtui
from ctxtui.bundled import bundled
from ctxtui.draw.cost.charts import chart, ink
from ctxtui.draw.cost.format import data_size, dollars
from ctxtui.draw.cost.scale import length_scale
from ctxtui.draw.palette import load_palette
from ctxtui.draw.spans import text_of, width_of
from ctxtui.models.catalogue.lookup import chosen_model
from ctxtui.playback.playhead import Playhead
from ctxtui.tui.state import State
from ctxtui.tui.views.cost import PAGES, CostView

DARK = load_palette("dark")
SIZES = [(60, 11), (60, 12), (79, 14), (80, 20), (100, 25), (120, 33), (200, 57)]


def view_of(model, source=None, palette=DARK, **options):
    profile = ctxtui.load(source or bundled("samples") / "checkout.json", model, **options)
    return CostView(State(Playhead(profile, len(profile.calls), animated=False), lambda: palette, lambda work: work()))


def painted(view, page, size=(80, 21)):
    view.page = page
    view.paint(*size)
    return "\n".join(map(text_of, view.paint(*size)))


@pytest.mark.parametrize("textured", [False, True])
@pytest.mark.parametrize("model", ["gpt-4o", "qwen3-1.7b", "gemma-4-e4b", "qwen3.5-27b", "deepseek-v3"])
def test_every_page_fills_its_room_and_cuts_no_figure(model, textured):
    view = view_of(model, palette=DARK._replace(textured=textured))
    for view.page in PAGES:
        for width, height in SIZES:
            for x in (0, width // 2, width):
                view.paint(width, height)
                view.press(4, 2, dragging=False)
                view.press(x, 2, dragging=True)
                lines = view.paint(width, height)
                assert [width_of(line) for line in lines[1:]] == [width] * (height - 1)
                if view.page not in ("Attention", "Position"):  # these clip the labels of blocks
                    assert not [row for line in lines if "…" in (row := text_of(line))]


@pytest.mark.parametrize("page", PAGES)
def test_an_empty_prompt_still_draws(page):
    assert page in painted(view_of("gpt-4o", [{"role": "user", "content": ""}], bare=True), page)


@pytest.mark.parametrize("size", SIZES)
def test_labels_of_doubt_show_at_every_size(size):
    view = view_of("gpt-4o")
    assert all("Illustration" in painted(view, page, size) for page in ("Dilution", "Position"))
    assert "Liu et al." in painted(view, "Position", size)
    assert "a lower bound" in painted(view, "Time", size)
    assert all("not published" in painted(view, page, size) for page in ("Memory", "Curves", "Time"))
    view.state.stand_in = chosen_model("gemma-3-4b")
    assert all("stand-in" in painted(view, page, size) for page in ("Attention", "Memory", "Curves", "Time"))


def test_a_stand_in_never_replaces_known_layers():
    view = view_of("qwen3-1.7b")
    view.state.stand_in = chosen_model("gemma-3-4b")
    assert "114,688 bytes" in painted(view, "Memory")


def test_the_slider_runs_from_ten_past_the_window_by_doublings():
    scale = length_scale(5_897, 32_768)
    assert [stop for stop in scale.stops if stop >= 1_000] == [1e3, 2e3, 4e3, 5_897, 8e3, 16e3, 32e3, 32_768, 64e3]
    assert (scale.value(-5, 67), scale.value(99, 67), scale.value(scale.cell(8_000, 67), 67)) == (10, 64_000, 8_000)


def test_a_column_is_as_high_as_its_sum():
    rows = chart([[0, 0], [0.001, 0], [0.25, 0.5], [0.5, 0.5]], [ink(DARK.reply, DARK)] * 2, 2, DARK)
    assert [text_of(row) for row in rows] == ["  ▄█", " ▁▄█"]


def test_amounts_are_never_rounded_to_nothing():
    assert [dollars(usd) for usd in (0, 0.000015, 0.03, 0.0999, 2.01, 1234.5)] == [
        "$0", "$0.000015", "$0.030", "$0.10", "$2.01", "$1,234.50",
    ]  # fmt: skip
    assert [data_size(size) for size in (114_688, 917_504_000, 999_999_999)] == ["114,688 bytes", "917.5 MB", "1.00 GB"]
