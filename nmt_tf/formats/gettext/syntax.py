"""The syntax of PO files, as GNU msgfmt reads it, with the place of each part so that a file can be edited in place.

polib and Babel both leave octal escapes undecoded, and cut a letter off a string that lacks its closing quote.
gettext's own library is under the GPL.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nmt_tf.errors import UserError

# A backslash before a line end joins two lines, wherever it stands.
_TOKEN = re.compile(
    r"""(?:[ \t\r\n\f\v]|\\\n)*+(?:
        (?P<string>"(?:[^"\\\n]++|\\\n|\\(?:\\\n)*+.)*+")
      | (?P<keyword>msgstr\s*\[\s*[0-9]{1,9}\s*\]|(?:msgctxt|msgid_plural|msgid|msgstr|domain)\b)
      | (?P<obsolete>\#~(?!\|))
      | (?P<comment>\#(?:[^\\\n]++|\\\n?)*+)
      | (?P<stray>.[^\r\n]{0,30})
      | \Z)""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|(.))")
_CHARACTERS = dict(zip('ntbrfva\\"', '\n\t\b\r\f\v\a\\"', strict=True))
_ESCAPES = {ord(character): f"\\{letter}" for letter, character in _CHARACTERS.items()}
_BYTE = re.compile("[\udc80-\udcff]")  # how Python keeps a byte that is not yet part of a character


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    line: int
    is_obsolete: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Field(NamedTuple):
    """A keyword, such as msgid, with its strings."""

    keyword: Token
    strings: list[Token]

    @property
    def name(self) -> str:
        return "".join(self.keyword.text.split())

    @property
    def end(self) -> int:
        return self.strings[-1].end


class Block(NamedTuple):
    """One entry, as it is written."""

    comments: list[Token]
    fields: dict[str, Field]  # by name, in order

    @property
    def first(self) -> Token:
        return next(iter(self.fields.values())).keyword

    @property
    def translations(self) -> list[Field]:
        return [field for name, field in self.fields.items() if name.startswith("msgstr")]

    @property
    def flag_comments(self) -> list[Token]:
        return [comment for comment in self.comments if comment.text.startswith(("#,", "#!"))]

    @property
    def is_header(self) -> bool:
        is_plain = list(self.fields) == ["msgid", "msgstr"] and not self.first.is_obsolete
        return is_plain and all(string.text == '""' for string in self.fields["msgid"].strings)


def blocks(path: Path, text: str) -> Iterator[Block]:
    block = Block([], {})
    for item in _comments_and_fields(path, text):
        name = item.name if isinstance(item, Field) else "a comment"
        if block.fields and name not in (expected := _may_follow(block)):
            _require_whole(path, block, expected)
            yield block
            block = Block([], {})
        if isinstance(item, Token):
            block.comments.append(item)
        elif name != "domain":
            if not block.fields and name not in ("msgctxt", "msgid"):
                raise _fault(path, item.keyword, f"{name} is out of place")
            block.fields[name] = item
            if any(token.is_obsolete != block.first.is_obsolete for token in (item.keyword, *item.strings)):
                raise _fault(path, item.keyword, "only part of the entry has #~")
    if block.fields:
        _require_whole(path, block, _may_follow(block))
        yield block


def _may_follow(block: Block) -> tuple[str, ...]:
    if "msgid_plural" in block.fields:
        return (f"msgstr[{len(block.translations)}]",)
    return () if "msgstr" in block.fields else ("msgstr", "msgid_plural") if "msgid" in block.fields else ("msgid",)


def _require_whole(path: Path, block: Block, expected: tuple[str, ...]) -> None:
    if not block.translations:
        raise _fault(path, block.first, f"the entry lacks its {expected[0]}")


def _comments_and_fields(path: Path, text: str) -> Iterator[Token | Field]:
    field = None
    for token in _tokens(path, text):
        if token.kind == "string":
            if field is None:
                raise _fault(path, token, "a string has no keyword before it")
            field.strings.append(token)
            continue
        if field:
            yield _with_strings(path, field)
        field = Field(token, []) if token.kind == "keyword" else None
        if field is None:
            yield token
    if field:
        yield _with_strings(path, field)


def _with_strings(path: Path, field: Field) -> Field:
    if not field.strings:
        raise _fault(path, field.keyword, f"{field.name} has no string")
    return field


def _tokens(path: Path, text: str) -> Iterator[Token]:
    line, counted, obsolete_line = 1, 0, 0
    for match in _TOKEN.finditer(text):
        if not (kind := match.lastgroup):
            return
        start = match.start(kind)
        line, counted = line + text.count("\n", counted, start), start
        token = Token(kind, match[kind], start, line, line == obsolete_line)
        if kind == "stray":
            is_string = token.text.startswith('"')
            raise _fault(path, token, "a string lacks its closing quote" if is_string else f"{token.text!r} is not PO")
        if kind == "obsolete":
            obsolete_line = line
        else:
            yield token


def value_of(path: Path, strings: list[Token], charset: str) -> str:
    """The text that `strings` stand for. A numeric escape is one byte of a character in `charset`."""
    value = "".join(_unescaped(path, string) for string in strings)
    try:
        return value.encode(charset, "surrogateescape").decode(charset) if _BYTE.search(value) else value
    except UnicodeError:
        raise UserError(
            f"{path}, line {strings[0].line}: not {charset}", "save it as UTF-8, and say so in its Content-Type"
        ) from None


def _unescaped(path: Path, string: Token) -> str:
    def character(escape: re.Match[str]) -> str:
        octal, hexadecimal, letter = escape.groups()
        if letter is None:
            byte = (int(octal, 8) if octal else int(hexadecimal, 16)) & 0xFF
            return chr(byte if byte < 0x80 else 0xDC00 + byte)
        if letter not in _CHARACTERS:
            raise UserError(f"{path}, line {string.line}: {escape[0]} is not an escape", r"write a backslash as \\")
        return _CHARACTERS[letter]

    return _ESCAPE.sub(character, string.text[1:-1].replace("\\\n", "")).partition("\0")[0]


def quoted(text: str) -> list[str]:
    """A string for each line of `text`."""
    lines = (line.translate(_ESCAPES) for line in re.findall(r"[^\n]*\n|[^\n]+", text) or [""])
    return ['"' + re.sub("[\0-\x1f\x7f]", lambda found: f"\\{ord(found[0]):03o}", line) + '"' for line in lines]


def _fault(path: Path, token: Token, cause: str) -> UserError:
    return UserError(f"{path}, line {token.line}: {cause}", "mend it until msgfmt accepts it")
