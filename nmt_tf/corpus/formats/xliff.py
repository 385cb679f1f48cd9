"""XLIFF 1.2 and 2."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nmt_tf.config.data import DataConfig
from nmt_tf.corpus.formats.direction import is_reversed
from nmt_tf.corpus.formats.markup import XML, Element, local_name, plain_text, stream_elements
from nmt_tf.corpus.reading import Entry, Reason

UNITS = ("trans-unit", "unit")  # of version 1, and of version 2
REVIEW_SUBSTATE = "nmt:needs-review"


class Segment(NamedTuple):
    parent: Element  # what holds the <source> and the <target>
    source: Element  # the <source>, or a sentence's <mrk> in the <seg-source>
    target: Element | None


def read_xliff(path: Path, config: DataConfig) -> Iterator[Entry]:
    wanted = config.source_lang, config.target_lang
    reverses = functools.cache(lambda found: is_reversed(str(path), found, wanted))
    for unit in stream_elements(path, "xliff", UNITS):
        step = -1 if reverses(languages(unit)) else 1
        for segment in segments(unit):
            sides = plain_text(path, segment.source), plain_text(path, segment.target)
            reason = _reason(segment, sides[1]) if any(map(str.strip, sides)) else Reason.NO_TEXT
            source, target = sides[::step]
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
