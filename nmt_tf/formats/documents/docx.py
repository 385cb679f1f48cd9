"""Word documents. The parts of the archive that hold text are edited, and the others are copied."""

import copy
import io
import re
import zipfile
import zlib
from pathlib import Path

from lxml import etree

from nmt_tf.errors import UserError
from nmt_tf.formats.compression import check_ratio
from nmt_tf.formats.documents.docx_paragraphs import Paragraph
from nmt_tf.formats.documents.passages import Document
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.kinds import refuse_binary
from nmt_tf.formats.markup import Element, parse_bytes
from nmt_tf.formats.text_file import read_whole

MAX_BYTES = 500_000_000  # packed or unpacked, pictures included
MAX_XML_BYTES = 50_000_000
_WITH_TEXT = re.compile(r".*word(?:processingml)?\.(?:.*\.main|header|footer|footnotes|endnotes|comments)\+xml")
_DAMAGE = (zipfile.BadZipFile, zlib.error, KeyError, EOFError, NotImplementedError, RuntimeError, ValueError, OSError)


class WordDocument(Document):
    """The line of a passage is the number of its paragraph."""

    def __init__(self, path: Path, languages: Languages) -> None:
        super().__init__()
        self._content = read_whole(path, MAX_BYTES)
        if not self._content.startswith(b"PK"):
            refuse_binary(str(path), self._content)
        try:
            self._files = _unpacked(path, self._content)
            types = parse_bytes(path, self._files["[Content_Types].xml"][1])
            names = [
                each.get("PartName", "")[1:] for each in types if _WITH_TEXT.fullmatch(each.get("ContentType", ""))
            ]
            contents = {name: self._files[name][1] for name in sorted(names, key=_body_first) if name in self._files}
        except UserError:
            raise
        except _DAMAGE as error:
            raise UserError(f"{path}: not a whole Word document ({error})", "save it again as .docx") from None
        if not contents:
            raise UserError(f"{path}: an archive without a Word document", "save it again as .docx")
        if sum(map(len, contents.values())) > MAX_XML_BYTES:
            raise UserError(f"{path}: its text and formatting unpack to over {MAX_XML_BYTES // 10**6} MB", "split it")
        self._roots: dict[str, Element] = {name: parse_bytes(path, content) for name, content in contents.items()}
        elements = [(name, each) for name, root in self._roots.items() for each in root.iter(_word_tag(root, "p"))]
        self._paragraphs = [(name, Paragraph(each, self, number)) for number, (name, each) in enumerate(elements, 1)]

    def to_bytes(self) -> bytes:
        changed = {name for name, paragraph in self._paragraphs if paragraph.rewrite()}
        if not changed:
            return self._content
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, (entry, content) in self._files.items():
                if name in changed:
                    tree = self._roots[name].getroottree()
                    content = etree.tostring(tree, encoding="UTF-8", xml_declaration=True, standalone=True)
                archive.writestr(copy.copy(entry), content)
        return packed.getvalue()


def _body_first(name: str) -> tuple[bool, str]:
    return "document" not in name, name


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
