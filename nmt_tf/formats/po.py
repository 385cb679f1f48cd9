"""gettext's PO files: reading pairs, writing them, and filling a file's empty targets."""

import collections
import errno
import gettext
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polib
from babel import localedata
from babel.messages.plurals import get_plural

from nmt_tf.errors import UserError
from nmt_tf.formats.direction import check_model, is_reversed
from nmt_tf.formats.directives import arguments, directive_pattern, usual_directives
from nmt_tf.formats.entries import Entry, Format, Languages, ReadOptions, Reason, TextPairs
from nmt_tf.formats.languages import primary_code, standard_tag

_UTF_8 = "text/plain; charset=UTF-8"
_MAX_BYTES = 100_000_000  # polib holds the whole file
_PLURAL_FORMS = re.compile(r"\s*nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+);?\s*")


def read_po(path: Path, options: ReadOptions) -> Iterator[Entry]:
    return _entries(path, open_catalog(path), options)


def read_mo(path: Path, options: ReadOptions) -> Iterator[Entry]:
    """A compiled catalogue has no lines, so its entries are numbered instead."""
    catalog = _open_compiled(path)
    for number, entry in enumerate(catalog, 1):
        entry.linenum, entry.fuzzy = number, False
    return _entries(path, catalog, options)


def _open_compiled(path: Path) -> Any:
    try:
        return polib.mofile(str(path))
    except (OSError, ValueError, LookupError, struct.error) as error:
        if not path.is_file():
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", str(path)) from None
        raise UserError(f"{path}: not a whole .mo file ({error})", "compile it again with msgfmt") from None


def _entries(path: Path, catalog: polib.POFile, options: ReadOptions) -> Iterator[Entry]:
    step = -1 if is_reversed(str(path), languages(catalog), options.languages) else 1
    counts = plural_counts(path, catalog) or [[1]]
    for entry in catalog:
        for form, target in sorted(entry.msgstr_plural.items()) or [(0, entry.msgstr)]:
            reason = Reason.OBSOLETE if entry.obsolete else Reason.FUZZY if entry.fuzzy else Reason.NONE
            sides = source_of(entry, form, counts), target
            source, translation = sides[::step]
            yield Entry(entry.linenum or 1, source, translation, reason if target.strip() else Reason.UNTRANSLATED)


def open_catalog(path: Path) -> polib.POFile:
    if path.stat().st_size > _MAX_BYTES:
        raise UserError(f"{path}: over {_MAX_BYTES:,} bytes", "split it with msggrep")
    with path.open("rb") as stream:
        if b"\0" in stream.read(1000):
            raise UserError(f"{path}: is UTF-16 or packed, which gettext does not allow", "save it as plain UTF-8")
    try:
        return polib.pofile(str(path))
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not {error.encoding}", "save it as UTF-8, and say so in its Content-Type") from None
    except (OSError, ValueError) as error:
        raise UserError(f"{path}: {str(error).replace(f'{path} ', '')}", "mend it until msgfmt accepts it") from None


def languages(catalog: polib.POFile) -> tuple[str, str]:
    """Without a modifier, as in sr@latin."""
    source, target = (catalog.metadata.get(name, "").partition("@")[0] for name in ("X-Source-Language", "Language"))
    return "" if source == "C" else source, target


def plural_counts(path: Path, catalog: polib.POFile) -> list[list[int]] | None:
    """For each plural form, the counts up to 200 that take it. None if the header does not say."""
    if not (header := _PLURAL_FORMS.fullmatch(catalog.metadata.get("Plural-Forms", ""))):
        return None
    try:
        forms = list(map(gettext.c2py(header[2].strip()), range(201)))
    except (ValueError, ZeroDivisionError) as error:
        raise UserError(f"{path}: its Plural-Forms cannot be read ({error})", "mend that header") from None
    return [[count for count, own in enumerate(forms) if own == form] for form in range(int(header[1]))]


