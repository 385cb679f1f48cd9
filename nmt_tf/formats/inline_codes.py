"""The inline codes of TMX and XLIFF segments, written as numbered tags: Press <tag1>Start</tag1>.<br tag2/>"""

import collections
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from nmt_tf.errors import UserError
from nmt_tf.formats.entries import CodeKind, InlineCode, ReadOptions, SegmentContent
from nmt_tf.formats.markup import Element, local_name

_BREAK = re.compile(r"(?:[\r\n\t]|\\[rnt]|<br ?/?>)+", re.IGNORECASE)
_AROUND_TEXT = ("g", "pc", "hi", "mrk")
_HALVES = {
    **dict.fromkeys(("bpt", "bx", "sc", "sm"), CodeKind.OPENS),
    **dict.fromkeys(("ept", "ex", "ec", "em"), CodeKind.CLOSES),
}
_TAGS = {CodeKind.OPENS: "<{}>", CodeKind.CLOSES: "</{}>", CodeKind.BREAKS_LINE: "<br {}/>"}
_IDENTIFIED_BY = ("x", "id", "i", "mid")  # attributes that a code shares with its counterpart in the other language
_PAIRED_BY = ("i", "rid", "startRef", "id")  # attributes that the two halves of a pair share


def content_of(path: Path, segment: Element) -> Iterator[str | InlineCode]:
    """The segment's text and inline codes, in order."""
    yield segment.text or ""
    for child in segment:
        name = local_name(child)
        if child.tag is etree.Entity:
            raise UserError(
                f"{path}, line {segment.sourceline}: {child.text} is not expanded", "write its text instead"
            )
        if _is_tracked_deletion(child):
            yield InlineCode(child, CodeKind.DELETED_TEXT, False)
        elif name in _AROUND_TEXT and child.get("translate") != "no" and child.get("mtype") != "protected":
            yield InlineCode(child, CodeKind.OPENS, True)
            yield from content_of(path, child)
            yield InlineCode(child, CodeKind.CLOSES, True)
        elif name:
            kind = CodeKind.BREAKS_LINE if _is_break(child) else _HALVES.get(name, CodeKind.STANDS_ALONE)
            yield InlineCode(child, kind, False)
        yield child.tail or ""


def _is_tracked_deletion(element: Element) -> bool:
    """As Trados and memoQ mark them."""
    kind = element.get("mtype") if local_name(element) == "mrk" else None
    return kind == "x-sdl-deleted" or (kind == "x-mq-tc" and "del" in element.values())


def _is_break(code: Element) -> bool:
    kinds = {code.get(name) for name in ("ctype", "type", "subType")}
    return bool(kinds & {"lb", "pb", "xlf:lb", "xlf:pb"} or _BREAK.fullmatch(code.text or code.get("equiv-text", "")))


def text_of(path: Path, segment: Element | None) -> str:
    """The segment's own text, without its codes."""
    return "" if segment is None else "".join(item for item in content_of(path, segment) if isinstance(item, str))


def read_segments(path: Path, source: Element | None, target: Element | None, options: ReadOptions) -> tuple[str, str]:
    """Both sides as text. A code has the same number on both."""
    contents = [[] if segment is None else list(content_of(path, segment)) for segment in (source, target)]
    tags = CodeTags(*contents)

    def as_text(content: SegmentContent) -> str:
        if len(content) < 2:
            return "".join(map(str, content))
        if options.drop_codes:
            return options.drop_codes(content)
        kept = [item for item in content if isinstance(item, str) or not _is_annotation(item)]
        return "".join(tags.written(kept))

    return as_text(contents[0]), as_text(contents[1])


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
