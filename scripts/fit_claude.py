"""Fit the estimate of Claude's vocabularies to ctok. Needs Python 3.12, ctok 1.3 and wordfreq 3.1.

The sample is OpenAI's tokens, wordfreq's commonest words and single characters, so every run gives the same file.
The folders are only scored. Each holds one kind of UTF-8 text: prose, code, JSON, shell output, translations.
"""

import argparse
import re
import statistics
import string
import unicodedata
from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import groupby, product
from pathlib import Path

from ctxtui.models.framing.hosted import claude_tokenizer as claude
from ctxtui.models.tokenizers.loading import load_tokenizer

ctok, wordfreq = map(import_module, ("ctok", "wordfreq"))

CTOK_VERSIONS = {"claude_v3": "3.0", "claude_v4.7": "4.8"}
MARKS = {"⟨bow⟩": claude.START, "⟨eow⟩": claude.END, "⟨shift⟩": claude.CAPITALIZED, "⟨caps⟩": claude.ALL_CAPITALS}
CHARACTERS = [chr(code) for code in range(0x10000) if not 0xD800 <= code < 0xE000]
# A capital that is in no longer piece. Beside it, a word shows the pieces that start or end longer words.
LONE_LETTER = "\N{LATIN CAPITAL LETTER WYNN}"
ENGLISH_WORDS, OTHER_WORDS = 100_000, 5000
REPEATED, LONGEST_REPEAT = string.punctuation + "0 \t\n·…—─═█", 128
VOCABULARY_SIZES = {"o200k_base": 199_998, "cl100k_base": 100_256}
SCORED_CHARACTERS = (60, 400, 4000)


def known_runs() -> set[str]:
    """The words, parts of words and runs of punctuation or white space that open vocabularies hold."""
    runs = set()
    for name, size in VOCABULARY_SIZES.items():
        for token in map(load_tokenizer(name).token_bytes, range(size)):
            runs.update(re.findall(r"[^\s!-@\[-`{-~]+|[!-/:-@\[-`{-~]+|[^\w\s]+", token.decode("utf-8", "ignore")))
    return runs


def sample() -> Iterator[str]:
    """Short texts, in which each word and each run of punctuation stands in every way that it can."""
    for run in known_runs() | set(map("".join, product(string.punctuation, repeat=3))):
        if re.match(r"[\W_]", run):
            yield f"a{run}a {run} a {run}a{run} a"
        else:
            yield f"{run} {LONE_LETTER}{run} {run}{LONE_LETTER} {LONE_LETTER}{run}{LONE_LETTER}"
    languages = dict.fromkeys(wordfreq.available_languages(), OTHER_WORDS) | {"en": ENGLISH_WORDS}
    for word in {word for language, size in languages.items() for word in wordfreq.top_n_list(language, size)}:
        yield f"{word} {word.capitalize()}"
    for character in CHARACTERS:
        yield f"{character} {character} {LONE_LETTER}{character}{LONE_LETTER}{character}{character}{LONE_LETTER}"
    for character, length in product(REPEATED, range(1, LONGEST_REPEAT + 1)):
        yield f"a{character * length}a"
    yield "a's a't a'd a'm a'll a're a've 😀 🤔 🚀"


def spelling_of(token: str) -> str:
    """A token as ctok writes it, in the form that the estimate looks up."""
    for name, mark in MARKS.items():
        token = token.replace(name, mark)
    return claude.spelling(re.sub("⟨0x(..)⟩".encode(), lambda byte: bytes([int(byte[1], 16)]), token.encode()))


def character_class(characters: Iterable[str]) -> str:
    """Characters in order, as the ranges of a pattern's class."""
    runs = ([each for _, each in run] for _, run in groupby(enumerate(characters), lambda at: ord(at[1]) - at[0]))
    return "".join(f"{re.escape(run[0])}-{re.escape(run[-1])}" for run in runs)


def fit(version: str) -> claude.Calibration:
    tokens = {token for text in sample() for token in ctok.tokenize(text, version)} - {"⟨pad⟩"}
    pieces = {*map(spelling_of, tokens), *claude.spelling(bytes(range(256)))}
    composed = [each for each in CHARACTERS if unicodedata.is_normalized("NFC", each)]
    replaced = {each: read for each in composed if (read := ctok.normalize(each, version)) != each}
    kept = [each for each in composed if each not in replaced]
    letters = {each for each in kept if ctok.marked_stream(f"a{each}a", version).count("⟨eow⟩") == 1}
    punctuation = (each for each in kept if ctok.marked_stream(f"a {each} a", version).count("⟨eow⟩") == 3)
    return claude.Calibration(
        pieces=sorted(piece for piece in pieces if not re.search("[1-9]", piece)),
        letters=character_class(sorted(each for each in letters if not each.isascii())),
        punctuation=character_class(each for each in punctuation if each not in letters),
        # Characters for private use are rare, and too many to list.
        replaced={old: new for old, new in replaced.items() if unicodedata.category(old) != "Co"},
        marks_all_capitals="⟨caps⟩" in ctok.marked_stream("WORD", version),
        opening=" " if ctok.marked_stream("0", version).startswith("⟨bow⟩") else "",
    )


def score(name: str, folder: Path) -> None:
    tokenizer, version = claude.CalibratedTokenizer(name), CTOK_VERSIONS[name]
    frame = ctok.token_count("a", version) - 1
    texts = [path.read_text("utf-8", "ignore") for path in sorted(folder.rglob("*")) if path.is_file()]
    for length in SCORED_CHARACTERS:
        passages = [passage for text in texts if (passage := text[len(text) // 2 :][:length].strip())]
        counts = zip(passages, tokenizer.count_all(passages), strict=True)
        errors = [abs(count / (ctok.token_count(passage, version) - frame) - 1) for passage, count in counts]
        exact, close = (statistics.mean(error <= limit for error in errors) for limit in (0, 0.01))
        print(f"{folder.name}: {len(errors)} texts of {length} characters, {exact:.1%} exact, {close:.1%} within 1%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vocabulary", choices=CTOK_VERSIONS)
    parser.add_argument("folders", type=Path, nargs="*")
    args = parser.parse_args()

    claude.calibration_path(args.vocabulary).write_bytes(fit(CTOK_VERSIONS[args.vocabulary]).pack())
    for folder in args.folders:
        score(args.vocabulary, folder)


if __name__ == "__main__":
    main()
