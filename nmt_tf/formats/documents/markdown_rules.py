"""The blocks that site generators add to Markdown. CommonMark takes their code for text, and their text for code.

There are few shapes: a line of syntax, which may hold a title; a body of code between two such lines; and a body of
Markdown, which is fenced or indented. No rule needs to know what its block means.
"""

import bisect
import functools
import re
from collections.abc import Callable
from pathlib import Path

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock

from nmt_tf.formats.documents import site_tags
from nmt_tf.formats.documents.markdown_blocks import Block, Kind, Outline
from nmt_tf.formats.documents.markdown_inline import new_parser
from nmt_tf.formats.documents.site_tags import BRACES, ELEMENT, TEMPLATE
from nmt_tf.formats.documents.sites import Generator, Site

_INDENT = 4
_MOST_NEVER_CLOSED = 100
_BOX = re.compile(r"""(?:!!!|\?\?\?\+?) ?\w[\w -]*+(?:"(?:#+ )?(?P<title>.*)"|.*)|===[!+]* "(?P<tab>.*)\"""")  # MkDocs
_LINE = re.compile(
    "|".join(
        (
            r":{3,}[\w-]+\[(?P<bracketed>.*)\](?:\{.*\})?",  # Docusaurus
            rf":{{3,}}(?:[\w-]+| (?:{'|'.join(sorted(site_tags.TITLED))})) +(?P<title>[^{{\s].*)",
            r"/{3,} *(?!html\b)[\w-]+ *\| *(?:#+ )?(?P<piped>.+)",  # PyMdown's blocks
            r"\[!\w+\][+-]?(?: +(?P<alert>.+))?",
            r":{3,}.*|/{3,}(?: *[\w-]+(?: *\|.*)?)?|;?-+8<-+.*",
            r"\*\[[^\]]+\]:.*|\[\[?_?TOC_?\]\]?",  # an abbreviation, and a table of contents
            r"\([^\s()][^()]*\)=|\+\+\+(?: .*)?|\^\^\^|%(?: .*)?",  # MyST's labels, breaks and comments
        )
    )
)
_CODE_BETWEEN = [  # how each begins, and a template for the pattern of its end
    (re.compile(opening), closing)
    for opening, closing in (
        (r"\$\$(?=[^$]*$|[^$]*\$\$(?: *[({].*)?$)", r"\$\$"),
        (r"\\\[(?=$|.*[\\^_=].*\\\]$)", r"\\\]"),
        (r"\\begin\{(\w+)\*?\}", r"\\end\{{{0}\*?\}}"),
        (r"-+8<-+$", r"-8<-"),
        (r"\{::(?:comment|nomarkdown)[^/]*$", r"\{{:/"),
    )
]
_TAG = re.compile(rf"({BRACES}|{ELEMENT}|<!--(?:(?!<!--)(?s:.))*?-->)[ \t]*")
_MODULE_CODE = re.compile(
    rf"(?:import|export)[ {{](?:[^\n{{`]++|{BRACES}|`[^`]*+`|[{{`]|\n(?![ \t]*\n)(?!```)|\n\s*\n(?=[ \t)}}\]]))*+"
)
_DIRECTIVE = re.compile(
    r"(?P<fence>`{3,}|~{3,}|:{3,}) ?(?:\{(?P<name>[A-Za-z][\w:-]*)\}|mdx-code-block) *(?P<title>.*)"
)
_OPTION = re.compile(r":?(?:(?:alt|caption|link-alt|title): +[\"']?(?P<value>[^|>\"'].*?)[\"']?|.*)")
_ENTRY = re.compile(r"(?P<value>[^:<>][^<>]*?) <[^<>]+>|.*")  # of a table of contents
_MARKER = re.compile(r"(?:\[\^[^\[\]\s]+\]:|:(?=[ \t])|(?P<field>:\w[\w -]*:)(?=[ \t]|$)|#{2,6}(?=[A-Z]))[ \t]*")
_DEFINITION = re.compile(
    r"""\[[^\[\]^][^\[\]]*\]: *(?=\S*[/#.])\S+(?: +(?:"(?P<title>[^"]*)"|'(?P<single>[^']*)'|["'(].*))?"""
)
_CELL = re.compile(rf"(?:[^|\\`{{]++|\\.?|`++[^`]*+`++|{TEMPLATE}|[`{{])++")
_GRID_LINE = re.compile(r"\+(?:[-=:]{3,}+\+)+")

