"""Lines of UTF-8 text. Only LF ends a line, so a lone CR or U+2028 cannot shift one file against another."""

import io
from collections.abc import Iterator
from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.formats.compression import open_bytes
from nmt_tf.formats.kinds import refuse_binary

MAX_CORPUS_LINE_BYTES = 1_000_000


def decode_lines(stream: io.BufferedIOBase, name: str, max_bytes: int | None = None) -> Iterator[str]:
    """The lines of `stream` as they arrive, without BOM and line ends."""
    number = 0
    try:
        while line := stream.readline(max_bytes + 1 if max_bytes else -1):
            number += 1
            if number == 1:
                refuse_binary(name, line)
            if max_bytes and len(line) > max_bytes:
                raise UserError(f"{name}, line {number}: over {max_bytes:,} bytes", "put one sentence on each line")
            yield line.decode().removeprefix("\ufeff").rstrip("\r\n")
    except UnicodeDecodeError:
        raise UserError(f"{name}, line {number}: not UTF-8", "save or convert the text as UTF-8") from None


def stream_lines(path: Path, max_bytes: int | None = None) -> Iterator[str]:
    with open_bytes(path) as stream:
        yield from decode_lines(stream, str(path), max_bytes)


def read_lines(path: Path) -> list[str]:
    """A corpus file, refused if it would be misread as UTF-8 with LF or CRLF."""
    lines = list(stream_lines(path, MAX_CORPUS_LINE_BYTES))
    if lines and "\0" in lines[0]:
        raise UserError(f"{path}, line 1: holds NUL bytes, as UTF-16 does", "save or convert the text as UTF-8")
    if len(lines) == 1 and "\r" in lines[0]:
        raise UserError(f"{path}: its lines end in CR alone", "save it with LF or CRLF line ends")
    return lines


def are_mostly_tabbed(lines: list[str]) -> bool:
    """Whether what was given as plain text looks like tab-separated pairs."""
    return 2 * sum("\t" in line.strip() for line in lines) > sum(map(bool, lines))
