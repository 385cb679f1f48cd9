"""Filling a PO file. Its lines are edited in place, as writing it anew would rewrap and reorder what people wrote."""

import collections
import re
from collections.abc import Iterator
from pathlib import Path

import polib
from babel import localedata
from babel.messages.plurals import get_plural

from nmt_tf.corpus.formats import po
from nmt_tf.corpus.formats.direction import check_model
from nmt_tf.corpus.languages import primary_code, standard_tag
from nmt_tf.corpus.spans import without_spans
from nmt_tf.errors import UserError

_UTF_8 = "text/plain; charset=UTF-8"


class PoForm:
    def __init__(self, path: Path, languages: tuple[str, str]) -> None:
        self._catalog = catalog = po.open_catalog(path)
        check_model(str(path), po.languages(catalog), languages)
        with path.open(encoding=catalog.encoding, newline="") as stream:
            self._lines = stream.readlines()
        self._old_header = dict(catalog.metadata)
        if catalog.metadata and catalog and not catalog[0].linenum:
            raise UserError(f'{path}: its header, the entry with msgid "", is not the first; move it there')
        counts = _complete_header(path, catalog, languages[1])
        self._plural_forms = len(counts)
        self.texts: list[str] = []
        self.lines: list[int] = []
        self._slots: list[tuple[int, int]] = []  # an entry's number, and a plural form
        self._filled: dict[int, dict[int, str]] = collections.defaultdict(dict)
        for number, entry in enumerate(catalog):
            for form in range(len(counts) if entry.msgid_plural else 1):
                if not (entry.obsolete or entry.msgstr or entry.msgstr_plural.get(form)):
                    self.texts.append(po.source_of(entry, form, counts))
                    self.lines.append(entry.linenum or 1)
                    self._slots.append((number, form))

    def fill(self, number: int, translation: str) -> str:
        entry, form = self._slots[number]
        is_format = any(flag.endswith("-format") and not flag.startswith("no-") for flag in self._catalog[entry].flags)
        if is_format and _unprotected(translation) != _unprotected(self.texts[number]):
            return "the translation does not have the source's % directives; translate it by hand"
        self._filled[entry][form] = translation.replace("\0", "")
        return ""

    def to_bytes(self) -> bytes:
        catalog, lines = self._catalog, [self._lines[0].removeprefix("\ufeff"), *self._lines[1:]] if self._lines else []
        starts = [*(max(0, (entry.linenum or 0) - 1) for entry in catalog), len(lines)]
        written = lines[: starts[0]]
        if catalog.metadata != self._old_header:
            fields = "".join(f"{name}: {value}\n" for name, value in catalog.metadata.items())
            has_header = any(line.startswith("msgstr") for line in written)
            written = _with_msgstr(written if has_header else ['msgid ""\n', "msgstr\n", "\n", *written], {"": fields})
        for number, entry in enumerate(catalog):
            block = lines[starts[number] : starts[number + 1]]
            if filled := self._filled.get(number):
                texts = sorted((entry.msgstr_plural | filled).items())
                forms = {f"[{form}]": text for form, text in texts if text or form < self._plural_forms}
                block = _with_msgstr(block, forms if entry.msgid_plural else {"": filled[0]})
                block = block if entry.fuzzy else _marked_fuzzy(block)
            written += block
        ending = "\r\n" if lines and lines[0].endswith("\r\n") else "\n"
        return "".join(line.rstrip("\r\n") + ending for line in written).encode()


def _complete_header(path: Path, catalog: polib.POFile, target_lang: str) -> list[list[int]]:
    """Add what a template leaves open, and give the counts of each plural form."""
    header = catalog.metadata
    if "utf-8" not in header.get("Content-Type", "").lower():
        header["Content-Type"] = _UTF_8
    if target_lang and not header.get("Language"):
        header["Language"] = standard_tag(target_lang, "_")
    needs_forms = "Plural-Forms" in header or any(entry.msgid_plural for entry in catalog)
    if needs_forms and not po.plural_counts(path, catalog):
        code = primary_code(po.languages(catalog)[1])
        header["Plural-Forms"] = get_plural(code if code.isalpha() and localedata.exists(code) else "en").plural_forms
    return po.plural_counts(path, catalog) or [[1]]


def _unprotected(text: str) -> list[str]:
    return re.findall(r"%\S?", without_spans(text))


def _with_msgstr(block: list[str], forms: dict[str, str]) -> list[str]:
    first = next(number for number, line in enumerate(block) if line.lstrip().startswith("msgstr"))
    after = [line for line in block[first:] if not line.lstrip().startswith(("msgstr", '"'))]
    return [*block[:first], *(line for form, text in forms.items() for line in _field(f"msgstr{form}", text)), *after]


def _field(name: str, text: str) -> Iterator[str]:
    first, *rest = re.findall(r"[^\n]*\n|[^\n]+", text) or [""]
    yield f'{name} "{"" if rest else polib.escape(first)}"\n'
    yield from (f'"{polib.escape(line)}"\n' for line in ([first, *rest] if rest else []))


def _marked_fuzzy(block: list[str]) -> list[str]:
    """gettext reads only the last line of flags."""
    place = next(number for number, line in enumerate(block) if line.lstrip().startswith(("#|", "msg")))
    if flags := [number for number in range(place) if block[number].lstrip().startswith("#,")]:
        return [*block[: flags[-1]], block[flags[-1]].replace("#,", "#, fuzzy,", 1), *block[flags[-1] + 1 :]]
    return [*block[:place], "#, fuzzy\n", *block[place:]]
