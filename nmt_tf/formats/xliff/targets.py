"""Which targets of an XLIFF unit may be filled."""

import collections
from collections.abc import Iterable, Iterator
from pathlib import Path

from nmt_tf.formats.inline_codes import Code, Fragment, Part, text_of, ungrouped
from nmt_tf.formats.markup import Element, local_name
from nmt_tf.formats.segments import has_text, sub_flows
from nmt_tf.formats.xliff.status import state, status_of
from nmt_tf.formats.xliff.units import Segment, segment_of, segments, sentence_marks

_NOT_STARTED = ("new", "needs-translation", "initial")
_NAMED_BY = ("id", "mid", "startRef")


def open_segments(path: Path, unit: Element) -> Iterator[Segment]:
    """Those with text and no translation, which nobody has locked or approved."""
    for segment in segments(path, unit):
        parent, is_sentence = segment.parent, local_name(segment.source) == "mrk"
        if not _is_empty(segment) or (is_sentence and segment.target is None):  # the latter was merged into another
            continue
        marks = {} if is_sentence else sentence_marks(parent.find("{*}seg-source"))
        for each in [segment_of(path, parent, mark, None) for mark in marks.values()] or [segment]:
            status = status_of(parent, each.source)
            if has_text(each.source_content) and not (status.is_locked or status.is_confirmed):
                yield each._replace(source_content=_without_placed_codes(each)) if is_sentence else each


def _is_empty(segment: Segment) -> bool:
    """Whether filling it would lose nothing. A copy of the source is no translation, if its state says so."""
    if segment.target is None:
        return True
    source, target = _words(segment.source_content), _words(segment.target_content)
    if target:
        return target == source and state(segment.parent) in _NOT_STARTED
    codes = (element for element in _elements(segment.target_content) if not _is_bookmark(element))
    return _identities(codes).keys() <= _identities(segment.source.iter("{*}*")).keys()


def _elements(content: Fragment) -> list[Element]:
    """Of its codes, those inside kept text included."""
    return [part.data for part in ungrouped(content) if isinstance(part, Code)]


def _words(content: Fragment) -> list[str]:
    """All that a person may have written: the text, what is kept untranslated, and each <sub>."""
    kept = [text_of(part.parts) for part in content if isinstance(part, Code)]
    flows = ["".join(flow.itertext()) for part in content for flow in sub_flows(part)]
    return [words for text in (text_of(content), *kept, *flows) if (words := text.strip())]


def _is_bookmark(element: Element) -> bool:
    """A tool's empty mark, such as a sentence's, or the one by which Trados keeps a place."""
    return local_name(element) == "mrk" and not "".join(element.itertext()).strip()


def _without_placed_codes(sentence: Segment) -> list[Part]:
    """A code that the target already has outside the sentence's mark must not be written again."""

    def outside(name: str, mark: Element) -> collections.Counter[tuple[str, ...]]:
        return _identities(sentence.parent.find(name).iter("{*}*")) - _identities(mark.iter("{*}*"))

    placed = outside("{*}target", sentence.target) - outside("{*}seg-source", sentence.source)
    own = _elements(sentence.source_content)
    dropped = {element for element in own if any((identity := _identity(element))[1:]) and identity in placed}
    return [part for part in sentence.source_content if isinstance(part, str) or part.data not in dropped]


def _identities(elements: Iterable[Element]) -> collections.Counter[tuple[str, ...]]:
    return collections.Counter(map(_identity, elements))


def _identity(element: Element) -> tuple[str, ...]:
    return local_name(element), *(element.get(name, "") for name in _NAMED_BY)