Rule = Callable[[StateBlock, int, int, bool], bool]


@functools.cache
def parser(is_mdx: bool) -> MarkdownIt:
    markdown = new_parser()
    anywhere = ["paragraph", "reference", "blockquote", "list"]  # what a rule may end with no blank line before it
    rules: list[tuple[Rule, list[str]]] = [
        (_directive, anywhere),
        (_code_between, anywhere),
        (_tags, anywhere),
        (_box, anywhere),
        (_line_of_syntax, anywhere),
        (_after_marker, anywhere[:2]),
        (_table, anywhere[:2]),
    ]
    for rule, ends in rules:
        markdown.block.ruler.before("fence", rule.__name__, _unless_indented(rule), {"alt": ends})
    markdown.block.ruler.at("reference", _unless_indented(_definition), {"alt": ["paragraph"]})
    if is_mdx:
        markdown.disable(["code", "html_block"])
        markdown.block.ruler.before("fence", "module_code", _module_code)
        markdown.block.ruler.at("paragraph", _paragraph_of_mdx)
    return markdown


def blocks_of(path: Path, text: str, site: Site, references: dict[str, object]) -> list[Block]:
    """In their order. `references` gets the page's definitions of links."""
    outline, markdown = Outline(path, text, site), parser(site.is_mdx)
    markdown.block.parse(text, markdown, {"references": references}, outline)
    outline.finish_token()
    return sorted(outline.blocks, key=lambda block: block.start)


def _unless_indented(rule: Rule) -> Rule:
    return lambda state, start, end, silent: not state.is_code_block(start) and rule(state, start, end, silent)


def _outline(state: StateBlock) -> Outline:
    assert isinstance(state.tokens, Outline)
    return state.tokens


def _start(state: StateBlock, line: int) -> int:
    return state.bMarks[line] + state.tShift[line]


def _text(state: StateBlock, line: int) -> str:
    return state.src[_start(state, line) : state.eMarks[line]].rstrip()


def _line_at(state: StateBlock, place: int) -> int:
    return bisect.bisect_left(state.eMarks, place)


def _add(state: StateBlock, kind: Kind, start: int, end: int, line: int, ends_at: str = "") -> None:
    text = state.src[start:end]
    if content := text.strip():
        start += len(text) - len(text.lstrip())
        _outline(state).blocks.append(Block(kind, content, start, len(content), line + 1, "", ends_at))


def _add_title(state: StateBlock, line: int, found: re.Match[str], kind: Kind = Kind.PHRASE, ends_at: str = "") -> None:
    """The title is the last group that matched in the line."""
    if found.lastgroup and site_tags.is_prose(found[found.lastgroup]):
        start, end = found.span(found.lastgroup)
        ends_at += {'"': '"', "'": "'", "]": "[]"}.get(found.string[end : end + 1], "")
        _add(state, kind, _start(state, line) + start, _start(state, line) + end, line, ends_at)


def _add_values(state: StateBlock, place: int, tag: str) -> None:
    for start, end in site_tags.titles_in(tag):
        _add(state, Kind.VALUE, place + start, place + end, _line_at(state, place + start), tag[end])


def _read_body(state: StateBlock, first: int, end: int, indent: int) -> None:
    """As Markdown, up to `end` or to the first block that is indented less."""
    outer = state.blkIndent, state.lineMax
    state.blkIndent, state.lineMax, state.line = indent, end, first
    state.push("body_open", "", 1).map = [first, end]
    state.md.block.tokenize(state, first, end)
    state.push("body_close", "", -1)
    state.blkIndent, state.lineMax = outer


def _line_of_end(state: StateBlock, pattern: str, place: int, end: int) -> int | None:
    never_closed = _outline(state).never_closed
    if (pattern, end) in never_closed or len(never_closed) > _MOST_NEVER_CLOSED:
        return None
    if found := re.compile(pattern).search(state.src, place, state.eMarks[end - 1]):
        return _line_at(state, found.end())
    never_closed.add((pattern, end))
    return None


