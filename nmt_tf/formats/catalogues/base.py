"""What every format of catalogue gives: its strings, and where each key stands in the file."""

import abc
import collections
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import ClassVar, NamedTuple

from nmt_tf.errors import UserError
from nmt_tf.formats.dialects.grammar import Syntax
from nmt_tf.formats.edits import Edit, insertion
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.text_file import TextFile

Key = tuple[str | int, ...]  # from the outermost name inwards; an item of a list has its number


class String(NamedTuple):
    key: Key
    text: str
    line: int
    start: int  # of the literal in the file's text
    end: int
    literal: Callable[[str], str | None]  # writes a translation in its place; None if it has lost its markup


class Member(NamedTuple):
    """A key with its value, which may be a string, or hold further members."""

    start: int
    end: int
    is_empty: bool  # as "", null and {} are


class Catalogue(abc.ABC):
    HAS_PLURALS: ClassVar[bool] = False  # as keys for CLDR's categories
    TAKES_ZERO_IN_ANY_LANGUAGE: ClassVar[bool] = True
    dialects: Syntax = ()  # that this kind of file has

    def __init__(self, path: Path, content: bytes, languages: Languages) -> None:
        self.file, self.languages = self._decoded(path, content), languages
        self.strings: list[String] = []  # those to translate, in the file's order
        self.members: dict[Key, Member] = {}
        self.children: dict[Key, list[Key]] = collections.defaultdict(list)
        self.language_edits: list[Edit] = []  # which make the file name the target language in place of the source's
        self.inherited: dict[Key, set[str | int]] = collections.defaultdict(set)  # names that a group has from another
        self._read()

    def _decoded(self, path: Path, content: bytes) -> TextFile:
        return TextFile(path, content)

    @abc.abstractmethod
    def _read(self) -> None: ...

    def _add_member(self, key: Key, start: int, end: int, is_empty: bool) -> None:
        self.members[key] = Member(start, end, is_empty)
        self.children[key[:-1]].append(key)

    def _add_string(self, key: Key, text: str, start: int, end: int, literal: Callable[[str], str | None]) -> None:
        line = self.file.line_at(start)
        if re.search("[\ud800-\udfff]", text):
            raise UserError(f"{self.file.path}, line {line}: half of a surrogate pair", "mend or remove that escape")
        self.strings.append(String(key, text, line, start, end, literal))

    def indent_in(self, parent: Key) -> str:
        """Of a member that is added to `parent`."""
        siblings = self.children[parent]
        return self.file.indent_at(self.members[siblings[-1]].start) or "" if siblings else ""

    def addition(self, parent: Key, members: list[str]) -> Edit:
        """Adds `members`, each a key with its value, at the end of `parent`. By default that is the end of the file."""
        text, line_end = self.file.text, self.file.line_end
        opening = "" if text.endswith(("\n", "\r")) or not text else line_end
        return insertion(len(text), opening + "".join(member + line_end for member in members))

    def comma(self, parent: Key) -> str:
        """What divides the members of `parent`, besides spaces."""
        return ""

    def gap_before(self, key: Key) -> str:
        """What would stand between that member and a new one before it."""
        indent = self.file.indent_at(self.members[key].start)
        return self.comma(key[:-1]) + (" " if indent is None else self.file.line_end + indent)

    def removal(self, key: Key, sibling: Key | None = None) -> Edit:
        """Of the member, and of its gap on the side of a `sibling` that stays. By default that is the gap before it."""
        (start, end, _), text, gap = self.members[key], self.file.text, " \t\r\n" + self.comma(key[:-1])
        if sibling and start < self.members[sibling].start:
            while text[end] in gap:
                end += 1
        else:
            while text[start - 1] in gap:
                start -= 1
        return Edit(start, end, "")

    def omissions(self) -> Iterable[Edit]:
        """Remove what belongs only in the source language's file."""
        return ()

    def unescaped(self, text: str) -> str:
        """One of its strings, as a model is trained on it."""
        return text

    def declarations(self, source: "Catalogue") -> list[Edit]:
        """What this file must declare before it can hold members of `source`."""
        return []

    def encoded(self, text: str) -> bytes:
        return self.file.encoded(text)
