"""Token amounts as people type and read them."""

import re

from ctxtui.errors import CtxtuiError

SCALES = {"": 1, "k": 1_000, "ki": 1_024, "m": 1_000_000, "mi": 1_048_576}
AMOUNT = r"(\d{1,3}(?:[,_]\d{3}){1,4}|\d{1,13})(\.\d{1,9})?\s*(ki?|mi?|)"


def parse_tokens(typed: str | int) -> int:
    """`8k` is 8,000, `8ki` 8,192 and `1.5m` 1,500,000."""
    match = re.fullmatch(AMOUNT, str(typed).strip().lower())
    if match is None or (match[2] and not match[3]):
        raise CtxtuiError(f"{typed!r} is not a number of tokens. Write it like 8000, 8k or 8ki.")
    return round(float(re.sub("[,_]", "", match[1]) + (match[2] or "")) * SCALES[match[3]])


def amount(tokens: float, estimated: bool = False) -> str:
    """`1,200`, or `~1,200` for an estimate."""
    return f"{'~' if estimated and tokens else ''}{round(tokens):,}".replace("-", "−")


def counted(count: int, noun: str) -> str:
    """`1 call`, `2 calls`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
