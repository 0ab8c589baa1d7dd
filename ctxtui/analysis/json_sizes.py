"""The fields of JSON texts, with the rows of a list taken together, and their sizes against each other."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from ctxtui.models.tokenizers.protocol import Tokenizer
from ctxtui.transcript import whole_characters

Owner = TypeVar("Owner")

# Of a field with more values or text than this, a sample is tokenized.
SAMPLED_VALUES = 200
SAMPLED_CHARACTERS = 8_000
LOOSE_VALUES = "(values)"


def parsed(text: str) -> Any:
    """A JSON object or list, or None."""
    if text[:64].lstrip()[:1] not in ("{", "["):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def fields_of(values: Iterable[tuple[Owner, Any]]) -> dict[str, list[tuple[Owner, Any]]]:
    """Each key of these values, or of the objects that they list, with all that it holds. Empty if there is no key."""
    fields: dict[str, list[tuple[Owner, Any]]] = {}
    loose = []
    waiting = list(values)[::-1]
    while waiting:
        owner, value = waiting.pop()
        if isinstance(value, dict):
            for name, inner in value.items():
                fields.setdefault(name, []).append((owner, inner))
        elif isinstance(value, list):
            waiting += [(owner, inner) for inner in reversed(value)]
        else:
            loose.append((owner, value))
    if fields and loose:
        fields.setdefault(LOOSE_VALUES, []).extend(loose)
    return fields


def field_sizes(fields: Mapping[str, Sequence[tuple[Any, Any]]], tokenizer: Tokenizer) -> list[int]:
    """About how many tokens each field takes, with its key."""
    samples, scales = [], []
    for name, values in fields.items():
        written = [f'"{name}":{json.dumps(value, ensure_ascii=False, separators=(",", ":"))},' for _, value in values]
        some = written[:: len(written) // SAMPLED_VALUES + 1]
        samples.append("".join(text[: SAMPLED_CHARACTERS // len(some)] for text in some))
        scales.append(sum(map(len, written)) / len(samples[-1]))
    counts = tokenizer.count_all([whole_characters(sample) for sample in samples])
    return [round(count * scale) for count, scale in zip(counts, scales, strict=True)]
