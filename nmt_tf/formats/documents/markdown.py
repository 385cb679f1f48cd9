"""Markdown, as CommonMark and GitHub define it. Only the text of paragraphs, headings and cells is written anew."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from markdown_it.token import Token

from nmt_tf.errors import UserError
from nmt_tf.formats.documents import markdown_blocks, markdown_inline
from nmt_tf.formats.documents.html import HtmlText, code_of, front_matter
from nmt_tf.formats.documents.passages import LINE, Document, Passage
from nmt_tf.formats.edits import Edit, edited
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.inline_codes import Code, CodeKind, Part, joined
from nmt_tf.formats.text_file import LINE_END, MAX_DEPTH, TextFile, read_whole, too_deep

_KINDS = {"code_inline": CodeKind.WORD, "word": CodeKind.WORD, "statement": CodeKind.BREAKS_LINE}
_ITS_OWN_LINE = ("own_line", "line_start")


class _Place(NamedTuple):
    start: int
    end: int
    prefix: str  # what begins each of its lines after the first, such as "> "


class _Image(NamedTuple):
    source: str
    description: Passage
    end: str


class _Paragraph(NamedTuple):
    place: _Place
    passage: Passage
    container: str  # the type of the token before it, such as "heading_open"


class MarkdownDocument(Document):
    """The data of a code is its Markdown, an `_Image`, or an `HtmlText`."""

    def __init__(self, path: Path, languages: Languages) -> None:
        super().__init__()
        self._file, self._languages = TextFile(path, read_whole(path)), languages
        self._parser, self._environment = markdown_inline.parser(), dict[str, object]()
        markdown_blocks.add_rules(self._parser)
        self._paragraphs: list[_Paragraph] = []
        self._html_blocks: list[tuple[_Place, HtmlText]] = []
        self._done = 0  # how far the source has been matched with the tokens
        text = LINE_END.sub("\n", self._file.text)
        self._lines = text.replace("\0", "\ufffd").split("\n")
        matter = front_matter(text)
        tokens = self._parser.parse("\n" * matter.count("\n") + text[len(matter) :], self._environment)
        for token in tokens:
            if token.level >= MAX_DEPTH:
                raise too_deep(path, token.map[0] + 1 if token.map else 0)
        for before, token in zip([None, *tokens], tokens, strict=False):
            if token.map and token.content.strip() and token.type in ("inline", "html_block"):
                self._add(token, token.map[0], before.type if before else "")

    def _add(self, token: Token, first: int, container: str) -> None:
        content = token.content.strip()
        place = self._place_of(content, first, _is_cell(container))
        if token.type == "html_block":
            self._html_blocks.append((place, HtmlText(self, content, self._file.path, first + 1, self._languages)))
        else:
            parts = self._parts(token.children or [], first + 1, self)
            self._paragraphs.append(_Paragraph(place, self.add(parts, first + 1), container))

    def _place_of(self, content: str, first: int, is_cell: bool) -> _Place:
        """markdown-it gives the lines of a paragraph, but not its columns."""
        content = content.replace("|", "\\|") if is_cell else content
        starts, lines = self._file.line_starts, [line.strip() for line in content.split("\n")]
        source, done = self._lines[first], max(0, self._done - starts[first])
        start = source.find(lines[0], done) if is_cell else source.rfind(lines[0])
        if start < done:
            raise UserError(
                f"{self._file.path}, line {first + 1}: its text cannot be told from its markup", "simplify it"
            )
        last = first + len(lines) - 1
        end = starts[last] + (self._lines[last].rfind(lines[-1]) if lines[1:] else start) + len(lines[-1])
        second = self._lines[first + 1] if lines[1:] else ""
        self._done = end
        return _Place(starts[first] + start, end, second[: second.rfind(lines[1])] if lines[1:] else "")

    def _parts(self, tokens: Sequence[Token], line: int, document: Document) -> Iterator[Part]:
        """The passages of pictures and of HTML attributes are added to `document`."""
        for place, token in enumerate(tokens):
            source = token.meta.get("source", "").replace("\n", " ")
            if token.type == "text":
                yield "" if tokens[place - 1].info == "auto" and tokens[place - 1].nesting == 1 else token.content
            elif token.type == "softbreak":
                is_kept = (
                    tokens[place - 1].type == "own_line" or tokens[(place + 1) % len(tokens)].type in _ITS_OWN_LINE
                )
                yield Code(CodeKind.BREAKS_LINE, "\n") if is_kept else " "
            elif token.type == "hardbreak":
                yield Code(CodeKind.BREAKS_LINE, "  \n", LINE)
            elif token.info == "auto":
                yield Code(CodeKind.WORD, source) if source else ""
            elif token.nesting:
                markup = token.markup or token.meta.get("end", "[").replace("\n", " ")
                yield Code(CodeKind.OPENS if token.nesting > 0 else CodeKind.CLOSES, markup, token.tag)
            elif token.type == "image":
                description = document.add(self._parts(token.children or [], line, document), line)
                image = _Image(source, description, token.meta["end"].replace("\n", " "))
                yield Code(CodeKind.UNSEEN, image, separates_words=True)
            elif token.type == "html_inline":
                html = HtmlText(document, token.content.replace("\n", " "), self._file.path, line, self._languages)
                code = code_of(html.tokens[0], html) if html.tokens else Code(CodeKind.UNSEEN, html)
                code.name = code.name if code.name == LINE else f"<{code.name}>"
                yield code
            else:
                yield Code(_KINDS.get(token.type, CodeKind.UNSEEN), source, separates_words=True)

    def to_bytes(self) -> bytes:
        edits = [self._edit(place, html.written()) for place, html in self._html_blocks if html.is_changed]
        for place, passage, container in self._paragraphs:
            if _is_changed(passage):
                text = self._markdown(passage.parts)
                text = text.replace("|", "\\|") if _is_cell(container) else text
                text = re.sub(r"(?<!\S)#+$", r"\\\g<0>", text) if container == "heading_open" else text
                edits.append(self._edit(place, text))
        return self._file.encoded(edited(self._file.text, edits))

    def _edit(self, place: _Place, text: str) -> Edit:
        """Each line after the first loses any indentation that the prefix has."""
        first, *others = text.split("\n")
        indent = others[0][: len(others[0]) - len(others[0].lstrip())] if others else ""
        prefix = self._file.line_end + place.prefix.removesuffix(indent)
        return Edit(place.start, place.end, prefix.join([first, *others]))

    def _markdown(self, parts: list[Part]) -> str:
        for text in markdown_inline.spellings(parts, self._written):
            tokens = self._parser.parseInline(text, self._environment)[0].children or []
            is_same = markdown_inline.shape(joined(self._parts(tokens, 0, _Scratch()))) == markdown_inline.shape(parts)
            if is_same and text.count("\\", len(text.rstrip("\\"))) % 2 == 0:  # or it would escape what follows
                break
        return text

    def _written(self, code: Code) -> str:
        if not isinstance(image := code.data, _Image):
            return code.data.written() if isinstance(code.data, HtmlText) else code.data
        if not _is_changed(image.description):
            return image.source
        as_link = [Code(CodeKind.OPENS, "[", "a"), *image.description.parts, Code(CodeKind.CLOSES, image.end, "a")]
        return f"!{self._markdown(as_link).strip()}"


class _Scratch(Document):
    """Takes the passages of Markdown that is read only to check it."""

    def to_bytes(self) -> bytes:
        return b""


def _is_cell(container: str) -> bool:
    return container in ("th_open", "td_open")


def _is_changed(passage: Passage) -> bool:
    inner = (part.data for part in passage.parts if isinstance(part, Code) and not isinstance(part.data, str))
    return passage.is_changed or any(
        _is_changed(each.description) if isinstance(each, _Image) else each.is_changed for each in inner
    )
