"""Translating a catalogue: all of it, or only the strings that its translation lacks."""

import collections
import dataclasses
from collections.abc import Collection, Iterator

from nmt_tf.errors import UserError
from nmt_tf.formats.catalogues.base import Catalogue, Key
from nmt_tf.formats.catalogues.calendar_names import calendar_name
from nmt_tf.formats.catalogues.plurals import is_dispensable, other_form, plural_edits
from nmt_tf.formats.catalogues.settings import is_setting
from nmt_tf.formats.dialects.grammar import Syntax
from nmt_tf.formats.dialects.no_prose import NO_PROSE
from nmt_tf.formats.dialects.picking import Picker
from nmt_tf.formats.edits import Edit, edited, edited_part
from nmt_tf.formats.text_file import LINE_END


class FillableCatalogue:
    """Gives the source with its strings translated; or `target`, if there is one, with what it lacks added."""

    def __init__(
        self, source: Catalogue, target: Catalogue | None, is_in_place: bool = False, outdated: Collection[Key] = ()
    ) -> None:
        """`is_in_place` says that the result will replace the source, so nothing may be left out of it.

        The target's `outdated` strings and lists are written anew.
        """
        lines = {string.key: string.line for string in source.strings}
        self._picker = Picker([string.text for string in source.strings], source.dialects)
        source = _edited(source, [*plural_edits(source), *(() if target or is_in_place else source.omissions())])
        self._source, self._target, self._outdated = source, target, outdated
        wanted = ((string, self._missing_from(string.key)) for string in source.strings if string.text.strip())
        self._strings = [(string, missing) for string, missing in wanted if missing is not None]
        self.texts = [string.text for string, _ in self._strings]
        self.keys = [string.key for string, _ in self._strings]
        self.lines = [lines.get(string.key) or lines.get(other_form(string.key), 1) for string, _ in self._strings]
        self._filled: set[int] = set()
        self._edits = list(source.language_edits)

    def _missing_from(self, key: Key) -> Key | None:
        """The outermost key on the way to `key` that the target lacks or leaves empty. None if the target has it."""
        if not (target := self._target):
            return ()
        for own in (key[: length + 1] for length in range(len(key))):
            if own in target.members:
                if target.members[own].is_empty or own in self._outdated:
                    return own
                continue
            siblings, name = target.children[own[:-1]], own[-1]
            if not siblings:  # the target has a string here, where the source has a group
                return None if own[:-1] else own
            # The target may have a shorter list, or fewer plural forms, by design.
            if isinstance(name, int) or isinstance(siblings[0][-1], int) or name in target.inherited[own[:-1]]:
                return None
            return None if is_dispensable(own, target) else own
        return None

    def syntax(self, number: int) -> Syntax:
        string, _ = self._strings[number]
        if name := calendar_name(string.key, string.text, self._source.languages):
            return [dataclasses.replace(NO_PROSE, translation=name)]
        return [NO_PROSE] if is_setting(string.key, string.text) else self._picker.syntax_of(string.text)

    def fill(self, number: int, translation: str, note: str = "") -> str:
        string, _ = self._strings[number]
        if translation != string.text:
            if (literal := string.literal(translation)) is None:
                return "the translation does not have the source's markup; translate it by hand"
            self._edits.append(Edit(string.start, string.end, literal))
        self._filled.add(number)
        return ""

    def to_bytes(self) -> bytes:
        source, target = self._source, self._target
        if not target:
            return source.encoded(edited(source.file.text, self._edits))
        content = target.encoded(edited(target.file.text, self._edits_of(target)))
        self._check(target, content)
        return content

    def _edits_of(self, target: Catalogue) -> Iterator[Edit]:
        source, edits = self._source, sorted(self._edits)
        added: dict[Key, list[str]] = collections.defaultdict(list)
        # An outdated string goes even if it has no new translation.
        written = (
            key for number, (_, key) in enumerate(self._strings) if number in self._filled or key in self._outdated
        )
        for key in dict.fromkeys(written):
            start, end, _ = source.members[key]
            first, *lines = LINE_END.split(edited_part(source.file.text, start, end, edits))
            old, new = source.indent_in(key[:-1]), target.indent_in(key[:-1])
            lines = [new + line.removeprefix(old) if line and line.startswith(old) else line for line in lines]
            member = target.file.line_end.join([first, *lines])
            if key in target.members:
                yield Edit(target.members[key].start, target.members[key].end, member)
            else:
                added[key[:-1]].append(member)
        yield from target.declarations(source) if self._filled else ()
        # Two groups may end at one place, and the inner one must be added to first.
        yield from (target.addition(parent, added[parent]) for parent in sorted(added, key=len, reverse=True))

    def _check(self, target: Catalogue, content: bytes) -> None:
        """YAML can be laid out in ways that do not mix, and people's translations must not suffer for that."""
        cause = ""
        try:
            strings = type(target)(target.file.path, content, target.languages).strings
        except UserError as error:
            strings, cause = [], f" ({error.cause.partition(': ')[2]})"
        found = {string.key: string.text for string in strings}
        old = {string.key: string.text for string in target.strings if string.text.strip()}
        old = {
            key: text
            for key, text in old.items()
            if not any(key[:end] in self._outdated for end in range(len(key) + 1))
        }
        if not (old.items() <= found.items() and all(self._strings[n][0].key in found for n in self._filled)):
            raise UserError(
                f"{target.file.path}: the missing strings do not fit its layout{cause}",
                f"lay it out as {self._source.file.path} is, or give another --output",
            )


def for_target(source: Catalogue) -> Catalogue:
    """With the plural forms of the target language."""
    return _edited(source, list(plural_edits(source)))


def _edited(catalogue: Catalogue, edits: list[Edit]) -> Catalogue:
    if not edits:
        return catalogue
    content = catalogue.encoded(edited(catalogue.file.text, edits))
    return type(catalogue)(catalogue.file.path, content, catalogue.languages)
