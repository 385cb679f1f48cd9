"""Writing translated parts as Markdown, so that their text stays text in every dialect."""

import re
from collections.abc import Callable, Iterator

from nmt_tf.formats.documents.passages import on_one_line
from nmt_tf.formats.inline_codes import Code, CodeKind, Fragment, Part, with_spaces_outside

_EMPHASES = {"em": "*", "strong": "**", "s": "~~"}
_WITH_BACKSLASH = "\\`*_{}[]()>#+-.!|"  # Python-Markdown would show one before any other sign
_ADDRESS = r"(?P<address>https?://[^\s<*`\[\]{|]+)"
_ALWAYS = r"\{|<(?! )"  # which MDX would refuse, though CommonMark takes them for text
_OF_COMMONMARK = r"[\\`*\[\]]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|!$|~(?=~)"
_OF_DIALECTS = r"[~$^]|(?<!\w)@|(?<![A-Za-z0-9]):(?=[\w+-]+:)|=(?==)|\+(?=\+\w)"
_LINE_START = re.compile(r"(\d{1,9}(?=[.)](?:\s|$))|(?=[-+#>=:|%/(?!]))(.)")


def shape(parts: Fragment) -> list[list[str] | tuple[CodeKind, str]]:
    """What must be the same when Markdown that was written is read again. `<em>` may stand for `*`."""
    return [
        part.split() if isinstance(part, str) else (part.kind, part.name.strip("<>"))
        for part in parts
        if str(part).strip()
    ]


def spellings(parts: Fragment, written: Callable[[Code], str], signs: str = "") -> Iterator[str]:
    """Ways to write the parts, the plainest first. `signs` are escaped in all of them."""
    parts = with_spaces_outside(list(parts))
    always = "|".join([_ALWAYS, *map(re.escape, signs)])

    def spelled(own: Fragment, special: str, emphasis: Callable[[Code], str]) -> str:
        texts: list[str] = []
        for part in own:
            if isinstance(part, Code):
                texts.append(emphasis(part) if part.name in _EMPHASES else written(part))
                continue
            text = re.sub(f"{_ADDRESS}|{special}", _escaped, on_one_line(part))
            if not texts or texts[-1].endswith("\n"):
                text = text.lstrip(" ")
                if (start := _LINE_START.match(text)) and (special != always or start[2] == "#"):
                    text = start[1] + _escape(start[2]) + text[start.end() :]
            texts.append(text)
        return "".join(texts)

    for own in (parts, _with_spaces_at_codes(parts)):
        for emphasis in (written, lambda code: _EMPHASES[code.name], _as_html):
            for special in (always, f"{always}|{_OF_COMMONMARK}", f"{always}|{_OF_COMMONMARK}|{_OF_DIALECTS}"):
                yield spelled(own, special, emphasis)


def _escaped(found: re.Match[str]) -> str:
    if found["address"]:
        return found[0]
    is_template = found[0] == "{" and found.string[found.end() : found.end() + 1] in ("", "{", "%", "#")
    return "&#123;" if is_template else _escape(found[0])  # Liquid and Hugo know no backslash


def _escape(sign: str) -> str:
    return f"\\{sign}" if sign in _WITH_BACKSLASH else {"<": "&lt;", "&": "&amp;"}.get(sign, f"&#{ord(sign)};")


def _as_html(code: Code) -> str:
    return f"<{code.name}>" if code.kind == CodeKind.OPENS else f"</{code.name}>"


def _with_spaces_at_codes(parts: Fragment) -> list[Part]:
    """`$x$`, `:tada:` and the like are text where they touch a word."""
    spaced = list(parts)
    for place, part in enumerate(parts):
        if isinstance(part, Code) and isinstance(part.data, str) and part.data.startswith(("$", ":", "@", "==")):
            if place and isinstance(before := spaced[place - 1], str) and part.kind != CodeKind.CLOSES:
                spaced[place - 1] = re.sub(r"[\w:]$", r"\g<0> ", before)
            if place + 1 < len(parts) and isinstance(after := spaced[place + 1], str) and part.kind != CodeKind.OPENS:
                spaced[place + 1] = re.sub(r"^\w", r" \g<0>", after)
    return spaced
