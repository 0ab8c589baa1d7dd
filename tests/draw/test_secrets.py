import pytest

import ctxtui
from ctxtui.draw.secrets import masked
from ctxtui.draw.spans import Span, text_of

# Made up, and joined here so that no scanner takes this file for a leak.
BODY = "Zq7Xw2Lm9Rt4Vb8Nk3Hs6Jd1Fg5Pc0Ya"
SECRETS = ["sk-ant-api03-" + BODY, "ghp_" + BODY, "Bearer " + BODY, f"postgres://me:{BODY}@db", f'"api_key": "{BODY}"']


@pytest.mark.parametrize("secret", SECRETS)
def test_a_key_is_masked_across_spans_and_keeps_its_width(secret):
    line = [Span("use " + secret[:9]), Span(secret[9:] + " now", "#FFFFFF")]
    text = text_of(masked([line])[0])
    assert BODY[:6] not in text and BODY[-6:] not in text
    assert text.startswith("use ") and text.endswith(" now") and len(text) == len(text_of(line))


def test_the_rest_of_a_wrapped_key_is_masked_too():
    profile = ctxtui.load([{"role": "user", "content": SECRETS[0]}])
    assert text_of(masked([[Span(BODY[20:] + " then")]], profile)[0]) == "•" * 12 + " then"


def test_ordinary_words_stay():
    line = [Span("task-list max_tokens: 4096, keys attended 1,601, token: string, basic understanding")]
    assert masked([line]) == [line]
