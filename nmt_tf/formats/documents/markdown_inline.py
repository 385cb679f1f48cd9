"""The inside of a Markdown paragraph: markdown-it's tokens and those of the dialects, each with its source."""

import functools
import re
import types
from collections.abc import Callable

from markdown_it import MarkdownIt, helpers, rules_inline
from markdown_it.common.utils import normalizeReference
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from nmt_tf.formats.documents import site_tags
from nmt_tf.formats.documents.site_tags import ATTRIBUTES, BRACES, ELEMENT, TEMPLATE
from nmt_tf.formats.text_file import MAX_DEPTH

_LONGEST_CODE = 2000  # characters between two tags, such as <kbd> and </kbd>
_ROLE = r"\{[\w:+-]+\}"  # MyST's, before its text in backticks
_KEPT = re.compile(  # the name of a group is the type of its token
    "|".join(
        (
            r"(?P<check_box>\A\[[ xX]\] )",
            r"(?P<note>\[\^[^\[\]\s]+\])",
            r"(?P<emoji>(?<![\w:]):(?:[a-z][\w+-]*|[+-]1|100):(?!\w))",
            r"(?P<sup>(?<![\s^])\^[^\s^\[\]]{1,20}\^(?!\^)|\{sup(?:erscript)?\}`[^`]+`)",
            r"(?P<sub>(?<![\s~])~[^\s~]{1,20}~(?!~)|\{sub(?:script)?\}`[^`]+`)",
            rf"(?P<role>{_ROLE}(?:``[^`](?:`?[^`])*+``|`[^`]+`))",
            rf"(?P<attributes>{ATTRIBUTES})",
            r"(?P<raw>\{%-? *raw *-?%\}[`{](?:[^{]|\{(?!%-? *(?:end)?raw))*+\{%-? *endraw *-?%\})",
            rf"(?P<tag>{BRACES}|(?=</?[A-Za-z>]){ELEMENT})",
            r"(?P<formula>\$\$[^$]+\$\$|(?<!\w)\$[^\s$](?:[^$]{0,300}[^\s$])?\$(?!\w)"
            r"|\\\((?:[^\\]?|(?=[^()]{0,300}[\\^_=][^)])(?:[^\\]|\\[^()])*+)\\\))",
            r"(?P<word>\[\[[^\[\]\n]+\]\]|\[-?@[^\[\]]+\]|(?u:(?<![\w/]))@[\w-]+|\+\+[\w-]+(?:\+[\w\"-]+)*\+\+)",
        )
    ),
    re.ASCII,
)
_PAIRS = {  # by name: the opening, the inside and the closing
    name: re.compile(pattern)
    for name, pattern in {
        "role": r"(\{(?:any|doc|download|ref|term)\}`)([^`<>]*[^`<>\s])(\s<[^`<>]+>`)",
        "mark": r"(?<![A-Za-z0-9=])(==)([^\s=](?:[^=]*[^\s=])?)(==)",
        "ins": r"(\^\^)([^\s^](?:[^^]*[^\s^])?)(\^\^)",
        "note": r"(\^\[)([^\[\]]+)(\])",
        "span": rf"(\[)([^\[\]]+)(\])(?={ATTRIBUTES})",
    }.items()
}
_LABEL = re.compile(r"\[((?!\^)[^\[\]]*)\]")
_TEMPLATED_ADDRESS = re.compile(rf"(?:[^\s(){{]*+{TEMPLATE})++[^\s()]*")

Rule = Callable[[StateInline, bool], bool]


def new_parser() -> MarkdownIt:
    markdown = MarkdownIt("commonmark", {"maxNesting": MAX_DEPTH + 2})
    markdown.validateLink = lambda url: True  # type: ignore[method-assign]  # nothing is rendered
    markdown.normalizeLink = lambda url: url  # type: ignore[method-assign]
    own_helpers = vars(helpers) | {"parseLinkDestination": _address}
    markdown.helpers = types.SimpleNamespace(**own_helpers)  # type: ignore[assignment]
    return markdown


def tokens_of(text: str, references: dict[str, object], has_escapes: bool = True) -> list[Token]:
    """A token that is no text has its `meta["source"]`, and a picture or a tag also its `meta["start"]` in `text`."""
    markdown = _parser(has_escapes)
    return markdown.inline.parse(text, markdown, {"references": references}, [])


