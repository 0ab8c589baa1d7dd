import pytest
from hypothesis import given
from hypothesis.strategies import lists, text

from ctxtui.models.framing.hosted import claude_tokenizer as claude

TEXTS = {
    "The harbour master telephones the lighthouse when fog settles over the estuary.": (16, 25),
    "HARBOUR Harbour harbour HarbourMaster harbour_master USA": (14, 27),
    "It's noon, and they'll say 'ebb' or \"flood\". We’re “late”.": (22, 28),
    "1851 boats, 20,406 crates and 3.14159 knots": (22, 22),
    'def tide(port):\n    return {"high": [1, 2], "low": None}  # -> feet\n\n': (26, 30),
    "a  b \tc\r\nd\x1b[0m e ": (13, 13),
    "Die Gezeiten — приливы и отливы → 潮の満ち引き。조수 🌊 ज्वार": (36, 39),
    "cafe\u0301\xa0noir": (2, 3),
    "├── tides\n│   └── cork.csv": (13, 14),
    "=" * 300 + " " * 40 + "x" * 300: (49, 322),
}


@pytest.mark.parametrize(("text", "by_ctok"), TEXTS.items())
def test_counts_equal_those_recorded_from_ctok(text, by_ctok):
    names = ("claude_v3", "claude_v4.7")
    assert tuple(claude.CalibratedTokenizer(name).count_all([text])[0] for name in names) == by_ctok


def test_only_the_empty_text_is_free():
    assert claude.CalibratedTokenizer("claude_v3").count_all(["", "\n", "\r"]) == [0, 1, 1]


@given(lists(text()))
def test_a_count_does_not_depend_on_what_was_counted_before(texts):
    apart = [claude.CalibratedTokenizer("claude_v3").count_all([each])[0] for each in texts]
    assert claude.CalibratedTokenizer("claude_v3").count_all(texts) == apart


def test_forgetting_words_changes_no_count(monkeypatch):
    before = claude.CalibratedTokenizer("claude_v3").count_all(list(TEXTS))
    monkeypatch.setattr(claude, "MOST_REMEMBERED", 2)
    assert claude.CalibratedTokenizer("claude_v3").count_all(list(TEXTS)) == before


def test_the_tokens_shown_spell_the_text():
    tokenizer = claude.CalibratedTokenizer("claude_v3")
    assert b"".join(map(tokenizer.token_bytes, tokenizer.encode("naïve 🙂"))).decode() == "naïve 🙂"
