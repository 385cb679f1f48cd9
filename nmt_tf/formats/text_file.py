"""A file that is read whole, and written back in its own encoding."""

import bisect
import codecs
import functools
import re
from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.formats.compression import open_bytes
from nmt_tf.formats.decoding import decode, wide_codec
from nmt_tf.formats.kinds import refuse_binary

MAX_BYTES = 20_000_000
MAX_DEPTH = 100
LINE_END = re.compile(r"\r\n?|\n")


def read_whole(path: Path, limit: int = MAX_BYTES) -> bytes:
    with open_bytes(path) as stream:
        content = stream.read(limit + 1)
    if len(content) > limit:
        raise UserError(f"{path}: over {limit // 10**6} MB", "split it")
    return content


def too_deep(path: Path, line: int = 0) -> UserError:
    where = f"{path}, line {line}" if line else path
    return UserError(f"{where}: nested over {MAX_DEPTH} deep", "flatten it")


class TextFile:
    """`text` has the file's own line ends, and no byte order mark."""

    def __init__(self, path: Path, content: bytes, codec: str = "utf-8") -> None:
        """`codec` counts unless the file begins as UTF-16 or with a byte order mark."""
        refuse_binary(str(path), content)
        self.path = path
        self.codec = wide_codec(content) or ("utf-8" if content.startswith(codecs.BOM_UTF8) else codec)
        text = decode(content, path, self.codec)
        self.text = text.removeprefix("\ufeff")
        self._bom = text[: len(text) - len(self.text)]
        self.line_end = found[0] if (found := LINE_END.search(text)) else "\n"

    @functools.cached_property
    def line_starts(self) -> list[int]:
        return [0, *(found.end() for found in LINE_END.finditer(self.text))]

    def line_at(self, place: int) -> int:
        return bisect.bisect(self.line_starts, place)

    def column_at(self, place: int) -> int:
        return place - self.line_starts[self.line_at(place) - 1]

    def indent_at(self, place: int) -> str | None:
        """The spaces between the start of its line and `place`; None if there is more than that."""
        column = self.column_at(place)
        return None if column > 1000 or self.text[place - column : place].strip() else self.text[place - column : place]

    def encoded(self, text: str, errors: str = "strict") -> bytes:
        return (self._bom + text).encode(self.codec, errors)
