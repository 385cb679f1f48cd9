"""Word documents. The parts of the archive that hold text are edited, and the others are copied."""

import copy
import hashlib
import io
import posixpath
import urllib.parse
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from lxml import etree

from nmt_tf.errors import UserError
from nmt_tf.formats.compression import check_ratio
from nmt_tf.formats.documents import docx_language
from nmt_tf.formats.documents.docx_paragraphs import Paragraph
from nmt_tf.formats.documents.docx_transplants import Links, can_transplant, transplanted
from nmt_tf.formats.documents.passages import Passages
from nmt_tf.formats.documents.pieces import Choice, Parts, Piece, Updatable
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.kinds import refuse_binary
from nmt_tf.formats.languages import is_same
from nmt_tf.formats.markup import Element, local_name, parse_bytes
from nmt_tf.formats.text_file import read_whole

MAX_BYTES = 500_000_000  # packed or unpacked, pictures included
MAX_XML_BYTES = 50_000_000
_WITH_TEXT = ("header", "footer", "footnotes", "endnotes", "comments")  # kinds of part, beside the body
_DAMAGE = (zipfile.BadZipFile, zlib.error, KeyError, EOFError, NotImplementedError, RuntimeError, ValueError, OSError)


class WordDocument(Updatable):
    """The line of a passage is the number of its paragraph. The pieces are the paragraphs, then the whole file."""

    has_more_than_pieces = True

    def __init__(self, path: Path, languages: Languages) -> None:
        super().__init__()
        self._content = read_whole(path, MAX_BYTES)
        if not self._content.startswith(b"PK"):
            refuse_binary(str(path), self._content)
        try:
            self._files = _unpacked(path, self._content)
        except UserError:
            raise
        except _DAMAGE as error:
            raise UserError(f"{path}: not a whole Word document ({error})", "save it again as .docx") from None
        self._path, self._target = path, "" if is_same(*languages) else languages[1]
        self._roots: dict[str, Element] = {}
        self._parsed_bytes = 0
        bodies = self._related("", ("officeDocument",))[:1]
        if not bodies or local_name(self._root(bodies[0])) != "document":
            raise UserError(f"{path}: an archive without a Word document", "save it again as .docx")
        roots = {name: self._root(name) for name in (*bodies, *self._related(bodies[0], _WITH_TEXT))}
        for name in self._related(bodies[0], ("styles",)):
            self._root(name)  # which holds the proofing language
        elements = [(name, each) for name, root in roots.items() for each in root.iter(_word_tag(root, "p"))]
        self._paragraphs = [(name, Paragraph(each, self, number)) for number, (name, each) in enumerate(elements, 1)]
        self._with_text = [(name, paragraph) for name, paragraph in self._paragraphs if paragraph.passage.text]
        self._links: dict[str, Links] = {}

    def _parsed(self, name: str) -> Element:
        content = self._files[name][1]
        self._parsed_bytes += len(content)
        if self._parsed_bytes > MAX_XML_BYTES:
            limit = MAX_XML_BYTES // 10**6
            raise UserError(f"{self._path}: its text and formatting unpack to over {limit} MB", "split it")
        return parse_bytes(self._path, content)

    def _root(self, name: str) -> Element:
        """Of a part that may be edited."""
        if name not in self._roots:
            self._roots[name] = self._parsed(name)
        return self._roots[name]

    def _related(self, part: str, kinds: tuple[str, ...]) -> list[str]:
        """The names of the parts of these kinds that `part` refers to, or that the archive does if `part` is ""."""
        names = {_comparable(name): name for name in self._files}
        folder, file = posixpath.split(_comparable(part))
        listing = names.get(posixpath.join(folder, "_rels", f"{file}.rels"))
        relations = self._parsed(listing).iter("{*}Relationship") if listing else ()
        targets = (each.get("Target", "") for each in relations if each.get("Type", "").rpartition("/")[2] in kinds)
        found = {_comparable(posixpath.join("/", folder, target)) for target in targets}
        return sorted(names[name] for name in found if name in names)

    def _links_of(self, part: str) -> Links:
        if part not in self._links:
            folder, file = posixpath.split(part)
            listing = posixpath.join(folder, "_rels", f"{file}.rels")
            relations = self._parsed(listing).iter("{*}Relationship") if listing in self._files else ()
            self._links[part] = {own.get("Id"): own.get("Target") for own in relations if own.get("TargetMode")}
        return self._links[part]

    def pieces(self) -> list[Piece]:
        pieces = [
            Piece(Parts("", "", paragraph.passage.text, ""), [number], paragraph.looks)
            for number, (_, paragraph) in enumerate(self._with_text)
        ]
        return [*pieces, Piece(_whole(self._files))]

    def can_keep(self, number: int | None, target: Self, other: int) -> bool:
        if other == len(target.texts) or number == len(self.texts):
            return other == len(target.texts) and number == len(self.texts)
        part, paragraph = target._with_text[other]
        if number is None:
            return local_name(paragraph.element.getparent()) == "body" and can_transplant(
                paragraph.element, {}, None, {}
            )
        own_part, own = self._with_text[number]
        return can_transplant(paragraph.element, target._links_of(part), own.element, self._links_of(own_part))

    def merged(self, target: Self | None, choices: Sequence[Choice]) -> tuple[bytes, dict[int, Parts]]:
        """The source's file, with the target's paragraphs in it. Word's parts refer to each other in too many ways for
        the source's changes to be made in the target's file."""
        present = {choice.source for choice in choices} if target else set(range(len(self.texts)))
        if (
            target
            and [choice.target for choice in choices if self._stays(choice, target)]
            == list(range(len(target.texts) + 1))
            and len(choices) == len(target.texts) + 1
        ):
            earlier = target.pieces()
            return target._content, {
                own: earlier[other].parts for own, other, _ in choices if own is not None and other is not None
            }
        changed = {name for name, paragraph in self._paragraphs if paragraph.rewrite()}
        if target:
            self._take_over(target, choices)
            changed |= {name for name, _ in self._with_text}
        placed = {}
        for number, (_, paragraph) in enumerate(self._with_text):
            if number in present:
                placed[number] = Parts("", "", Paragraph(paragraph.element, Passages(), 0).passage.text, "")
            else:
                paragraph.hold([])
        content = self._packed(changed)
        return content, placed | {len(self.texts): _whole(_unpacked(self._path, content))}

    def _stays(self, choice: Choice, target: Self) -> bool:
        """Whether the target's piece is still right: it is kept, or it has no translation again."""
        own, other, keeps = choice
        if all(keeps) or own is None or other is None or own == len(self.texts) or other == len(target.texts):
            return all(keeps)
        return not self.passage(own).is_changed and self.texts[own] == target.texts[other]

    def _take_over(self, target: Self, choices: Sequence[Choice]) -> None:
        body, last = next(iter(self._roots.values())).find("{*}body"), None
        for own, other, keeps in choices:
            if other is not None and other < len(target.texts) and all(keeps):
                part, kept = target._with_text[other]
                if own is None:
                    added = transplanted(kept.element, {}, None, {})
                    body.insert(0 if last is None else body.index(last) + 1, last := added)
                    continue
                name, paragraph = self._with_text[own]
                links = target._links_of(part), self._links_of(name)
                paragraph.hold(list(transplanted(kept.element, links[0], paragraph.element, links[1])))
            if own is not None and own < len(self.texts):
                element = self._with_text[own][1].element
                last = next((each for each in (element, *element.iterancestors()) if each.getparent() is body), last)

    def to_bytes(self) -> bytes:
        return self._packed({name for name, paragraph in self._paragraphs if paragraph.rewrite()})

    def _packed(self, changed: set[str]) -> bytes:
        if not changed:
            return self._content
        if self._target:
            changed |= docx_language.set_language(self._roots, self._target)
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, (entry, content) in self._files.items():
                if name in changed:
                    tree = self._roots[name].getroottree()
                    content = etree.tostring(tree, encoding="UTF-8", xml_declaration=True, standalone=True)
                archive.writestr(copy.copy(entry), content)
        return packed.getvalue()


