"""Bytes to text. A file is UTF-8, unless its first bytes or its format's own rules say otherwise."""

import codecs
from pathlib import Path

from nmt_tf.errors import UserError

_WIDE = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")


def decode(content: bytes, name: Path | str, codec: str = "utf-8", errors: str = "strict", first_line: int = 1) -> str:
    """`content` begins at `first_line` of the file `name`, which a refusal names."""
    try:
        return content.decode(codec, errors)
    except UnicodeError as error:
        line = first_line + content.count(b"\n", 0, getattr(error, "start", 0))
        raise UserError(f"{name}, line {line}: not {codec.upper()}", "save or convert the text as UTF-8") from None


def declared_codec(path: Path, charset: str) -> str:
    """Python's name for the charset that a file declares."""
    try:
        "".encode(charset)  # which refuses a codec that is not for text, such as hex
    except (LookupError, UnicodeError):
        raise UserError(f"{path}: its charset, {charset}, is not known", "save it as UTF-8") from None
    return codecs.lookup(charset).name


def wide_codec(start: bytes) -> str:
    """The kind of UTF-16 or UTF-32 that a byte order mark or XML's first < shows; "" for other encodings."""
    return next((codec for codec in _WIDE if start.startswith(("\ufeff".encode(codec), "<".encode(codec)))), "")


def is_utf_8_beyond_ascii(content: bytes) -> bool:
    """Editors save a file as UTF-8 and leave its declaration as it was. No other charset's text is likely to pass."""
    return not content.isascii() and is_utf_8(content)


def is_utf_8(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content
