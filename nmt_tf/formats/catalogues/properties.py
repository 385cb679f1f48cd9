"""Java's .properties files."""

import functools
import re
from pathlib import Path

import javaproperties

from nmt_tf.errors import UserError
from nmt_tf.formats.catalogues.base import Catalogue
from nmt_tf.formats.decoding import is_utf_8
from nmt_tf.formats.directives import with_java_quoting
from nmt_tf.formats.edits import Edit
from nmt_tf.formats.text_file import TextFile

_JOINT = r"(?:[ \t\f]|\\(?:\r\n?|\n))*"
_KEY = re.compile(rf"[ \t\f]*(?:\\(?:\r\n?|\n)[ \t\f]*|\\.|[^\\=: \t\f])*{_JOINT}[=:]?{_JOINT}")
_ARGUMENT = re.compile(r"\{\d+[,}]")  # which makes it a pattern for MessageFormat, where an apostrophe is doubled


class JavaCatalogue(Catalogue):
    def _decoded(self, path: Path, content: bytes) -> TextFile:
        """Java reads a bundle that is not UTF-8 as ISO 8859-1."""
        return TextFile(path, content, "utf-8" if is_utf_8(content) else "latin-1")

    def _read(self) -> None:
        start = 0
        try:
            for item in javaproperties.parse(self.file.text):
                raw = item.source.rstrip("\r\n")
                if isinstance(item, javaproperties.KeyValue) and (key := _KEY.match(raw)):
                    end = start + len(raw)
                    self._add_member((item.key,), start + len(raw) - len(raw.lstrip()), end, not item.value)
                    is_pattern = bool(_ARGUMENT.search(item.value))
                    text = item.value.replace("''", "'") if is_pattern else item.value
                    literal = functools.partial(_literal, item.value if is_pattern else "")
                    self._add_string((item.key,), text, start + key.end(), end, literal)
                start += len(item.source)
        except javaproperties.InvalidUEscapeError as error:
            raise UserError(f"{self.file.path}, line {self.file.line_at(start)}: {error}", "mend it") from None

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


def _literal(pattern: str, text: str) -> str | None:
    """`pattern` is the source, if MessageFormat reads it."""
    if re.search("'[{}]", pattern.replace("''", "")):  # it quotes a brace, so its apostrophes must stay as they are
        if text.count("'") != pattern.count("'"):
            return None
    elif pattern:
        text = with_java_quoting(text)
    literal = javaproperties.join_key_value("", text, separator="", ensure_ascii=False)
    return re.sub(r"\\(.)", lambda found: found[1] if found.start() and found[1] in ":=#!" else found[0], literal)
