"""Where the elements of an XML file stand in its text, which lxml does not tell."""

import re
from typing import NamedTuple

from lxml import etree

from nmt_tf.formats.markup import Element, Tree

# These need only find the tags of a file that lxml has accepted.
QUOTED = r""""[^"]*+"|'[^']*+'"""
_MARKUP = re.compile(
    rf"""<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>|<!(?:[^>\["']|{QUOTED})*+|(?P<tag><(?:[^>"']++|{QUOTED})*+>)""",
    re.DOTALL,
)


class Place(NamedTuple):
    start: int
    content_start: int
    content_end: int
    end: int


def element_places(tree: Element | Tree, text: str) -> dict[Element, Place]:
    """Where each element of `tree` stands in the `text` that it was read from."""
    return dict(zip(tree.iter(etree.Element), _places(text), strict=True))


def _places(text: str) -> list[Place]:
    """Of every element, in the order of their start tags."""
    places: list[Place] = []
    still_open: list[int] = []
    for found in _MARKUP.finditer(text):
        if not (tag := found["tag"]):
            continue
        if tag.startswith("</"):
            number = still_open.pop()
            places[number] = places[number]._replace(content_end=found.start(), end=found.end())
        else:
            if not tag.endswith("/>"):
                still_open.append(len(places))
            places.append(Place(found.start(), *[found.end()] * 3))
    return places
