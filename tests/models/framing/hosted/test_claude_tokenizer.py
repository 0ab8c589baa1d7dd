import pytest

from ctxtui.models.framing.hosted import claude_tokenizer as claude
from ctxtui.models.tokenizers.loading import load_tokenizer

PROSE = (
    "The harbour master keeps a ledger of every boat that leaves before dawn. When fog settles over the estuary, "
    "she telephones the lighthouse and asks whether the northern channel is still navigable."
)


def calibrated(name):
    return claude.CalibratedTokenizer(name, load_tokenizer(claude.STAND_IN))


@pytest.mark.parametrize(("name", "by_ctok"), [("claude_v3", 40), ("claude_v4.7", 62)])
def test_the_calibrated_count_is_near_one_recorded_from_ctok(name, by_ctok):
    assert calibrated(name).count_all([PROSE, "", "\n"]) == [pytest.approx(by_ctok, abs=2), 0, 1]


def test_the_tokens_shown_spell_the_text():
    tokenizer = calibrated("claude_v3")
    assert b"".join(map(tokenizer.token_bytes, tokenizer.encode("naïve 🙂"))).decode() == "naïve 🙂"
