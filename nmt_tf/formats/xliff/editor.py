"""Editing an XLIFF file in place. Writing its tree anew would change quotes, line ends and character references."""

import re
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from nmt_tf.formats.compression import open_bytes
from nmt_tf.formats.control_characters import as_xml_text, has_control, with_controls
from nmt_tf.formats.decoding import declared_codec
from nmt_tf.formats.edits import Edit, edited, edited_part, insertion, require_same_bytes
from nmt_tf.formats.markup import Element, local_name, parse
from nmt_tf.formats.text_file import TextFile
from nmt_tf.formats.xml_places import QUOTED, element_places

_ATTRIBUTE = re.compile(rf"""\s(?P<name>[^\s=]+)\s*=\s*(?P<value>{QUOTED})""")


class XliffEditor:
    """`tree` stays as it was read. Changes are noted as edits of the file's text, and `to_bytes` applies them."""

    def __init__(self, path: Path) -> None:
        self.tree = parse(path, "xliff")
        with open_bytes(path) as stream:
            content = stream.read()
        self._file = TextFile(path, content, declared_codec(path, self.tree.docinfo.encoding or "utf-8"))
        self._text = self._file.text
        require_same_bytes(path, self._file.codec, content, self._file.encoded(self._text))
        self._places = element_places(self.tree, self._text)
        self.forget_edits()

    def forget_edits(self) -> None:
        self._attributes: dict[Element, dict[str, str]] = {}
        self._contents: dict[Element, str] = {}
        self._insertions: list[Edit] = []

    def copy(self, element: Element, contents: dict[Element, str] | None = None) -> str:
        """The element as the file has it. `contents` is what to put into some of the elements inside it."""
        return self.start_tag(element) + self.copy_content(element, contents or {}) + self.end_tag(element)

    def copy_with_attributes(self, element: Element, attributes: dict[str, str]) -> str:
        tag = self.start_tag(element)
        return _with_attributes(tag, attributes) + self.copy(element).removeprefix(tag)

    def copy_with(self, element: Element, markups: dict[Element, str]) -> str:
        """With other markup in place of itself, or of some elements inside it."""
        start, _, _, end = self._places[element]
        places = ((self._places[inner], markups[inner]) for inner in element.iter() if inner in markups)
        return edited_part(self._text, start, end, [Edit(place.start, place.end, own) for place, own in places])

    def copy_content(self, element: Element, contents: dict[Element, str]) -> str:
        _, start, end, _ = self._places[element]
        edits = (edit for inner, content in contents.items() for edit in self._edits_of(inner, {}, content))
        return edited_part(self._text, start, end, sorted(edits))

    def start_tag(self, element: Element) -> str:
        place = self._places[element]
        return self._text[place.start : place.content_start]

    def end_tag(self, element: Element) -> str:
        """Nothing, for an element that is written as <x/>."""
        place = self._places[element]
        return self._text[place.content_end : place.end]

    def indent_of(self, element: Element) -> str:
        """The line break and spaces before it."""
        start = self._places[element].start
        before = self._text[max(0, start - 200) : start]
        return found[0] if (found := re.search(r"(?:\r\n|[\r\n])[ \t]*\Z", before)) else ""

    def set_attributes(self, element: Element, attributes: dict[str, str]) -> None:
        self._attributes.setdefault(element, {}).update(attributes)

    def set_content(self, element: Element, content: str) -> None:
        self._contents[element] = content

    def add_after(self, element: Element, markup: str) -> None:
        self._insertions.append(insertion(self._places[element].end, self.indent_of(element) + markup))

    def add_before(self, element: Element, markup: str) -> None:
        indent = self.indent_of(element)
        self._insertions.append(insertion(self._places[element].start - len(indent), indent + markup))

    def replace(self, element: Element, markup: str) -> None:
        """With no markup, its line goes too."""
        start, _, _, end = self._places[element]
        self._insertions.append(Edit(start - (0 if markup else len(self.indent_of(element))), end, markup))

    def to_bytes(self) -> bytes:
        edits = list(self._insertions)
        for element in self._attributes | self._contents:
            edits += self._edits_of(element, self._attributes.get(element, {}), self._contents.get(element))
        return self._file.encoded(edited(self._text, edits), "xmlcharrefreplace")

    def _edits_of(self, element: Element, attributes: dict[str, str], content: str | None) -> list[Edit]:
        place, tag = self._places[element], _with_attributes(self.start_tag(element), attributes)
        if content is None:
            return [Edit(place.start, place.content_start, tag)]
        if tag.endswith("/>"):
            return [Edit(place.start, place.end, f"{tag[:-2].rstrip()}>{content}</{_name(element)}>")]
        return [Edit(place.start, place.content_end, tag + content)]


def _with_attributes(tag: str, attributes: dict[str, str]) -> str:
    written = {found["name"]: found.span("value") for found in _ATTRIBUTE.finditer(tag)}
    end = len(tag.removesuffix(">").removesuffix("/").rstrip())
    edits = (
        Edit(*written[name], quoteattr(value)) if name in written else insertion(end, f" {name}={quoteattr(value)}")
        for name, value in attributes.items()
    )
    return edited(tag, edits)


def _name(element: Element, name: str = "") -> str:
    name = name or local_name(element)
    return f"{element.prefix}:{name}" if element.prefix else name


def new_element(parent: Element, name: str, attributes: dict[str, str], content: str) -> str:
    """Markup for an element in the namespace of `parent`."""
    return f"{_with_attributes(f'<{_name(parent, name)}>', attributes)}{content}</{_name(parent, name)}>"


def lacking_namespaces(source: Element, target: Element, *also_known: Element) -> dict[str, str]:
    """The declarations that markup needs when it is copied from `source` into `target`."""
    known = {item for element in (target, *also_known) for item in element.nsmap.items()}
    return {f"xmlns:{prefix}": uri for prefix, uri in source.nsmap.items() if prefix and (prefix, uri) not in known}


def escaped(text: str) -> str:
    """Markup for `text`. A control character that the file had is written as a reference, as translation tools do."""
    markup = escape(as_xml_text(text), {"\r": "&#13;"})
    if not has_control(markup):
        return markup
    return "".join(each if as_xml_text(each) else f"&#x{ord(each):X};" for each in with_controls(markup))
