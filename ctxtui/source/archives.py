"""Unpacks gzip and zstd as they arrive, and a zipped export once it is all there."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from ctxtui.errors import InputError
from ctxtui.source import captures, limits
from ctxtui.source.files import CHUNK_BYTES, file_chunks

GZIP, ZSTD, ZIP, XZ = b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"PK\x03\x04", b"\xfd7zX"
# zstd does not tell how much of its input it has used, so it is given little at a time to judge the expansion by.
ZSTD_INPUT_BYTES = 1 << 14
EXPORT_MEMBER = r"(?:.*/)?conversations(?:-\d+)?\.json"


class Unpacker:
    """Takes a file's bytes, and gives them unpacked if they are gzip, zstd or zip, and otherwise as they are."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._start = b""
        self._is_recognized = False
        self._is_capture = False
        """A capture unpacks to thousands of times its size, and has no end while it is written or after a kill."""
        self._packed = self._unpacked = 0
        self._stream: _Gzip | _Zstd | None = None
        self._zip: BytesIO | Path | None = None

    @property
    def cut_off(self) -> bool:
        """Whether the compressed data so far lacks its end."""
        return self._stream is not None and not self._stream.decompressor.eof and not self._is_capture

    def feed(self, data: bytes) -> Iterator[bytes]:
        if not self._is_recognized:
            data = self._start = self._start + data
            if len(data) < len(ZIP):
                return
            self._recognize(data)
        self._packed += len(data)
        limits.INPUT.check(self._packed)
        if self._stream:
            for piece, unread in self._stream.unpack(data):
                self._is_capture = self._is_capture if self._unpacked else piece.startswith(captures.SIGNATURE)
                self._unpacked += len(piece)
                limits.INPUT.check(self._unpacked)
                if not self._is_capture:
                    limits.check_expansion(self._packed - unread, self._unpacked)
                yield piece
        elif isinstance(self._zip, BytesIO):
            self._zip.write(data)
        elif self._zip is None:
            yield data

    def finish(self) -> Iterator[bytes]:
        if not self._is_recognized:
            yield self._start
        elif self._zip:
            yield from _unzipped(self._zip)

    def _recognize(self, start: bytes) -> None:
        self._is_recognized, self._start = True, b""
        if start.startswith(GZIP):
            self._stream = _Gzip()
        elif start.startswith(ZSTD):
            self._stream = _Zstd()
        elif start.startswith(ZIP):
            # A zip on disk is opened there, since an export is mostly pictures that need not pass through memory.
            self._zip = self._path if self._path and self._path.is_file() else BytesIO()
        elif start.startswith(XZ):
            raise InputError("it is compressed with xz. Run `xz -dc FILE | ctxtui`, or unpack it first.")


def unpacked_chunks(path: Path) -> Iterator[bytes]:
    unpacker = Unpacker(path)
    for data in file_chunks(path):
        yield from unpacker.feed(data)
    yield from unpacker.finish()


def is_capture(path: Path) -> bool:
    """Whether `ctxtui run` wrote this file. A named pipe is not read to find out."""
    with suppress(InputError):
        return path.is_file() and next(unpacked_chunks(path), b"").startswith(captures.SIGNATURE)
    return False


class _Gzip:
    def __init__(self) -> None:
        self.decompressor = zlib.decompressobj(wbits=31)

    def unpack(self, data: bytes) -> Iterator[tuple[bytes, int]]:
        """Each piece that comes out, and how many bytes of `data` are still unread."""
        while True:
            if self.decompressor.eof:
                # Another member may follow, after any padding.
                if not (data := data.lstrip(b"\0")):
                    return
                self.decompressor = zlib.decompressobj(wbits=31)
            try:
                piece = self.decompressor.decompress(data, CHUNK_BYTES)
            except zlib.error:
                raise InputError("its gzip data is damaged. Compress or download it again.") from None
            data = self.decompressor.unused_data if self.decompressor.eof else self.decompressor.unconsumed_tail
            yield piece, len(data)
            if not data and not piece:
                return


class _Zstd:
    def __init__(self) -> None:
        from ctxtui.source.zstd import zstd

        self._zstd = zstd
        self.decompressor = zstd.ZstdDecompressor()

    def unpack(self, data: bytes) -> Iterator[tuple[bytes, int]]:
        """Each piece that comes out, and how many bytes of `data` are still unread."""
        for start in range(0, len(data), ZSTD_INPUT_BYTES):
            end = min(start + ZSTD_INPUT_BYTES, len(data))
            for piece in self._pieces(data[start:end]):
                yield piece, len(data) - end

    def _pieces(self, data: bytes) -> Iterator[bytes]:
        while data or not (self.decompressor.eof or self.decompressor.needs_input):
            if self.decompressor.eof:
                # Another frame follows.
                self.decompressor = self._zstd.ZstdDecompressor()
            try:
                piece = self.decompressor.decompress(data, CHUNK_BYTES)
            except self._zstd.ZstdError:
                raise InputError("its zstd data is damaged. Compress or download it again.") from None
            data = self.decompressor.unused_data
            yield piece


def _unzipped(source: BytesIO | Path) -> Iterator[bytes]:
    """The conversations of an export, or else the archive's only file."""
    import zipfile

    try:
        with zipfile.ZipFile(source) as archive:
            files = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
            names = sorted(name for name in files if re.fullmatch(EXPORT_MEMBER, name))
            if not names and len(files) != 1:
                raise InputError("this zip holds no conversations.json. Unzip it, and open the file that you mean.")
            members = [archive.getinfo(name) for name in names or files]
            limits.check_expansion(sum(each.compress_size for each in members), sum(each.file_size for each in members))
            for number, member in enumerate(members):
                if number:
                    yield b"\n"
                with archive.open(member) as file:
                    while data := file.read(CHUNK_BYTES):
                        yield data
    except (InputError, MemoryError):
        raise
    except Exception:
        # zipfile passes on the errors of each method of compression, which share no base class.
        raise InputError("this zip is damaged, cut off or locked. Download it again.") from None
