"""A gettext catalogue's messages and header, from a PO or an MO file."""

import codecs
import logging
import re
import struct
from pathlib import Path
from typing import NamedTuple

import polib

from nmt_tf.errors import UserError
from nmt_tf.formats.decoding import decode, is_utf_8_beyond_ascii
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.gettext.syntax import Block, blocks, value_of
from nmt_tf.formats.kinds import refuse_binary
from nmt_tf.formats.text_file import read_whole

_log = logging.getLogger(__name__)
_MAX_BYTES = 100_000_000  # the whole file is held in memory
_ASCII = b'\n\r\t #"+-~[]_:;= msgid \\n'


class Message(NamedTuple):
    line: int
    source: str
    plural: str | None
    targets: list[str]  # one for each plural form
    is_fuzzy: bool = False
    is_obsolete: bool = False
    context: str | None = None


class Catalog(NamedTuple):
    header: dict[str, str]  # by lower-case names
    messages: list[Message]

    @property
    def languages(self) -> Languages:
        """Without a modifier, as in ca@valencia, but for that of sr@latin, which names a script."""
        stated = (self.header.get(name, "").replace("@latin", "_Latn") for name in ("x-source-language", "language"))
        source, target = (language.partition("@")[0] for language in stated)
        return "" if source == "C" else source, target


class PoFile:
    """`blocks` has the written form of each message of `catalog`, with its places in `text`."""

    def __init__(self, path: Path) -> None:
        self.path, self.content = path, _content(path)
        self.bom = codecs.BOM_UTF8 if self.content.startswith(codecs.BOM_UTF8) else b""
        data = self.content[len(self.bom) :]
        self.line_end = found[0].decode() if (found := re.search(rb"\r?\n", data) or re.search(rb"\r", data)) else "\n"
        if self.line_end == "\r":  # or the first comment would run to the end of the file
            data = data.replace(b"\r", b"\n")
        self.stated_charset = _stated_charset(path, data)
        self.charset = _charset(path, self.content, self.stated_charset)
        self.text = decode(data, path, self.charset, "surrogateescape")  # a comment may hold any bytes
        written = list(blocks(path, self.text))
        self.header_block = next((block for block in written if block.is_header), None)
        self.blocks = [block for block in written if not block.is_header]
        header = self._message(self.header_block).targets[0] if self.header_block else ""
        fields = (line.partition(":") for line in header.split("\n"))
        self.catalog = Catalog(
            {name.strip().lower(): value.strip() for name, colon, value in fields if colon},
            list(map(self._message, self.blocks)),
        )

    def _message(self, block: Block) -> Message:
        values = {name: value_of(self.path, field.strings, self.charset) for name, field in block.fields.items()}
        flags = block.flag_comments[-1].text[2:] if block.flag_comments else ""  # msgfmt heeds only the last line
        return Message(
            block.fields["msgid"].keyword.line,
            values["msgid"],
            values.get("msgid_plural"),
            [value for name, value in values.items() if name.startswith("msgstr")],
            "fuzzy" in re.split(r"[,\s]", flags),
            block.first.is_obsolete,
            values.get("msgctxt"),
        )

    def warn_of_wrong_charset(self) -> None:
        if self.stated_charset not in ("CHARSET", "") and _codec(self.stated_charset) != self.charset:
            _log.warning("%s is read as UTF-8, although its header says %s.", self.path, self.stated_charset)


def _content(path: Path) -> bytes:
    content = read_whole(path, _MAX_BYTES)
    refuse_binary(str(path), content)
    if b"\0" in content:
        line = 1 + content.count(b"\n", 0, content.index(b"\0"))
        raise UserError(f"{path}, line {line}: holds a NUL byte, as UTF-16 does", "save it as plain UTF-8")
    return content


def _stated_charset(path: Path, data: bytes) -> str:
    header = next((block for block in blocks(path, data.decode("utf-8", "replace")) if block.is_header), None)
    text = "".join(string.text[1:-1] for string in header.translations[0].strings) if header else ""
    return found[1] if (found := re.search(r"charset=\s*([\w.:-]+)", text, re.ASCII | re.IGNORECASE)) else ""


def _charset(path: Path, content: bytes, stated: str) -> str:
    if stated in ("CHARSET", "") or is_utf_8_beyond_ascii(content):
        return "utf-8"
    if not (_codec(stated) or content.isascii()):
        raise UserError(f"{path}: its charset, {stated}, is unknown", "correct its Content-Type")
    return _codec(stated) or "utf-8"


def _codec(charset: str) -> str:
    """Python's name for it; "" if it is none in which a PO file can be written."""
    try:
        return codecs.lookup(charset).name if _ASCII.decode(charset) == _ASCII.decode() else ""
    except (LookupError, UnicodeError):
        return ""


def open_compiled(path: Path) -> Catalog:
    """An MO file has no lines, so its messages are numbered instead."""
    path.open("rb").close()  # polib would take the name of a missing file for its content
    try:
        compiled = polib.mofile(str(path))
    except (OSError, ValueError, LookupError, struct.error) as error:
        raise UserError(f"{path}: not a whole .mo file ({error})", "compile it again with msgfmt") from None
    messages = [
        Message(
            number,
            entry.msgid,
            entry.msgid_plural or None,
            [*entry.msgstr_plural.values()] or [entry.msgstr],
            context=entry.msgctxt,
        )
        for number, entry in enumerate(compiled, 1)
    ]
    return Catalog({name.lower(): value for name, value in compiled.metadata.items()}, messages)
