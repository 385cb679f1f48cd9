"""Lines of UTF-8 text. Only LF ends a line, so a lone CR or U+2028 cannot shift one file against another."""

import collections
import dataclasses
import io
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.formats.compression import open_bytes
from nmt_tf.formats.decoding import decode
from nmt_tf.formats.kinds import refuse_binary

MAX_CORPUS_LINE_BYTES = 1_000_000
_MOST_HELD = 500_000  # bytes, which may be packed


def decode_lines(stream: io.BufferedIOBase, name: str, max_bytes: int | None = None) -> Iterator[str]:
    """The lines of `stream` as they arrive, without BOM and line ends."""
    limit = max_bytes + 1 if max_bytes else -1
    for number, line in enumerate(iter(lambda: stream.readline(limit), b""), 1):
        if number == 1:
            refuse_binary(name, line)
        if max_bytes and len(line) > max_bytes:
            raise UserError(f"{name}, line {number}: over {max_bytes:,} bytes", "put one sentence on each line")
        yield decode(line, name, first_line=number).removeprefix("\ufeff").rstrip("\r\n")


def stream_lines(path: Path, max_bytes: int | None = None) -> Iterator[str]:
    with open_bytes(path) as stream:
        yield from decode_lines(stream, str(path), max_bytes)


def read_lines(path: Path) -> list[str]:
    return list(_checked_lines(path))


def corpus_lines(path: Path) -> Iterable[str]:
    """They can be gone through several times. A large file is read again each time, and a pipe is held in memory."""
    is_large = path.is_file() and path.stat().st_size > _MOST_HELD
    return _Reread(path) if is_large else read_lines(path)


@dataclasses.dataclass(frozen=True)
class _Reread:
    path: Path

    def __iter__(self) -> Iterator[str]:
        return _checked_lines(self.path)


def _checked_lines(path: Path) -> Iterator[str]:
    """A corpus file is refused if it would be misread as UTF-8 with LF or CRLF."""
    lines = stream_lines(path, MAX_CORPUS_LINE_BYTES)
    first = list(itertools.islice(lines, 2))
    if first and "\0" in first[0]:
        raise UserError(f"{path}, line 1: holds NUL bytes, as UTF-16 does", "save or convert the text as UTF-8")
    if len(first) == 1 and "\r" in first[0]:
        raise UserError(f"{path}: its lines end in CR alone", "save it with LF or CRLF line ends")
    return itertools.chain(first, lines)


def are_mostly_tabbed(lines: Iterable[str]) -> bool:
    """Whether what was given as plain text looks like tab-separated pairs."""
    counts = collections.Counter("\t" in line.strip() for line in lines if line)
    return counts[True] > counts[False]
