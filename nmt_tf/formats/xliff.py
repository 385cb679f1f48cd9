"""XLIFF 1.2 and 2: reading pairs, writing them, and filling a file's empty targets."""

import codecs
import copy
import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from nmt_tf.errors import UserError
from nmt_tf.formats.compression import open_bytes
from nmt_tf.formats.direction import check_model, is_reversed, require_both
from nmt_tf.formats.entries import CodeKind, Entry, Format, InlineCode, Languages, ReadOptions, Reason, TextPairs
from nmt_tf.formats.icu import has_choices
from nmt_tf.formats.inline_codes import CodeTags, content_of, read_segments, text_of
from nmt_tf.formats.languages import standard_tag
from nmt_tf.formats.markup import XML, Element, as_xml_text, local_name, parse, stream_elements

UNITS = ("trans-unit", "unit")  # of version 1, and of version 2
REVIEW_SUBSTATE = "nmt:needs-review"
_NAMESPACE = "urn:oasis:names:tc:xliff:document:1.2"


class Segment(NamedTuple):
    parent: Element  # what holds the <source> and the <target>
    source: Element  # the <source>, or a sentence's <mrk> in the <seg-source>
    target: Element | None


def read_xliff(path: Path, options: ReadOptions) -> Iterator[Entry]:
    reverses = functools.cache(lambda found: is_reversed(str(path), found, options.languages))
    for unit in stream_elements(path, "xliff", UNITS):
        step = -1 if reverses(languages(unit)) else 1
        for segment in segments(unit):
            texts = text_of(path, segment.source), text_of(path, segment.target)
            reason = _reason(segment, texts[1]) if any(map(str.strip, texts)) else Reason.NO_TEXT
            source, target = read_segments(path, segment.source, segment.target, options)[::step]
            yield Entry(segment.parent.sourceline, source, target, reason)


def _reason(segment: Segment, translation: str) -> Reason:
    if inherited(segment.source, "translate") == "no":
        return Reason.NOT_FOR_TRANSLATION
    if not translation.strip():
        return Reason.UNTRANSLATED
    is_draft = (
        state(segment.parent).startswith(("new", "initial", "needs-")) and segment.parent.get("approved") != "yes"
    )
    is_ours = segment.parent.get("subState") == REVIEW_SUBSTATE and segment.parent.get("state") == "translated"
    return Reason.FUZZY if is_draft or is_ours else Reason.NONE


def state(parent: Element) -> str:
    """Only if it is written: version 2's default, initial, is also that of files whose tool keeps no states."""
    target = parent.find("{*}target")
    return parent.get("state") or ("" if target is None else target.get("state", ""))


def languages(unit: Element) -> tuple[str, str]:
    target = unit.find("{*}target")
    stated = "" if target is None else target.get(f"{XML}lang", "")
    return inherited(unit, "source-language", "srcLang"), inherited(unit, "target-language", "trgLang") or stated


def inherited(element: Element, *names: str) -> str:
    values = (holder.get(name) for holder in (element, *element.iterancestors()) for name in names)
    return next(filter(None, values), "")


def segments(unit: Element) -> Iterator[Segment]:
    for parent in unit.iterchildren("{*}segment") if local_name(unit) == "unit" else [unit]:
        source, target = parent.find("{*}source"), parent.find("{*}target")
        sentences, translations = sentence_marks(parent.find("{*}seg-source")), sentence_marks(target)
        if sentences and translations:
            yield from (Segment(parent, mark, translations.get(name)) for name, mark in sentences.items())
        elif source is not None:
            yield Segment(parent, source, target)


def sentence_marks(element: Element | None) -> dict[str, Element]:
    marks = () if element is None else element.iter("{*}mrk")
    return {mark.get("mid"): mark for mark in marks if mark.get("mtype") == "seg"}


def stated_languages(path: Path) -> Languages:
    return next(map(languages, stream_elements(path, "xliff", UNITS)), ("", ""))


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


class _EmptyTarget(NamedTuple):
    segment: Segment
    tag_pattern: str
    codes: dict[str, InlineCode]  # by the tags that stand for them


