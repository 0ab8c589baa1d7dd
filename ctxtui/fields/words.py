"""Words, of texts and of fields' names, and those of them that say nothing."""

import re
from collections.abc import Iterable, Iterator, Sequence

from ctxtui.words import STOP_WORDS, UNSPACED, stem, without_accents, word_set

# Where a script shows no ends of words, each character counts as one.
WORD = rf"[^\W_{UNSPACED}]+|[{UNSPACED}]"
ASCII_WORD = re.compile("[a-z0-9]+")
# A capital that starts a word inside a name. `re` is far quicker with the capital first.
HUMP = re.compile(r"[A-Z](?:(?<=[a-z\d].)|(?<=[A-Z].)(?=[a-z]))")
QUOTE_WORDS = 4
ACCENTED = r"[\xc0-\u024f]"
PLAIN_LETTERS = {code: plain for code in range(0xC0, 0x250) if len(plain := without_accents(chr(code))) == 1}

CURRENCIES = word_set("usd eur gbp jpy cny chf cad aud inr")
COMMON_VALUES = (
    STOP_WORDS | CURRENCIES | word_set("true false null none nil ok success default unknown en utc text json")
)
"""A value that is made of these is everywhere."""
GENERIC_NAMES = word_set("""
    id name type kind value data result results item items text content info number key code time date object list
    count index label source message details first last next current new
""")
"""A reply or a question has these words whether or not it means the field."""
NAME_FILLERS = word_set("""
    is has was at on of the in num c f m s ms km kg mm cm kph mph kmh pct percent cents usd eur grams seconds sec
    minutes bytes celsius fahrenheit utc iso
""")
"""Nobody says these when asking for `is_open`, `created_at` or `weight_kg`."""


def folded(text: str) -> str:
    """In lower case and without Latin accents, with each character in its place."""
    if not text.isascii():
        text = re.sub(ACCENTED, lambda letters: letters[0].translate(PLAIN_LETTERS), text)
    return text.lower()


def word_pattern(lower_case: str) -> re.Pattern[str]:
    """The one for all scripts is slow to compile and to run."""
    return ASCII_WORD if lower_case.isascii() else re.compile(WORD)


def words_of(lower_case: str) -> list[str]:
    return word_pattern(lower_case).findall(lower_case)


def split_words(text: str) -> list[str]:
    """With each name in camelCase, snake_case or kebab-case taken apart."""
    return words_of(folded(HUMP.sub(lambda capital: f" {capital[0]}", text)))


def name_stems(name: str) -> frozenset[str]:
    """What a sentence must hold to name the field."""
    words = [word for word in split_words(name) if not word.isdecimal()]
    return frozenset(map(stem, [word for word in words if word not in NAME_FILLERS] or words))


def telling_stems(words: Iterable[str]) -> set[str]:
    """Of the words that a paraphrase would keep."""
    return {
        stem(word) for word in set(words) - COMMON_VALUES if len(word) > 3 or (len(word) > 1 and not word.isalpha())
    }


def quotes(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Each run of words that is long enough to be a quotation."""
    return zip(*(words[start:] for start in range(QUOTE_WORDS)), strict=False)
