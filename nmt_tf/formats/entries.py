"""What every format's module gives and takes."""

import dataclasses
import enum
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from nmt_tf.formats.dialects.grammar import Syntax
from nmt_tf.formats.inline_codes import Fragment
from nmt_tf.formats.languages import Languages

TextPairs = Iterable[tuple[str, str]]


class Reason(enum.IntEnum):
    """Why a pair is not trained on. A file gives the reasons up to `NOT_FOR_TRANSLATION`, and the audit the others."""

    NONE = 0
    NO_TEXT = enum.auto()
    HELD_OUT = enum.auto()
    ABOVE_THE_HEADER = enum.auto()
    EMPTY_SIDE = enum.auto()
    UNTRANSLATED = enum.auto()
    FUZZY = enum.auto()
    OBSOLETE = enum.auto()
    CONTROL_CHARACTER = enum.auto()
    NO_COUNTERPART = enum.auto()
    NOT_FOR_TRANSLATION = enum.auto()
    MISALIGNED = enum.auto()
    ONLY_SPANS = enum.auto()
    DUPLICATE = enum.auto()
    COPY_OF_THE_SOURCE = enum.auto()
    ODD_LENGTH_RATIO = enum.auto()
    WRONG_LANGUAGE = enum.auto()
    MISMATCHED_NUMBERS = enum.auto()
    IN_THE_VALIDATION_SET = enum.auto()
    IN_THE_TEST_SET = enum.auto()
    OVER_MAX_LENGTH = enum.auto()

    @property
    def text(self) -> str:
        """The reason as reports write it."""
        return self.name.lower().replace("_", " ").replace("max length", "--max_length")

    @property
    def is_dropped(self) -> bool:
        return self > Reason.HELD_OUT


class Entry(NamedTuple):
    """One pair of a file, with the line where it stands."""

    line: int
    source: str
    target: str
    reason: Reason = Reason.NONE


def memory_context(msgctxt: str | None, plural_form: int | None) -> str:
    """What tells apart a memory's entries for one source. `plural_form` is None for an entry without plurals."""
    return (msgctxt or "") + ("" if plural_form is None else f"\x04{plural_form}")  # gettext allows no EOT in a text


def split_context(context: str) -> tuple[str, int | None]:
    """The arguments of `memory_context`."""
    msgctxt, mark, form = context.rpartition("\x04")
    return (msgctxt, int(form)) if mark and form.isdecimal() else (context, None)


@dataclasses.dataclass(frozen=True)
class ReadOptions:
    source_lang: str = ""
    target_lang: str = ""
    columns: tuple[str, ...] = ()  # as the option of that name
    sheet: str = ""
    of_terms: bool = False  # the file is a glossary, in which a term may stand alone or have notes
    drop_codes: Callable[[Fragment], str] | None = None  # gives a segment's text; by default codes become tags
    tell_columns: Callable[[str], object] = lambda description: None  # is told which columns of a table were taken
    encoder: str = ""  # as the option of that name

    @property
    def languages(self) -> Languages:
        return self.source_lang, self.target_lang


class Fillable(Protocol):
    """A file that was opened to have its empty targets filled."""

    texts: list[str]  # to translate
    lines: list[int]  # where each text is in the file

    def syntax(self, number: int) -> Syntax | None:
        """The dialects of `texts[number]`, by which the translator takes it apart and checks its translation."""

    def fill(self, number: int, translation: str, note: str = "") -> str:
        """Take the translation of `texts[number]`, and a note for its reviewer. Gives "", or why it cannot be used."""

    def to_bytes(self) -> bytes: ...


class Merged(NamedTuple):
    """A translator's file, brought in step with its template."""

    content: bytes | None  # None if it is in step already
    obsolete: Sequence[Entry] = ()  # those that the file now keeps only as comments or the like
    conflicts: Sequence[Entry] = ()  # the template's own translations, where the file has others
    displaced: Sequence[Entry] = ()  # those that the file has no place for


@dataclasses.dataclass(frozen=True)
class Format:
    endings: tuple[str, ...]  # of file names, the usual one first
    read: Callable[[Path, ReadOptions], Iterator[Entry]]
    write: Callable[[Path, TextPairs, Languages], None]
    stated_languages: Callable[[Path], Languages] | None = None  # if a file has just one source and one target language
    open_for_filling: Callable[[Path, Languages], Fillable] | None = None
    merge: Callable[[Path, Path], Merged] | None = None  # a template, into the file that translates it
