"""Measures a Gemini thought signature, which is a protobuf message that holds the reasoning in encrypted pieces."""

from base64 import urlsafe_b64decode
from typing import Literal, NamedTuple

from ctxtui.models.framing.hosted.protobuf import varint

PIECE, WRAPPER = 0x0A, 0x12
"""The tags of its two fields. Gemini 3 puts the pieces inside a wrapper."""
STREAMED_PIECE = 400
"""A streamed reply is signed in pieces of at most this many bytes."""


class Signature(NamedTuple):
    pieces: list[int]
    """Their sizes in bytes."""
    form: Literal["whole", "streamed", "bare"]
    """A bare one is a piece with no message around it, as Vertex AI now writes them, or of an unknown form."""


def measure(signature: str) -> Signature:
    try:
        data = urlsafe_b64decode(signature + "==")
    except ValueError:
        data = b""
    if not data or data[0] not in (PIECE, WRAPPER):
        return Signature([len(data)], "bare")
    sizes, at = [], 0
    while at < len(data) and (tag := data[at]) in (PIECE, WRAPPER):
        try:
            size, at = varint(data, at + 1, most_bytes=5)
        except IndexError:
            size, at = 0, len(data)
        if tag == PIECE:
            sizes.append(min(size, len(data) - at))
            at += size
    return Signature(sizes, "streamed" if len(sizes) > 1 and max(sizes) <= STREAMED_PIECE else "whole")
