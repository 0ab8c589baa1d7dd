"""Images, audio and files. Their bytes are never text."""

from typing import Any

from ctxtui.transcript import Part


def image(source: Any, raw: Any = None, call_id: str = "") -> Part:
    """`source` is base64, a data URL or a link."""
    return Part("image", call_id=call_id, raw=raw, opaque=True)


def attachment(source: Any, name: str = "", raw: Any = None, call_id: str = "") -> Part:
    """A PDF, audio or other file, as base64, a data URL or a link."""
    return Part("document", "", name, call_id, raw, opaque=True)
