"""The text of HTML. The source is edited in place, so all that is not text keeps its bytes."""

import bisect
import html
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from nmt_tf.formats.documents.html_tokens import (
    BLOCKS,
    NOT_TEXT,
    Role,
    Token,
    asks_to_be_kept,
    is_icon,
    names,
    tokens_of,
)
from nmt_tf.formats.documents.passages import LINE, STATEMENT, Passage, Passages, has_letter, on_one_line
from nmt_tf.formats.edits import Edit, edited, edited_part, insertion
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.inline_codes import Code, CodeKind, Part
from nmt_tf.formats.languages import is_right_to_left, is_same, standard_tag

_SPACES = " \t\r\n\f"
_TEXT_ATTRIBUTES = names("alt title placeholder aria-label aria-description")
_TEXT_METAS = names("description keywords og:title og:description twitter:title twitter:description")
_FORMATTING = names("abbr b bdi big cite del dfn em font i ins mark q s small span strike strong sub sup time u")
_ATTRIBUTE = re.compile(r"""(?<=[\s"'/])([^\s"'/>=]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""")
_LINE_BREAKS = re.compile(r"([\r\n]\s*)")
_VALUE = re.compile(r"\{\{(?![~ -]*(?:[#/^]|(?:else|end|if|range|with)\b))|<%=|<\?=|<\?php echo")
_TEMPLATE = re.compile(
    "({})".format(
        "|".join(
            rf"{opening}(?:(?!{opening}|</script).)*?{closing}"
            for opening, closing in (
                (r"\{\{", r"\}\}+"),
                (r"\{%", r"%\}"),
                (r"\{#", r"#\}"),
                ("<%", "%>"),
                (r"<\?", r"\?>"),
            )
        )
    ),
    re.DOTALL,
)


