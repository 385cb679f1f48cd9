"""Updating a PO or XLIFF file, or Xcode's catalogue. These hold their source, so they need no record of it."""

import contextlib
import difflib
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.formats import format_of
from nmt_tf.formats.direction import OtherLanguages
from nmt_tf.formats.entries import Entry, Languages, Merged, ReadOptions, Reason
from nmt_tf.formats.gettext.filling import FillablePo
from nmt_tf.formats.gettext.merging import as_template
from nmt_tf.formats.gettext.po import PO
from nmt_tf.formats.updating.base import Outcome, Pair, Result, Update
from nmt_tf.formats.updating.history import is_copy
from nmt_tf.formats.updating.record import Author, Record
from nmt_tf.formats.updating.target import Target

_MOST_COMPARISONS = 100_000


class BilingualUpdate(Update):
    def __init__(self, source: Path, target: Target, languages: Languages) -> None:
        super().__init__()
        is_po = format_of(source.name) is PO
        template = as_template(source, languages) if is_po and not target.is_in_place else None
        with _saved(template, source, source.name.removesuffix(".gz")) as path:
            self._open(path, target, languages)

    def _open(self, source: Path, target: Target, languages: Languages) -> None:
        format = format_of(source.name)
        assert format and format.open_for_filling and format.merge
        self._output = target
        self._lines: dict[str, int] | None = None  # of the template's texts
        merged = Merged(None)
        self.file = format.open_for_filling(source, languages)
        if target.existing:
            self._lines = dict(zip(self.file.texts[::-1], self.file.lines[::-1], strict=True))
            merged = format.merge(source, target.existing)
        with _saved(merged.content, target.existing or source, source.name.removesuffix(".gz")) as path:
            if target.existing:
                self.file = format.open_for_filling(path, languages)
            self.wanted = list(range(len(self.file.texts)))
            with contextlib.suppress(OtherLanguages):  # Xcode's file does not have the language yet
                self._report_kept(format.read(path, ReadOptions(*languages)))
        if isinstance(self.file, FillablePo):
            self.old_pairs, self.product = self.file.old_pairs, self.file.product
            self.confirmed = [Pair(*own) for own in self.file.confirmed()]
        self._doubt_copies()
        self._report_merge(merged)
        self._guesses = list(self._replaced_guesses())
        self.outcomes += (outcome for _, outcome in self._guesses)
        is_new = not (target.existing or target.is_in_place)
        self.is_pending = bool(self.wanted) or merged.content is not None or is_new

    def line(self, number: int) -> int:
        return self.file.lines[number] if self._lines is None else self._lines.get(self.file.texts[number], 0)

    def context(self, number: int) -> str:
        return self.file.context(number) if isinstance(self.file, FillablePo) else ""

    def _report_kept(self, entries: Iterator[Entry]) -> None:
        open_texts = set(zip(self.file.lines, self.file.texts, strict=True))
        for entry in entries:
            if entry.reason not in (Reason.NONE, Reason.FUZZY) or (entry.line, entry.source) in open_texts:
                continue
            line = entry.line if self._lines is None else self._lines.get(entry.source, 0)
            note = "a draft that awaits review" if entry.reason == Reason.FUZZY else ""
            self.outcomes.append(Outcome("kept", line, entry.source, entry.target, note))
            if not note:
                self.confirmed.append(Pair(entry.source, entry.target))

    def _doubt_copies(self) -> None:
        """As `msgen` makes them. The file says that they are translations, so they stay."""
        copies = [own for own in self.outcomes if own.source == own.target and not own.note]
        if is_copy(copies, len(self.outcomes) + len(self.wanted)):
            note = "a copy of its source, like most of the file; empty it to have it translated"
            self.outcomes = [own._replace(note=note) if own.source == own.target else own for own in self.outcomes]
            self.confirmed = [own for own in self.confirmed if own.source != own.target]

    def _replaced_guesses(self) -> Iterator[tuple[list[int], Outcome]]:
        """Each with the texts that replace it."""
        note = "msgmerge's guess was replaced; the file keeps it in a comment"
        for numbers, source, forms in self.file.guesses() if isinstance(self.file, FillablePo) else ():
            for text in filter(None, forms):
                yield numbers, Outcome("obsolete", self.line(numbers[0]), source, text, note)

    def _report_merge(self, merged: Merged) -> None:
        for entry in merged.displaced:
            self._retire(entry.source, entry.target, Author.PERSON, entry.line, self._output.record_path)
        for entry in merged.conflicts:
            note = "the output has another translation, which stays"
            self.outcomes.append(Outcome("obsolete", entry.line, entry.source, entry.target, note))
        confirmed = {entry.source: entry.target for entry in merged.obsolete if entry.reason == Reason.NONE}
        for entry in merged.obsolete:
            note = "its source changed or went; the file keeps it as obsolete" if entry.reason == Reason.NONE else ""
            self.outcomes.append(Outcome("obsolete", 0, entry.source, entry.target, note))
        if len(confirmed) * len(self.wanted) <= _MOST_COMPARISONS:
            for number in set(self.wanted) - self.old_pairs.keys():
                for old in difflib.get_close_matches(self.file.texts[number], confirmed, 1):
                    self.old_pairs[number] = old, confirmed[old]

    def result(self, refused: Collection[int]) -> Result:
        staying = {own for numbers, own in self._guesses if all(number in refused for number in numbers)}
        self.outcomes = [own for own in self.outcomes if own not in staying]
        displaced = [*self._output.record.displaced, *self._displaced]
        return Result(self.file.to_bytes(), Record(displaced=displaced) if self._displaced else None)


@contextlib.contextmanager
def _saved(content: bytes | None, path: Path, name: str) -> Iterator[Path]:
    """A file with `content`, whose errors name `path`; or that file itself, if there is no content."""
    if content is None:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        (saved := Path(folder, name)).write_bytes(content)
        try:
            yield saved
        except UserError as error:
            raise UserError(error.cause.replace(str(saved), str(path)), error.remedy) from None
