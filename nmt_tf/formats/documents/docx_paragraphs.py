"""A paragraph of a Word document as a passage.

Word cuts a paragraph into runs wherever it was edited or checked for spelling. Runs that look alike are one text here.
The commonest look is the paragraph's own, and each stretch with another look is a pair of tags.
"""

import collections
import copy
import re
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from lxml import etree

from nmt_tf.formats.control_characters import as_xml_text
from nmt_tf.formats.documents.passages import LINE, Passages
from nmt_tf.formats.inline_codes import Code, CodeKind, Part, kind_of
from nmt_tf.formats.marks import ATTACHED, LOWERED, RAISED
from nmt_tf.formats.markup import XML, Element, local_name

_WRAPPERS = ("hyperlink", "ins", "moveTo", "smartTag", "customXml", "sdt", "dir", "bdo")
_DROPPED = ("proofErr", "lastRenderedPageBreak", "softHyphen")  # Word works these out again
_UNSEEN_PROPERTIES = ("lang", "noProof", "spacing", "kern", "bCs", "iCs", "szCs", "webHidden")
_KINDS = {
    **dict.fromkeys(("fldSimple", "oMath", "oMathPara", "sym", "ruby"), CodeKind.WORD),
    **dict.fromkeys(("tab", "ptab", "br", "cr"), CodeKind.BREAKS_LINE),
}
_CODE_STYLE = re.compile(r"(?i)^(?:html|source|inline)?code|verbatim|preformatted|typewriter|sourcetext")
_NOTES = ("footnoteReference", "endnoteReference")
_VISIBLE = ("drawing", "pict", "object", "AlternateContent", *_NOTES)


class _Atom(NamedTuple):
    """A child of a run, or a child of the paragraph that is no run."""

    element: Element
    run: Element | None = None


class _Markup(NamedTuple):
    """The data of a code."""

    atoms: Sequence[_Atom] = ()  # written where the code stands
    wrapper: Element | None = None  # which takes what is between an opening code and its partner
    run: Element | None = None  # whose look the text between them has


class Paragraph:
    def __init__(self, element: Element, document: Passages, number: int) -> None:
        self.element = element
        self._run, parts = _parts(_atoms(element))
        self.passage = document.add([] if _is_code(element) else parts, number)

    @property
    def looks(self) -> str:
        """Those that its runs have."""
        return " ".join(sorted({repr(_look(run)) for run in self.element.iter("{*}r")}))

    def hold(self, content: Sequence[Element]) -> None:
        """In place of all but its properties."""
        _emptied(self.element).extend(filter(_is_content, content))

    def rewrite(self) -> bool:
        """Put the translation into the tree, if there is one."""
        if not self.passage.is_changed:
            return False
        parents, runs = [_emptied(self.element)], [self._run]
        for part in self.passage.parts:
            if isinstance(part, str):
                text = etree.SubElement(_new_run(parents[-1], runs[-1]), _sibling_tag(self.element, "t"))
                text.text = as_xml_text(re.sub(r"[\r\n]", " ", part))
                text.set(f"{XML}space", "preserve")
                continue
            atoms, wrapper, run = part.data
            if part.kind == CodeKind.CLOSES:
                del parents[-1], runs[-1]
            last_run = None
            for atom in atoms:
                if atom.run is not None and atom.run is not last_run:
                    _new_run(parents[-1], atom.run)
                (parents[-1] if atom.run is None else parents[-1][-1]).append(atom.element)
                last_run = atom.run
            if part.kind == CodeKind.OPENS:
                parents.append(parents[-1] if wrapper is None else _emptied(wrapper))
                runs.append(run)
        return True


def _sibling_tag(element: Element, name: str) -> str:
    return element.tag[: element.tag.index("}") + 1] + name


def _is_content(element: Element) -> bool:
    return not local_name(element).endswith("Pr")


def _emptied(element: Element) -> Element:
    for child in list(filter(_is_content, element)):
        element.remove(child)
    return element


def _properties(element: Element) -> list[Element]:
    return [child for child in element if not _is_content(child)]


def _new_run(parent: Element, like: Element) -> Element:
    run = etree.SubElement(parent, like.tag)
    run.extend(map(copy.deepcopy, _properties(like)))
    return run


def _value(element: Element, name: str) -> str:
    return element.get(_sibling_tag(element, name), "")


def _is_code(element: Element) -> bool:
    styles = (each for own in _properties(element) for each in own if local_name(each) in ("pStyle", "rStyle"))
    return any(_CODE_STYLE.search(_value(style, "val")) for style in styles)


def _look(run: Element) -> Hashable:
    shown = (each for own in _properties(run) for each in own if local_name(each) not in _UNSEEN_PROPERTIES)
    values = ((each.tag, [item for item in sorted(each.items()) if not item[0].endswith("}hint")]) for each in shown)
    return tuple((tag, *own) for tag, own in values if own or not str(tag).endswith("}rFonts"))


def _name_of_look(run: Element) -> str:
    """A style counts by its name, such as FootnoteReference."""
    settings = (each for own in _properties(run) for each in own if local_name(each) in ("vertAlign", "rStyle"))
    values = " ".join(_value(each, "val") for each in settings).lower()
    return LOWERED if "subscript" in values else RAISED if re.search("superscript|noteref", values) else "look"


