"""An HTML file, and a piece of markup that a client sends as a string."""

import re
from collections.abc import Iterator
from pathlib import Path

from nmt_tf.formats.decoding import declared_codec, is_utf_8_beyond_ascii
from nmt_tf.formats.documents.html import HtmlText
from nmt_tf.formats.documents.passages import Document
from nmt_tf.formats.documents.pieces import Span, TextDocument
from nmt_tf.formats.documents.sites import Site
from nmt_tf.formats.edits import Edit, edited
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.text_file import TextFile, read_whole

_CHARSET = re.compile(rb"""<meta[^<>]+charset\s*=\s*["']?([\w-]+)|<\?xml[^<>]+encoding=["']([\w-]+)""", re.IGNORECASE)


class MarkupString(Document):
    """`name` is for messages. In XML, a line break stays, and a brace is no template's."""

    def __init__(self, text: str, name: Path, languages: Languages, is_xml: bool = False) -> None:
        super().__init__()
        self._matter = None
        if text.startswith(("---", "+++")) and not is_xml:  # only front matter needs the parsers of Markdown and YAML
            from nmt_tf.formats.documents.front_matter import FrontMatter
            from nmt_tf.formats.documents.markdown_text import Page

            self._matter = FrontMatter(self, text, Page(name, languages, Site(), {}))
        self._head = text[: self._matter.end if self._matter else 0]
        self._html = HtmlText(self, text[len(self._head) :], name, 1 + self._head.count("\n"), languages, is_xml)

    def written(self) -> str:
        return edited(self._head, self._matter.edits() if self._matter else []) + self._html.written()

    def to_bytes(self) -> bytes:
        return self.written().encode()


class HtmlDocument(TextDocument, MarkupString):
    _BETWEEN_PIECES = re.compile(r"([\r\n]+|(?<=>)(?=<))")
    _FIRST_LEAD = "\n"

    def __init__(self, path: Path, languages: Languages) -> None:
        content = read_whole(path)
        self._declared = declared = _declared(content)
        codec = "utf-8"
        if declared and not is_utf_8_beyond_ascii(content):
            codec = _codec(path, declared)
        self._file = TextFile(path, content, codec)
        super().__init__(self._file.text, path, languages)
        is_page = b"<html" in content.lower() and not self._head
        if is_page and not declared and content.isascii() and self._file.codec == "utf-8":
            self._file.codec = "ascii"  # a browser would have to guess any other

    def _spans(self) -> Iterator[Span]:
        yield from self._matter.spans if self._matter else ()
        numbers = {passage: number for number, passage in enumerate(self._passages)}
        for start, end, passages in self._html.places():
            yield Span(len(self._head) + start, len(self._head) + end, [numbers[own] for own in passages])

    def _edits(self) -> Iterator[Edit]:
        yield from self._matter.edits() if self._matter else ()
        yield from (Edit(len(self._head) + start, len(self._head) + end, own) for start, end, own in self._html.edits())

    def _encoded(self, text: str) -> bytes:
        declared = _declared(text[:4096].encode(errors="replace"))
        if declared and declared != self._declared and not self._file.codec.startswith(("utf-16", "utf-32")):
            return text.encode(_codec(self._file.path, declared), "xmlcharrefreplace")  # an update has changed it
        return self._file.encoded(text, "xmlcharrefreplace")


def _declared(content: bytes) -> bytes:
    found = _CHARSET.search(re.sub(rb"(?s)<!--.*?-->", b"", content[:4096]))
    return found[1] or found[2] if found else b""


def _codec(path: Path, charset: bytes) -> str:
    """As browsers read the name."""
    name = declared_codec(path, charset.decode())
    return "cp1252" if name in ("iso8859-1", "ascii") else "utf-8" if name.startswith("utf") else name
