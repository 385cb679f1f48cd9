"""gettext's PO files."""

import gettext
import re
from collections.abc import Iterator
from pathlib import Path

import polib

from nmt_tf.config.data import DataConfig
from nmt_tf.corpus.formats.direction import is_reversed
from nmt_tf.corpus.reading import Entry, Reason
from nmt_tf.corpus.spans import find_spans
from nmt_tf.errors import UserError

_MAX_BYTES = 100_000_000  # polib holds the whole file
_PLURAL_FORMS = re.compile(r"\s*nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+);?\s*")


def read_po(path: Path, config: DataConfig) -> Iterator[Entry]:
    catalog = open_catalog(path)
    step = -1 if is_reversed(str(path), languages(catalog), (config.source_lang, config.target_lang)) else 1
    counts = plural_counts(path, catalog) or [[1]]
    for entry in catalog:
        for form, target in sorted(entry.msgstr_plural.items()) or [(0, entry.msgstr)]:
            reason = Reason.OBSOLETE if entry.obsolete else Reason.FUZZY if entry.fuzzy else Reason.NONE
            sides = source_of(entry, form, counts), target
            source, translation = sides[::step]
            yield Entry(entry.linenum or 1, source, translation, reason if target.strip() else Reason.UNTRANSLATED)


def open_catalog(path: Path) -> polib.POFile:
    if path.stat().st_size > _MAX_BYTES:
        raise UserError(f"{path}: over {_MAX_BYTES:,} bytes; split it with msggrep")
    with path.open("rb") as stream:
        if b"\0" in stream.read(1000):
            raise UserError(f"{path}: is UTF-16 or packed, which gettext does not allow; save it as plain UTF-8")
    try:
        return polib.pofile(str(path))
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not {error.encoding}; save it as UTF-8, and say so in its Content-Type") from None
    except (OSError, ValueError) as error:
        raise UserError(f"{path}: {str(error).replace(f'{path} ', '')}; mend it until msgfmt accepts it") from None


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
        raise UserError(f"{path}: its Plural-Forms cannot be read ({error}); mend that header") from None
    return [[count for count, own in enumerate(forms) if own == form] for form in range(int(header[1]))]


def source_of(entry: polib.POEntry, form: int, counts: list[list[int]]) -> str:
    """The form for one takes the singular, unless it also serves 21 and the singular has no place for the number."""
    own = counts[form] if form < len(counts) else []
    if not entry.msgid_plural or (1 in own and max(own) == 1):
        return entry.msgid
    is_singular = 1 in own and 2 not in own and find_spans(entry.msgid) == find_spans(entry.msgid_plural)
    return entry.msgid if is_singular else entry.msgid_plural
