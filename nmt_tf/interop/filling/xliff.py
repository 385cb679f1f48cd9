"""Filling an XLIFF file. Inline codes travel through the model as tags, which keep their order."""

import codecs
import copy
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from nmt_tf.corpus.compression import open_bytes
from nmt_tf.corpus.formats import xliff
from nmt_tf.corpus.formats.direction import check_model
from nmt_tf.corpus.formats.markup import XML, Code, Element, local_name, parse, pieces_of, plain_text
from nmt_tf.corpus.languages import standard_tag
from nmt_tf.corpus.spans import BLOCK, CLOSE, OPEN
from nmt_tf.errors import UserError

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TAGS = {OPEN: "<{}>", CLOSE: "</{}>", BLOCK: "<br {}>"}


class _Slot(NamedTuple):
    segment: xliff.Segment
    tag_name: str  # one that the text does not use
    codes: list[Code]


class XliffForm:
    def __init__(self, path: Path, languages: tuple[str, str]) -> None:
        self._tree, self._target_lang = parse(path, "xliff"), languages[1]
        with open_bytes(path) as stream:
            self._has_bom = stream.read(3) == codecs.BOM_UTF8
        self.texts: list[str] = []
        self.lines: list[int] = []
        self._slots: list[_Slot] = []
        for unit in self._tree.iter(*(f"{{*}}{name}" for name in xliff.UNITS)):
            check_model(str(path), found := xliff.languages(unit), languages)
            if local_name(unit) == "unit" and not (found[1] or self._target_lang):
                raise UserError(f"{path}: has no trgLang, and the model names no language; add it to <xliff>")
            for segment in _open_segments(path, unit):
                self._add(segment, list(pieces_of(path, segment.source)))

    def _add(self, segment: xliff.Segment, pieces: list[str | Code]) -> None:
        literal = "".join(piece for piece in pieces if isinstance(piece, str))
        name = next(name for number in itertools.count() if (name := f"code{number}") not in literal)
        text = "".join(
            piece if isinstance(piece, str) else _TAGS.get(piece.mark, "<{}/>").format(name) for piece in pieces
        )
        if xliff.inherited(segment.source, f"{XML}space") != "preserve":  # a line break is then only the file's layout
            text = re.sub(r"[ \t\n]+", " ", text)
        self.texts.append(text)
        self.lines.append(segment.parent.sourceline)
        self._slots.append(_Slot(segment, name, [piece for piece in pieces if isinstance(piece, Code)]))

    def fill(self, number: int, translation: str) -> str:
        segment, name, codes = self._slots[number]
        first, *texts = re.split(f"<(?:/|br )?{name}/?>", _NOT_XML.sub("", translation))
        if len(texts) != len(codes):
            return "the translation does not have the source's inline codes; translate it by hand"
        holder = self._emptied_target(segment)
        holder.text = first
        for code, text in zip(codes, texts, strict=True):
            if not code.encloses:
                holder.append(copy.deepcopy(code.element))
                holder[-1].tail = text
            elif code.mark == OPEN:
                holder = etree.SubElement(holder, code.element.tag, code.element.attrib)
                holder.text = text
            else:
                holder.tail, holder = text, holder.getparent()
        self._mark_for_review(segment.parent)
        return ""

    def _emptied_target(self, segment: xliff.Segment) -> Element:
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
        if is_sentence and not xliff.sentence_marks(target):
            target.text, target[:] = segmented.text, [copy.deepcopy(child) for child in segmented]
            for mark in xliff.sentence_marks(target).values():
                if "".join(mark.itertext()).strip():
                    mark.text, mark[:] = None, []
        holder = xliff.sentence_marks(target)[segment.source.get("mid")] if is_sentence else target
        holder[:] = []
        return holder

    def _mark_for_review(self, parent: Element) -> None:
        if local_name(parent) == "segment":
            parent.attrib.update({"state": "translated", "subState": xliff.REVIEW_SUBSTATE})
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


def _open_segments(path: Path, unit: Element) -> Iterator[xliff.Segment]:
    """Those with text and no translation. A copy of the source is none, if its state says so."""
    for parent, source, target in xliff.segments(unit):
        text, translation = (plain_text(path, side).strip() for side in (source, target))
        is_placeholder = translation == text and xliff.state(parent) in ("new", "needs-translation", "initial")
        if not text or (translation and not is_placeholder) or xliff.inherited(source, "translate") == "no":
            continue
        if local_name(source) == "mrk":
            if target is not None:  # else it was merged into another
                yield xliff.Segment(parent, source, target)
        elif sentences := xliff.sentence_marks(parent.find("{*}seg-source")):
            yield from (
                xliff.Segment(parent, mark, None) for mark in sentences.values() if "".join(mark.itertext()).strip()
            )
        else:
            yield xliff.Segment(parent, source, target)
