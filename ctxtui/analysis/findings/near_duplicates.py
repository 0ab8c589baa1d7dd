"""Finds texts that are nearly the same: cheap samples find candidates, which are then compared word by word."""

import re
from collections import Counter
from collections.abc import Sequence

from ctxtui.priority import giving_way
from ctxtui.words import ASCII_BREAKS

# A sample is the stretch after a landmark, so it is the same wherever its line stands and whatever number that line
# has. The first pattern is searched at the speed of a scan. The second is for text in which the first finds too little.
LANDMARKS = r"m[aeiop].{16}"
ANY_LANDMARKS = r"[ ,.:;=、。，][^\s,.:;=].{15}"
SPARSE_CHARACTERS = 1_000
FEWEST_SAMPLES = 3
CANDIDATE_SHARE = 0.4

LINE_NUMBER = r"\n[ \t]*+L?\d++(?:[\t→|:│]| +[|│]?)"
Phrases = list[tuple[bytes, ...]]


def unescaped(text: str) -> str:
    """A file inside a JSON string, as in a call that writes it, reads like the file itself."""
    if text[:1] not in '{["' or "\\" not in text:
        return text
    return text.replace("\\n", "\n").replace("\\t", "\t").replace('\\"', '"')


def candidates(texts: Sequence[str]) -> dict[int, list[int]]:
    """By index, each text with the later ones that seem to lie within it. Give the longest first."""
    usual = re.compile(LANDMARKS).findall
    owners: dict[str, int] = {}
    found: dict[int, list[int]] = {}
    for index, text in giving_way(enumerate(texts)):
        samples = set(usual(text))
        if len(samples) < max(FEWEST_SAMPLES, len(text) // SPARSE_CHARACTERS):
            samples.update(re.findall(ANY_LANDMARKS, text))
        known = samples & owners.keys() if not owners.keys().isdisjoint(samples) else set()
        if known and len(known) >= (enough := CANDIDATE_SHARE * len(samples)):
            owner, votes = Counter(map(owners.__getitem__, sorted(known))).most_common(1)[0]
            if votes >= enough:
                found.setdefault(owner, []).append(index)
                continue
        owners.update(dict.fromkeys(samples - known, index))
    return found


def phrases(text: str) -> Phrases:
    """Every run of three words. Line numbers, spacing and punctuation do not count."""
    text = re.sub(LINE_NUMBER, "\n", "\n" + text)
    if not text.isascii():
        text = re.sub("[、。，]", " ", text)
    words = text.encode(errors="replace").translate(ASCII_BREAKS).split()
    return list(zip(words, words[1:], words[2:], strict=False))
