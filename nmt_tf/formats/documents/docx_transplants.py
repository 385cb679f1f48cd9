"""Carrying a paragraph from one Word document into another, where pictures, notes and links have other ids."""

import copy
from collections.abc import Iterator, Mapping

from nmt_tf.formats.markup import Element, local_name

Links = Mapping[str, str]  # the addresses of a part's links, by their ids

_REFERRING = ("drawing", "pict", "object", "AlternateContent", "footnoteReference", "endnoteReference")
_OF_COMMENTS = ("commentRangeStart", "commentRangeEnd", "commentReference")


def can_transplant(paragraph: Element, links: Links, place: Element | None, new_links: Links) -> bool:
    """Whether the paragraph `place`, whose content it would replace, has all that it refers to."""
    kinds = [[local_name(own) for own in _outermost(each, _REFERRING)] for each in (paragraph, place)]
    addresses = {links.get(link.get(name)) for link, name in _links_in(paragraph)}
    return (
        kinds[0] == kinds[1]
        and addresses <= set(new_links.values())
        and (place is not None or paragraph.find(".//{*}sectPr") is None)
    )


def transplanted(paragraph: Element, links: Links, place: Element | None, new_links: Links) -> Element:
    """A copy, which takes the pictures, notes and comments of `place` for its own."""
    paragraph, ids = copy.deepcopy(paragraph), {address: name for name, address in new_links.items()}
    for link, name in _links_in(paragraph):
        link.set(name, ids[links[link.get(name)]])
    for kinds in (_REFERRING, _OF_COMMENTS):
        olds, news = list(_outermost(paragraph, kinds)), list(_outermost(place, kinds))
        are_alike = list(map(local_name, olds)) == list(map(local_name, news))
        for number, old in enumerate(olds):
            if are_alike:
                old.addnext(news[number])
            old.getparent().remove(old)
    return paragraph


def _outermost(element: Element | None, names: tuple[str, ...]) -> Iterator[Element]:
    for child in () if element is None else element:
        if local_name(child) in names:
            yield child
        elif local_name(child) not in _REFERRING:
            yield from _outermost(child, names)


def _links_in(paragraph: Element) -> list[tuple[Element, str]]:
    """Each with the attribute that names its address."""
    return [
        (link, name) for link in _outermost(paragraph, ("hyperlink",)) for name in link.attrib if name.endswith("}id")
    ]
