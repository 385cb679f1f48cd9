"""Reading XML without opening any other file or expanding any entity."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

from lxml import etree

from nmt_tf.errors import UserError
from nmt_tf.formats.compression import open_bytes
from nmt_tf.formats.control_characters import MarkingStream
from nmt_tf.formats.kinds import refuse_binary
from nmt_tf.formats.text_file import MAX_DEPTH, too_deep

Element: TypeAlias = etree._Element
Tree: TypeAlias = etree._ElementTree
XML = "{http://www.w3.org/XML/1998/namespace}"
# huge_tree admits an embedded document of over 10 MB as text. It leaves the limit on entities in force.
_OPTIONS = {"resolve_entities": False, "load_dtd": False, "no_network": True, "huge_tree": True}


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def parse(path: Path, *root_names: str) -> Tree:
    with _opened(path) as stream:
        tree = etree.parse(stream, etree.XMLParser(**_OPTIONS))
    _check_root(path, tree.getroot(), root_names)
    return tree


def parse_bytes(path: Path, content: bytes) -> Element:
    """The root of a document or a catalogue, which may be nested only `MAX_DEPTH` deep."""
    try:
        root = etree.fromstring(content, etree.XMLParser(**_OPTIONS))
    except etree.XMLSyntaxError as error:
        raise (too_deep(path, error.lineno) if "depth" in error.msg else _not_xml(path, error)) from None
    if deepest := root.xpath("/*" * (MAX_DEPTH + 1)):
        raise too_deep(path, deepest[0].sourceline)
    return root


def stream_elements(path: Path, root_names: Sequence[str], names: Sequence[str]) -> Iterator[Element]:
    """Each with its ancestors. It is discarded once the next is asked for."""
    with _opened(path) as stream:
        events = etree.iterparse(stream, tag=[f"{{*}}{name}" for name in names], **_OPTIONS)
        for _, element in events:
            _check_root(path, element.getroottree().getroot(), root_names)
            yield element
            element.clear(keep_tail=True)
            while element.getprevious() is not None:
                del element.getparent()[0]
        _check_root(path, events.root, root_names)


def _check_root(path: Path, root: Element, names: Sequence[str]) -> None:
    if local_name(root) not in names:
        raise UserError(
            f"{path}: starts with <{local_name(root)}>, not <{names[0]}>", "give the name its format's ending"
        )


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[MarkingStream]:
    try:
        with open_bytes(path) as stream:
            refuse_binary(str(path), stream.peek(20))
            yield MarkingStream(stream)
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not whole {error.encoding} ({error.reason})", "export it again") from None
    except etree.XMLSyntaxError as error:
        raise _not_xml(path, error) from None


def _not_xml(path: Path, error: etree.XMLSyntaxError) -> UserError:
    where, cause = f"{path}, line {max(1, error.lineno)}", re.sub(r"\s*, line \d+, column \d+$", "", error.msg)
    if error.code == etree.ErrorTypes.ERR_INVALID_ENCODING:
        return UserError(
            f"{where}: not in the encoding that it declares, which is UTF-8 by default", "save it in that encoding"
        )
    return UserError(f"{where}: not valid XML ({' '.join(cause.split())})", "mend it, or export it again")
