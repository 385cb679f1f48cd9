"""Termbases: TBX 2 and 3, and TBX-Min."""

from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from nmt_tf.formats.control_characters import as_xml_text
from nmt_tf.formats.direction import require_both
from nmt_tf.formats.entries import Entry, Format, Languages, ReadOptions, Reason, TextPairs
from nmt_tf.formats.inline_codes import text_of
from nmt_tf.formats.languages import standard_tag
from nmt_tf.formats.markup import XML, Element, local_name, stream_elements
from nmt_tf.formats.pairs.multilingual import LanguageChoice
from nmt_tf.formats.pairs.segment_entries import entries_of
from nmt_tf.formats.segments import content_of

_STATUSES = ("administrativeStatus", "normativeAuthorization", "usageStatus", "termStatus")
_NOT_TO_USE = ("deprecated", "superseded", "notrecommended", "obsolete", "forbidden")


def read_tbx(path: Path, options: ReadOptions) -> Iterator[Entry]:
    """Every source term of a concept, as texts also use the deprecated ones, with the best of its target terms."""
    choice = LanguageChoice(path, options)
    for concept in stream_elements(path, ["martif", "tbx", "TBX"], ["termEntry", "conceptEntry"]):
        sources, targets = (
            [(text, term) for each in side for term in each.iter("{*}term") if (text := _text(path, term))]
            for side in choice.sides(concept.iterchildren("{*}langSet", "{*}langSec"))
        )
        usable = [(text, term) for text, term in targets if not _status(term).startswith(_NOT_TO_USE)]
        preferred = [text for text, term in usable if _status(term).startswith("preferred")]
        target = next(iter(preferred or [text for text, _ in usable]), "")
        reason = Reason.NONE if target else Reason.OBSOLETE if targets else Reason.UNTRANSLATED
        for source, term in sources:
            yield from entries_of(path, term.sourceline, [source], [target], reason, options)
    choice.check()


def _text(path: Path, term: Element) -> str:
    return text_of(content_of(path, term)).strip()


def _status(term: Element) -> str:
    """A note beside the term has its kind as an attribute, or in some dialects as its name."""
    notes = (note for note in term.getparent().iter("{*}*") if note.get("type", local_name(note)) in _STATUSES)
    return next((note.text or "" for note in notes), "").lower().replace(" ", "").strip()


def write_tbx(path: Path, pairs: TextPairs, languages: Languages) -> None:
    """As version 2, which more tools read."""
    codes = [standard_tag(language, "-") for language in require_both(languages, "TBX")]
    root = etree.Element("martif", {"type": "TBX", f"{XML}lang": codes[0]})
    root.append(etree.XML("<martifHeader><fileDesc><sourceDesc><p>nmt_tf</p></sourceDesc></fileDesc></martifHeader>"))
    body = etree.SubElement(etree.SubElement(root, "text"), "body")
    for pair in pairs:
        concept = etree.SubElement(body, "termEntry")
        concept.tail = "\n"
        for code, text in zip(codes, pair, strict=True):
            group = etree.SubElement(etree.SubElement(concept, "langSet", {f"{XML}lang": code}), "tig")
            etree.SubElement(group, "term").text = as_xml_text(text)
    path.write_bytes(etree.tostring(root, encoding="utf-8", xml_declaration=True))


TBX = Format((".tbx",), read_tbx, write_tbx)
