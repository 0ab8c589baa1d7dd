"""Fit the calibrated estimate of Claude's vocabularies to ctok's counts. Needs Python 3.12, ctok 1.3, numpy and scipy.

Each folder holds one kind of UTF-8 text: prose, chat, code, JSON and shell output, other languages.
One file in ten is left out of the fit and scored.
"""

import argparse
import random
import re
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

from ctxtui.models.framing.hosted import claude_tokenizer as claude
from ctxtui.models.tokenizers.loading import load_tokenizer
from ctxtui.models.tokenizers.protocol import Tokenizer

ctok, numpy, sparse, linalg = map(import_module, ("ctok", "numpy", "scipy.sparse", "scipy.sparse.linalg"))

CTOK_VERSIONS = {"claude_v3": "3.0", "claude_v4.7": "4.8"}
VOCABULARY_SIZE = 199_998
# A token's class is the first pattern that its start fits, with the first that its last character fits.
HEADS = (
    " [a-z]", " [A-Z]{2}", " [A-Z]", "[a-z]", "[A-Z]{2}", "[A-Z]", "[0-9]", r"\s+$", " [!-~]", "[!-~][A-Za-z]", "[!-~]",
    " ", "",
)  # fmt: skip
TAILS = ("[A-Za-z]", "[0-9]", r"\n", "[ -~]", "")
FILE_CHARACTERS = 12_000
SCORED_CHARACTERS = 400
UNSTRIPPED_SHARE = 0.15
RIDGE_PENALTY = 0.35


def passages(folder: Path, characters: int) -> list[str]:
    """One passage from each of some random files, until they add up to `characters`."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    random.shuffle(paths)
    found = []
    for path in paths:
        text = path.read_text("utf-8", "ignore")
        start = random.randrange(max(1, len(text) - FILE_CHARACTERS))
        found.append(text[start : start + FILE_CHARACTERS])
        characters -= len(found[-1])
        if characters <= 0:
            break
    return found


def snippets(text: str) -> Iterator[str]:
    """Cut a text into short snippets, whose counts say more about each token than those of long texts."""
    start = 0
    while start < len(text):
        end = start + random.randint(8, 70)
        gap = re.search(r"\s", text[end : end + 30])
        end += gap.start() if gap else 0
        # Real texts start and end with white space now and then.
        snippet = text[start:end].rstrip("\n") if random.random() < UNSTRIPPED_SHARE else text[start:end].strip()
        if snippet:
            yield snippet
        start = end


def symbols_of(spellings: Sequence[str], uses: Counter[int]) -> list[int]:
    """The class of each token. The commonest punctuation tokens get one each."""
    heads, tails = ([re.compile(pattern) for pattern in patterns] for patterns in (HEADS, TAILS))
    classes: dict[object, int] = {"edge": claude.EDGE}
    symbols = []
    for spelling in spellings:
        head = next(pattern for pattern in heads if pattern.match(spelling))
        tail = next(pattern for pattern in tails if pattern.match(spelling[-1:]))
        symbols.append(classes.setdefault((head, tail), len(classes)))
    punctuation = (id for id, _ in uses.most_common() if not any(map(str.isalnum, spellings[id])))
    for symbol, id in zip(range(len(classes), claude.SYMBOLS), punctuation, strict=False):
        symbols[id] = symbol
    return symbols


def count_matrix(rows: Sequence[Sequence[int]], width: int) -> Any:
    """A sparse matrix of how often each row holds each number."""
    columns = numpy.fromiter((column for row in rows for column in row), numpy.int32)
    ends = numpy.cumsum([0, *map(len, rows)])
    return sparse.csr_matrix((numpy.ones(len(columns)), columns, ends), (len(rows), width))


def solve(features: Any, targets: Any, weights: Any) -> Any:
    """Ridge regression, with columns scaled so that rare tokens converge as fast as common ones."""
    weighted = sparse.vstack(
        [sparse.diags(weights) @ features, RIDGE_PENALTY * sparse.identity(features.shape[1])]
    ).tocsr()
    scales = 1 / linalg.norm(weighted, axis=0)
    padded = numpy.concatenate([targets * weights, numpy.zeros(features.shape[1])])
    return scales * linalg.lsqr(weighted @ sparse.diags(scales), padded, iter_lim=200)[0]


def ctok_count(text: str, name: str) -> int:
    """ctok counts a whole message, so subtract the message's framing."""
    return max(1, int(ctok.token_count(text, CTOK_VERSIONS[name])) - ctok_frame(name))


