"""What TMX and XLIFF share: XML that opens no other file, and segments with inline codes."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lxml import etree

from nmt_tf.corpus.compression import open_bytes
from nmt_tf.corpus.spans import BLOCK, CLOSE, GLUE, OPEN, without_marks
from nmt_tf.errors import UserError

Element = Any  # lxml's
XML = "{http://www.w3.org/XML/1998/namespace}"
_SAFE: dict[str, Any] = {"resolve_entities": False, "load_dtd": False, "no_network": True}
_BREAK = re.compile(r"(?:[\r\n\t]|\\[rnt]|<br ?/?>)+", re.IGNORECASE)
_AROUND_TEXT = ("g", "pc", "hi", "mrk")
_HALVES = {**dict.fromkeys(("bpt", "bx", "sc", "sm"), OPEN), **dict.fromkeys(("ept", "ex", "ec", "em"), CLOSE)}


class Code(NamedTuple):
    """An inline element; or one end of it, if it encloses text to translate."""

    element: Element
    mark: str
    encloses: bool


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def parse(path: Path, root_name: str) -> Any:
    with _xml_errors(path), open_bytes(path) as stream:
        tree = etree.parse(stream, etree.XMLParser(strip_cdata=False, **_SAFE))
    _check_root(path, tree.getroot(), root_name)
    return tree


def stream_elements(path: Path, root_name: str, names: Sequence[str]) -> Iterator[Element]:
    """Each with its ancestors. It is discarded once the next is asked for."""
    with _xml_errors(path), open_bytes(path) as stream:
        events: Any = etree.iterparse(stream, tag=[f"{{*}}{name}" for name in names], **_SAFE)
        for _, element in events:
            _check_root(path, element.getroottree().getroot(), root_name)
            yield element
            element.clear(keep_tail=True)
            while element.getprevious() is not None:
                del element.getparent()[0]
        _check_root(path, events.root, root_name)


def _check_root(path: Path, root: Element, name: str) -> None:
    if local_name(root) != name:
        raise UserError(f"{path}: starts with <{local_name(root)}>, not <{name}>; give the name its format's ending")


@contextlib.contextmanager
def _xml_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        cause = re.sub(r"\s*, line \d+, column \d+$", "", error.msg)
        raise UserError(
            f"{path}, line {max(1, error.lineno)}: not valid XML ({cause}); mend it, or export it again"
        ) from None


def pieces_of(path: Path, segment: Element) -> Iterator[str | Code]:
    """The segment's text and inline codes, in order."""
    yield segment.text or ""
    for child in segment:
        name = local_name(child)
        if child.tag is etree.Entity:
            raise UserError(f"{path}, line {segment.sourceline}: {child.text} is not expanded; write its text instead")
        if _is_tracked_deletion(child):
            yield Code(child, "", False)
        elif name in _AROUND_TEXT and child.get("translate") != "no" and child.get("mtype") != "protected":
            yield from (Code(child, OPEN, True), *pieces_of(path, child), Code(child, CLOSE, True))
        elif name:
            yield Code(child, BLOCK if _is_break(child) else _HALVES.get(name, GLUE), False)
        yield child.tail or ""


def _is_tracked_deletion(element: Element) -> bool:
    """As Trados and memoQ mark them."""
    kind = element.get("mtype") if local_name(element) == "mrk" else None
    return kind == "x-sdl-deleted" or (kind == "x-mq-tc" and "del" in element.values())


def _is_break(code: Element) -> bool:
    kinds = {code.get(name) for name in ("ctype", "type", "subType")}
    return bool(kinds & {"lb", "pb", "xlf:lb", "xlf:pb"} or _BREAK.fullmatch(code.text or code.get("equiv-text", "")))


def plain_text(path: Path, segment: Element | None) -> str:
    """Without its inline codes, as a model reads it."""
    if segment is None or not len(segment):
        return "" if segment is None else segment.text or ""
    return without_marks("".join(piece if isinstance(piece, str) else piece.mark for piece in pieces_of(path, segment)))