def _line_of_syntax(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    text = _text(state, start)
    if not (found := _LINE.fullmatch(text)):
        return text.startswith("%") and _outline(state).site.generator == Generator.MYST and _skip(state, start, silent)
    if not silent and found.lastgroup:
        _add_title(state, start, found)
    elif not silent and text.startswith(":"):
        _add_values(state, _start(state, start), text)
    return _skip(state, start, silent)


def _skip(state: StateBlock, last: int, silent: bool) -> bool:
    if not silent:
        state.line = last + 1
    return True


def _definition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Of a link. Python-Markdown takes one even right after a paragraph."""
    if not (found := _DEFINITION.fullmatch(_text(state, start))) or silent:
        return bool(found) or (not silent and rules_block.reference(state, start, end, silent))
    _add_title(state, start, found, Kind.VALUE)
    return rules_block.reference(state, start, end, silent) or _skip(state, start, silent)


def _box(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if not (found := _BOX.fullmatch(_text(state, start))) or silent:
        return bool(found)
    indent = state.sCount[start] + _INDENT
    outside = (line for line in range(start + 1, end) if not state.isEmpty(line) and state.sCount[line] < indent)
    last = next(outside, end)
    _add_title(state, start, found)
    _read_body(state, start + 1, last, indent)
    return _skip(state, last - 1, silent)


def _after_marker(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A footnote, a definition or a field. Its text begins after a marker, and may go on in indented blocks."""
    found = _MARKER.match(state.src, _start(state, start), state.eMarks[start])
    if not found or (found["field"] and _outline(state).site.generator != Generator.MYST):
        return False
    if not silent:
        outer = state.bMarks[start], state.tShift[start], state.sCount[start]
        indent = state.blkIndent + (2 if found["field"] else min(_INDENT, len(found[0].expandtabs(_INDENT))))
        state.bMarks[start], state.tShift[start], state.sCount[start] = found.end(), 0, indent
        _read_body(state, start, start + 1 if found[0].startswith("#") else end, indent)
        state.bMarks[start], state.tShift[start], state.sCount[start] = outer
    return True


def _code_between(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    text = _text(state, start)
    for opening, closing in _CODE_BETWEEN:
        if found := opening.match(text):
            last = _line_of_end(state, closing.format(*found.groups()), _start(state, start) + found.end(), end)
            return last is not None and _skip(state, last, silent)
    return False


def _tags(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A line of nothing but tags, each of which may run over several lines."""
    is_mdx, place, tags = _outline(state).site.is_mdx, _start(state, start), []
    while found := _TAG.match(state.src, place, state.eMarks[end - 1]):
        tags.append(found)
        place = found.end()
        if len(tags) == 1 and (last := _end_of_code(state, found, start, end)) is not None:
            return _skip(state, last, silent)
    last = _line_at(state, place)
    if not tags or place != state.eMarks[last]:
        return False
    if not is_mdx:  # where other elements begin a block of HTML, and a brace may be text
        text = state.src[_start(state, start) : place]
        is_html = any(tag[1].startswith("<") for tag in tags) and not re.search(r"\smarkdown\b(?!=.?0)", text)
        if is_html or re.search(r"\n[ \t]*\n", text):
            return False
    for tag in () if silent else tags:
        _add_values(state, tag.start(), tag[1])
    return _skip(state, last, silent)


def _end_of_code(state: StateBlock, tag: re.Match[str], start: int, end: int) -> int | None:
    """The last line, if the tag that begins a line opens a body that must stay."""
    closing, name = site_tags.end_of_code(tag[1]), site_tags.name_of(tag[1])
    is_alone = tag.end() == state.eMarks[_line_at(state, tag.end())]
    if not (closing and (is_alone or name in ("pre", "script", "style"))):
        return None
    if name == "div":  # which may hold others, and Markdown
        closing = f"(?m)^ {{{state.sCount[start]}}}{closing}"
    elif tag[1].startswith("<") and not _outline(state).site.is_mdx:
        return None  # the reader of HTML keeps it
    return _line_of_end(state, closing, tag.end(), end)


def _directive(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """MyST's. Between colons a body is Markdown unless it is known to be code, and in a fence it is the reverse."""
    if not (found := _DIRECTIVE.fullmatch(_text(state, start))) or silent:
        return bool(found)
    fence, name = found["fence"], found["name"] or "div"
    outer_lines = (line for line in range(start + 1, end) if state.sCount[line] < state.sCount[start] + _INDENT)
    last = next((line for line in outer_lines if re.fullmatch(f"{fence}+", _text(state, line))), end)
    if name in site_tags.TITLED:
        _add_title(state, start, found, ends_at="`" if fence[0] == "`" else "")
    first = _after_options(state, start + 1, last)
    is_known = name in site_tags.TITLED | site_tags.UNTITLED
    if name == "toctree":
        for line in range(first, last):
            _add_title(state, line, _matched(_ENTRY, state, line), Kind.VALUE)
    elif name == "glossary":
        _read_definitions(state, first, last, state.sCount[start])
    elif (is_known or fence[0] == ":") and not (site_tags.names_code(name) or name == "raw"):
        while first < last:  # its lines may be indented less than its fence
            _read_body(state, first, last, min(state.sCount[start], state.sCount[state.skipEmptyLines(first)]))
            first = max(state.line, first + 1)
    return _skip(state, min(last, end - 1), silent)


def _matched(pattern: re.Pattern[str], state: StateBlock, line: int) -> re.Match[str]:
    found = pattern.fullmatch(_text(state, line))
    assert found  # the pattern takes any line
    return found


def _after_options(state: StateBlock, first: int, end: int) -> int:
    """A directive's options begin with a colon, or are YAML between two rules."""
    if first < end and _text(state, first) == "---":
        last = next((line + 1 for line in range(first + 1, end) if _text(state, line) == "---"), first)
    else:
        last = next((line for line in range(first, end) if not re.match(r":(?!:)", _text(state, line))), end)
    for line in range(first, last):
        found = _matched(_OPTION, state, line)
        if found["value"] and site_tags.is_prose(found["value"]):
            start, stop = (_start(state, line) + place for place in found.span("value"))
            is_quoted = state.src[start - 1] in "\"'" and state.src[stop : stop + 1] == state.src[start - 1]
            if is_quoted:
                _add(state, Kind.VALUE, start, stop, line, state.src[stop])
            elif state.src[start - 1] == " ":
                _add(state, Kind.VALUE, start, state.eMarks[line], line, ":")
    return last


def _read_definitions(state: StateBlock, line: int, end: int, indent: int) -> None:
    """The terms of a glossary stay, as other pages refer to them by their words."""
    while line < end:
        state.line = line + 1
        if state.sCount[line] > indent and not state.isEmpty(line):
            _read_body(state, line, end, state.sCount[line])
        else:
            _after_marker(state, line, end, False)
        line = max(state.line, line + 1)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The cells are cut here, as markdown-it would take a | in code or in a template for the end of one."""
    is_grid, has_header = _GRID_LINE.fullmatch(_text(state, start)), rules_block.table(state, start, end, True)
    is_table = bool(is_grid or has_header or _text(state, start).startswith("|"))  # a template may write its header
    if not is_table or silent:
        return is_table
    endings, line = state.md.block.ruler.getRules("blockquote"), start
    while line < end and not state.isEmpty(line) and state.sCount[line] >= state.blkIndent:
        is_row = _text(state, line).startswith(("|", "+") if is_grid else "|") or (has_header and line <= start + 1)
        if not is_row and (not has_header or any(rule(state, line, end, True) for rule in endings)):
            break
        for cell in _CELL.finditer(state.src, _start(state, line), state.eMarks[line]):
            _add(state, Kind.GRID if is_grid else Kind.PHRASE, *cell.span(), line, "|")
        line += 1
    return _skip(state, max(line - 1, start), silent)


def _module_code(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    found = not state.sCount[start] and _MODULE_CODE.match(state.src, state.bMarks[start], state.eMarks[end - 1])
    return bool(found and _skip(state, _line_at(state, found.end()), silent))


def _paragraph_of_mdx(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """In CommonMark, a line that is indented far cannot end a paragraph."""
    endings, outer, last = state.md.block.ruler.getRules("paragraph"), (state.lineMax, state.parentType), start + 1
    state.parentType = "paragraph"
    while last < state.lineMax and not state.isEmpty(last):
        if state.sCount[last] >= 0 and any(rule(state, last, state.lineMax, True) for rule in endings):
            break
        last += 1
    state.lineMax = last
    rules_block.paragraph(state, start, last, silent)
    state.lineMax, state.parentType = outer
    return True
