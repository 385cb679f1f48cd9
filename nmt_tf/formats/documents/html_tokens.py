"""The tags and texts of HTML, each with its place in the source, and whether it is to be translated."""

import dataclasses
import enum
import html.parser
import itertools
import re
from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.formats.languages import is_same
from nmt_tf.formats.text_file import MAX_DEPTH, too_deep


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


VOID = names("area base br col embed hr img input link meta param source track wbr")
_END_A_PARAGRAPH = names(
    "address article aside blockquote center dd details dialog div dl dt fieldset figcaption figure footer form h1 h2 "
    "h3 h4 h5 h6 header hgroup hr li main menu nav ol p pre section summary table ul"
)
BLOCKS = _END_A_PARAGRAPH | names(
    "audio body button canvas caption colgroup datalist head html iframe legend link meta noscript object optgroup "
    "option rp rt select tbody td template textarea tfoot th thead title tr video"
)
CODE = names("code kbd math samp tt var")
NOT_TEXT = names("script style svg")
_KEPT = CODE | NOT_TEXT | names("pre textarea xmp")
# Elements whose end tag may be left out: each with those that its start ends, and those that it cannot see past.
_IMPLIED_ENDS = {
    name: (names(ended), names(scope))
    for own, ended, scope in (
        ("li", "li", "ul ol menu"),
        ("dt dd", "dt dd", "dl"),
        ("td th", "td th", "table"),
        ("tr", "tr td th", "table"),
        ("tbody tfoot", "thead tbody tr td th", "table"),
        ("option", "option", "select"),
        ("optgroup", "option optgroup", "select"),
        ("rt rp", "rt rp", "ruby"),
        ("a", "a", "td th"),
        ("body", "head", "html"),
    )
    for name in own.split()
}


class Role(enum.Enum):
    START = enum.auto()
    END = enum.auto()
    ALONE = enum.auto()  # an element without content, a comment or a declaration
    TEXT = enum.auto()


@dataclasses.dataclass
class Token:
    role: Role
    name: str
    attributes: dict[str, str]
    line: int
    start: int
    end: int = 0
    kept_by: "Token | None" = None  # the start of the element that keeps it from being translated


def is_icon(token: Token) -> bool:
    """In Google's icon fonts, the element's text is the name of the picture."""
    return bool(re.search(r"\bmaterial-(?:icons|symbols)", token.attributes.get("class", "")))


def asks_to_be_kept(token: Token, source_lang: str) -> bool:
    """By its attributes. A quotation in a third language stays as it is."""
    language = token.attributes.get("lang", "") if token.name not in ("html", "body") else ""
    return (
        token.attributes.get("translate", "").lower() == "no"
        or "notranslate" in token.attributes.get("class", "").split()
        or is_icon(token)
        or bool(language and source_lang and not is_same(language, source_lang))
    )


def tokens_of(text: str, path: Path, first_line: int, source_lang: str) -> list[Token]:
    """They cover the text, but for a tag or a comment that is never closed."""
    parser = _Parser(text, path, first_line, source_lang)
    try:
        parser.feed(text)
        # What is left would be scanned again from each < in it.
        unclosed = len(parser.rawdata) if "<" in parser.rawdata else 0
        if not unclosed:
            parser.close()
    except AssertionError as error:  # which is how html.parser refuses a <![ that it does not know
        raise UserError(f"{path}, line {parser.line}: not HTML ({error})", "mend or remove that markup") from None
    if unclosed and not parser.cdata_elem and re.search(r"\w\s+\w", parser.rawdata):
        raise UserError(f"{path}, line {parser.line}: a tag or comment is never closed", "close it, or write < as &lt;")
    for token, following in itertools.zip_longest(parser.tokens, parser.tokens[1:]):
        token.end = following.start if following else len(text) - unclosed
    return parser.tokens


class _Parser(html.parser.HTMLParser):
    def __init__(self, text: str, path: Path, first_line: int, source_lang: str) -> None:
        super().__init__()
        self.tokens: list[Token] = []
        self._path, self._first_line, self._source_lang = path, first_line, source_lang
        self._line_starts = [0, *(found.end() for found in re.finditer("\n", text))]
        self._open: list[Token] = []

    @property
    def line(self) -> int:
        return self._first_line + self.getpos()[0] - 1

    def _add(self, role: Role, name: str = "", attributes: list[tuple[str, str | None]] | None = None) -> Token:
        line, column = self.getpos()
        values = {key: value or "" for key, value in reversed(attributes or [])}
        token = Token(role, name, values, self.line, self._line_starts[line - 1] + column)
        token.kept_by = outer = self._open[-1].kept_by if self._open else None
        if outer and outer.name in BLOCKS - _KEPT and values.get("translate", "no").lower() in ("yes", ""):
            token.kept_by = None
        if not token.kept_by and role != Role.END and (name in _KEPT or asks_to_be_kept(token, self._source_lang)):
            token.kept_by = token
        self.tokens.append(token)
        return token

    def _end(self, ended: frozenset[str], scope: frozenset[str]) -> None:
        for depth in reversed(range(len(self._open))):
            if self._open[depth].name in scope:
                return
            if self._open[depth].name in ended:
                del self._open[depth:]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _END_A_PARAGRAPH:
            self._end(frozenset(["p"]), frozenset(["td", "th", "button", "object"]))
        if tag in _IMPLIED_ENDS:
            self._end(*_IMPLIED_ENDS[tag])
        token = self._add(Role.ALONE if tag in VOID else Role.START, tag, attrs)
        if tag not in VOID:
            self._open.append(token)
        if len(self._open) > MAX_DEPTH:
            raise too_deep(self._path, self.line)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add(Role.ALONE, tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        token = self._add(Role.END, tag)
        if depths := [depth for depth, start in enumerate(self._open) if start.name == tag]:
            token.kept_by = self._open[depths[-1]].kept_by
            del self._open[depths[-1] :]

    def handle_data(self, data: str) -> None:
        if not (self.tokens and self.tokens[-1].role == Role.TEXT):
            self._add(Role.TEXT)

    def handle_comment(self, data: str) -> None:
        self._add(Role.ALONE)

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]
