"""Reading XML without opening any other file or expanding any entity."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lxml import etree

from nmt_tf.errors import UserError
from nmt_tf.formats.compression import open_bytes

Element = Any  # lxml's
XML = "{http://www.w3.org/XML/1998/namespace}"
_SAFE: dict[str, Any] = {"resolve_entities": False, "load_dtd": False, "no_network": True}
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def as_xml_text(text: str) -> str:
    """Without the control characters that XML cannot hold."""
    return _NOT_XML.sub("", text)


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
        raise UserError(f"{path}: starts with <{local_name(root)}>, not <{name}>", "give the name its format's ending")


@contextlib.contextmanager
def _xml_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        cause = re.sub(r"\s*, line \d+, column \d+$", "", error.msg)
        raise UserError(
            f"{path}, line {max(1, error.lineno)}: not valid XML ({cause})", "mend it, or export it again"
        ) from None
