"""Where a phrase is."""

import re

from ctxtui.ledger.profile import BlockProfile, Profile


def phrase_pattern(phrase: str) -> re.Pattern[str]:
    """Letter case and line breaks do not matter. Nothing in the phrase is special."""
    return re.compile(r"\s+".join(map(re.escape, phrase.split())), re.IGNORECASE)


def find(profile: Profile, phrase: str) -> list[BlockProfile]:
    pattern = phrase_pattern(phrase)
    return [block for block in profile.blocks if pattern.search(block.text)]