def _atoms(parent: Element) -> list[_Atom]:
    atoms: list[_Atom] = []
    for child in filter(_is_content, parent):
        is_run = local_name(child) == "r"
        atoms += [_Atom(each, child) for each in filter(_is_content, child)] if is_run else [_Atom(child)]
    return [atom for atom in atoms if local_name(atom.element) not in _DROPPED]


def _text(atom: _Atom) -> str | None:
    name = local_name(atom.element)
    if atom.run is None or name not in ("t", "noBreakHyphen"):
        return None
    return atom.element.text or "" if name == "t" else "\u2011"


def _parts(atoms: list[_Atom]) -> tuple[Element | None, list[Part]]:
    """A run with the commonest look, and the parts."""
    items = list(_items(atoms))
    looks = [_look(item.run) if isinstance(item, _Atom) else None for item in items]
    sizes = collections.Counter[Hashable]()
    for item, look in zip(items, looks, strict=True):
        if isinstance(item, _Atom) and _name_of_look(item.run) == "look":
            sizes[look] += len(_text(item) or "")
    usual = max(sizes, key=lambda look: (look == (), sizes[look]), default=())
    parts: list[Part] = []
    current, name = usual, ""
    for item, look in zip([*items, []], [*looks, None], strict=True):
        is_unseen = isinstance(item, list) and [kind_of(each) for each in item] == [CodeKind.UNSEEN]
        look = current if is_unseen else usual if look is None else look
        if look != current:
            if current != usual:
                parts.append(Code(CodeKind.CLOSES, _Markup(), name))
            if look != usual and isinstance(item, _Atom):
                name = _name_of_look(item.run)
                parts.append(Code(CodeKind.OPENS, _Markup(run=item.run), name))
            current = look
        parts += [_text(item) or ""] if isinstance(item, _Atom) else item
    runs = [item.run for item, look in zip(items, looks, strict=True) if isinstance(item, _Atom) and look == usual]
    return (runs[0] if runs else _plain_run(atoms)), parts


def _plain_run(atoms: list[_Atom]) -> Element | None:
    """For text that a translation puts where the source has none."""
    return etree.Element(_sibling_tag(atoms[0].element, "r")) if atoms and local_name(atoms[0].element) else None


def _items(atoms: list[_Atom]) -> Iterator[_Atom | list[Part]]:
    """Atoms of text, and the parts for everything else."""
    place, fields = 0, _fields(atoms)
    while place < len(atoms):
        atom, name, end = atoms[place], local_name(atoms[place].element), place + 1
        if place in fields:
            middle, end = fields[place]
            instruction = "".join(each.element.text or "" for each in atoms[place:middle])
            if instruction.split()[:1] in (["HYPERLINK"], ["FORMTEXT"]) and middle < end:
                yield _pair(atoms[place:middle], None, atoms[middle : end - 1], atoms[end - 1 : end])
            else:  # Word computes its text, such as the number of a page. An entry of an index has none.
                shown = [each.run for each in atoms[middle:end] if _text(each)]
                is_mark = bool(shown) and all(_name_of_look(run) == RAISED for run in shown)  # as a citation is
                kind = CodeKind.WORD if middle < end and not is_mark else CodeKind.UNSEEN
                yield [Code(kind, _Markup(atoms[place:end]), ATTACHED if is_mark else "")]
        elif _text(atom) is not None and _is_code(atom.run):
            while end < len(atoms) and _text(atoms[end]) is not None and _is_code(atoms[end].run):
                end += 1
            yield [Code(CodeKind.WORD, _Markup(atoms[place:end]))]
        elif _text(atom) is not None:
            yield atom
        elif name in _WRAPPERS and (inner := _inside(atom.element)) is not None:
            yield _pair([atom], inner, _atoms(inner), [])
        else:
            is_line = name in ("br", "cr") and _value(atom.element, "type") in ("", "textWrapping")
            kind = _KINDS.get(name, CodeKind.UNSEEN)
            own_name = LINE if is_line else ATTACHED if name in _NOTES else ""
            yield [Code(kind, _Markup([atom]), own_name, separates_words=name in _VISIBLE)]
        place = end


def _inside(wrapper: Element) -> Element | None:
    return wrapper.find("{*}sdtContent") if local_name(wrapper) == "sdt" else wrapper


def _pair(before: list[_Atom], wrapper: Element | None, inside: list[_Atom], after: list[_Atom]) -> list[Part]:
    run, parts = _parts(inside)
    opening = _Markup(before, wrapper, _plain_run(before) if run is None else run)
    name = "a" if wrapper is None or local_name(wrapper) == "hyperlink" else "wrapper"
    return [Code(CodeKind.OPENS, opening, name), *parts, Code(CodeKind.CLOSES, _Markup(after), name)]


def _fields(atoms: list[_Atom]) -> dict[int, tuple[int, int]]:
    """For each outer field that begins and ends here: where its shown text starts, and where the field has ended."""
    fields: dict[int, tuple[int, int]] = {}
    still_open: list[list[int]] = []
    for place, atom in enumerate(atoms):
        kind = _value(atom.element, "fldCharType") if local_name(atom.element) == "fldChar" else ""
        if kind == "begin":
            still_open.append([place])
        elif kind == "separate" and still_open:
            still_open[-1].append(place + 1)
        elif kind == "end" and still_open:
            start, middle, *_ = *still_open.pop(), place + 1
            fields[start] = middle if len(still_open) < 10 else place + 1, place + 1
    return fields