def _whole(files: dict[str, tuple[zipfile.ZipInfo, bytes]]) -> Parts:
    """The piece that changes whenever anything does, but for the time of saving."""
    contents = (content for name, (_, content) in sorted(files.items()) if not name.startswith("docProps/"))
    return Parts("", "", hashlib.sha256(b"".join(hashlib.sha256(own).digest() for own in contents)).hexdigest(), "")


def _comparable(name: str) -> str:
    """A part's name is an address, whose case does not matter."""
    return posixpath.normpath(urllib.parse.unquote(f"/{name}").replace("\\", "/").lower()).lstrip("/")


def _word_tag(root: Element, name: str) -> str:
    return f"{{{etree.QName(root).namespace}}}{name}"


def _unpacked(path: Path, content: bytes) -> dict[str, tuple[zipfile.ZipInfo, bytes]]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        entries = archive.infolist()
        size = sum(entry.file_size for entry in entries)
        check_ratio(path, len(content), size, "save it again from Word")
        if size > MAX_BYTES:
            raise UserError(f"{path}: unpacks to over {MAX_BYTES // 10**6} MB", "split it")
        if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
            raise NotImplementedError("packed in a way that Word does not use")
        # Asked for a size, zipfile unpacks no more than that, whatever an entry really holds.
        return {entry.filename: (entry, archive.open(entry).read(entry.file_size + 1)) for entry in entries}
