"""A TMX or XLIFF segment as a fragment. The data of a code is its element."""

import collections
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from nmt_tf.errors import UserError
from nmt_tf.formats.inline_codes import Code, CodeKind, Fragment, Part, text_of
from nmt_tf.formats.markup import Element, local_name

Spans = dict[str, bool]  # XLIFF 2's open <sm> marks by their ids, with whether their text is to be translated

_BREAK = re.compile(r"(?:[\r\n\t]|\\[rnt]|<br ?/?>)+", re.IGNORECASE)
_AROUND_TEXT = ("g", "pc", "hi", "mrk")
_HALVES = {
    **dict.fromkeys(("bpt", "bx", "sc", "sm"), CodeKind.OPENS),
    **dict.fromkeys(("ept", "ex", "ec", "em"), CodeKind.CLOSES),
}
_IDENTIFIED_BY = ("x", "id", "i", "mid")  # attributes that a code shares with its counterpart in the other language
_PAIRED_BY = ("i", "rid", "startRef", "id")  # attributes that the two halves of a pair share
_DEEPEST = 100  # elements inside one another


def content_of(path: Path, segment: Element | None, translates: bool = True, spans: Spans | None = None) -> list[Part]:
    """The segment's text and inline codes, in order. Text that is not to be translated becomes part of a code.

    `translates` is what holds where no mark says otherwise. `spans` is updated, as a span may outlast its segment.
    """
    if segment is None:
        return []
    if not len(segment) and translates and not spans:
        return [segment.text or ""]
    content: list[Part] = []
    parts = _parts(path, segment, translates, {} if spans is None else spans, len(list(segment.iterancestors())))
    for is_open, run in itertools.groupby(parts, key=lambda pair: pair[1]):
        own = [part for part, _ in run]
        content += own if is_open else _kept(segment, own)
    return content


def _parts(path: Path, holder: Element, translates: bool, spans: Spans, depth: int) -> Iterator[tuple[Part, bool]]:
    """Each with whether it stands in text that is to be translated."""
    if depth > _DEEPEST:
        raise UserError(f"{path}, line {holder.sourceline}: its elements are nested too deeply", "mend it")

    def is_open() -> bool:
        return next(reversed(spans.values()), translates)

    yield holder.text or "", is_open()
    for child in holder:
        name = local_name(child)
        if child.tag is etree.Entity:
            raise UserError(f"{path}, line {holder.sourceline}: {child.text} is not expanded", "write its text instead")
        if _is_tracked_deletion(child):
            yield code_of(child, CodeKind.DELETED_TEXT), is_open()
        elif name in _AROUND_TEXT:
            says = _says_translate(child)
            inner, inner_spans = (translates, spans) if says is None else (says, {})
            yield code_of(child, CodeKind.OPENS), is_open() if says is None else says
            yield from _parts(path, child, inner, inner_spans, depth + 1)
            yield code_of(child, CodeKind.CLOSES), is_open() if says is None else says
        elif name:
            if name == "sm" and (says := _says_translate(child)) is not None:
                spans[child.get("id")] = says
            kind = CodeKind.BREAKS_LINE if _is_break(child) else _HALVES.get(name, CodeKind.STANDS_ALONE)
            yield code_of(child, kind), is_open()
            if name == "em":
                spans.pop(child.get("startRef"), None)
        yield child.tail or "", is_open()


def code_of(element: Element, kind: CodeKind, parts: Fragment = ()) -> Code:
    return Code(
        kind,
        element,
        name=next(filter(None, map(element.get, _PAIRED_BY)), ""),
        id=next(filter(None, map(element.get, _IDENTIFIED_BY)), ""),
        parts=parts,
        may_overlap=local_name(element) not in _AROUND_TEXT,
        is_fixed=element.get("canReorder") in ("no", "firstNo"),
    )


def encloses(code: Code) -> bool:
    """Whether it is one end of an element with text to translate in it, such as <g>, and not a whole element."""
    return code.kind in (CodeKind.OPENS, CodeKind.CLOSES) and not code.may_overlap


def _says_translate(mark: Element) -> bool | None:
    return False if mark.get("mtype") == "protected" else {"yes": True, "no": False}.get(mark.get("translate"))


def _kept(segment: Element, run: list[Part]) -> Iterator[Part]:
    """One code for the run. Where an element has only one of its ends in it, that end stays a code of its own."""
    ends = collections.Counter(part.data for part in run if isinstance(part, Code) and encloses(part))

    def is_loose(part: Part) -> bool:
        return isinstance(part, Code) and encloses(part) and ends[part.data] == 1

    for stays, group in itertools.groupby(filter(None, run), is_loose):
        parts = list(group)
        if stays or (len(parts) == 1 and isinstance(parts[0], Code)):
            yield from parts
            continue
        before = after = ""  # the spaces at its ends separate it from words
        if isinstance(first := parts[0], str):
            before, parts[0] = first.removesuffix(first.lstrip()), first.lstrip()
        if isinstance(last := parts[-1], str):
            after, parts[-1] = last.removeprefix(last.rstrip()), last.rstrip()
        element = next((part.data for part in parts if isinstance(part, Code)), segment)
        yield before
        if any(parts):
            yield code_of(element, CodeKind.STANDS_ALONE, parts)
        yield after


def _is_tracked_deletion(element: Element) -> bool:
    """As Trados and memoQ mark them."""
    kind = element.get("mtype") if local_name(element) == "mrk" else None
    return kind == "x-sdl-deleted" or (kind == "x-mq-tc" and "del" in element.values())


def _is_break(code: Element) -> bool:
    kinds = {code.get(name) for name in ("ctype", "type", "subType")}
    is_break = kinds & {"lb", "pb", "xlf:lb", "xlf:pb"}
    return bool(is_break or _BREAK.fullmatch(code.text or code.get("equiv-text", "")))


def has_text(content: Fragment) -> bool:
    """Whether there is anything to translate, in the segment itself or in a <sub> of its codes."""
    flows = (flow for part in content for flow in sub_flows(part))
    return bool(text_of(content).strip()) or any("".join(flow.itertext()).strip() for flow in flows)


def sub_flows(code: Part) -> list[Element]:
    """The <sub> elements of a code, which hold text to translate, such as a picture's description."""
    if isinstance(code, str) or code.parts or encloses(code) or code.kind == CodeKind.DELETED_TEXT:
        return []
    return code.data.findall("{*}sub")
