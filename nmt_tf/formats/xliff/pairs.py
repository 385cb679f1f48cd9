"""XLIFF 1.2 and 2: reading pairs, and writing them."""

import functools
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from nmt_tf.formats.control_characters import as_xml_text
from nmt_tf.formats.direction import is_reversed, require_both
from nmt_tf.formats.entries import Entry, Format, Languages, ReadOptions, Reason, TextPairs
from nmt_tf.formats.languages import standard_tag
from nmt_tf.formats.markup import stream_elements
from nmt_tf.formats.pairs.segment_entries import entries_of
from nmt_tf.formats.segments import content_of, has_text
from nmt_tf.formats.xliff.filling import FillableXliff
from nmt_tf.formats.xliff.merging import merge_xliff
from nmt_tf.formats.xliff.status import status_of
from nmt_tf.formats.xliff.units import UNITS, Segment, languages, segments

_NAMESPACE = "urn:oasis:names:tc:xliff:document:1.2"


def read_xliff(path: Path, options: ReadOptions) -> Iterator[Entry]:
    reverses = functools.cache(lambda found: is_reversed(str(path), found, options.languages))
    for unit in stream_elements(path, ["xliff"], UNITS):
        step = -1 if reverses(languages(unit)) else 1
        for segment in segments(path, unit):
            reason, contents = _reason(path, segment), (segment.source_content, segment.target_content)
            if reason == Reason.NOT_FOR_TRANSLATION:  # so that the list of dropped pairs shows its words
                contents = content_of(path, segment.source), content_of(path, segment.target)
            source, target = contents[::step]
            yield from entries_of(path, segment.parent.sourceline, source, target, reason, options)


def _reason(path: Path, segment: Segment) -> Reason:
    is_translated = has_text(segment.target_content)
    if not (is_translated or has_text(segment.source_content)):
        is_kept = any(has_text(content_of(path, side)) for side in (segment.source, segment.target))
        return Reason.NOT_FOR_TRANSLATION if is_kept else Reason.NO_TEXT
    status = status_of(segment.parent, segment.source)
    if status.is_locked and not status.is_confirmed:  # a confirmed one is locked so that nobody spoils it
        return Reason.NOT_FOR_TRANSLATION
    return Reason.UNTRANSLATED if not is_translated else Reason.FUZZY if status.is_draft else Reason.NONE


def stated_languages(path: Path) -> Languages:
    return next(map(languages, stream_elements(path, ["xliff"], UNITS)), ("", ""))


def write_xliff(path: Path, pairs: TextPairs, languages: Languages) -> None:
    """As version 1.2, which every tool reads."""
    source, target = (standard_tag(language, "-") for language in require_both(languages, "XLIFF"))
    about = {"original": "corpus", "datatype": "plaintext", "source-language": source, "target-language": target}
    with etree.xmlfile(str(path), encoding="utf-8") as file:
        file.write_declaration()
        with file.element("xliff", version="1.2", xmlns=_NAMESPACE), file.element("file", about), file.element("body"):
            for number, pair in enumerate(pairs, 1):
                unit = etree.Element("trans-unit", id=str(number))
                for name, text in zip(("source", "target"), pair, strict=True):
                    etree.SubElement(unit, name).text = as_xml_text(text)
                file.write("\n", unit)


_ENDINGS = (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff")
XLIFF = Format(_ENDINGS, read_xliff, write_xliff, stated_languages, FillableXliff, merge_xliff)
