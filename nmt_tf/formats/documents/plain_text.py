"""Plain text as a document whose blocks are its lines."""

import re
from collections.abc import Iterator
from pathlib import Path

from nmt_tf.formats.documents.passages import on_one_line
from nmt_tf.formats.documents.pieces import Span, TextDocument
from nmt_tf.formats.edits import Edit
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.text_file import TextFile, read_whole


class PlainText(TextDocument):
    _FIRST_LEAD = "\n"

    def __init__(self, path: Path, languages: Languages) -> None:
        super().__init__()
        self._file = TextFile(path, read_whole(path))
        self._found = [line for line in re.finditer(r"[^\r\n]+", self._file.text) if line[0].strip()]
        self.texts = [line[0] for line in self._found]
        self.lines = [self._file.line_at(line.start()) for line in self._found]
        self._translations: dict[int, str] = {}

    def fill(self, number: int, translation: str, note: str = "") -> str:
        self._translations[number] = on_one_line(translation)
        return ""

    def _spans(self) -> Iterator[Span]:
        return (Span(*line.span(), [number]) for number, line in enumerate(self._found))

    def _edits(self) -> Iterator[Edit]:
        return (Edit(*self._found[number].span(), text) for number, text in self._translations.items())
