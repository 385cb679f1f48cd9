"""The inline codes of TMX and XLIFF segments, written as numbered tags: Press <tag1>Start</tag1>.<br tag2/>"""

import collections
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from nmt_tf.formats.control_characters import has_control, with_controls
from nmt_tf.formats.entries import CodeKind, Entry, InlineCode, ReadOptions, Reason, SegmentContent
from nmt_tf.formats.markup import Element, local_name
from nmt_tf.formats.segments import content_of, sub_flows

_TAGS = {CodeKind.OPENS: "<{}>", CodeKind.CLOSES: "</{}>", CodeKind.BREAKS_LINE: "<br {}/>"}
_IDENTIFIED_BY = ("x", "id", "i", "mid")  # attributes that a code shares with its counterpart in the other language
_PAIRED_BY = ("i", "rid", "startRef", "id")  # attributes that the two halves of a pair share


def entries_of(
    path: Path, line: int, source: SegmentContent, target: SegmentContent, reason: Reason, options: ReadOptions
) -> Iterator[Entry]:
    """The pair, in which a code has the same number on both sides, and then a pair for each <sub> of its codes."""
    tags = CodeTags(source, target)

    def as_text(content: SegmentContent) -> str:
        if all(isinstance(item, str) for item in content):
            return "".join(map(str, content))
        if options.drop_codes:
            return options.drop_codes(content)
        kept = [item for item in content if isinstance(item, str) or not _is_annotation(item)]
        return "".join(tags.written(kept))

    texts = as_text(source), as_text(target)
    if any(map(has_control, texts)):
        yield Entry(line, with_controls(texts[0]), with_controls(texts[1]), reason or Reason.CONTROL_CHARACTER)
    else:
        yield Entry(line, *texts, reason)
    if len(source) > 1 and not options.of_terms and any(map(sub_flows, source)):
        translations = dict(zip(tags.written(target), map(sub_flows, target), strict=True))
        for tag, code in zip(tags.written(source), source, strict=True):
            counterparts = iter(translations.get(tag, ()))
            for flow in sub_flows(code):
                sides = content_of(path, flow), content_of(path, next(counterparts, None))
                yield from entries_of(path, line, *sides, reason, options)


def _is_annotation(code: InlineCode) -> bool:
    """A tracked change or a comment belongs to the work on one side, and is no part of the translation."""
    return code.kind == CodeKind.DELETED_TEXT or (code.encloses and local_name(code.element) == "mrk")


class CodeTags:
    """Gives each code of one unit a tag of its own, under a name that the unit's text does not use."""

    def __init__(self, *contents: SegmentContent) -> None:
        literal = "".join(item for content in contents for item in content if isinstance(item, str))
        self._name = next(
            name for extra in itertools.count() if not re.search(rf"{(name := 'tag' + 'x' * extra)}\d", literal)
        )
        self._numbers: dict[tuple[object, int], int] = {}

    @property
    def pattern(self) -> str:
        return rf"<(?:/|br )?{self._name}\d+/?>"

    def written(self, content: SegmentContent) -> list[str]:
        """For each item of `content`, its text or its tag."""
        seen = collections.Counter[object]()
        still_open: dict[object, list[int]] = collections.defaultdict(list)
        written = []
        for item in content:
            if isinstance(item, str):
                written.append(item)
                continue
            pair = item.encloses, _first_attribute(item.element, _PAIRED_BY)
            if item.kind == CodeKind.CLOSES and still_open[pair]:
                number = still_open[pair].pop()
            else:
                identity = item.kind, _first_attribute(item.element, _IDENTIFIED_BY)
                seen[identity] += 1
                number = self._numbers.setdefault((identity, seen[identity]), len(self._numbers) + 1)
            if item.kind == CodeKind.OPENS:
                still_open[pair].append(number)
            written.append(_TAGS.get(item.kind, "<{}/>").format(f"{self._name}{number}"))
        return written


def _first_attribute(element: Element, names: tuple[str, ...]) -> str:
    return next(filter(None, map(element.get, names)), "")
