"""The units of an XLIFF file, and the segments in them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from nmt_tf.formats.entries import Languages
from nmt_tf.formats.inline_codes import Code, CodeKind, Fragment, Part
from nmt_tf.formats.markup import XML, Element, local_name
from nmt_tf.formats.segments import Spans, code_of, content_of
from nmt_tf.formats.xliff.status import PHRASE

UNITS = ("trans-unit", "unit")  # of version 1, and of version 2
_PHRASE_CODE = re.compile(r"(\{(?:\d+|j)\}|\{(?:\d+|[biu^_]{1,4})>|<(?:\d+|[biu^_]{1,4})\})")


class Segment(NamedTuple):
    parent: Element  # what holds the <source> and the <target>
    source: Element  # the <source>, or a sentence's <mrk> in the <seg-source>
    target: Element | None
    source_content: list[Part]
    target_content: list[Part]


def languages(unit: Element) -> Languages:
    target = unit.find("{*}target")
    stated = "" if target is None else target.get(f"{XML}lang", "")
    return inherited(unit, "source-language", "srcLang"), inherited(unit, "target-language", "trgLang") or stated


def inherited(element: Element, *names: str) -> str:
    values = (holder.get(name) for holder in (element, *element.iterancestors()) for name in names)
    return next(filter(None, values), "")


def segments(path: Path, unit: Element) -> Iterator[Segment]:
    """If the target is segmented, each sentence is one."""
    spans: tuple[Spans, Spans] = {}, {}
    for parent in unit.iterchildren("{*}segment", "{*}ignorable") if local_name(unit) == "unit" else [unit]:
        source, target = parent.find("{*}source"), parent.find("{*}target")
        sentences, translations = sentence_marks(parent.find("{*}seg-source")), sentence_marks(target)
        if sentences and translations:
            yield from (segment_of(path, parent, mark, translations.get(name)) for name, mark in sentences.items())
        elif source is not None:
            segment = segment_of(path, parent, source, target, spans)  # a span may begin in an <ignorable>
            if local_name(parent) != "ignorable":
                yield segment


def segment_of(
    path: Path, parent: Element, source: Element, target: Element | None, spans: tuple[Spans, Spans] | None = None
) -> Segment:
    is_protected = any(mark.get("mtype") == "protected" for mark in source.iterancestors("{*}mrk"))
    translates = inherited(source, "translate") != "no" and not is_protected
    contents = [
        content_of(path, side, translates, own) for side, own in zip((source, target), spans or ({}, {}), strict=True)
    ]
    if PHRASE[1:-1] in parent.nsmap.values():
        contents = list(map(_with_phrase_codes, contents))
    return Segment(parent, source, target, *contents)


def _with_phrase_codes(content: Fragment) -> list[Part]:
    """Phrase, once Memsource, writes its codes as text: {1} alone, and {2>around text<2}."""

    def code(text: str) -> Code:
        kind = CodeKind.OPENS if text[-1] == ">" else CodeKind.CLOSES if text[0] == "<" else CodeKind.STANDS_ALONE
        return code_of(etree.Element("code", id=text[1:-1]), kind, [text])

    pieces = (_PHRASE_CODE.split(part) if isinstance(part, str) else [part] for part in content)
    return [code(str(piece)) if number % 2 else piece for each in pieces for number, piece in enumerate(each)]


def sentence_marks(element: Element | None) -> dict[str, Element]:
    """By their ids. Those inside another are part of it."""
    marks = [] if element is None else [mark for mark in element.iter("{*}mrk") if mark.get("mtype") == "seg"]
    inner = {each for mark in marks for each in mark.iterdescendants("{*}mrk")}
    return {mark.get("mid"): mark for mark in marks if mark not in inner}