def source_of(entry: polib.POEntry, form: int, counts: list[list[int]]) -> str:
    """The form for one takes the singular, unless it also serves 21 and the singular has no place for the number."""
    own = counts[form] if form < len(counts) else []
    if not entry.msgid_plural or (1 in own and max(own) == 1):
        return entry.msgid
    is_singular = 1 in own and 2 not in own and usual_directives(entry.msgid) == usual_directives(entry.msgid_plural)
    return entry.msgid if is_singular else entry.msgid_plural


def stated_languages(path: Path) -> Languages:
    return languages(open_catalog(path))


def write_po(path: Path, pairs: TextPairs, languages: Languages) -> None:
    _new_catalog(pairs, languages).save(str(path))


def write_mo(path: Path, pairs: TextPairs, languages: Languages) -> None:
    _new_catalog(pairs, languages).save_as_mofile(str(path))


def _new_catalog(pairs: TextPairs, languages: Languages) -> polib.POFile:
    """A source that was already written gets a context, as gettext allows each message only once."""
    catalog, seen = polib.POFile(), collections.Counter[str]()
    codes = (standard_tag(language, "_") for language in languages)
    catalog.metadata = {"Content-Type": _UTF_8, **dict(zip(("X-Source-Language", "Language"), codes, strict=True))}
    for source, target in pairs:
        seen[source] += 1
        catalog.append(
            polib.POEntry(msgid=source, msgstr=target, msgctxt=str(seen[source]) if seen[source] > 1 else None)
        )
    return catalog


class FillablePo:
    """Its lines are edited in place, as writing the file anew would rewrap and reorder what people wrote."""

    def __init__(self, path: Path, model_languages: Languages) -> None:
        self._catalog = catalog = open_catalog(path)
        check_model(str(path), languages(catalog), model_languages)
        with path.open(encoding=catalog.encoding, newline="") as stream:
            self._lines = stream.readlines()
        self._old_header = dict(catalog.metadata)
        if catalog.metadata and catalog and not catalog[0].linenum:
            raise UserError(f'{path}: its header, the entry with msgid "", is not the first', "move it there")
        counts = _complete_header(path, catalog, model_languages[1])
        self._plural_forms = len(counts)
        self.texts: list[str] = []
        self.lines: list[int] = []
        self._empty_targets: list[tuple[int, int]] = []  # an entry's number, and a plural form
        self._notes: dict[int, dict[str, None]] = collections.defaultdict(dict)
        self._filled: dict[int, dict[int, str]] = collections.defaultdict(dict)
        for number, entry in enumerate(catalog):
            for form in range(len(counts) if entry.msgid_plural else 1):
                if not (entry.obsolete or entry.msgstr or entry.msgstr_plural.get(form)):
                    self.texts.append(source_of(entry, form, counts))
                    self.lines.append(entry.linenum or 1)
                    self._empty_targets.append((number, form))

    def directives(self, number: int) -> re.Pattern[str] | None:
        return directive_pattern(self._catalog[self._empty_targets[number][0]].flags)

    def fill(self, number: int, translation: str, note: str = "") -> str:
        (entry, form), pattern = self._empty_targets[number], self.directives(number)
        if pattern and arguments(pattern, translation) != arguments(pattern, self.texts[number]):
            return "the translation does not have the source's format directives; translate it by hand"
        self._filled[entry][form] = translation.replace("\0", "")
        self._notes[entry][note] = None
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
                block = [*(f"# nmt_tf: {note}" for note in self._notes[number] if note), *block]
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
    if needs_forms and not plural_counts(path, catalog):
        code = primary_code(languages(catalog)[1])
        header["Plural-Forms"] = get_plural(code if code.isalpha() and localedata.exists(code) else "en").plural_forms
    return plural_counts(path, catalog) or [[1]]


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


PO = Format((".po", ".pot"), read_po, write_po, stated_languages, FillablePo)
MO = Format((".mo",), read_mo, write_mo, lambda path: languages(_open_compiled(path)))
