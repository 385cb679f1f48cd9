"""Updating a translated catalogue, key by key."""

import collections
import json
import re
from collections.abc import Collection
from pathlib import Path

from nmt_tf.formats.catalogues import open_catalogue
from nmt_tf.formats.catalogues.base import Catalogue, Key
from nmt_tf.formats.catalogues.filling import FillableCatalogue, for_target
from nmt_tf.formats.catalogues.removing import without_keys
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.updating.base import UNVERIFIED, Outcome, Pair, Result, Update
from nmt_tf.formats.updating.history import History, as_untranslated, is_copy, packed
from nmt_tf.formats.updating.record import Author, Record, Unit, digest
from nmt_tf.formats.updating.target import Target

_NAMES_THE_PRODUCT = re.compile(
    r"(?i)(?:^|[ .])(?:(?:app|application|brand|ext|extension|product)[ ._-]?name|CFBundle(?:Display)?Name)\b"
)


class CatalogueUpdate(Update):
    file: FillableCatalogue

    def __init__(self, source: Path, target: Target, languages: Languages) -> None:
        super().__init__()
        self._output, self._source = target, open_catalogue(source, languages)
        self._texts = _texts(for_target(self._source))
        self._lines = {string.key: string.line for string in self._source.strings}
        names = (text for key, text in self._texts.items() if _NAMES_THE_PRODUCT.search(" ".join(map(str, key))))
        self.product = next(names, "")
        earlier = open_catalogue(target.existing, languages, like=source) if target.existing else None
        self._translations = _texts(earlier) if earlier else {}
        if self._translations and self._translations == _texts(self._source) and not target.record.units:
            earlier, self._translations = None, {}  # a copy of the source, which nobody has begun to translate
        self._units: dict[Key, Unit] = {}
        for unit in target.record.units:  # a merge may leave two lines for a key
            if unit.key and unit.source and (unit.key not in self._units or self._is_as_written(unit)):
                self._units[unit.key] = unit
        self._history = History(target.record)
        recognised = self._recognised()
        self._units |= recognised
        self._authors: dict[Key, Author] = {}  # of the strings whose translation is not the model's now
        self._stuck: list[Unit] = []  # whose source went, but which cannot be taken out of the file
        outdated, gone = self._outdated(), [key for key in self._translations if key in self._units]
        gone = [key for key in gone if key not in self._texts and _list_of(key) not in outdated]
        if earlier and gone:
            earlier = self._without(earlier, gone)
        self.file = FillableCatalogue(self._source, earlier, target.is_in_place, outdated)
        stuck = {unit.key for unit in self._stuck}
        leaving = [key for key in self._translations if _list_of(key) in outdated] + [k for k in gone if k not in stuck]
        self._reuse(leaving)
        self._report_kept({*leaving, *stuck})
        recorded = {key: unit.source[0] for key, unit in self._units.items() if key not in stuck}
        self.is_pending = bool(self.file.texts) or not earlier or recorded != self._texts or bool(recognised)

    def _recognised(self) -> dict[Key, Unit]:
        """The units of the strings that differ from the record, and yet are no person's new work."""
        record, units = self._output.record, self._units
        edited = {
            key: text
            for key, text in self._translations.items()
            if key not in units or not self._is_as_written(units[key])
        }
        sources = {(unit.key, *unit.source) for unit in (*record.units, *record.former)} | self._texts.items()
        untranslated = {key for key, text in edited.items() if (key, text) in sources}
        is_copied = bool(units) and is_copy(untranslated, len(self._translations))
        found = {}
        for key, text in edited.items():
            unit = units.get(key)
            if key in untranslated and (unit or is_copied):
                own: Unit | None = as_untranslated(unit or Unit(key, (text,)), text, is_copied)
            else:
                own = self._history.unit_of(key, text, unit)
            if own and own != unit:
                found[key] = own
        return found

    def _is_as_written(self, unit: Unit) -> bool:
        return unit.wrote == digest(self._translations.get(unit.key, ""))

    def _author(self, key: Key) -> Author:
        if not (unit := self._units.get(key)):
            return Author.UNKNOWN
        return unit.by if self._is_as_written(unit) else Author.PERSON

    def _outdated(self) -> set[Key]:
        """The strings to be written anew. An item has no key but its place, so a list is written as a whole."""
        old: dict[Key, dict[Key, str]] = collections.defaultdict(dict)
        new: dict[Key, dict[Key, str]] = collections.defaultdict(dict)
        for key, unit in self._units.items():
            old[_list_of(key)][key] = unit.source[0]
        for key, text in self._texts.items():
            new[_list_of(key)][key] = text
        refused = {_list_of(key) for key in self._units if self._author(key) == Author.NOBODY}
        return {key for key in old.keys() & new.keys() if old[key] != new[key] or key in refused}

    def _without(self, earlier: Catalogue, gone: list[Key]) -> Catalogue:
        if smaller := without_keys(earlier, gone, self._source):
            return smaller
        self._stuck = [self._units[key] for key in gone]
        note = "its source went, but the file's layout needs it; remove it by hand"
        self.outcomes += (
            Outcome("obsolete", 0, unit.source[0], self._translations[unit.key], note) for unit in self._stuck
        )
        return earlier

    def _reuse(self, leaving: list[Key]) -> None:
        """A translation follows its source to another key, or to another place in its list."""
        by_source: dict[str, list[Key]] = collections.defaultdict(list)
        for key in leaving:
            if key in self._units and self._author(key) != Author.NOBODY:
                by_source[self._units[key].source[0]].append(key)
        reused = set()
        for number, (key, text) in enumerate(zip(self.file.keys, self.file.texts, strict=True)):
            old = key if key in by_source[text] else next((own for own in by_source[text] if own not in reused), None)
            if old and not self.file.fill(number, self._translations[old]):
                reused.add(old)
                self._authors[key] = author = self._author(old)
                note = UNVERIFIED if author == Author.UNKNOWN else ""
                self.outcomes.append(Outcome("kept", self.file.lines[number], text, self._translations[old], note))
                continue
            self.wanted.append(number)
            if key in self._translations and self._author(key) in (Author.MODEL, Author.PERSON):
                self.old_pairs[number] = self._units[key].source[0], self._translations[key]
        for key in leaving:
            if key not in reused:
                source = self._units[key].source[0] if key in self._units else ""
                line = self._lines.get(key, 1) if key in self._texts else 0
                self._retire(source, self._translations[key], self._author(key), line, self._output.record_path)

    def _report_kept(self, others: set[Key]) -> None:
        for key, translation in self._translations.items():
            if key in others:
                continue
            self._authors[key] = author = self._author(key)
            text, note = self._texts.get(key, ""), UNVERIFIED if author == Author.UNKNOWN else ""
            self.outcomes.append(Outcome("kept", self._lines.get(key, 0), text, translation, note))
            if author == Author.PERSON and text:
                self.confirmed.append(Pair(self._source.unescaped(text), self._source.unescaped(translation)))

    def result(self, refused: Collection[int]) -> Result:
        content = self.file.to_bytes()
        if not self._output.record_path:
            return Result(content)
        written = _texts(type(self._source)(self._source.file.path, content, self._source.languages))
        authors = self._authors | {self.file.keys[number]: Author.NOBODY for number in refused}
        units = []
        for key, text in self._texts.items():
            own = written.get(key, "")
            units.append(Unit(key, (text,), wrote=digest(own), by=authors.get(key, Author.MODEL), words=packed(own)))
        units = sorted([*units, *self._stuck], key=lambda unit: json.dumps(unit.key))
        return Result(
            content, Record(units, [*self._output.record.displaced, *self._displaced], self._history.turned_away)
        )


def _texts(catalogue: Catalogue) -> dict[Key, str]:
    return {string.key: string.text for string in catalogue.strings if string.text.strip()}


def _list_of(key: Key) -> Key:
    """The outermost list that the string is in, or else its own key. A file that is one list goes item by item."""
    return next((key[:place] for place, name in enumerate(key) if place and isinstance(name, int)), key)
