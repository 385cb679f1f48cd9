"""One block of Markdown as a passage. A translation is taken only if what is written reads back the same."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from markdown_it.token import Token

from nmt_tf.errors import UserError
from nmt_tf.formats.documents import site_tags
from nmt_tf.formats.documents.html import HtmlText, code_of
from nmt_tf.formats.documents.html_tokens import BLOCKS
from nmt_tf.formats.documents.markdown_blocks import Block, Kind
from nmt_tf.formats.documents.markdown_inline import tokens_of
from nmt_tf.formats.documents.markdown_rules import blocks_of
from nmt_tf.formats.documents.markdown_spelling import shape, spellings
from nmt_tf.formats.documents.passages import LINE, STATEMENT, Passages, on_one_line
from nmt_tf.formats.documents.sites import Site
from nmt_tf.formats.edits import Edit, edited
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.inline_codes import Code, CodeKind, Part, joined, text_of
from nmt_tf.formats.marks import ATTACHED, LOWERED, RAISED

_UNSEEN = {"check_box": "", "emoji": "", "note": ATTACHED, "sup": RAISED, "sub": LOWERED}  # each with its code's name
_STATEMENT = re.compile(r"\{%(?!-?\s*(?:link|post_url|include|t|translate)\b)")  # which may choose among sentences
_LINK_TITLE = re.compile(r"""\s(["'])((?:(?!\1).)*)\1\s*\)\Z""")
_PLAIN = re.compile(r"(?!(?:im|ex)port )[^\W\d_](?:[^\W_]|[ ,.;'’?()/])*")  # no syntax of any dialect


class Page(NamedTuple):
    """What all the blocks of a page share."""

    path: Path
    languages: Languages
    site: Site
    references: dict[str, object]


class _Holder(NamedTuple):
    """A picture or a tag, which may hold texts of its own."""

    source: str
    start: int  # in the content of its block
    texts: Sequence[tuple[int, int, "MarkdownText | HtmlText"]]  # each with its place in `template`
    template: str = ""  # where that is not the source

    @property
    def is_changed(self) -> bool:
        return any(text.is_changed for _, _, text in self.texts)

    def written(self) -> str:
        edits = [Edit(start, end, text.written()) for start, end, text in self.texts if text.is_changed]
        return edited(self.template or self.source, edits) if edits else self.source


class MarkdownText:
    """Adds its passage, and those of its pictures and tags. The data of a code is its Markdown, or a `_Holder`."""

    def __init__(self, passages: Passages, block: Block, page: Page) -> None:
        self._block, self._page = block, page
        self._is_value = block.kind == Kind.VALUE
        content = block.content.replace('\\"', '"') if self._is_value and block.ends_at == '"' else block.content
        self._content = content
        parts = self._parts(content, passages)
        self._holders = [part.data for part in parts if isinstance(part, Code) and isinstance(part.data, _Holder)]
        self._signs_in_text = self._signs_of_templates(parts)
        self.passage = passages.add(parts, block.line, lambda parts: self._spelled(parts) is not None)

    @property
    def is_changed(self) -> bool:
        return self.passage.is_changed or any(holder.is_changed for holder in self._holders)

    def written(self) -> str:
        if self.passage.is_changed and (text := self._spelled(self.passage.parts)) is not None:
            return text
        edits = (Edit(own.start, own.start + len(own.source), own.written()) for own in self._holders)
        return edited(self._content, edits)

    def _parts(self, text: str, passages: Passages | None) -> list[Part]:
        """Without `passages`, the texts inside pictures and tags are not read."""
        if _PLAIN.fullmatch(text):
            return [text]
        tokens = tokens_of(text, self._page.references, has_escapes=not self._is_value)
        tags = (token.meta["source"] for token in tokens if token.type == "tag")
        closed = {site_tags.name_of(tag) for tag in tags if site_tags.is_closing(tag)}
        parts = [self._part(token, closed, passages) for token in tokens if token.content or token.type != "text"]
        return joined(self._in_context(parts))

    def _in_context(self, parts: list[Part]) -> Iterator[Part]:
        """A line break is a space, except beside a statement. Attributes belong to a code that they touch."""
        for before, part, after in zip(["", *parts], parts, [*parts[1:], ""], strict=False):
            if isinstance(part, Code) and part.data == "\n" and not self._is_value:
                is_kept = STATEMENT in (getattr(before, "name", ""), getattr(after, "name", ""))
                yield Code(CodeKind.BREAKS_LINE, "\n") if is_kept else " "
            elif isinstance(part, Code) and part.name == "attributes":
                part.name = ATTACHED if isinstance(before, Code) and before.data != "\n" else ""
                yield part
            else:
                yield part

    def _part(self, token: Token, closed: set[str], passages: Passages | None) -> Part:
        source = token.meta.get("source", "")
        if token.type in ("text", "text_special"):
            return token.content
        if token.type in ("softbreak", "hardbreak"):
            return Code(CodeKind.BREAKS_LINE, "\n" if token.type == "softbreak" else "  \n", LINE)
        if token.type in ("link_close", "image"):
            return self._link_or_image(token, passages)
        if token.nesting:
            return Code(
                CodeKind.OPENS if token.nesting > 0 else CodeKind.CLOSES, source or token.markup or "[", token.tag
            )
        if token.type == "html_inline":
            return self._html(token, passages)
        if token.type in ("tag", "attributes"):
            titles = site_tags.titles_in(source)
            inner = [
                (start, end, self._inner(passages, Kind.VALUE, source[start:end], source[end]))
                for start, end in titles
                if passages
            ]
            kind, name = _role_of(source, closed) if token.type == "tag" else (CodeKind.UNSEEN, "attributes")
            return Code(kind, _Holder(source, token.meta["start"], inner), name, separates_words=True)
        kind = CodeKind.UNSEEN if token.type in _UNSEEN else CodeKind.WORD
        return Code(kind, source, _UNSEEN.get(token.type, ""), separates_words=True)

    def _link_or_image(self, token: Token, passages: Passages | None) -> Code:
        """A whole picture, or the end of a link. Either may have a title."""
        source, start, text, end = (token.meta[name] for name in ("source", "start", "text", "end"))
        is_image = token.type == "image"
        template, inner = f"![{text}{end}" if is_image else end, []
        if passages and is_image:
            inner.append((2, 2 + len(text), self._inner(passages, Kind.PHRASE, text, "[]")))
        title = _LINK_TITLE.search(template, len(template) - len(end))
        if passages and title and site_tags.is_prose(title[2]):
            inner.append((*title.span(2), self._inner(passages, Kind.VALUE, title[2], title[1])))
        if is_image:
            return Code(CodeKind.UNSEEN, _Holder(source, start, inner, template), separates_words=True)
        return Code(CodeKind.CLOSES, _Holder(end, start + 1 + len(text), inner) if inner else end, token.tag)

    def _inner(self, passages: Passages, kind: Kind, content: str, ends_at: str) -> "MarkdownText":
        block = Block(Kind.VALUE if self._is_value else kind, content, line=self._block.line)
        block.ends_at = ends_at + self._block.ends_at
        return MarkdownText(passages, block, self._page)

    def _html(self, token: Token, passages: Passages | None) -> Code:
        source, page = token.meta["source"], self._page
        html = HtmlText(passages or Passages(), source, page.path, self._block.line, page.languages)
        holder = _Holder(source, token.meta["start"], [(0, len(source), html)])
        code = code_of(html.tokens[0], holder) if html.tokens else Code(CodeKind.UNSEEN, holder)
        if code.name in BLOCKS:
            return Code(CodeKind.BREAKS_LINE, holder, STATEMENT)
        code.name = code.name if code.name == LINE else f"<{code.name}>"
        return code

    def _spelled(self, parts: list[Part]) -> str | None:
        if (
            len(parts) == 1
            and isinstance(parts[0], str)
            and "'" not in self._block.ends_at
            and _PLAIN.fullmatch(parts[0])
        ):
            return parts[0]
        parts = [self._without_quotes(part) if isinstance(part, str) else part for part in parts]
        for text in self._spellings(parts):
            text = re.sub(r"(?<!\S)#+$", r"\\\g<0>", text) if self._block.ends_at == "#" else text
            ends_well = text.count("\\", len(text.rstrip("\\"))) % 2 == 0  # or it would escape what follows
            if ends_well and self._reads_as(text, parts):
                return text
        return None

    def _without_quotes(self, text: str) -> str:
        """Each generator escapes the quotes around a title in its own way, and none minds curly ones."""
        if '"' in self._block.ends_at:
            text = re.sub(r'(?<![^\s(])"(?=\S)', "“", text).replace('"', "”")
        if ":" in self._block.ends_at:  # an option is YAML, where a colon and a space begin another
            text = re.sub(r"(?<=:) | (?=#)", "\u00a0", text)
        return text.replace("'", "’") if "'" in self._block.ends_at else text

    def _spellings(self, parts: list[Part]) -> Iterator[str]:
        if not self._is_value:
            escaped = (sign for sign in "|$~^" if f"\\{sign}" in self._content)  # which some dialect would misread
            yield from spellings(parts, _written, "".join([*escaped, *re.findall(r"[|`\[\]]", self._block.ends_at)]))
        elif self._signs_of_templates(parts) <= self._signs_in_text:
            yield "".join(on_one_line(part) if isinstance(part, str) else _written(part) for part in parts)

    def _signs_of_templates(self, parts: list[Part]) -> set[str]:
        """In the text of a value, where they would end its tag or its cell."""
        return set(text_of(parts)) & {*"{}\\", *self._block.ends_at.strip("\"':#")} if self._is_value else set()

    def _reads_as(self, text: str, parts: list[Part]) -> bool:
        try:
            if shape(self._parts(text, None)) != shape(parts):
                return False
            is_underlined = self._block.kind == Kind.HEADING and not self._block.ends_at
            if self._block.kind != Kind.PARAGRAPH and not is_underlined:
                return True
            blocks = blocks_of(self._page.path, text, self._page.site, {})
        except UserError:
            return False
        return [(block.kind, block.content.split()) for block in blocks] == [(Kind.PARAGRAPH, text.split())]


def _written(code: Code) -> str:
    return code.data if isinstance(code.data, str) else code.data.written()


def _role_of(tag: str, closed: set[str]) -> tuple[CodeKind, str]:
    """The kind and the name of its code. `closed` are the names that have a closing tag in the block."""
    name = site_tags.name_of(tag)
    if _STATEMENT.match(tag) or (tag.startswith("<") and name in BLOCKS):
        return CodeKind.BREAKS_LINE, STATEMENT
    if tag.startswith(("{/*", "{#")) or name == "img":
        return CodeKind.UNSEEN, ""
    if site_tags.is_closing(tag):
        return CodeKind.CLOSES, f"<{name}>"
    if name and name in closed and not site_tags.closes_itself(tag):
        return CodeKind.OPENS, f"<{name}>"
    return CodeKind.WORD, ""
