"""A document as a row of pieces: its blocks, and the lines of markup between them. An update works piece by piece."""

import abc
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

from nmt_tf.formats.documents.passages import Document
from nmt_tf.formats.edits import Edit, edited, edited_part
from nmt_tf.formats.text_file import LINE_END, TextFile


class Parts(NamedTuple):
    """Each part is kept or renewed by itself, so a list can be renumbered without a new translation."""

    lead: str  # the line ends before it
    head: str  # the markup before the body, such as "2. " or "<p>"
    body: str
    tail: str


class Piece(NamedTuple):
    parts: Parts
    numbers: Sequence[int] = ()  # of the texts in its body
    kind: str = ""  # a body is fit only for a place of the same kind
    is_shared: bool = False  # its texts reach into other pieces, as a sentence runs over several cues


class Choice(NamedTuple):
    """One piece of an updated document."""

    source: int | None  # None for a piece that a person added
    target: int | None  # None for a new piece
    keeps: tuple[bool, ...]  # for each part, whether it is the target's


class Span(NamedTuple):
    """Where the body of a piece is."""

    start: int
    end: int
    numbers: Sequence[int]
    kind: str = ""
    is_shared: bool = False


class Updatable(Document):
    has_more_than_pieces = False  # so a person may have changed what no piece shows

    @abc.abstractmethod
    def pieces(self) -> list[Piece]:
        """As they were read."""

    @abc.abstractmethod
    def merged(self, target: Self | None, choices: Sequence[Choice]) -> tuple[bytes, dict[int, Parts]]:
        """The filled document, with what it keeps of `target`; and how each of its own pieces stands in that."""

    def can_keep(self, number: int | None, target: Self, other: int) -> bool:
        """Whether the target's piece `other` can stand in for this one's piece `number`, or be added to them."""
        return True


class TextDocument(Updatable):
    """A document that is one text, of which a translation edits some stretches."""

    _BETWEEN_PIECES = re.compile(r"([\r\n]+)")
    _FIRST_LEAD = "\n\n"  # for a file's first piece, once another stands before it
    _file: TextFile

    @abc.abstractmethod
    def _spans(self) -> Iterable[Span]:
        """In order."""

    @abc.abstractmethod
    def _edits(self) -> Iterable[Edit]: ...

    def _encoded(self, text: str) -> bytes:
        return self._file.encoded(text)

    def to_bytes(self) -> bytes:
        return self._encoded(edited(self._file.text, self._edits()))

    def pieces(self) -> list[Piece]:
        return list(self._cut())

    def _cut(self) -> Iterator[Piece]:
        text, done, waiting = self._file.text, 0, None
        for span in [*self._spans(), None]:
            first, *others = self._BETWEEN_PIECES.split(text[done : span.start if span else len(text)])
            lines = list(zip(others[::2], others[1::2], strict=True))  # each with its lead
            if waiting and (lines or not span):
                yield waiting._replace(parts=waiting.parts._replace(tail=first))
            else:
                yield from [waiting] if waiting else []
                lines.insert(0, ("", first))
            lead, head = lines.pop() if span else ("", "")
            yield from (Piece(Parts(own_lead, "", line, "")) for own_lead, line in lines if own_lead or line)
            if span:
                waiting = Piece(Parts(lead, head, text[span.start : span.end], ""), *span[2:])
                done = span.end

    def _translated_pieces(self) -> list[Parts]:
        """Each piece, with its translation."""
        edits, sizes = sorted(self._edits()), (len(part) for piece in self.pieces() for part in piece.parts)
        bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
        parts = [edited_part(self._file.text, start, end, edits) for start, end in bounds]
        return [Parts(*parts[start : start + 4]) for start in range(0, len(parts), 4)]

    def merged(self, target: Self | None, choices: Sequence[Choice]) -> tuple[bytes, dict[int, Parts]]:
        written = self._translated_pieces()
        if not target:
            return self._encoded("".join(itertools.chain(*written))), dict(enumerate(written))
        earlier, line_end, texts, placed = target.pieces(), target._file.line_end, list[str](), {}
        for own, other, keeps in choices:
            new = [] if own is None else [LINE_END.sub(line_end, part) for part in written[own]]
            old = () if other is None else earlier[other].parts
            parts = Parts(*((old if is_kept else new)[place] for place, is_kept in enumerate(keeps)))
            if texts and (other if keeps[0] else own) == 0 and not LINE_END.match(parts.lead):
                parts = parts._replace(lead=self._FIRST_LEAD.replace("\n", line_end) + parts.lead)
            texts += parts
            if own is not None:
                placed[own] = parts
        return target._encoded("".join(texts)), placed
