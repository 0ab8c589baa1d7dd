"""Unpacks gzip as it arrives, and a zipped export once it is all there."""

import re
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from ctxtui.errors import InputError
from ctxtui.source import limits
from ctxtui.source.files import CHUNK_BYTES

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
UNSUPPORTED = {b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zX": "xz"}
EXPORT_MEMBER = r"(?:.*/)?conversations(?:-\d+)?\.json"


class Unpacker:
    """Takes a file's bytes, and gives them unpacked if they are gzip or zip, and otherwise as they are."""

    def __init__(self, path: Path | None = None) -> None:
        self.cut_off = False
        """The gzip data ended early."""
        self._path = path
        self._start = b""
        self._is_recognized = False
        self._packed = self._unpacked = 0
        self._gzip: zlib._Decompress | None = None
        self._zip: BytesIO | Path | None = None

    def feed(self, data: bytes) -> Iterator[bytes]:
        if not self._is_recognized:
            data = self._start = self._start + data
            if len(data) < len(ZIP):
                return
            self._recognize(data)
        self._packed += len(data)
        limits.INPUT.check(self._packed)
        if self._gzip:
            yield from self._inflated(data)
        elif isinstance(self._zip, BytesIO):
            self._zip.write(data)
        elif self._zip is None:
            yield data

    def finish(self) -> Iterator[bytes]:
        if not self._is_recognized:
            yield self._start
        elif self._gzip:
            self.cut_off = not self._gzip.eof
        elif self._zip:
            yield from _unzipped(self._zip)

    def _recognize(self, start: bytes) -> None:
        self._is_recognized, self._start = True, b""
        if start.startswith(GZIP):
            self._gzip = zlib.decompressobj(wbits=31)
        elif start.startswith(ZIP):
            # A zip on disk is opened there, since an export is mostly pictures that need not pass through memory.
            self._zip = self._path if self._path and self._path.is_file() else BytesIO()
        elif program := UNSUPPORTED.get(start[:4]):
            raise InputError(f"it is compressed with {program}. Run `{program} -dc FILE | ctxtui`, or unpack it first.")

    def _inflated(self, data: bytes) -> Iterator[bytes]:
        while self._gzip:
            if self._gzip.eof:
                # Another gzip member may follow, after any padding.
                if not (data := data.lstrip(b"\0")):
                    return
                self._gzip = zlib.decompressobj(wbits=31)
            try:
                piece = self._gzip.decompress(data, CHUNK_BYTES)
            except zlib.error:
                raise InputError("its gzip data is damaged. Compress or download it again.") from None
            data = self._gzip.unused_data if self._gzip.eof else self._gzip.unconsumed_tail
            self._unpacked += len(piece)
            limits.check_expansion(self._packed - len(data), self._unpacked)
            yield piece
            if not data and not piece:
                return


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