class FillableXliff:
    def __init__(self, path: Path, model_languages: Languages) -> None:
        self._tree, self._target_lang = parse(path, "xliff"), model_languages[1]
        with open_bytes(path) as stream:
            self._has_bom = stream.read(3) == codecs.BOM_UTF8
        self.texts: list[str] = []
        self.lines: list[int] = []
        self._empty_targets: list[_EmptyTarget] = []
        for unit in self._tree.iter(*(f"{{*}}{name}" for name in UNITS)):
            check_model(str(path), found := languages(unit), model_languages)
            if local_name(unit) == "unit" and not (found[1] or self._target_lang):
                raise UserError(f"{path}: has no trgLang, and the model names no language", "add it to <xliff>")
            for segment in _open_segments(path, unit):
                self._add(segment, list(content_of(path, segment.source)))

    def _add(self, segment: Segment, content: list[str | InlineCode]) -> None:
        tags = CodeTags(content)
        written = tags.written(content)
        text = "".join(written)
        if inherited(segment.source, f"{XML}space") != "preserve":  # a line break is then only the file's layout
            text = re.sub(r"[ \t\n]+", " ", text)
        self.texts.append(text)
        self.lines.append(segment.parent.sourceline)
        codes = {tag: item for tag, item in zip(written, content, strict=True) if isinstance(item, InlineCode)}
        self._empty_targets.append(_EmptyTarget(segment, tags.pattern, codes))

    def directives(self, number: int) -> None:
        return None

    def fill(self, number: int, translation: str, note: str = "") -> str:
        segment, tag_pattern, codes = self._empty_targets[number]
        first, *rest = re.split(f"({tag_pattern})", as_xml_text(translation))
        tags, texts = rest[::2], rest[1::2]
        written = set(tags) if has_choices(translation) else tags  # each branch of an ICU message has its own copy
        if sorted(written) != sorted(codes) or not _is_nested([codes[tag] for tag in tags]):
            return "the translation does not have the source's inline codes; translate it by hand"
        holder = self._emptied_target(segment)
        holder.text = first
        for code, text in zip(map(codes.__getitem__, tags), texts, strict=True):
            if not code.encloses:
                holder.append(copy.deepcopy(code.element))
                holder[-1].tail = text
            elif code.kind == CodeKind.OPENS:
                holder = etree.SubElement(holder, code.element.tag, code.element.attrib)
                holder.text = text
            else:
                holder.tail, holder = text, holder.getparent()
        self._mark_for_review(segment.parent)
        if note:
            _add_note(segment.parent, note)
        return ""

    def _emptied_target(self, segment: Segment) -> Element:
        """The <target>, or the sentence's <mrk> in it; either is made if need be."""
        parent, is_sentence = segment.parent, local_name(segment.source) == "mrk"
        segmented, target = parent.find("{*}seg-source"), parent.find("{*}target")
        before = parent.find("{*}source") if segmented is None else segmented
        if target is None:
            target = etree.Element(etree.QName(etree.QName(before).namespace, "target"))
            parent.insert(parent.index(before) + 1, target)
            target.tail, before.tail = before.tail, parent.text
            if space := before.get(f"{XML}space"):
                target.set(f"{XML}space", space)
        if is_sentence and not sentence_marks(target):
            target.text, target[:] = segmented.text, [copy.deepcopy(child) for child in segmented]
            for mark in sentence_marks(target).values():
                if "".join(mark.itertext()).strip():
                    mark.text, mark[:] = None, []
        holder = sentence_marks(target)[segment.source.get("mid")] if is_sentence else target
        holder[:] = []
        return holder

    def _mark_for_review(self, parent: Element) -> None:
        if local_name(parent) == "segment":
            parent.attrib.update({"state": "translated", "subState": REVIEW_SUBSTATE})
            holder, attribute = self._tree.getroot(), "trgLang"
        else:
            parent.find("{*}target").attrib.update(
                {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
            )
            if parent.get("approved") == "yes":
                parent.set("approved", "no")
            holder, attribute = next(parent.iterancestors("{*}file"), None), "target-language"
        if self._target_lang and holder is not None and not holder.get(attribute):
            holder.set(attribute, standard_tag(self._target_lang, "-"))

    def to_bytes(self) -> bytes:
        info = self._tree.docinfo
        content = etree.tostring(
            self._tree, encoding=info.encoding, xml_declaration=True, standalone=info.standalone or None
        )
        return codecs.BOM_UTF8 * self._has_bom + content


def _add_note(parent: Element, text: str) -> None:
    """Each version has its own place for notes: after the target, or before a unit's other content."""

    def new(name: str) -> Element:
        return etree.Element(etree.QName(etree.QName(parent).namespace, name))

    note = new("note")
    note.text = text
    if local_name(parent) != "segment":
        note.set("from", "nmt_tf")
        target = parent.find("{*}target")
        parent.insert(parent.index(target) + 1, note)
        note.tail, target.tail = target.tail, parent.text
        return
    unit = parent.getparent()
    if (notes := unit.find("{*}notes")) is None:
        first = next(unit.iterchildren("{*}originalData", "{*}segment", "{*}ignorable"))
        unit.insert(unit.index(first), notes := new("notes"))
        notes.tail = unit.text
    note.set("category", "nmt_tf")
    notes.append(note)


def _is_nested(codes: list[InlineCode]) -> bool:
    """Whether each element that encloses text is closed after it was opened, and before the one around it is."""
    still_open = []
    for code in (code for code in codes if code.encloses):
        if code.kind == CodeKind.OPENS:
            still_open.append(code.element)
        elif not still_open or still_open.pop() is not code.element:
            return False
    return True


def _open_segments(path: Path, unit: Element) -> Iterator[Segment]:
    """Those with text and no translation. A copy of the source is none, if its state says so."""
    for parent, source, target in segments(unit):
        text, translation = (text_of(path, side).strip() for side in (source, target))
        is_placeholder = translation == text and state(parent) in ("new", "needs-translation", "initial")
        if not text or (translation and not is_placeholder) or inherited(source, "translate") == "no":
            continue
        if local_name(source) == "mrk":
            if target is not None:  # else it was merged into another
                yield Segment(parent, source, target)
        elif sentences := sentence_marks(parent.find("{*}seg-source")):
            yield from (Segment(parent, mark, None) for mark in sentences.values() if "".join(mark.itertext()).strip())
        else:
            yield Segment(parent, source, target)


XLIFF = Format((".xlf", ".xliff", ".sdlxliff", ".mqxliff"), read_xliff, write_xliff, stated_languages, FillableXliff)
