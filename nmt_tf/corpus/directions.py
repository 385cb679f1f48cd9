"""Which of a multilingual run's directions each file translates."""

import dataclasses
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nmt_tf.errors import UserError
from nmt_tf.formats import read_entries
from nmt_tf.formats.catalogues import source_catalogue
from nmt_tf.formats.direction import OtherLanguages, fits
from nmt_tf.formats.entries import Languages, ReadOptions
from nmt_tf.formats.folders import files_in, is_gettext, names_several, stated_languages
from nmt_tf.formats.languages import is_language, is_same, matching
from nmt_tf.formats.pairs.table import WITHOUT_HEADER

_COMPARED = 20  # pairs, by which a file is seen to give the same text whatever the languages
_NAMING_LEVELS = 2  # a file's own name, and its folder's


class _Look(NamedTuple):
    pairs: tuple[tuple[str, str], ...]  # a file's first
    has_header: bool  # or is no table, and so needs none


@dataclasses.dataclass(frozen=True)
class Sorter:
    """With only one direction, every file is taken to have it, and its reader objects if it does not."""

    directions: Sequence[Languages]
    common: ReadOptions

    def options(self, direction: Languages) -> ReadOptions:
        return dataclasses.replace(self.common, source_lang=direction[0], target_lang=direction[1])

    def files_in(self, path: Path) -> dict[Languages, list[Path]]:
        """`path` is a file, a folder or a glob. A direction that it lacks is left out."""
        is_several = names_several(str(path))
        if len(self.directions) == 1:
            return {self.directions[0]: files_in(str(path), self.directions[0]) if is_several else [path]}
        candidates = {way: self._in_folder(path, way) if is_several else [path] for way in self.directions}
        own = {
            file: self._of_file(file, [way for way, files in candidates.items() if file in files])
            for file in dict.fromkeys(itertools.chain(*candidates.values()))
        }
        found = {way: [file for file in files if way in own[file]] for way, files in candidates.items()}
        if not any(found.values()):
            raise UserError(f"{path} has none of {self._listed()}", "give its languages as codes, such as fr")
        return {way: files for way, files in found.items() if files}

    def direction_of(self, source: Path, target: Path) -> Languages:
        """Of two files that each hold one side."""
        ways = list(self.directions)
        for side, path in ((1, target), (0, source)):
            if len(languages := {way[side] for way in ways}) > 1:
                named = self._named(path)
                ways = [way for way in ways if named[-1:] == [way[side]]]
                if not ways:
                    raise UserError(
                        f"{path}: its name does not say that it is in {' or '.join(sorted(languages))}",
                        f"end the name in its language, as in train.{min(languages)}",
                    )
        return ways[0]

    @staticmethod
    def _in_folder(path: Path, direction: Languages) -> list[Path]:
        try:
            return files_in(str(path), direction)
        except OtherLanguages:
            return []

    def _of_file(self, path: Path, ways: Sequence[Languages]) -> list[Languages]:
        if by_path := [way for way in ways if source_catalogue(path, way)]:
            return by_path
        source, target = stated_languages(path)
        if is_gettext(path) and not source:
            source = self._gettext_source()
        if target:
            return [way for way in ways if fits((source, target), way) or fits((target, source), way)]
        looks = {way: self._look(path, way) for way in ways}
        found = {way: look for way, look in looks.items() if isinstance(look, _Look) and look.pairs}
        if not found and (faults := [look for look in looks.values() if isinstance(look, UserError)]):
            raise faults[0]
        stating = {way: look.pairs for way, look in found.items() if look.has_header}
        if not found or (stating and len(set(stating.values())) == len(stating)):
            return list(stating)
        named = self._named(path)
        by_name = [way for way in ways if list(way) == named[-2:] or (len(named) == 1 and named[0] in way)]
        if len(named) > 1 and not by_name:
            raise UserError(
                f"{path}: its name says {'-'.join(named[-2:])}, which is none of {self._listed()}",
                "leave it out, or name its columns' languages in a header",
            )
        if len(by_name) != 1:
            raise UserError(
                f"{path}: it does not say which of {self._listed()} it translates",
                f"name the languages in its header, or in its name, as in train.{'-'.join(ways[0])}{path.suffix}",
            )
        return by_name

    def _gettext_source(self) -> str:
        """A catalogue does not state it. It is English, unless the run has no English and just one source."""
        sources = {way[0] for way in self.directions}
        has_english = any(is_same(language, "en") for way in self.directions for language in way)
        return "en" if has_english or len(sources) > 1 else min(sources)

    def _look(self, path: Path, direction: Languages) -> "_Look | UserError | None":
        """Gives any error, as a table may be unclear only for a language that it lacks."""
        if path.exists() and not path.is_file():
            raise UserError(f"{path} is no file, and must be read once for each language", "save it as a file")
        told: list[str] = []
        try:
            entries = read_entries(path, dataclasses.replace(self.options(direction), tell_columns=told.append))
            pairs = tuple(itertools.islice((entry[1:3] for entry in entries if all(entry[1:3])), _COMPARED))
        except OtherLanguages:
            return None
        except UserError as error:
            return error
        return _Look(pairs, not any(each.endswith(WITHOUT_HEADER) for each in told))

    def _named(self, path: Path) -> list[str]:
        """The languages in its name, or else in its folder's: the run's own, and any other code of two letters."""
        languages = sorted({language for way in self.directions for language in way})
        for own in [path, *path.absolute().parents][:_NAMING_LEVELS]:
            tags = re.findall(r"(?<![a-zA-Z])[a-z]{2,3}(?:[-_](?:[A-Z]{2}|[A-Z][a-z]{3}))*(?![a-zA-Z])", own.name)
            matches = [(tag, matching(tag, languages)) for tag in tags]
            if any(found for _, found in matches):
                codes = ((tag, found) for tag, found in matches if found or (len(tag) == 2 and is_language(tag)))
                return [found[0] if len(found) == 1 else tag for tag, found in codes]
        return []

    def _listed(self) -> str:
        return ", ".join(map("-".join, self.directions))
