"""The numbers in a protobuf message, which Claude's and Gemini's signatures both are."""


def varint(data: bytes, start: int, most_bytes: int = 10) -> tuple[int, int]:
    """The number, and where it ends. Raises IndexError if it does not end."""
    number = 0
    for index, byte in enumerate(data[start : start + most_bytes]):
        number |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return number, start + index + 1
    raise IndexError(start)
