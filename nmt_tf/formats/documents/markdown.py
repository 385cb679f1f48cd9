"""Markdown, with the dialects of site generators. Only paragraphs, headings, cells and titles are written anew."""

import bisect
import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nmt_tf.formats.documents.anchors import anchors
from nmt_tf.formats.documents.front_matter import FrontMatter
from nmt_tf.formats.documents.html import HtmlText
from nmt_tf.formats.documents.markdown_blocks import Block, Kind
from nmt_tf.formats.documents.markdown_rules import blocks_of
from nmt_tf.formats.documents.markdown_text import MarkdownText, Page
from nmt_tf.formats.documents.passages import Passage, Passages, has_letter
from nmt_tf.formats.documents.pieces import Span, TextDocument
from nmt_tf.formats.documents.site_tags import ELEMENT
from nmt_tf.formats.documents.sites import site_of
from nmt_tf.formats.edits import Edit
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.text_file import LINE_END, TextFile, read_whole


class _Reading(NamedTuple):
    block: Block
    passages: Passages
    text: MarkdownText | HtmlText


class MarkdownDocument(TextDocument):
    """A table may have a million cells, so a block is read again when its passage is wanted, and then let go."""

    _BETWEEN_PIECES = re.compile(r"((?<!\)=)(?<!\)=\r)[\r\n]+)")  # a MyST label belongs to its heading

    def __init__(self, path: Path, languages: Languages) -> None:
        super().__init__()
        self._file = TextFile(path, read_whole(path))
        self._text = text = LINE_END.sub("\n", self._file.text).replace("\0", "\ufffd")
        self._page = Page(path, languages, site_of(path, text), {})
        self._matter = FrontMatter(self, text, self._page)
        self._titles = len(self.texts)  # whose passages come first
        blanked = re.sub(".", " ", text[: self._matter.end]) + text[self._matter.end :]
        self._blocks = blocks_of(path, blanked, self._page.site, self._page.references)
        self._block_of_text: list[Block] = []
        self._readings: dict[int, _Reading] = {}  # by the number of the block's first passage
        for block in self._blocks:
            if has_letter(block.content):
                passages = self._read(block).passages
                self._block_of_text += [block] * len(passages.texts)
                self.texts += passages.texts
                self.lines += passages.lines

    def _read(self, block: Block) -> _Reading:
        passages, page = Passages(), self._page
        if block.kind == Kind.HTML:
            return _Reading(block, passages, HtmlText(passages, block.content, page.path, block.line, page.languages))
        return _Reading(block, passages, MarkdownText(passages, block, page))

    def passage(self, number: int) -> Passage:
        if number < self._titles:
            return super().passage(number)
        block = self._block_of_text[number - self._titles]
        first = self._titles + bisect.bisect_left(self._block_of_text, block.start, key=lambda own: own.start)
        if first not in self._readings:
            self._readings[first] = self._read(block)
        return self._readings[first].passages.passage(number - first)

    def fill(self, number: int, translation: str, note: str = "") -> str:
        is_in_grid = number >= self._titles and self._block_of_text[number - self._titles].kind == Kind.GRID
        if is_in_grid and translation != self.texts[number]:
            return "a cell of a grid table cannot change its width; write the table with | alone"
        error = super().fill(number, translation)
        if (reading := self._readings.get(number)) and len(reading.passages.texts) == 1:
            _write(self._readings.pop(number))
        return error

    @functools.cached_property
    def _shortened(self) -> list[int]:
        return [found.start() - count for count, found in enumerate(re.finditer("\r\n", self._file.text))]

    def _in_file(self, start: int, end: int) -> tuple[int, int]:
        """From places in the text whose lines end in LF."""
        return start + bisect.bisect_left(self._shortened, start), end + bisect.bisect_left(self._shortened, end)

    def _spans(self) -> Iterator[Span]:
        for span in self._matter.spans:
            yield Span(*self._in_file(span.start, span.end), span.numbers, span.kind)
        numbers = range(self._titles, len(self.texts))
        for _, run in itertools.groupby(numbers, lambda number: self._block_of_text[number - self._titles].start):
            own = list(run)
            block = self._block_of_text[own[0] - self._titles]
            yield Span(*self._in_file(block.start, block.start + block.length), own, block.kind.name + block.ends_at)

    def _edits(self) -> Iterator[Edit]:
        for reading in self._readings.values():
            _write(reading)
        for start, end, text in self._edits_with_line_feeds():
            yield Edit(*self._in_file(start, end), text.replace("\n", self._file.line_end))

    def _edits_with_line_feeds(self) -> Iterator[Edit]:
        yield from self._matter.edits()
        headings = anchors([block for block in self._blocks if block.kind == Kind.HEADING], self._text, self._page)
        for block in self._blocks:
            label, written = headings.get(block.start, (None, block.written))
            if label:
                yield label
            if written:
                first, *others = written.split("\n")
                lines = (block.prefix + line if line else block.prefix.rstrip() for line in others)
                yield Edit(block.start, block.start + block.length, "\n".join([first, *lines]))


def _write(reading: _Reading) -> None:
    block, _, text = reading
    if text.is_changed:
        block.written = text.written()
    if block.kind == Kind.HTML and re.match(rf"{ELEMENT}[ \t]*\n", block.content):
        block.written = re.sub(rf"^({ELEMENT}) ?(?=\S)", "\\1\n", block.written)  # or it might begin a paragraph
