"""Java's .properties files."""

import re
from pathlib import Path

import javaproperties

from nmt_tf.errors import UserError
from nmt_tf.formats.catalogues.base import Catalogue
from nmt_tf.formats.decoding import is_utf_8
from nmt_tf.formats.dialects.java import MESSAGE_FORMAT
from nmt_tf.formats.edits import Edit
from nmt_tf.formats.text_file import TextFile

# javaproperties' own parser reads a value again for each line that continues it.
_LINE = re.compile(r"[ \t\f]*+(?:[#!][^\r\n]*|(?P<entry>(?:[^\\\r\n]++|\\(?:\r\n|.|\Z))++))?", re.DOTALL)
_CONTINUATION = r"\\(?:\r\n?|\n|\Z)[ \t\f]*+"
_JOINT = rf"(?:[ \t\f]|{_CONTINUATION})*+"
_ENTRY = re.compile(rf"(?P<key>(?:{_CONTINUATION}|\\.|[^\\=: \t\f])*+){_JOINT}[=:]?{_JOINT}(?P<value>.*)", re.DOTALL)
_ARGUMENT = re.compile(r"\{\d+[,}]")  # which makes it a pattern for MessageFormat, where an apostrophe is doubled


class JavaCatalogue(Catalogue):
    dialects = (MESSAGE_FORMAT,)

    def _decoded(self, path: Path, content: bytes) -> TextFile:
        """Java reads a bundle that is not UTF-8 as ISO 8859-1."""
        return TextFile(path, content, "utf-8" if is_utf_8(content) else "latin-1")

    def _read(self) -> None:
        for line in _LINE.finditer(self.file.text):
            if not (line["entry"] and _joined(line["entry"])):
                continue
            entry = _ENTRY.match(self.file.text, *line.span("entry"))
            assert entry
            try:
                name, value = (javaproperties.unescape(_joined(raw)) for raw in entry.groups())
            except javaproperties.InvalidUEscapeError as error:
                where = f"{self.file.path}, line {self.file.line_at(entry.start())}"
                raise UserError(f"{where}: {error}", "mend it") from None
            self._add_member((name,), *entry.span(), not value)
            self._add_string((name,), value, *entry.span("value"), _literal)

    def unescaped(self, text: str) -> str:
        return text.replace("''", "'") if _ARGUMENT.search(text) else text

    def addition(self, parent: tuple[str | int, ...], members: list[str]) -> Edit:
        edit = super().addition(parent, members)
        is_open = self.file.text.rstrip("\r\n").endswith("\\")  # its last line would take in the next
        return edit._replace(text=self.file.line_end + edit.text) if is_open else edit

    def encoded(self, text: str) -> bytes:
        """A file in ASCII stays so, as every version of Java reads escapes."""
        if self.file.encoded(self.file.text).isascii():
            return self.file.encoded(re.sub(r"[^\x00-\x7f]+", lambda found: javaproperties.escape(found[0]), text))
        if self.file.codec == "latin-1":
            return self.file.encoded(re.sub(r"[^\x00-\xff]+", lambda found: javaproperties.escape(found[0]), text))
        return self.file.encoded(text)


def _joined(raw: str) -> str:
    return re.sub(rf"{_CONTINUATION}|(\\.)", r"\1", raw)


def _literal(text: str) -> str:
    literal = javaproperties.join_key_value("", text, separator="", ensure_ascii=False)
    return re.sub(r"\\(.)", lambda found: found[1] if found.start() and found[1] in ":=#!" else found[0], literal)
