import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxtui.models.framing.hosted.images import image_tokens
from ctxtui.models.framing.hosted.rules import hosted_model, rules_for


def tokens(name, pixels, detail=""):
    return image_tokens(pixels, rules_for(hosted_model(name).framing, name)["image"], detail)


@pytest.mark.parametrize(
    ("name", "pixels", "detail", "expected"),
    [
        ("gpt-4o", (1024, 1024), "", 85 + 4 * 170),
        ("gpt-4o", (2048, 4096), "high", 85 + 6 * 170),
        ("gpt-4o", (4096, 8192), "low", 85),
        ("gpt-4o-mini", (100, 100), "", 2833 + 5667),
        ("gpt-4.1-mini", (1800, 2400), "", 1 + 2353),  # 33 × 44 patches × 1.62
        ("gpt-5.4", (3200, 3200), "", 1 + 3000),
        ("gpt-5.4", (3200, 3200), "original", 1 + 12000),
        ("claude-sonnet-4-5", (200, 200), "", 3 + 8 * 8),
        ("claude-sonnet-4-5", (4000, 4000), "", 3 + 39 * 39),
        ("claude-opus-4-7", (1400, 1400), "", 3 + 50 * 50),
        ("gemini-2.0-flash", (300, 300), "", 258),
        ("gemini-2.0-flash", (960, 540), "", 258 * 7),
        ("gemini-2.5-flash", (4000, 3000), "", 258),
        ("gemini-3-pro", (500, 500), "", 33 * 33),
        ("gemini-3-pro", (500, 500), "low", 16 * 16),
    ],
)
def test_an_image_costs_what_its_providers_rule_says(name, pixels, detail, expected):
    assert tokens(name, pixels, detail) == expected


@given(st.sampled_from(["gpt-4o", "gpt-5.4", "claude-opus-5", "gemini-3-pro"]), *[st.integers(1, 2**32)] * 2)
def test_any_image_is_scaled_to_fit(name, width, height):
    assert 0 < tokens(name, (width, height)) < 5000
