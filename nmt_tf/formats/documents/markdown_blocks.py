"""Blocks that site generators add to Markdown. CommonMark takes their code for text, and their text for code."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

_KEPT = [  # how each begins and ends
    (re.compile(opening), re.compile(closing))
    for opening, closing in (
        (r"\$\$[^$]*$", r"\$\$"),
        (r"\{%-?\s*highlight\b", r"\{%-?\s*endhighlight\b"),
        (r"\{\{<\s*highlight\b", r"\{\{<\s*/highlight\b"),
        (r"<div\s[^<>]*(?:translate=[\"']?no|notranslate)[^<>]*>\s*$", r"^</div>"),
    )
]
_HAS_BODY = re.compile(r"(?:!!!|\?\?\?\+?) \w|=== \"")  # MkDocs' boxes and tabs, whose text is indented
_INDENT = 4


def add_rules(markdown: MarkdownIt) -> None:
    markdown.block.ruler.before("fence", "kept", _kept, {"alt": ["paragraph"]})
    markdown.block.ruler.before("fence", "box", _box, {"alt": ["paragraph"]})


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]


def _kept(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    never_closed = state.env.setdefault("never_closed", set())  # so that the rest is not searched again each time
    for opening, closing in _KEPT:
        if opening.match(_line(state, start)) and (opening, end) not in never_closed:
            last = next((number for number in range(start + 1, end) if closing.search(_line(state, number))), None)
            if last is not None:
                state.line = state.line if silent else last + 1
                return True
            never_closed.add((opening, end))
    return False


def _box(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if not _HAS_BODY.match(_line(state, start)):
        return False
    if not silent:
        outer, indent = state.blkIndent, state.sCount[start] + _INDENT
        after = (
            number for number in range(start + 1, end) if not state.isEmpty(number) and state.sCount[number] < indent
        )
        last, state.blkIndent = next(after, end), indent
        state.push("box_open", "div", 1).map = [start, last]
        state.md.block.tokenize(state, start + 1, last)
        state.push("box_close", "div", -1)
        state.blkIndent, state.line = outer, last
    return True