@functools.cache
def _parser(has_escapes: bool) -> MarkdownIt:
    markdown = new_parser().enable("strikethrough").disable([] if has_escapes else ["escape", "entity"])
    markdown.inline.ruler.before("text", "pair", _pair)
    markdown.inline.ruler.before("text", "kept", _kept)
    for name in ("backticks", "autolink", "html_inline"):
        markdown.inline.ruler.at(name, _as_one_token(name, getattr(rules_inline, name.removesuffix("s"))))
    for name in ("link", "image"):
        markdown.inline.ruler.at(name, _linking(getattr(rules_inline, name)))
    return markdown


def _address(text: str, start: int, end: int) -> object:
    """A template is filled in before the Markdown is read, so its spaces do not end an address."""
    if found := _TEMPLATED_ADDRESS.match(text, start, end):
        return types.SimpleNamespace(ok=True, pos=found.end(), str=found[0])
    return helpers.parseLinkDestination(text, start, end)


def _push(state: StateInline, kind: str, start: int, end: int, silent: bool) -> bool:
    if not silent:
        state.push(kind, "", 0).meta = {"source": state.src[start:end], "start": start}
    state.pos = end
    return True


def _kept(state: StateInline, silent: bool) -> bool:
    if not (found := _KEPT.match(state.src, state.pos, state.posMax)):
        return False
    kind, end = str(found.lastgroup), found.end()
    if found[0].startswith("[") and (silent or (kind == "word" and state.src.startswith(("(", "["), end))):
        return False  # it is a link's text; or, inside such a text, it would be taken for another link
    if kind == "tag":
        closing = site_tags.end_of_code(found[0])
        if closing and (code := re.compile(closing).search(state.src, end, min(state.posMax, end + _LONGEST_CODE))):
            kind, end = "word", code.end()
        elif found[0].startswith("<") and "{" not in found[0] and not re.match(r"</?(?:[A-Z][a-z]|>)", found[0]):
            return False  # plain HTML
    return _push(state, kind, state.pos, end, silent)


def _pair(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "{=^[" or silent:
        return False
    for name, pattern in _PAIRS.items():
        if found := pattern.match(state.src, state.pos, state.posMax):
            state.push("pair_open", name, 1).meta["source"] = found[1]
            if name == "role":  # whose text is no Markdown
                state.push("text", "", 0).content = found[2]
            else:
                outer, (state.pos, state.posMax) = state.posMax, found.span(2)
                state.md.inline.tokenize(state)
                state.posMax = outer
            state.push("pair_close", name, -1).meta["source"] = found[3]
            state.pos = found.end()
            return True
    return False


def _as_one_token(name: str, rule: Rule) -> Rule:
    def whole(state: StateInline, silent: bool) -> bool:
        start = state.pos
        if not rule(state, True):
            return False
        if state.src[start : state.pos].strip("`"):
            return _push(state, name, start, state.pos, silent)
        if not silent:
            state.pending += state.src[start : state.pos]  # backticks that nothing closes
        return True

    return whole


def _linking(rule: Rule) -> Rule:
    """`[text][label]` is a link even if the page does not define the label, as MkDocs finds those elsewhere."""
    opening = "[" if rule is rules_inline.link else "!["

    def linking(state: StateInline, silent: bool) -> bool:
        if not state.src.startswith(opening, state.pos):
            return False
        start, outer = state.pos, (state.env["references"], state.posMax)
        closing = helpers.parseLinkLabel(state, start + len(opening) - 1, opening == "[")
        text = state.src[start + len(opening) : closing] if closing >= 0 else ""
        if closing >= 0 and (label := _LABEL.match(state.src, closing + 1, state.posMax)):
            state.env["references"] = {normalizeReference(label[1] or text): {"href": "", "title": ""}}
        elif closing >= 0 and state.src.startswith("[^", closing + 1):
            state.posMax = closing + 1  # a footnote follows, and no label
        count, is_link = len(state.tokens), closing >= 0 and rule(state, silent)
        state.env["references"], state.posMax = outer
        if not is_link:
            state.pos = start
        elif len(state.tokens) > count:
            source, end = state.src[start : state.pos], state.src[closing : state.pos]
            end = f"][{' '.join(text.split())}]" if end in ("]", "][]") else end  # [text] names its reference
            state.tokens[-1].meta = {"source": source, "start": start, "text": text, "end": end}
        return is_link

    return linking
