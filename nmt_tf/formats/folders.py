"""The files that a folder or a glob names, as in --train=locale/ or --train="po/*.po"."""

import glob
import logging
import os
import re
from collections.abc import Callable
from pathlib import Path

from babel import localedata

from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.formats import ending, format_of
from nmt_tf.formats.catalogues import is_catalogue, source_catalogue
from nmt_tf.formats.catalogues.paths import stated_variant
from nmt_tf.formats.direction import OtherLanguages, describe, fits
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.languages import is_language, is_same, matching, primary_code

_log = logging.getLogger(__name__)
_NOT_IN_FOLDERS = (".pot", ".json")  # a template has no translations, and most JSON files are no corpus
_GETTEXT = (".po", ".mo")
_TABLES = (".tsv", ".csv", ".jsonl", ".ndjson", ".xlsx")


def names_several(name: str) -> bool:
    path = user_path(name)
    return path.is_dir() or (bool(re.search(r"[*?\[]", name)) and not path.exists())


def files_in(name: str, languages: Languages, of_terms: bool = False) -> list[Path]:
    """In the order of their names. Files that state other languages are passed over, as a locale folder has many."""
    files, catalogues = _candidates(name, languages, _NOT_IN_FOLDERS if of_terms else (*_NOT_IN_FOLDERS, ".tbx"))
    stated = {path: found if any(found := stated_languages(path)) else _named_direction(path) for path in files}
    stated |= {path: (languages[0], stated_variant(path, languages[1])) for path in catalogues}
    own = {path: found for path, found in stated.items() if _translates(path, found, languages)}
    for language in filter(None, languages):  # fr does not take fr_CA where there is also a plain fr
        variants = {found[1] for found in own.values() if is_same(language, found[1])}
        own = {
            path: found for path, found in own.items() if found[1] not in variants - set(matching(language, variants))
        }
    targets = sorted({primary_code(found[1]) for found in (own or stated).values() if found[1]})
    if not own:
        raise OtherLanguages(f"{name}: no file translates {describe(languages)}", f"they have {', '.join(targets)}")
    if not all(languages) and len(set(targets) - set(map(primary_code, languages))) > 1:
        raise UserError(f"{name} has translations into {', '.join(targets)}", "give --source_lang and --target_lang")
    return list(own)


def _warn(error: OSError) -> None:
    _log.warning("%s cannot be read (%s), so its files are left out.", error.filename, error.strerror)


def visible_files(folder: Path, on_error: Callable[[OSError], object] = _warn) -> list[Path]:
    """In it and below it, but for those that are hidden or in a hidden folder."""
    files = []
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = [name for name in folders if not name.startswith(".")]
        try:
            files += [path for name in names if not name.startswith(".") and (path := Path(parent, name)).is_file()]
        except OSError as error:  # a folder that may be listed, but not entered
            on_error(error)
    return sorted(files)


def _candidates(name: str, languages: Languages, passed_over: tuple[str, ...]) -> tuple[list[Path], list[Path]]:
    """The files with both sides, and the catalogues of the target language that have a source beside them."""
    path = user_path(name)
    named = [path] if path.is_dir() else [*map(Path, glob.glob(str(path), recursive=True))]  # noqa: PTH207  (absolute)
    if not named:
        raise UserError(f"{name}: nothing matches this pattern", "check the path")
    inside = {file for path in named if path.is_dir() for file in visible_files(path)}
    files = {path for path in named if path.is_file()}
    catalogues = sorted(file for file in inside | files if source_catalogue(file, languages))
    files = {file for file in files if not (catalogues and is_catalogue(file))}
    files |= {file for file in inside if format_of(file.name) and ending(file.name) not in passed_over}
    if not (files or catalogues):
        has_catalogues = any(map(is_catalogue, inside))
        remedy = "give --source_lang and --target_lang as its catalogues' paths have them, as in en.json and fr.json"
        raise (OtherLanguages if has_catalogues else UserError)(
            f"{name}: no file of pairs is there",
            remedy if has_catalogues else "give a folder or a pattern with .po, .tmx or the like",
        )
    return sorted(file for file in files if not (file.suffix == ".mo" and file.with_suffix(".po") in files)), catalogues


def is_gettext(path: Path) -> bool:
    return ending(path.name) in _GETTEXT


def stated_languages(path: Path) -> Languages:
    format = format_of(path.name)
    source, target = format.stated_languages(path) if format and format.stated_languages else ("", "")
    if not target and is_gettext(path):  # as in fr/LC_MESSAGES/app.mo and po/fr.po
        name = path.parent.parent.name if path.parent.name == "LC_MESSAGES" else path.stem
        target = name if is_language(name) else ""
    return source, target


def _named_direction(path: Path) -> Languages:
    """As in train.en-de.tsv. But strings.fr-ca.csv names a region, and a TMX file may hold more than its name says."""
    found = re.search(r"\.([a-z]{2,3})-([a-z]{2,3})\.", path.name)
    if not (found and all(map(is_language, found.groups())) and ending(path.name) in _TABLES):
        return "", ""
    is_region = found[1] != "en" and localedata.exists(f"{found[1]}_{found[2].upper()}")
    return ("", "") if is_region or found[1] == found[2] else (found[1], found[2])


def _translates(path: Path, found: Languages, wanted: Languages) -> bool:
    if is_gettext(path) and not found[0] and "en" in map(primary_code, wanted):
        found = "en", found[1]  # or an en_GB catalogue would seem to translate the other language into English
    return not (is_same(*found) and not is_same(*wanted)) and (fits(found, wanted) or fits(found, wanted[::-1]))
