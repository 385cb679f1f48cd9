"""Catalogues: files of strings in one language, each under a key. A translation is a second file with the same keys."""

import importlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path

from nmt_tf.errors import UserError, needing_extra
from nmt_tf.formats.catalogues.base import Catalogue
from nmt_tf.formats.catalogues.paths import source_beside
from nmt_tf.formats.compression import open_bytes
from nmt_tf.formats.entries import Entry, Languages, Reason
from nmt_tf.formats.kinds import ending
from nmt_tf.formats.text_file import read_whole

_CLASSES = {
    ".json": "json_file.JsonCatalogue",
    ".arb": "json_file.JsonCatalogue",
    ".yaml": "yaml_file.YamlCatalogue",
    ".yml": "yaml_file.YamlCatalogue",
    ".xml": "android.AndroidCatalogue",
    ".strings": "apple.AppleCatalogue",
    ".properties": "properties.JavaCatalogue",
}
ENDINGS = tuple(_CLASSES)
_MARKS = {".xml": "<resources", ".arb": '":'}  # other files have these endings too; .arb is also a code of Arabic


def is_catalogue(path: Path) -> bool:
    if ending(path.name) not in _MARKS or not path.is_file():
        return ending(path.name) in _CLASSES.keys() - _MARKS.keys()
    with open_bytes(path) as stream:
        return _MARKS[ending(path.name)].encode() in stream.read(100_000).replace(b"\0", b"").replace(b'" :', b'":')


def open_catalogue(path: Path, languages: Languages, like: Path | None = None) -> Catalogue:
    """`like` is a file whose ending says the format, in place of this one's."""
    own_ending = ending((like or path).name)
    module, name = _CLASSES[own_ending].split(".")
    with needing_extra("documents", f"a {own_ending} file"):
        kind: Callable[..., Catalogue] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
    return kind(path, read_whole(path), languages)


def source_catalogue(path: Path, languages: Languages) -> Path | None:
    """The catalogue that `path` translates, as locales/en.json for locales/fr.json; None if it is no such file."""
    source = source_beside(path, languages) if ending(path.name) in _CLASSES and all(languages) else None
    return source if source and is_catalogue(source) and not _is_json_lines(path) else None


def _is_json_lines(path: Path) -> bool:
    if ending(path.name) != ".json":
        return False
    with open_bytes(path) as stream:
        first, second = stream.readline(10**6), stream.readline(10**6)
    try:
        return bool(second.strip()) and isinstance(json.loads(first), dict)
    except (ValueError, RecursionError):
        return False


def joined_by_key(source_path: Path, target_path: Path, languages: Languages) -> Iterator[Entry]:
    """A pair for each string of the source, with the line where its translation stands."""
    source, target = open_catalogue(source_path, languages), open_catalogue(target_path, languages)
    translations = {string.key: string for string in target.strings}
    if source.strings and translations and not any(string.key in translations for string in source.strings):
        raise UserError(
            f"{source_path} and {target_path} have no key in common", "give a catalogue and its translation"
        )
    for string in source.strings:
        translation = translations.get(string.key)
        lists = [string.key[:place] for place, name in enumerate(string.key) if isinstance(name, int)]
        text = source.unescaped(string.text)
        if not (translation and translation.text.strip()):
            yield Entry(string.line, text, "", Reason.UNTRANSLATED)
            continue
        is_misaligned = any(len(source.children[key]) != len(target.children[key]) for key in lists)
        reason = Reason.MISALIGNED if is_misaligned else Reason.NONE
        yield Entry(translation.line, text, target.unescaped(translation.text), reason)
