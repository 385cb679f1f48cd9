"""gettext's PO and MO files: reading pairs, and writing them."""

import collections
from collections.abc import Iterator
from pathlib import Path

import polib

from nmt_tf.formats.direction import is_reversed
from nmt_tf.formats.entries import Entry, Format, Languages, ReadOptions, Reason, TextPairs, memory_context
from nmt_tf.formats.gettext.catalog import Catalog, PoFile, open_compiled
from nmt_tf.formats.gettext.filling import UTF_8, FillablePo
from nmt_tf.formats.gettext.merging import merge_po
from nmt_tf.formats.gettext.plurals import plural_counts, source_of
from nmt_tf.formats.kinds import ending
from nmt_tf.formats.languages import standard_tag


def read_catalog(path: Path, options: ReadOptions) -> Iterator[Entry]:
    return (entry for entry, _ in entries_in_context(path, options))


def entries_in_context(path: Path, options: ReadOptions) -> Iterator[tuple[Entry, str]]:
    """Each with its `memory_context`."""
    if ending(path.name) == ".mo":
        return _entries(path, open_compiled(path), options)
    file = PoFile(path)
    file.warn_of_wrong_charset()
    return _entries(path, file.catalog, options)


def _entries(path: Path, catalog: Catalog, options: ReadOptions) -> Iterator[tuple[Entry, str]]:
    step = -1 if is_reversed(str(path), catalog.languages, options.languages) else 1
    counts = plural_counts(path, catalog.header.get("plural-forms", "")) or [[1]]
    for message in catalog.messages:
        reason = Reason.OBSOLETE if message.is_obsolete else Reason.FUZZY if message.is_fuzzy else Reason.NONE
        for form, target in enumerate(message.targets):
            source, translation = (source_of(message, form, counts), target)[::step]
            entry = Entry(message.line, source, translation, reason if target.strip() else Reason.UNTRANSLATED)
            yield entry, memory_context(message.context, None if message.plural is None else form)


def write_po(path: Path, pairs: TextPairs, languages: Languages) -> None:
    _new_catalog(pairs, languages).save(str(path))


def write_mo(path: Path, pairs: TextPairs, languages: Languages) -> None:
    _new_catalog(pairs, languages).save_as_mofile(str(path))


def _new_catalog(pairs: TextPairs, languages: Languages) -> polib.POFile:
    """A source that was already written gets a context, as gettext allows each message only once."""
    catalog, seen = polib.POFile(), collections.Counter[str]()
    codes = (standard_tag(language, "_") for language in languages)
    catalog.metadata = {"Content-Type": UTF_8, **dict(zip(("X-Source-Language", "Language"), codes, strict=True))}
    for source, target in pairs:
        seen[source] += 1
        catalog.append(
            polib.POEntry(msgid=source, msgstr=target, msgctxt=str(seen[source]) if seen[source] > 1 else None)
        )
    return catalog


PO = Format((".po", ".pot"), read_catalog, write_po, lambda path: PoFile(path).catalog.languages, FillablePo, merge_po)
MO = Format((".mo",), read_catalog, write_mo, lambda path: open_compiled(path).languages)
