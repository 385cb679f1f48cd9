"""Opening a file that may be gzipped, or may be a bomb."""

import contextlib
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from nmt_tf.errors import UserError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_MOST_RATIO = 200  # text shrinks about 4 times, and XML about 20
_ALWAYS_ALLOWED = 2_000_000  # bytes
_STRETCH = 30_000_000  # bytes that are judged together, so that real text cannot hide a bomb behind it


def check_ratio(path: Path, packed: int, unpacked: int, remedy: str) -> None:
    if unpacked > max(_ALWAYS_ALLOWED, _MOST_RATIO * packed):
        raise UserError(f"{path}: unpacks to over {_MOST_RATIO} times its size, as no real text does", remedy)


class _Unpacking(io.RawIOBase):
    def __init__(self, path: Path, packed: io.BufferedReader) -> None:
        self._path, self._packed, self._gzip = path, packed, gzip.GzipFile(fileobj=packed)
        self._stretch = 0, 0  # where the latest began, in packed and in unpacked bytes

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        try:
            count = self._gzip.readinto(buffer)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise UserError(f"{self._path}: not a whole gzip file ({error})", "copy or compress it again") from None
        packed, unpacked = self._packed.tell(), self._gzip.tell()
        check_ratio(self._path, packed - self._stretch[0], unpacked - self._stretch[1], "if it is one, unpack it first")
        if unpacked - self._stretch[1] > _STRETCH:
            self._stretch = packed, unpacked
        return count


@contextlib.contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    with path.open("rb") as stream:
        yield io.BufferedReader(_Unpacking(path, stream)) if path.suffix.lower() == ".gz" else stream
