"""The size of images and files in made-up requests. The numbers are what the rules give, and not bills."""

from math import ceil

import pytest

from ctxtui.formats.wire.common import Prompt
from ctxtui.transcript import Message, Part, Request


def sending(part):
    return Prompt([Message("user", [part])], Request())


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gpt-4o", ["~707", "~2107", "~107", "~107"]),
        ("claude-sonnet-4-5", ["~2307", "~6907", "~327", "~107"]),
        ("gemini-2.5-pro", ["~259", "~775", "~321", "~101"]),
        ("gemini-3-pro", ["~561", "~1681", "~251", "~101"]),
    ],
)
def test_files_go_by_pages_seconds_or_characters(counts, model, expected):
    facts = [{}, {"pages": 3}, {"seconds": 10.0}, {"characters": 400}]
    assert counts(model, *(sending(Part("document", data=each, opaque=True)) for each in facts)) == expected


def image(width, height, detail=""):
    return sending(Part("image", raw={"detail": detail}, pixels=(width, height)))


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gpt-4o", [262, 432, 772, 772, 1112, 1112, 1452, 1452, 92]),
        ("gpt-4o-mini", [8507, 14174, 25508, 25508, 36842, 36842, 48176, 48176, 2840]),
        ("gpt-5", [216, 356, 636, 636, 916, 916, 1196, 1196, 76]),
        ("gpt-5.1", [216, 356, 636, 636, 916, 916, 1196, 1196, 76]),
        ("o3", [231, 381, 681, 681, 981, 981, 1281, 1281, 81]),
        ("computer-use-preview", [200, 329, 587, 587, 845, 845, 1103, 1103, 71]),
    ],
)
def test_openai_s_tiles(counts, model, expected):
    pixels = [(512, 512), (513, 512), (4096, 1024), (4098, 1026), (1536, 768), (1538, 769), (1537, 768), (8000, 2004)]
    assert counts(model, *(image(*size) for size in pixels), image(4096, 1024, "low")) == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gpt-4.1-mini", [2497, 2473, 2367, 2409, 112, 112, "~2471", "~1371"]),
        ("gpt-4.1-nano", [3787, 3750, 3590, 3654, 166, 166, "~3748", "~2077"]),
        ("gpt-5-mini", [1851, 1833, 1755, 1786, 84, 84, "~1831", "~1017"]),
        ("gpt-5-nano", [2310, 2288, 2190, 2229, 102, 102, "~2286", "~1268"]),
        ("o4-mini", [2649, 2624, 2512, 2557, 118, 118, "~2622", "~1454"]),
        ("gpt-5.2", [1851, 1833, 1755, 1786, 84, 84, "~315", "~315"]),
        ("gpt-5.3", [1851, 1833, 1755, 1786, 84, 84, "~315", "~315"]),
        ("gpt-5.4", [1851, 3007, 1852, 2947, 84, 84, "~315", "~315"]),
    ],
)
def test_openai_s_patches(counts, model, expected):
    pixels = [(1024, 1536), (1600, 1600), (928, 1696), (2600, 2500), (4096, 32), (4098, 33)]
    assert (
        counts(model, *(image(*size) for size in pixels), image(1700, 1600, "low"), image(900, 900, "low")) == expected
    )


def test_openai_s_original_detail(counts):
    pixels = [(3200, 3200), (3700, 3200), (6000, 33), (6300, 3000)]
    assert counts("gpt-5.4", *(image(*size, "original") for size in pixels)) == ["~12007", "~11820", "~459", "~11931"]


@pytest.mark.parametrize(
    ("model", "patches"), [("gpt-5.4-mini", 39 * 39), ("gpt-5.4", 2500), ("gpt-5.5", 10_000), ("gpt-5.6-sol", 40_000)]
)
def test_what_no_detail_means(total, model, patches):
    sizes = [total(model, image(6400, 6400, detail)) for detail in ("", "auto")]
    assert sizes == [7 + ceil(patches * 6 / 5)] * 2


