"""What the heading of a column says: a role, a language, or both."""

import re
from typing import NamedTuple

from nmt_tf.formats.languages import matching, regions_by_name, tags_by_name

_ROLES = {
    **dict.fromkeys(("source", "src", "original"), "source"),
    **dict.fromkeys(("target", "tgt", "trg", "translation", "translated"), "target"),
}
_FILLER = re.compile(r"(text|segment|sentence|string|term|word)s?")
_CODE = re.compile(r"[a-z]{2,3}(-[a-z0-9]{2,4}){0,2}")
_SURE_CODE = re.compile(r"([a-z]{2}|[A-Z]{2})([-_][A-Za-z]{2,4})?")  # not Si or No, which may be sentences
_SERIAL_NUMBERS = ("id", "no")  # or Indonesian and Norwegian


class Heading(NamedTuple):
    role: str  # source, target or nothing
    language: str
    is_surely_language: bool = False


class HeadingReader:
    def __init__(self, *languages: str) -> None:
        self._tags = {"-".join(_words(name)): tag for name, tag in tags_by_name(*languages).items()}
        self._regions = {"-".join(_words(name)): code for name, code in regions_by_name().items()} | {"uk": "gb"}

    def read(self, cell: str) -> Heading:
        words = _words(cell[:200])
        role = next((_ROLES[word] for word in words if word in _ROLES), "")
        words = [word for word in words if word not in _ROLES and not _FILLER.fullmatch(word)]
        for length in range(len(words), 0, -1):
            tag, rest = self._tags.get("-".join(words[:length])), "-".join(words[length:])
            if tag and (region := self._regions.get(rest, rest)) in ("", *self._regions.values()):
                return Heading(role, f"{tag}-{region}" if region else tag, True)
        if _CODE.fullmatch(code := "-".join(words)) and (len(words) == 1 or re.search("[-_(]", cell)):
            return Heading(role, code, bool(_SURE_CODE.fullmatch(cell)) and code[:2] in self._tags.values())
        return Heading("" if words else role, "")


def columns_of_side(headings: dict[int, Heading], role: str, language: str) -> set[int]:
    """A column's language counts for more than its role, so that a table can be read in either direction."""
    matches = matching(language, (heading.language for heading in headings.values()))
    by_language = {column for column, heading in headings.items() if heading.language in matches}
    by_role = {
        column
        for column, heading in headings.items()
        if heading.role == role and (not heading.language or (not language and len(heading.language) != 3))
    }
    return by_role if by_role and set(matches) <= set(_SERIAL_NUMBERS) else by_language


def _words(text: str) -> list[str]:
    return [word for word in re.split(r"[-–_\s:/()\[\]]+", text.lower()) if word]
