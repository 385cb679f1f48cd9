"""Android's strings.xml, with its string arrays and plurals."""

import bisect
import functools
import html
import re
from collections.abc import Iterable, Iterator
from xml.sax.saxutils import escape, quoteattr

from lxml import etree

from nmt_tf.errors import UserError
from nmt_tf.formats.catalogues.base import Catalogue, Key
from nmt_tf.formats.control_characters import as_xml_text
from nmt_tf.formats.edits import Edit, insertion
from nmt_tf.formats.inline_codes import Code, CodeKind, Part, TaggedText, joined, kind_of
from nmt_tf.formats.markup import Element, local_name, parse_bytes
from nmt_tf.formats.xml_places import element_places

_TOKEN = re.compile(r'\\u[0-9a-fA-F]{4}|\\.?|"|[ \t\r\n]+|[^\\" \t\r\n]+', re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t"}


class AndroidCatalogue(Catalogue):
    HAS_PLURALS, TAKES_ZERO_IN_ANY_LANGUAGE = True, False

    def _read(self) -> None:
        self._root = parse_bytes(self.file.path, self.file.encoded(self.file.text))
        if self._root.tag != "resources":
            raise UserError(
                f"{self.file.path}: starts with <{local_name(self._root)}>, not <resources>",
                "give Android's strings.xml",
            )
        if not (self._root.getroottree().docinfo.encoding or "utf").lower().startswith("utf"):
            raise UserError(f"{self.file.path}: declares another encoding than UTF-8", "save and declare it as UTF-8")
        declared = self._root.getroottree().docinfo.internalDTD
        values = {each.name: html.unescape(each.content or "") for each in declared.iterentities()} if declared else {}
        self._signs = {name: value for name, value in values.items() if len(value) == 1}  # such as &nbsp;
        self._places = element_places(self._root, self.file.text)
        for element in self._root.iterchildren("string", "string-array", "plurals", "item"):
            kind = element.get("type", "") if element.tag == "item" else element.tag
            key = (" ".join([kind, element.get("name", ""), element.get("product", "default")]),)
            items = list(element.iterchildren("item"))
            is_wanted = _is_translatable(self._root) and _is_translatable(element)
            for number, item in enumerate(items):
                self._add((*key, item.get("quantity", number)), item, is_wanted and _is_translatable(item))
            self._add(key, element, is_wanted and kind == "string")

    def _add(self, key: Key, element: Element, is_wanted: bool) -> None:
        start, content_start, content_end, end = self._places[element]
        raw = self.file.text[content_start:content_end]
        self._add_member(key, start, end, raw.strip() in ("", '""'))
        if is_wanted and not raw.lstrip().startswith(("@", "?")):  # which name another resource
            parts = _unescaped(self._content(element))
            source = TaggedText(parts)
            is_cdata = "<![CDATA[" in raw and not any(map(kind_of, parts))
            literal = functools.partial(_literal, source, is_cdata)
            self._add_string(key, source.text, content_start, content_end, literal)

    def _content(self, element: Element) -> Iterator[Part]:
        """The data of a code is its markup. Models see that too, as they were trained on such strings."""
        yield element.text or ""
        for child in element:
            if child.tag is etree.Entity:
                yield self._signs.get(child.name) or Code(CodeKind.STANDS_ALONE, child.text, own_tag=child.text)
            elif child in self._places:
                start, content_start, content_end, end = self._places[child]
                opening, closing = self.file.text[start:content_start], self.file.text[content_end:end]
                if local_name(child) == "g":  # <xliff:g> marks what must not be translated
                    whole = self.file.text[start:end]
                    yield Code(CodeKind.WORD, whole, own_tag=re.sub(r"^<[^\s>/]+", r'\g<0> translate="no"', whole))
                elif not closing:
                    yield Code(CodeKind.STANDS_ALONE, opening, own_tag=opening)
                else:
                    yield Code(CodeKind.OPENS, opening, child.tag, own_tag=opening)
                    yield from self._content(child)
                    yield Code(CodeKind.CLOSES, closing, child.tag, own_tag=closing)
            yield child.tail or ""

    def omissions(self) -> Iterator[Edit]:
        """A copy of a colour or an untranslatable string would hide any later change to it in `values/`."""
        wanted, start = [string.start for string in self.strings], self._places[self._root].content_start
        for element in self._root.iterchildren(etree.Element):
            place = self._places[element]
            if bisect.bisect(wanted, place.start) == bisect.bisect(wanted, place.end):
                yield Edit(start, place.end, "")  # with the comments before it
            start = place.end

    def indent_in(self, parent: Key) -> str:
        return super().indent_in(parent) if self.children[parent] else "    "

    def declarations(self, source: Catalogue) -> list[Edit]:
        assert isinstance(source, AndroidCatalogue)
        place = self._places[self._root].start + len("<resources")
        lacking = (item for item in source._root.nsmap.items() if item[0] and item[0] not in self._root.nsmap)
        return [insertion(place, f" xmlns:{prefix}={quoteattr(address)}") for prefix, address in lacking]

    def addition(self, parent: Key, members: list[str]) -> Edit:
        text = "".join(self.file.line_end + self.indent_in(parent) + member for member in members)
        if parent:
            return insertion(self.members[self.children[parent][-1]].end, text)
        _, content_start, content_end, end = self._places[self._root]
        if content_end == end:
            return Edit(end - 2, end, f">{text}{self.file.line_end}</resources>")
        place = content_start + len(self.file.text[content_start:content_end].rstrip())
        return insertion(place, text + self.file.line_end if place == content_end else text)


def _is_translatable(element: Element) -> bool:
    return "false" not in (element.get("translatable"), element.get("translate"))


def _unescaped(content: Iterable[Part]) -> list[Part]:
    """As Android reads it: outside quotes, a run of spaces is one space, and none at either end."""
    parts: list[Part] = []
    is_quoted, space = False, ""
    for part in content:
        for token in _TOKEN.findall(part) if isinstance(part, str) else [part]:
            if token == '"':
                is_quoted = not is_quoted
            elif isinstance(token, str) and token[0] in " \t\r\n" and not is_quoted:
                space = " " if parts else ""
            else:
                if isinstance(token, str) and token[0] == "\\":
                    token = chr(int(token[2:], 16)) if len(token) == 6 else _ESCAPES.get(token[1:], token[1:])
                parts += space, token
                space = ""
    return [_with_surrogates_joined(part) if isinstance(part, str) else part for part in joined(parts)]


def _with_surrogates_joined(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _literal(source: TaggedText, is_cdata: bool, translation: str) -> str | None:
    if (parts := source.parse(translation)) is None:
        return None
    if is_cdata:
        literal = _escaped(translation)
    else:
        literal = "".join(escape(_escaped(part)) if isinstance(part, str) else part.data for part in parts)
    literal = re.sub(r"^ | $", r"\\u0020", re.sub(r"^[@?]", r"\\\g<0>", literal))
    return "<![CDATA[{}]]>".format(literal.replace("]]>", "]]]]><![CDATA[>")) if is_cdata else literal


def _escaped(text: str) -> str:
    text = re.sub(r"""[\\'"]""", r"\\\g<0>", text).replace("\n", "\\n").replace("\t", "\\t")
    return as_xml_text(re.sub(r"(?<= ) |[\x00-\x1f]", lambda found: f"\\u{ord(found[0]):04x}", text))
