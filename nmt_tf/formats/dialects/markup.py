"""Markup that any program's strings may hold: tags, Markdown, addresses and the codes of emoji."""

import functools
import re

from markdown_it.common.html_blocks import block_names

from nmt_tf.formats import marks, printf
from nmt_tf.formats.dialects.grammar import NO_ENDLESS_DIRECTIVE, Dialect, Reader, divider, kept, pair, rule, written
from nmt_tf.formats.inline_codes import Code, CodeKind, Fragment, Part

_TAG = r"""<(?P<closes>/?)(?P<name>[A-Za-z\d][\w:.-]*+)(?:\s(?:[^<>"']|"[^<"]*"|'[^<']*')*+)?/?>"""
_CONTENT = r"(?:[^<]|<(?!/?(?P=name)\b))*+</(?P=name)>"
_EMPHASIS = "emphasis"
_VOID = ("br", "hr", "img", "wbr")
_MAY_STAY_OPEN = re.compile(r"(?i)html|body|center|div|p|[ou]l|li|d[dt]|t[dhr]|h[1-6]")
_INLINE = "a b i u em sub sup code font span small strong label input button script"
_ELEMENTS = {*block_names, *_INLINE.split()}
_MARK = r"[^<>\s%${]{1,20}"  # what is raised or lowered, if that is one word and no placeholder
_IN_BRACKETS = pair(r"<(?![\s/!?=-])(?P<words>[^<>\n]++)(?<![\s=-])>")
_BRACES = r"\{\{[^{}]*\}\}|\{[^{}\s]*\}"
_DESTINATION = rf"""\((?:[^()\s{{}}\[]|{_BRACES}|\([^()]*\))*+(?: +"[^"]*")?\)"""


@functools.lru_cache(1)
def _closed_names(text: str) -> set[str]:
    return set(re.findall(r"</([\w:.-]+)", text))


def _is_lone_word(name: str, text: str) -> bool:
    """As in a string that is only <none>."""
    return text.strip() == f"<{name}>" and name.isalpha() and name.lower() not in _ELEMENTS


def _tag(found: re.Match[str], reader: Reader) -> tuple[Fragment, int]:
    """A model sees a tag as it is. A name that nothing closes, as in `Add a <servlet>`, is a word that it copies."""
    tag, name = found[0], found["name"]
    if tag.endswith("/>") or name.lower() in _VOID:
        kind = CodeKind.STANDS_ALONE
    elif name in _closed_names(reader.whole) or "=" in tag:
        kind = CodeKind.CLOSES if found["closes"] else CodeKind.OPENS
    elif _MAY_STAY_OPEN.fullmatch(name):
        kind = CodeKind.STANDS_ALONE
    elif (" " in tag or _is_lone_word(name, reader.whole)) and (words := _IN_BRACKETS.pattern.fullmatch(tag)):
        return _IN_BRACKETS.read(words, reader)[0], found.end()  # as in <no file>
    else:
        return [Code(CodeKind.WORD, tag)], found.end()
    return [Code(kind, tag, name, own_tag=tag)], found.end()


def _kept_element(found: re.Match[str], reader: Reader) -> tuple[Fragment, int]:
    is_number = re.search(f">{NO_ENDLESS_DIRECTIVE}(?:{printf.NUMBER})<", found[0])  # as in Android's <xliff:g>
    return [Code(CodeKind.NUMBER if is_number else CodeKind.WORD, found[0])], found.end()


TAGS = Dialect(
    (
        kept(rf"<(?P<name>code|kbd|nowiki|pre|samp|script|style|tt|var)(?:\s[^<>]*)?>{_CONTENT}"),
        rule(rf"""<(?P<name>[\w:]++)(?=[^<>]*\stranslate=["']?no\b)[^<>]*>{_CONTENT}""", _kept_element),
        kept(rf"<sup>{_MARK}</sup>", CodeKind.UNSEEN, marks.RAISED),
        kept(rf"<sub>{_MARK}</sub>", CodeKind.UNSEEN, marks.LOWERED),
        # The numbered tags of Android's and XLIFF's markup do not say what they stand for.
        kept(r"(?<=\w)<(?P<name>tagx*\d+)>[-+−]?\d+</(?P=name)>", CodeKind.UNSEEN, marks.RAISED),
        rule(_TAG, _tag),
        _IN_BRACKETS,
        kept(r"<(?![^\W\d]|[/!?])[<=>-]*"),  # a sign that many vocabularies lack
    ),
    is_markup=True,
)
_IN_ADDRESS = rf"(?:{_BRACES}|\([\w-]*\)|[\w/=@%$#~+&-])"
ADDRESSES = Dialect(
    [kept(rf"(?a)\b(?:https?|ftp|wss?)://(?:[.,:;?!]*+{_IN_ADDRESS})++")],
    is_markup=True,
)
# Common in any text. But `a' and `b' are two quotations.
CODE_AND_EMOJI = Dialect(
    (
        divider(r"(?s)```(?:(?!```).)*+```"),
        kept(r"(?<!`)``(?:[^`\n]|`(?!`))++``|(?:\{[\w:-]+\})?`(?:[^`'\n]++`|[^`\n]++`(?![\w%$<{/.-]\S))"),
        kept(r"(?a)(?<![\w:]):(?:[a-z][a-z\d_+-]++|[+-]1|100):(?![\w`])"),
    ),
    is_markup=True,
)


def _with_emphasis_apart(parts: list[Part], source: str) -> list[Part]:
    """`**done.**Next` and `a_b_` are no emphasis, so they get a space."""
    spellings, result = ["", *(written([part]) for part in parts), ""], list[Part]()
    for place, part in enumerate(parts):
        if isinstance(part, str) or not part.name.startswith(_EMPHASIS):
            result.append(part)
            continue
        before, after, opens = spellings[place][-1:], spellings[place + 2][:1], part.kind == CodeKind.OPENS
        outside, inside = (before, after) if opens else (after, before)
        is_glued = outside.isalnum() and (len(part.data) == 1 or not inside.isalnum())
        result += [part] if not is_glued else [" ", part] if opens else [part, " "]
    return result


MARKDOWN_MARK = re.compile(rf"\]{_DESTINATION}")
MARKDOWN = Dialect(
    (
        pair(rf"!?\[(?P<words>(?:[^\[\]]|\[[^\[\]]*\])++)\](?:{_DESTINATION}|\[[a-z\d][\w-]*\])"),
        pair(r"(?<![*~])(?P<mark>\*{2,3}|~~)(?P<words>[^*~\s](?:(?!(?P=mark)).)*+)(?<!\s)(?P=mark)", _EMPHASIS),
        pair(r"(?a)(?<![\w*])\*(?P<words>[^*\s.,;/)'\"][^*\n]*+)(?<!\s)\*(?![\w*])", _EMPHASIS),
        pair(r"(?<![\w}])_(?P<words>[^_\s][^_\n]*+)(?<!\s)_(?![\w{%])", _EMPHASIS),
        divider(r"(?:(?<=\n)|\A(?=.*\n))[ \t]*+(?:#{1,6}|[-*+>]) |\A#{2,6} "),
    ),
    is_markup=True,
    spelled=_with_emphasis_apart,
)
