"""What an update of any format gives: the texts to translate, what became of the others, and the new file."""

import abc
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from nmt_tf.formats.entries import Fillable
from nmt_tf.formats.updating.record import Author, Displaced, Record

UNVERIFIED = "unverified: nothing says which source it translates"


class Outcome(NamedTuple):
    """What became of one string or block."""

    status: str  # kept, exact, near, new, refused or obsolete
    line: int  # in the input; 0 for a text that is not there
    source: str
    target: str
    note: str = ""  # what a reviewer should check, or why the text was refused
    file: str = ""  # the input
    output: str = ""


class Pair(NamedTuple):
    source: str
    target: str
    context: str = ""


class Result(NamedTuple):
    content: bytes
    record: Record | None = None
    keeps_a_copy: bool = False  # of the file that it replaces, as a record cannot hold all that a person did there


class Update(abc.ABC):
    """Making one reads the files. The caller fills the `wanted` texts of `file`, and then takes the `result`."""

    file: Fillable

    def __init__(self) -> None:
        self.wanted: list[int] = []  # numbers of `file.texts`
        self.old_pairs: dict[int, tuple[str, str]] = {}  # for a wanted text: its earlier source and translation
        self.confirmed: list[Pair] = []  # people's translations of sources that have not changed since
        self.outcomes: list[Outcome] = []  # of all but the wanted texts
        self.product = ""  # what the file says that it belongs to, perhaps with a version
        self.is_pending = False  # whether there is anything to translate or to write
        self._displaced: list[Displaced] = []

    @abc.abstractmethod
    def result(self, refused: Collection[int]) -> Result:
        """`refused` are the wanted texts that were not filled."""

    def line(self, number: int) -> int:
        """Where that text is in the input."""
        return self.file.lines[number]

    def context(self, number: int) -> str:
        """By which a memory tells equal texts apart."""
        return ""

    def _retire(self, source: str, text: str, by: Author, line: int, record: Path | None) -> None:
        """A translation leaves the file. `line` is that of its changed source, or 0 if the source went."""
        if by in (Author.PERSON, Author.UNKNOWN) and text.strip():
            self._displaced.append(Displaced(source, text))
            note = f"its source {'changed' if line else 'went'}, so this text moves to {record and record.name}"
            self.outcomes.append(Outcome("obsolete", line, source, text, note))
        elif source and not line:
            self.outcomes.append(Outcome("obsolete", 0, source, text))
