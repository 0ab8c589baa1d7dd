"""Where a phrase is."""

import re

from ctxtui.ledger.profile import BlockProfile, Profile


def phrase_pattern(phrase: str) -> re.Pattern[str]:
    """Letter case and line breaks do not matter. Nothing in the phrase is special."""
    return re.compile(r"\s+".join(map(re.escape, phrase.split())), re.IGNORECASE)


def find(profile: Profile, phrase: str) -> list[BlockProfile]:
    pattern = phrase_pattern(phrase)
    return [block for block in profile.blocks if pattern.search(block.text)]


def excerpt(text: str, phrase: str, around: int = 28) -> str:
    match = phrase_pattern(phrase).search(text)
    start, end = (max(0, match.start() - around), match.end() + around) if match else (0, 2 * around)
    return "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))
