"""How the path of a catalogue names its language, as in fr.json, fr/app.yml, values-fr, fr.lproj and app_fr.arb."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path

from nmt_tf.formats.entries import Languages
from nmt_tf.formats.languages import has_known_subtags, matching, spellings

_LEVELS = 3  # the file's name, and the folders above it that may name the language


def _spelled(name: str, language: str) -> re.Match[str] | None:
    """What is before the language in a name, the language in any of its forms, and the endings after it."""
    codes, subtags = "|".join(map(re.escape, spellings(language))), r"(?:[-_+](?:r?[A-Z]{2}|[A-Z][a-z]{3}|\d{3}))*"
    if found := re.fullmatch(rf"(.*[._-]|)((?:b\+)?(?:{codes}){subtags})((?:\.\w+)*)", name):
        is_word = found[2] == "in" and not re.fullmatch(r"values-in|.+_in\.properties", name)
        return None if is_word else found
    return None


def _named(name: str, language: str) -> re.Match[str] | None:
    found = _spelled(name, language)
    return found if found and matching(language, [_tag(found)]) else None


def _tag(found: re.Match[str]) -> str:
    """Android writes pt-rBR and b+sr+Latn."""
    return re.sub(r"-r(?=[A-Z]{2})|\+", "-", found[2].removeprefix("b+"))


def _places(path: Path, language: str) -> Iterator[tuple[Path, re.Match[str]]]:
    for own in [path, *path.parents][:_LEVELS]:
        if found := _named(own.name, language):
            yield own, found


def stated_variant(path: Path, language: str) -> str:
    """The form of `language` that the path names, such as fr-CA; "" if it names none."""
    return next((_tag(found) for _, found in _places(path.absolute(), language)), "")


def named_form(path: Path, language: str) -> str:
    """As `stated_variant`, but of any region and script, whichever `language` has."""
    found = (_spelled(own.name, language) for own in [path.absolute(), *path.absolute().parents][:_LEVELS])
    return next(filter(has_known_subtags, map(_tag, filter(None, found))), "")  # fr-Copy names no script


def source_beside(path: Path, languages: Languages) -> Path | None:
    """The file whose path has the source language, or none, where this one has the target language."""
    for own, found in _places(path := path.absolute(), languages[1]):
        before, _, after = found.groups()
        others = {other.name: _named(other.name, languages[0]) for other in own.parent.glob(f"{glob.escape(before)}*")}
        names = [name for name, other in others.items() if other and (other[1], other[3]) == (before, after)]
        names.sort(key=lambda name: (len(name), name))
        if after == ".lproj":
            names.append("Base.lproj")
        elif before:
            names.append(before[:-1] + after)
        for name in names:
            if (source := own.parent / name / path.relative_to(own)).is_file() and source != path:
                return source
    return None