def test_high_detail_still_shrinks_an_image_on_gpt_5_6(counts):
    assert counts("gpt-5.6-sol", image(6400, 6400, "high")) == [7 + 3000]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("claude-opus-4-6", [110, 1578, 1574, 1570, 1560, 1578, 1354]),
        ("claude-opus-4-7", [114, 1582, 4754, 4798, 4744, 4154, 3694]),
    ],
)
def test_anthropic_s_patches(counts, model, expected):
    pixels = [(280, 280), (1568, 784), (4000, 3000), (2576, 1456), (2700, 1700), (2900, 1400), (3300, 1400)]
    assert counts(model, *(image(*size) for size in pixels)) == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gemini-1.5-pro", [258, 258, 258, 258, 258, 258, "~64"]),
        ("gemini-2.0-flash", [258, 774, 1806, 1806, 1290, 2580, "~64"]),
        ("gemini-2.5-pro", [259, 259, 259, 259, 259, 259, "~65"]),
    ],
)
def test_gemini_s_crops(counts, model, expected):
    pixels = [(384, 384), (385, 256), (513, 257), (960, 540), (1536, 1536), (1537, 1537)]
    assert counts(model, *(image(*size) for size in pixels), image(960, 540, "low")) == expected


@pytest.mark.parametrize(
    ("detail", "expected"),
    [("low", [257, 281]), ("medium", [530, 561]), ("high", [1090, 1121]), ("ultra_high", [2210, 2241])],
)
def test_gemini_s_grid(counts, detail, expected):
    assert counts("gemini-3-pro", image(500, 500, detail), image(90_000, 1, detail)) == [f"~{n}" for n in expected]


def test_gemini_s_resolution_sets_the_size_of_a_pdf_page(counts):
    pages = (Part("document", data={"pages": 2}, raw={"detail": each}, opaque=True) for each in ("low", "", "high"))
    assert counts("gemini-3-pro", *map(sending, pages)) == ["~561", "~1121", "~2241"]


def test_vertex_crops_an_image_for_gemini_2_5(counts):
    prompts = [image(960, 540, detail)._replace(request=Request(server="vertex")) for detail in ("", "medium")]
    assert counts("gemini-2.5-flash", *prompts) == ["~1806", "~258"]


def test_a_linked_image_is_taken_as_1024_by_768_pixels(counts):
    assert counts("gpt-5.4", sending(Part("image", opaque=True)), image(1024, 768)) == ["~929", 929]


@pytest.mark.parametrize(
    ("part", "description"),
    [
        (Part("image", pixels=(30, 20)), "an image of 30×20 pixels"),
        (Part("image", opaque=True), "an image of unknown size"),
        (Part("document", data={"pages": 3}, opaque=True), "a 3-page PDF"),
        (Part("document", opaque=True), "a file of unknown size"),
    ],
)
def test_a_piece_says_what_its_size_rests_on(lay_out, part, description):
    _, pieces = lay_out("gpt-4o", sending(part))
    assert [piece.text for piece in pieces if piece.form == "unseen"] == [description]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gpt-4o", [262, 772, 772, 262]),
        ("gpt-5.2", [17, 84, 84, 9]),
        ("claude-opus-4-6", [18, 66, 66, 11]),
        ("gemini-3-pro", [1093, 1121, 1121, 1090]),
    ],
)
def test_small_and_very_thin_images(counts, model, expected):
    assert counts(model, image(100, 40), image(1, 90_000), image(90_000, 1), image(3, 3)) == expected


def test_text_beside_unreadable_content_is_an_estimate_too(lay_out):
    _, pieces = lay_out("gpt-4o", sending(Part("document", "Tides", opaque=True)))
    assert [(piece.text, piece.exact) for piece in pieces if piece.form == "content"] == [("Tides", False)]