@cache
def ctok_frame(name: str) -> int:
    return int(ctok.token_count("a", CTOK_VERSIONS[name])) - 1


def fit(name: str, texts: Sequence[str], stand_in: Tokenizer) -> claude.Calibration:
    """Fit each token's size, and a correction for each pair of classes, to ctok's counts of the texts."""
    spellings = [stand_in.token_bytes(id).decode("utf-8", "ignore") for id in range(VOCABULARY_SIZE)]
    rows = [stand_in.encode(text) for text in texts]
    symbols = symbols_of(spellings, Counter(id for row in rows for id in row))
    framed = ([claude.EDGE, *(symbols[id] for id in row), claude.EDGE] for row in rows)
    joins = count_matrix([[a * claude.SYMBOLS + b for a, b in pairwise(row)] for row in framed], claude.SYMBOLS**2)
    tokens = count_matrix(rows, VOCABULARY_SIZE)
    sizes = numpy.array([ctok_count(text, name) for text in texts])
    weights = numpy.array([len(row) ** -0.5 for row in rows])

    # A token that the sample lacks keeps the size that it has alone.
    alone = numpy.array([ctok_count(spelling.removeprefix(" ") or " ", name) for spelling in spellings])
    costs = alone + solve(sparse.hstack([tokens, joins]), sizes - tokens @ alone, weights)[:VOCABULARY_SIZE]
    steps = numpy.clip(numpy.rint(costs * claude.TOKEN_STEPS), 0, 255)
    # Fitted again, the joins take up what rounding the costs lost.
    extras = solve(joins, sizes - tokens @ steps / claude.TOKEN_STEPS, weights)
    join_steps = numpy.clip(numpy.rint(extras * claude.JOIN_STEPS) + claude.JOIN_ZERO, 0, 255)
    return claude.Calibration(join_steps.astype("u1").tobytes(), bytes(symbols), steps.astype("u1").tobytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vocabulary", choices=CTOK_VERSIONS)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--characters", type=int, default=3_000_000, help="to take from each folder")
    args = parser.parse_args()

    random.seed(0)
    stand_in = load_tokenizer(claude.STAND_IN)
    kinds = {folder.name: passages(folder, args.characters) for folder in args.folders}
    fitted = (text for texts in kinds.values() for number, text in enumerate(texts) if number % 10)
    sample = list(dict.fromkeys(snippet for text in fitted for snippet in snippets(text)))
    claude.calibration_path(args.vocabulary).write_bytes(fit(args.vocabulary, sample, stand_in).pack())

    tokenizer = claude.CalibratedTokenizer(args.vocabulary, stand_in)
    for kind, texts in kinds.items():
        starts = range(0, FILE_CHARACTERS, SCORED_CHARACTERS)
        scored = filter(None, (text[at : at + SCORED_CHARACTERS].strip() for text in texts[::10] for at in starts))
        errors = [tokenizer.count_all([text])[0] / ctok_count(text, args.vocabulary) - 1 for text in scored]
        within = statistics.mean(abs(error) <= 0.05 for error in errors)
        median, bias = statistics.median(map(abs, errors)), statistics.mean(errors)
        print(f"{kind}: {len(errors)} texts, median error {median:.1%}, bias {bias:+.1%}, {within:.0%} within 5%")


if __name__ == "__main__":
    main()
