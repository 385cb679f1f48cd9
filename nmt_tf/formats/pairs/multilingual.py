"""Taking two languages out of a file whose units may have any number, as TMX and TBX files do."""

import functools
from collections.abc import Iterable
from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.formats.direction import OtherLanguages
from nmt_tf.formats.entries import ReadOptions
from nmt_tf.formats.languages import matching
from nmt_tf.formats.markup import XML, Element, local_name


class LanguageChoice:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._path, self._options = path, options
        self._seen: set[str] = set()
        self._used: tuple[set[str], set[str]] = set(), set()  # the languages that were taken for each side
        self._matching = functools.cache(matching)

    def sides(self, variants: Iterable[Element]) -> list[list[Element]]:
        """Those of one unit's `variants` that are in the source language, and those in the target language."""
        by_language: dict[str, list[Element]] = {}
        for variant in variants:
            if not (language := variant.get(f"{XML}lang") or variant.get("lang")):
                where = f"{self._path}, line {variant.sourceline}"
                raise UserError(f"{where}: a <{local_name(variant)}> has no xml:lang", "add it")
            by_language.setdefault(language.lower().replace("_", "-"), []).append(variant)
        self._seen.update(by_language)
        sides = []
        for language, taken in zip(self._options.languages, self._used, strict=True):
            taken.update(matches := self._matching(language, tuple(by_language)))
            sides.append(by_language[matches[0]] if matches else [])
        return sides

    def check(self) -> None:
        """After the last unit: each side must have had one language, and not the other side's."""
        path, used, wanted = self._path, self._used, self._options.languages
        # A glossary is read in the model's languages, so no flag can help.
        of_terms = self._options.of_terms
        as_table = "save the two that you need as a table, under the header source,target" if of_terms else ""
        for flag, language, taken in zip(("--source_lang", "--target_lang"), wanted, used, strict=True):
            if len(variants := sorted(variant for variant in taken if "-" in variant)) > 1:
                raise UserError(
                    f"{path}: {flag}={language} could be {' or '.join(variants)}", as_table or "give one of those"
                )
        if self._seen and (not all(used) or used[0] & used[1]):
            model = f", and the model's languages are {' and '.join(wanted) if all(wanted) else 'not known'}"
            raise OtherLanguages(
                f"{path}: has {', '.join(sorted(self._seen))}{model if of_terms else ''}",
                as_table or "give two of those as --source_lang and --target_lang",
            )
