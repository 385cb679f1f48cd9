"""The inside of a Markdown paragraph: from markdown-it's tokens to parts, and from translated parts to Markdown."""

import re
from collections.abc import Callable, Iterator

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline

from nmt_tf.formats.documents.passages import on_one_line
from nmt_tf.formats.inline_codes import Code, CodeKind, Fragment, with_spaces_outside
from nmt_tf.formats.text_file import MAX_DEPTH

EMPHASES = {"em": "*", "strong": "**", "s": "~~"}
# Syntax that GitHub and site generators add to CommonMark. As text, it would be translated.
_OWN_LINE = re.compile(r"(?::::|!!! |\?\?\?\+? |=== \"|--8<--).*|\[!\w+\]$|\{%.*%\}$|\{\{.*\}\}$", re.MULTILINE)
_LINE_START = re.compile(r"\[\^[^\[\]\s]+\]: ?|: +")
_CHECK_BOX = re.compile(r"\[[ xX]\] ")
_UNSEEN = re.compile(r"\[\^[^\[\]\s]+\]|\{[#:.][^{}\n]*\}|(?<!\w):[a-z_][\w+-]*:(?!\w)")
_STATEMENT = re.compile(r"\{%[^{}]*%\}|\{\{[<%][^{}]*\}\}")  # which may choose among sentences
_WORD = re.compile(
    r"\{\{[^{}]*\}\}|\[\[[^\[\]\n]+\]\]|\$\$[^$]+\$\$|(?<!\w)\$[^\s$](?:[^$\n]*[^\s$])?\$(?!\w)|(?<![\w/])@[\w-]+"
    r"|<(code|kbd|samp|tt|var|script|style)\b[^<>]*>(?:[^<]|<(?!/?\1))*</\1>"
    r"""|<(\w+)\s[^<>]*(?:translate=["']?no|notranslate)[^<>]*>(?:[^<]|<(?!/?\2\b))*</\2>"""
)
_SPECIAL = re.compile(r"(https?://[^\s<*`\[\]]+)|[\\`*\[\]<~${]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|!$|@|:(?=\w+:)")
_BLOCK_START = re.compile(r"\d{1,9}(?=[.)](?:\s|$))|(?=[-+*#](?:\s|$)|##|>|[-=_* ]+$|```|~~~|<|\[.*\]:|: |:::|!!! )")

Rule = Callable[[StateInline, bool], bool]


def parser() -> MarkdownIt:
    """CommonMark with GitHub's tables, whose inline tokens keep their source in `meta["source"]`."""
    markdown = MarkdownIt("commonmark", {"maxNesting": MAX_DEPTH + 2}).enable(["table", "strikethrough"])
    markdown.validateLink = lambda url: True  # type: ignore[method-assign]  # nothing is rendered
    markdown.inline.ruler.before("text", "kept", _kept)
    for name in ("backticks", "autolink", "link", "image"):
        markdown.inline.ruler.at(name, _keeping_source(getattr(rules_inline, name.removesuffix("s"))))
    return markdown


def _kept(state: StateInline, silent: bool) -> bool:
    patterns = {"statement": _STATEMENT, "unseen": _UNSEEN, "word": _WORD}
    if not state.pos or state.src[state.pos - 1] == "\n":
        patterns = {"own_line": _OWN_LINE, "line_start": _LINE_START} | patterns
    if not state.pos:
        patterns["check_box"] = _CHECK_BOX
    for name, pattern in patterns.items():
        if found := pattern.match(state.src, state.pos, state.posMax):
            if silent and found[0].startswith("["):  # inside a link's text, it would be taken for another link
                return False
            if state.src.startswith(("(", "["), found.end()) and found[0].endswith("]") and name != "unseen":
                return False
            if not silent:
                state.push(name, "", 0).meta["source"] = found[0]
            state.pos = found.end()
            return True
    return False


def _keeping_source(rule: Rule) -> Rule:
    def keeping(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        if not rule(state, silent):
            return False
        if len(state.tokens) > count and state.tokens[-1].type != "text":
            token, source = state.tokens[-1], state.src[start : state.pos]
            token.meta["source"] = source
            if rule in (rules_inline.link, rules_inline.image):
                opening = start + source.index("[")
                closing = state.md.helpers.parseLinkLabel(state, opening)
                label, rest = state.src[opening + 1 : closing], state.src[closing + 1 : state.pos]
                token.meta["end"] = f"][{label}]" if rest in ("", "[]") else f"]{rest}"  # [text] names its reference
        return True

    return keeping


def shape(parts: Fragment) -> list[list[str] | tuple[CodeKind, str]]:
    """What must be the same when Markdown that was written is read again."""
    return [part.split() if isinstance(part, str) else (part.kind, part.name) for part in parts if str(part).strip()]


def spellings(parts: Fragment, written: Callable[[Code], str]) -> Iterator[str]:
    """Ways to write the parts, the plainest first. The last is always right, as it has HTML for emphasis."""
    parts = with_spaces_outside(list(parts))

    def spelled(escapes: bool, emphasis: Callable[[Code], str]) -> str:
        texts: list[str] = []
        for part in parts:
            if isinstance(part, str):
                text = on_one_line(part)
                text = _SPECIAL.sub(lambda found: found[1] or f"\\{found[0]}", text) if escapes else text
                starts_line = not texts or texts[-1].endswith("\n") or _LINE_START.fullmatch(texts[-1])
                if starts_line and (block := _BLOCK_START.match(text := text.lstrip(" "))):
                    text = f"{block[0]}\\{text[block.end() :]}"
                texts.append(text)
            else:
                texts.append(emphasis(part) if part.name in EMPHASES else written(part))
        return "".join(texts)

    for emphasis in (written, lambda code: EMPHASES[code.name]):
        yield from (spelled(escapes, emphasis) for escapes in (False, True))
    yield spelled(True, lambda code: f"<{code.name}>" if code.kind == CodeKind.OPENS else f"</{code.name}>")
