"""The files that a folder or a glob names, as in --train=locale/ or --train="po/*.po"."""

import glob
import re
from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.formats import ending, format_of
from nmt_tf.formats.direction import describe, fits
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.languages import is_language, is_same, matching, primary_code

_NOT_IN_FOLDERS = (".pot", ".json")  # a template has no translations, and most JSON files are no corpus
_GETTEXT = (".po", ".mo")


def names_several(name: str) -> bool:
    path = user_path(name)
    return path.is_dir() or (bool(re.search(r"[*?\[]", name)) and not path.exists())


def files_in(name: str, languages: Languages, of_terms: bool = False) -> list[Path]:
    """In the order of their names. Files that state other languages are passed over, as a locale folder has many."""
    stated = {path: _stated_languages(path) for path in _candidates(name, _NOT_IN_FOLDERS + (".tbx",) * (not of_terms))}
    own = {path: found for path, found in stated.items() if _translates(path, found, languages)}
    for language in filter(None, languages):  # fr does not take fr_CA where there is also a plain fr
        variants = {found[1] for found in own.values() if is_same(language, found[1])}
        own = {
            path: found for path, found in own.items() if found[1] not in variants - set(matching(language, variants))
        }
    targets = sorted({primary_code(found[1]) for found in (own or stated).values() if found[1]})
    if not own:
        raise UserError(f"{name}: no file translates {describe(languages)}", f"they have {', '.join(targets)}")
    if not all(languages) and len(set(targets) - set(map(primary_code, languages))) > 1:
        raise UserError(f"{name} has translations into {', '.join(targets)}", "give --source_lang and --target_lang")
    return list(own)


def _candidates(name: str, passed_over: tuple[str, ...]) -> list[Path]:
    def in_folder(folder: Path) -> list[Path]:
        visible = (path for path in folder.rglob("*") if "/." not in f"/{path.relative_to(folder)}")
        return [path for path in visible if format_of(path.name) and ending(path.name) not in passed_over]

    path = user_path(name)
    named = [path] if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207  (absolute)
    files = {file for path in named for file in (in_folder(path) if path.is_dir() else [path]) if file.is_file()}
    if not files:
        raise UserError(f"{name}: no file of pairs is there", "give a folder or a pattern with .po, .tmx or the like")
    return sorted(file for file in files if not (file.suffix == ".mo" and file.with_suffix(".po") in files))


def _stated_languages(path: Path) -> Languages:
    format = format_of(path.name)
    source, target = format.stated_languages(path) if format and format.stated_languages else ("", "")
    if not target and ending(path.name) in _GETTEXT:  # as in fr/LC_MESSAGES/app.mo and po/fr.po
        name = path.parent.parent.name if path.parent.name == "LC_MESSAGES" else path.stem
        target = name if is_language(name) else ""
    return source, target


def _translates(path: Path, found: Languages, wanted: Languages) -> bool:
    if ending(path.name) in _GETTEXT and not found[0] and "en" in map(primary_code, wanted):
        found = "en", found[1]  # or an en_GB catalogue would seem to translate the other language into English
    return not (is_same(*found) and not is_same(*wanted)) and (fits(found, wanted) or fits(found, wanted[::-1]))
