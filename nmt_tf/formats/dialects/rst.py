"""The inline markup of reStructuredText, with Sphinx's roles. docutils' parser does not say where it found what."""

import re

import regex

from nmt_tf.formats.dialects.grammar import Dialect, divider, kept, pair, plain, written
from nmt_tf.formats.inline_codes import Code, CodeKind, Part, joined, text_of, with_spaces_outside

_NAME = "rst"  # begins the name of each code that must stand apart from words, and outside other markup
_START, _END = r"(?<![\w*`|])", r"(?![\w*`|])"
_ROLE = r"(?<![\w:]):[A-Za-z][\w.+-]*+(?::[\w.+-]++)*:"
_WORDS = r"(?P<words>[^`<\s](?:[^`<]*[^`<\s])?)"
_LINKS, _LABELS = "ref|doc|term|download|numref|any|pep|rfc", "guilabel|dfn|emphasis|strong"
MARK = re.compile(rf"{_ROLE}`[^`]+`|`[^`]+`__?(?!\w)")
_MAY_PRECEDE = regex.compile(r"""[\s\-:/'"<(\[{]?|(?![!-~])[\p{Ps}\p{Pi}\p{Pf}\p{Pd}\p{Po}]""")
_MAY_FOLLOW = regex.compile(r"""[\s\-.,:;!?\\/'")\]}>]?|(?![!-~])[\p{Pe}\p{Pi}\p{Pf}\p{Pd}\p{Po}]""")
_QUOTE = regex.compile(r"""['">\p{Pe}\p{Pi}\p{Pf}]""")  # between two of these, as in '*', a sign starts no markup


def _is_markup(part: Part, *kinds: CodeKind) -> bool:
    return isinstance(part, Code) and part.name.startswith(_NAME) and part.kind in kinds


def _unnested(parts: list[Part]) -> list[Part]:
    """Markup cannot nest, so a pair ends before any that the model put into it, or else begins after that."""
    result: list[Part] = []
    start, closed_early = None, list[str]()  # the place in `result` of the pair that is open
    for part in parts:
        if start is not None and _is_markup(part, CodeKind.OPENS, CodeKind.WORD):
            if text_of(result[start:]).strip():
                closed_early.append(name := getattr(result[start], "name", ""))
                result.append(Code(CodeKind.CLOSES, name.removeprefix(_NAME), name))
                start = None
            elif _is_markup(part, CodeKind.WORD):
                result[start:] = part, *result[start + 1 :], result[start]
                start = len(result) - 1
                continue
        if _is_markup(part, CodeKind.CLOSES) and start is None and closed_early:
            closed_early.pop()
            continue
        if _is_markup(part, CodeKind.OPENS, CodeKind.CLOSES):
            start = len(result) if _is_markup(part, CodeKind.OPENS) else None
        result.append(part)
    return result if result == parts else with_spaces_outside(joined(result))


def _spelled(parts: list[Part], source: str) -> list[Part]:
    """An escaped space, which is not shown, parts markup from a word that touches it."""
    parts = _unnested(parts)
    if len(parts) > 1 and isinstance(parts[-2], str) and written(parts[-1:]).strip() == "::":
        parts[-2] = parts[-2].rstrip(" \xa0\u202f.:：。")
    spellings, result = ["", *(written([part]) for part in parts), ""], list[Part]()
    for place, part in enumerate(parts):
        before, after = spellings[place][-1:], spellings[place + 2][:1]
        is_quoted = before.strip() and _QUOTE.match("".join(spellings[place + 1 : place + 3]).lstrip("*`"))
        if _is_markup(part, CodeKind.OPENS, CodeKind.WORD) and (is_quoted or not _MAY_PRECEDE.fullmatch(before)):
            result += [] if result[-1] == "\\ " else ["\\ "]
        result.append(part)
        if _is_markup(part, CodeKind.CLOSES, CodeKind.WORD) and not _MAY_FOLLOW.fullmatch(after):
            result.append("\\ ")
    return result


RST = Dialect(
    (
        plain(r"\\ ", ""),
        kept(r"\\."),
        kept(r"(?s)(?<!`)``(?:[^`]|`(?!`))++`{2,}", name=_NAME),
        pair(rf"(?<![\w:]):(?:[\w+-]+:)?(?:{_LINKS}):`{_WORDS}\s*<[^`<>]+>`", _NAME),
        pair(rf"(?<![\w:]):(?:{_LABELS}):`{_WORDS}`", _NAME),
        pair(rf"{_START}`{_WORDS}\s+<[^`<>]+>`__?", _NAME),
        # A reference without a target of its own is found by its words, so those stay.
        kept(rf"(?:{_ROLE}|{_START}_?)`[^`\s][^`]*+`(?:__?|:[\w.+-]+:)?", name=_NAME),
        pair(rf"{_START}(?P<mark>\*\*?)(?P<words>[^*\s](?:[^*]*[^*\s\\])?)(?P=mark){_END}", _NAME),
        kept(rf"{_START}(?:\|[^|\s](?:[^|]*[^|\s])?\|_{{0,2}}|\[[\w#*.-]+\]_){_END}", name=_NAME),
        kept(r"(?<![\w.+-])[^\W_]++(?:[-_.+][^\W_]++)*+__?(?![\w*`])", name=_NAME),
        divider(r" ?::\Z"),
        kept(r"`+|\*+"),
    ),
    is_markup=True,
    spelled=_spelled,
)