class HtmlText:
    """Adds the passages of some HTML to `document`. The data of a code is its start and end in `text`."""

    def __init__(
        self, document: Passages, text: str, path: Path, first_line: int, languages: Languages, is_xml: bool = False
    ) -> None:
        self._document, self._text, self._languages, self._is_xml = document, text, languages, is_xml
        self._passages: list[tuple[int, int, Passage]] = []
        self._attributes: list[tuple[int, int, Passage]] = []
        self._language_edits: list[Edit] = []
        # A template's code is no HTML, whatever signs it has.
        self._masked = text if is_xml else _TEMPLATE.sub(lambda found: re.sub(r"[^\n]", "_", found[0]), text)
        self.tokens = tokens_of(self._masked, path, first_line, languages[0])
        for is_inline, run in itertools.groupby(self.tokens, _is_inline):
            tokens = list(run)
            for own in self._separate(tokens) if is_inline else ():
                self._add_passage(own)
            for token in tokens:
                self._add_attributes(token)

    @property
    def is_changed(self) -> bool:
        return any(passage.is_changed for _, _, passage in (*self._passages, *self._attributes))

    def _separate(self, tokens: list[Token]) -> list[list[Token]]:
        """Links with no words between them, as in a menu, are no sentence."""

        def separates(token: Token) -> bool:
            return token.role in (Role.START, Role.END) and token.name not in _FORMATTING and not token.kept_by

        depth = 0
        for token in tokens:
            if separates(token):
                depth = depth + 1 if token.role == Role.START else max(0, depth - 1)
            elif (
                not depth
                and token.role == Role.TEXT
                and has_letter(html.unescape(self._masked[token.start : token.end]))
            ):
                return [tokens]
        return [list(run) for is_between, run in itertools.groupby(tokens, separates) if not is_between]

    def _add_passage(self, tokens: list[Token]) -> None:
        raw = self._text[tokens[0].start : tokens[-1].end]
        start = tokens[0].start + len(raw) - len(raw.lstrip(_SPACES))
        end = tokens[0].start + len(raw.rstrip(_SPACES))
        parts: list[Part] = []
        for _, run in itertools.groupby(tokens, lambda token: id(token.kept_by or token)):
            token, *others = run
            place = max(start, token.start), min(end, (others or [token])[-1].end)
            is_text = token.role == Role.TEXT and not token.kept_by
            parts += self._text_parts(*place) if is_text else [code_of(token, place)]
        if start < end:
            line = tokens[0].line + self._text.count("\n", tokens[0].start, start)
            self._passages.append((start, end, self._document.add(parts, line)))

    def _text_parts(self, start: int, end: int) -> Iterator[Part]:
        for number, raw in enumerate((_LINE_BREAKS if self._is_xml else _TEMPLATE).split(self._text[start:end])):
            place = start, start + len(raw)
            if not number % 2:
                yield re.sub(f"[{_SPACES}]+", " ", html.unescape(raw))
            elif self._is_xml:
                yield Code(CodeKind.BREAKS_LINE, place, LINE)
            elif _VALUE.match(raw):
                yield Code(CodeKind.WORD, place)
            else:  # which may choose among sentences
                yield Code(CodeKind.BREAKS_LINE, place, STATEMENT)
            start += len(raw)

    def _add_attributes(self, token: Token) -> None:
        is_own_doing = token.kept_by is token and not asks_to_be_kept(token, self._languages[0])  # as a <textarea>'s
        if token.role not in (Role.START, Role.ALONE) or not token.name or (token.kept_by and not is_own_doing):
            return
        found = _ATTRIBUTE.finditer(self._masked, token.start, token.end)
        places = {each[1].lower(): each.span(2) for each in reversed(list(found)) if each[2]}
        for name, (start, end) in sorted(places.items(), key=lambda item: item[1]):
            if _is_text(token, name) and name in token.attributes:
                is_quoted = self._text[start] in "\"'"
                parts = self._text_parts(start + is_quoted, end - is_quoted)
                self._attributes.append((start, end, self._document.add(parts, token.line)))
        for name, value in self._language_attributes(token).items():
            if name in places:
                self._language_edits.append(Edit(*places[name], f'"{value}"'))
            elif name not in token.attributes:
                self._language_edits.append(insertion(token.start + len(token.name) + 1, f' {name}="{value}"'))

    def _language_attributes(self, token: Token) -> dict[str, str]:
        source, target = self._languages
        own = [name for name in ("lang", "xml:lang") if name in token.attributes]
        if not target or is_same(source, target) or not (own or token.name == "html"):
            return {}
        values = dict.fromkeys(own or ["lang"], html.escape(standard_tag(target, "-")))
        if is_right_to_left(target) or "dir" in token.attributes:
            values["dir"] = "rtl" if is_right_to_left(target) else "ltr"
        return values

    def places(self) -> list[tuple[int, int, list[Passage]]]:
        """Of the passages that have text, in order. Each has those of the attributes inside it."""
        places: list[tuple[int, int, list[Passage]]] = []
        for start, end, passage in sorted((*self._passages, *self._attributes), key=lambda own: own[0]):
            if passage.text and places and start < places[-1][1]:
                places[-1][2].append(passage)
            elif passage.text:
                places.append((start, end, [passage]))
        return places

    def written(self) -> str:
        return edited(self._text, self.edits())

    def edits(self) -> list[Edit]:
        edits = list(self._language_edits)
        for start, end, passage in self._attributes:
            if passage.is_changed:
                quote = "'" if self._text[start] == "'" else '"'
                edits.append(Edit(start, end, quote + self._markup(passage, [], quote) + quote))
        edits.sort()
        outer, done = list[Edit](), 0
        for start, end, passage in self._passages:
            if passage.is_changed:
                outer += [
                    *edits[done : bisect.bisect_left(edits, (start,))],
                    Edit(start, end, self._markup(passage, edits)),
                ]
                done = bisect.bisect_left(edits, (end,))
        return outer + edits[done:]

    def _markup(self, passage: Passage, edits: list[Edit], quote: str = "") -> str:
        def escaped(text: str) -> str:
            text = html.escape(on_one_line(text), quote=False)
            text = text if self._is_xml else re.sub(r"\{(?=[{%#]|$)", "&#123;", text)  # or a template would begin
            return text.replace(quote, html.escape(quote)) if quote else text

        return "".join(
            escaped(part) if isinstance(part, str) else edited_part(self._text, part.data[0], part.data[1], edits)
            for part in passage.parts
        )


def _is_inline(token: Token) -> bool:
    return (token.kept_by or token).name not in BLOCKS


def code_of(token: Token, data: object) -> Code:
    """For a tag, or for the whole element that it starts if that is kept."""
    if token.kept_by:
        is_word = token.role != Role.ALONE and token.name not in NOT_TEXT and not is_icon(token)
        return Code(CodeKind.WORD if is_word else CodeKind.UNSEEN, data, separates_words=True)
    if token.name == "br":
        return Code(CodeKind.BREAKS_LINE, data, LINE)
    kind = {Role.START: CodeKind.OPENS, Role.END: CodeKind.CLOSES}.get(token.role, CodeKind.UNSEEN)
    return Code(kind, data, token.name, separates_words=kind == CodeKind.UNSEEN and token.name not in ("", "wbr"))


def _is_text(token: Token, attribute: str) -> bool:
    values = {name: value.lower() for name, value in token.attributes.items()}
    return (
        (attribute in _TEXT_ATTRIBUTES and token.name not in ("link", "style"))
        or (attribute == "label" and token.name in ("option", "optgroup", "track"))
        or (attribute == "value" and values.get("type") in ("button", "reset", "submit") and "name" not in values)
        or (attribute == "content" and values.get("name", values.get("property")) in _TEXT_METAS)
    )
