"""The words that say nothing, and the stems by which the others match, wherever texts are compared."""

import re
import unicodedata
from functools import lru_cache


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


STOP_WORDS = word_set("""
    a about after all also am an and any are as at be because been before being between both but by can could did do
    does doing don each for from get had has have he her here his how i if in into is it its just let like may maybe me
    more most much must my need no not now of okay on once one only or other our out over please really s she should so
    some such t than that the their them then there these they this those through to too under up us use used using
    very want was we well were what when where which while who why will with within without would yeah yes you your
""")
# Thai, Lao, Japanese and Chinese put no spaces between words, and Korean none before its particles.
UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# For `bytes.translate`. It makes a space of each ASCII character that is no letter or digit.
ASCII_BREAKS = bytes(code if code > 127 or chr(code).isalnum() else ord(" ") for code in range(256))
ARABIC_ARTICLE = "^(?:[وبف]?ال|لل)(?=...)"
ENDING = r"(?<=...)(?:(?:ing|ation|al|en)s?|i?ed|ly|[aeiouy]*(?<!s)s|[aeiouy]+|[аеиоуыьюя]+[вмх]?и?)$"
STEM_LETTERS = 6


@lru_cache(maxsize=2**16)
def stem(word: str) -> str:
    """Its first letters, without accents or a common ending: "allergies" and "allergic" are both "allerg".

    `word` is in lower case.
    """
    if not word.isascii():
        if re.match(f"[{UNSPACED}]", word):
            return word
        word = re.sub(ARABIC_ARTICLE, "", without_accents(word.casefold()))
    if not word.isalpha() and any(map(str.isdigit, word)):
        return word
    start = re.sub(ENDING, "", word, count=1)
    # "Notes" is no form of "not".
    return f"{start}e" if start != word and start in STOP_WORDS else start[:STEM_LETTERS]


def without_accents(text: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
