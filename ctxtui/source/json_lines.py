"""A batch of request bodies, in which each line has to be answered."""

from collections.abc import Iterable, Iterator

from ctxtui.errors import InputError
from ctxtui.source import limits
from ctxtui.source.archives import Unpacker
from ctxtui.source.files import Decoder
from ctxtui.source.records import Record, values


def json_lines(chunks: Iterable[bytes]) -> Iterator[Record]:
    """Exactly one record for each line, blank and damaged ones too."""
    pending: list[str] = []
    number = size = 0
    for text in _texts(chunks):
        *ends, rest = text.split("\n")
        for end in ends:
            number += 1
            yield _only_value("".join([*pending, end]), number)
            pending = []
        pending.append(rest)
        size = len(rest) + (0 if ends else size)
        limits.RECORD.check(size, number + 1)
    if last := "".join(pending).strip():
        yield _only_value(last, number + 1)


def _texts(chunks: Iterable[bytes]) -> Iterator[str]:
    unpacker, decoder = Unpacker(), Decoder()
    for chunk in chunks:
        yield from map(decoder.decode, unpacker.feed(chunk))
    yield from map(decoder.decode, unpacker.finish())
    yield decoder.decode(b"", final=True)


def _only_value(text: str, line: int) -> Record:
    try:
        records = list(values(text, line))
    except InputError as damage:
        return Record(line, damage)
    return records[0] if len(records) == 1 else Record(line, InputError("a line must hold one request body.", line))
