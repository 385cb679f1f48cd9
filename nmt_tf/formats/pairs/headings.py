"""What the heading of a column says: a role, a language, or both."""

import functools
import re
from typing import NamedTuple

from nmt_tf.formats.languages import matching, primary_code, regions_by_name, tags_by_name

_ROLES = {
    **dict.fromkeys(("source", "src", "original"), "source"),
    **dict.fromkeys(("target", "tgt", "trg", "translation", "translated"), "target"),
}
_FILLER = re.compile(r"(text|segment|sentence|string|term|word)s?")
_CODE = re.compile(r"[a-z]{2,3}(-[a-z0-9]{2,4}){0,2}")
_SURE_CODE = re.compile(r"([a-z]{2}|[A-Z]{2})([-_][A-Za-z]{2,4})?")  # not Si or No, which may be sentences
_SERIAL_NUMBERS = ("id", "no")  # or Indonesian and Norwegian
# A header may be written in a language that is neither the source nor the target.
_COMMON_LANGUAGES = ("de", "es", "fr", "it", "ja", "nl", "pl", "pt", "ru", "zh")
_ABOUT_THE_TEXT = re.compile(r"(note|comment|definition|context|example|status|id|lang|language|count|length|audio)s?")
_MOST_WORDS = 5


class Heading(NamedTuple):
    role: str  # source, target, text for a word such as Term, or nothing
    language: str
    is_surely_language: bool = False
    has_other_words: bool = False  # as in "German (reviewed)"


class HeadingReader:
    def __init__(self, *languages: str) -> None:
        self._own_tags, self._tags = _tags(*languages), _tags(*_COMMON_LANGUAGES, *languages)
        self._codes = set(map(primary_code, filter(None, languages))) - set(_SERIAL_NUMBERS)
        self._regions = {"-".join(_words(name)): code for name, code in regions_by_name().items()} | {"uk": "gb"}

    def read(self, cell: str) -> Heading:
        all_words = _words(cell[:200])
        role = next((_ROLES[word] for word in all_words if word in _ROLES), "")
        words = [word for word in all_words if word not in _ROLES and not _FILLER.fullmatch(word)]
        if not words:
            return Heading(role or ("text" if all_words else ""), "")
        for length in range(len(words), 0, -1):
            tag, rest = self._tags.get("-".join(words[:length])), "-".join(words[length:])
            if tag and (region := self._regions.get(rest, rest)) in ("", *self._regions.values()):
                return Heading(role, f"{tag}-{region}" if region else tag, True)
        is_code = _CODE.fullmatch(code := "-".join(words)) and (len(words) == 1 or re.search("[-_(]", cell))
        if (not is_code or words[0] not in self._tags.values()) and (language := self._among_other_words(cell)):
            return Heading(role, language, True, has_other_words=not role)
        if is_code:
            return Heading(role, code, bool(_SURE_CODE.fullmatch(cell)) and code[:2] in self._tags.values())
        return Heading("", "")

    def _among_other_words(self, cell: str) -> str:
        """The one language in "Text in German", "Deutscher Satz" or "title_de"; but none in a sentence."""
        words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", cell[:200]))
        if len(words) > _MOST_WORDS or cell.endswith(tuple(".!?。")):
            return ""
        found = set()
        for word in words:
            if _ABOUT_THE_TEXT.fullmatch(name := word.lower()):
                return ""
            found.add(self._own_tags.get(name) or self._own_tags.get(re.sub("e[nrs]?$", "", name)))
            is_set_apart = word.isupper() or " " not in cell or re.search(rf"[(\[]{word}\b", cell)  # unlike French de
            found.add(name if name in self._codes and is_set_apart else None)
        languages = list(filter(None, found))
        return languages[0] if len(languages) == 1 else ""


def columns_of_side(headings: dict[int, Heading], role: str, language: str) -> set[int]:
    """A column's language counts for more than its role, so that a table can be read in either direction."""

    def by_language(has_other_words: bool) -> tuple[set[int], list[str]]:
        own = {column: each.language for column, each in headings.items() if each.has_other_words == has_other_words}
        matches = matching(language, own.values())
        return {column for column in own if own[column] in matches}, matches

    columns, matches = by_language(has_other_words=False)
    by_role = {
        column
        for column, heading in headings.items()
        if heading.role == role and (not heading.language or (not language and len(heading.language) != 3))
    }
    if by_role and set(matches) <= set(_SERIAL_NUMBERS):
        return by_role
    return columns or by_language(has_other_words=True)[0]


@functools.cache
def _tags(*languages: str) -> dict[str, str]:
    return {"-".join(_words(name)): tag for name, tag in tags_by_name(*languages).items()}


def _words(text: str) -> list[str]:
    return [word for word in re.split(r"[-–_\s:/()\[\]]+", text.lower()) if word]
