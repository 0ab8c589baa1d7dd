"""Images, audio and files. Their bytes are measured, and never counted as text."""

import base64
import io
import re
from typing import Any

from ctxtui.formats.wire.common import as_text
from ctxtui.transcript import Kind, Part

# How much base64 is decoded, in turn, to find an image's size. A JPEG may put a thumbnail before it.
HEADER_CHARACTERS = (4096, 262_144, None)
# MP3 and its like, at the common 128 kbit/s.
COMPRESSED_SOUND = (b"ID3", b"\xff\xfb", b"\xff\xf3", b"\xff\xf2", b"OggS")
SOUND_BYTES_A_SECOND = 16_000
PDF_BYTES_A_PAGE = 60_000
MEDIA_WORDS = ("image", "audio", "video", "file", "inline", "blob")
SOURCE_KEYS = (
    "image_url", "image", "input_audio", "audio_url", "audio", "video_url", "file", "inline_data", "inlineData",
    "resource", "source", "file_data", "blob", "base64", "data", "url", "uri", "content",
)  # fmt: skip
DIGITS = r"[A-Za-z0-9+/=_-]"
# Only a link or base64 is media, since a tool's result can have a key such as "file" too.
SOURCE = r"data:|https?://|[A-Za-z0-9+/]{60}"
MARKDOWN_IMAGE = (
    rf"!\[[^\[\]\n]{{0,500}}\]\(<?(data:image/[\w.+-]{{1,40}};base64,(?:{DIGITS}++\s*+)++)[^()\n]{{0,500}}\)"
)


def image(source: Any, raw: Any = None, call_id: str = "") -> Part:
    """`source` is base64, a data URL or a link."""
    pixels = _dimensions(source)
    return Part("image", call_id=call_id, raw=raw, pixels=pixels, opaque=pixels is None)


def attachment(source: Any, name: str = "", raw: Any = None, call_id: str = "") -> Part:
    """A PDF, audio or other file, as base64, a data URL or a link.

    Where its bytes tell how long it is, the part's `data` is {"pages"}, {"seconds"} or {"characters"}.
    """
    return Part("document", "", name, call_id, raw, data=_extent(decoded(source)), opaque=True)


def of_any_shape(item: dict[str, Any], call_id: str = "") -> Part | None:
    """A part in the shape of another API, or of MCP, if it is media."""
    source, labels = source_in(item)
    if not (any(word in labels for word in MEDIA_WORDS) and isinstance(source, str) and re.match(SOURCE, source)):
        return None
    if "image" in labels:
        return image(source, item, call_id)
    return attachment(source, as_text(item.get("type")) or "file", item, call_id)


def unknown_part(item: dict[str, Any], kind: Kind, call_id: str = "") -> Part:
    """A part of a type that its API's reader does not know: media if it says so, and else an estimate from its text."""
    if part := of_any_shape(item, call_id):
        return part
    shape = as_text(item.get("type") or next(iter(item), "")).lower()
    fields = {key: value for key, value in item.items() if value and key not in ("type", "cache_control")}
    text = without_data(as_text(*fields.values()) if len(fields) == 1 else as_text(fields or item))
    text = re.sub(f"{DIGITS}{{200,}}", "", text) or shape
    if any(word in shape for word in MEDIA_WORDS) and " " not in text:
        return image(None, item, call_id) if "image" in shape else attachment(None, shape, item, call_id)
    is_thought = kind == "assistant" and ("think" in shape or "reason" in shape)
    return Part("thinking" if is_thought else kind, text, call_id=call_id, raw=item, opaque=True)


def source_in(item: dict[str, Any]) -> tuple[Any, str]:
    """The bytes or the link that a part holds at any depth, and the keys and types on the way there."""
    source: Any = item
    labels = []
    while isinstance(source, dict):
        key = next((key for key in SOURCE_KEYS if key in source), "")
        labels += [key, *(as_text(source.get(name)) for name in ("type", "modality", "mimeType", "mime_type"))]
        source = source.get(key)
    return source, " ".join(labels).lower()


def with_inline_images(part: Part) -> list[Part]:
    """A Markdown text, cut around the images that are written into it."""
    pieces = re.split(MARKDOWN_IMAGE, part.text) if ";base64," in part.text else [part.text]
    if len(pieces) == 1:
        return [part]
    parts = []
    for index, piece in enumerate(pieces):
        # `re.split` puts each image's data URL between two texts.
        if index % 2:
            parts.append(image(piece, {"type": "image_url", "image_url": {"url": piece}}, part.call_id))
        elif piece.strip():
            parts.append(part._replace(text=piece))
    return parts


def without_data(text: str) -> str:
    """The text without the base64 of its data URLs, which the model does not read as text."""
    return re.sub(f"(;base64,){DIGITS}+", r"\1", text) if ";base64," in text else text


def decoded(source: Any, characters: int | None = None) -> bytes:
    """The bytes in the first `characters` of base64 or of a data URL. A link or damaged data has none."""
    if not isinstance(source, str) or "://" in source[:16]:
        return b""
    start = source.find(",", 0, 256) + 1
    end = None if characters is None else start + characters
    digits = "".join(source[start:end].split()).rstrip("=")
    whole = digits[:-1] if len(digits) % 4 == 1 else digits
    try:
        return base64.urlsafe_b64decode(whole + "==")
    except ValueError:
        return b""


def _extent(content: bytes) -> dict[str, float] | None:
    if content.startswith(b"%PDF"):
        # Pages that sit in a compressed stream cannot be seen.
        pages = len(re.findall(rb"/Type\s{0,9}/Page\b", content))
        return {"pages": pages or 1 + len(content) // PDF_BYTES_A_PAGE}
    if content[8:16] == b"WAVEfmt " and (rate := int.from_bytes(content[28:32], "little")):
        return {"seconds": len(content) / rate}
    if content.startswith(COMPRESSED_SOUND):
        return {"seconds": len(content) / SOUND_BYTES_A_SECOND}
    return {"characters": len(content)} if content and b"\0" not in content else None


def _dimensions(source: Any) -> tuple[int, int] | None:
    for characters in HEADER_CHARACTERS:
        if not (header := decoded(source, characters)):
            break
        import imagesize  # type: ignore[import-untyped]

        # Pass a stream: given a string, imagesize would open that file or address.
        width, height = imagesize.get(io.BytesIO(header), exif_rotation=False)
        if width > 0 and height > 0:
            return int(width), int(height)
        if not header.startswith(b"\xff\xd8"):
            break
    return None
