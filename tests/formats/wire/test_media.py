import base64
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxtui.formats.wire import media

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 640, 480) + b"\x08\x02\0\0\0" + bytes(20)


def encoded(content):
    return base64.b64encode(content).decode()


@pytest.mark.parametrize(
    "source",
    [
        encoded(PNG),
        "data:image/png;base64," + encoded(PNG),
        base64.encodebytes(PNG + bytes(9000)).decode(),
        base64.urlsafe_b64encode(PNG + b"\xff" * 31).decode().rstrip("="),
    ],
)
def test_an_image_gives_its_size_however_its_base64_is_written(source):
    part = media.image(source)
    assert (part.pixels, part.opaque, part.text) == ((640, 480), False, "")


def test_a_jpeg_gives_its_size_after_a_long_colour_profile():
    profile = b"\xff\xe2" + struct.pack(">H", 60_002) + bytes(60_000)
    frame = b"\xff\xc0" + struct.pack(">HBHHB", 17, 8, 300, 500, 3) + bytes(9)
    assert media.image(encoded(b"\xff\xd8" + profile + frame + bytes(40))).pixels == (500, 300)


@pytest.mark.parametrize("source", [None, 7, "", "https://example.invalid/a.png", "é", encoded(PNG[:12])])
def test_a_linked_or_damaged_image_is_opaque(source):
    part = media.image(source)
    assert (part.pixels, part.opaque) == (None, True)


def test_a_path_is_never_opened(tmp_path):
    (tmp_path / "a.png").write_bytes(PNG)
    assert media.image(str(tmp_path / "a.png")).pixels is None


@given(st.binary(max_size=200))
def test_any_bytes_come_back(content):
    assert media.decoded(encoded(content)) == content


def test_a_file_tells_how_long_it_is():
    pdf = b"%PDF-1.4 << /Type /Pages >> << /Type /Page >> << /Type/Page >>"
    wave = (b"RIFF\0\0\0\0WAVEfmt " + bytes(12) + struct.pack("<I", 1000)).ljust(3000, b"\0")
    extents = [media.attachment(encoded(content)).data for content in (pdf, wave, b"plain", b"\0\1")]
    assert extents == [{"pages": 2}, {"seconds": 3}, {"characters": 5}, None]
