"""Tags, which site generators add to Markdown: JSX, Hugo's shortcodes, Liquid, and lists of attributes.

All have a name or attributes between braces or angle brackets, so one grammar finds them whatever the generator.
"""

import re
from collections.abc import Iterator

from nmt_tf.formats.documents.html_tokens import names


def _braces(depth: int) -> str:
    """The limit on depth also bounds how far a brace that is never closed makes the text be scanned again."""
    inner = f"|{_braces(depth - 1)}" if depth else ""
    return rf"""\{{(?:[^{{}}"'`]++|"[^"\n]*+"|(?<!\w)'[^'\n]*+'|`[^`]*+`|["'`]{inner})*+\}}"""


BRACES = _braces(10)  # an expression, a template's tag or a list of attributes
TEMPLATE = rf"(?=\{{[{{%]){BRACES}"
ATTRIBUTES = rf"(?=\{{(?::|\s*(?:[#.][^\W\d]|[\w-]+=))){BRACES}"
ELEMENT = rf"""</?(?:[A-Za-z][\w.:-]*+(?:\s(?:[^<>{{}}"']++|"[^"]*+"|'[^']*+'|{BRACES})*+)?/?)?>"""

# Names of directives and shortcodes: those that take a title, and others whose body is prose.
TITLED = names(
    "admonition alert attention callout card caution collapse contents danger details dropdown error example exercise "
    "expand grid-item-card hint important info list-table margin note notice rubric seealso sidebar spoiler tab "
    "tab-item table tip todo topic warning csv-table prf:definition prf:example prf:lemma prf:remark prf:theorem"
)
UNTITLED = names(
    "button-link button-ref card-carousel centered compound container deprecated div epigraph figure figure-md "
    "glossary grid grid-item highlights hlist only prf:proof pull-quote solution tab-set toggle versionadded "
    "versionchanged versionremoved"
)
_NAMES_CODE = re.compile(
    r"(?:.*[-_:])?(?:code|codeblock|sourcecode|highlight|comment|math|katex|latex|mermaid|graphviz|plantuml|uml|chart|"
    r"diagram|output|terminal|console|literal|rst|doctest|csv|toctree|bibliography|auto\w+)(?:[-_].*)?"
)
_ELEMENTS_OF_CODE = names("code codeblock kbd math mermaid pre samp script style svg textarea tt var")
_ASKS_TO_BE_KEPT = re.compile(r"""\stranslate=["']?no\b|\bnotranslate\b""")
_NAME = re.compile(r"(?:<|\{\{[<%]\s*|\{%-?\s*(?P<liquid>end)?)(?P<slash>/\s*)?(?P<name>[A-Za-z][\w.:/-]*(?<!/))?")
_TEXT_ATTRIBUTE = re.compile(
    r"(?<![\w:-])(?:alt|aria-label|caption|content|description|fig-alt|fig-cap|header|heading|label|placeholder|subtitle|"
    r"""summary|tbl-cap|text|title|tooltip)\s*=\s*(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)')"""
)
_FIRST_ARGUMENT = re.compile(r"""\{(?:\{[<%]|%-?)\s*([\w-]+)\s+(?:\w+\s+)?"([A-Z](?:[^"\\\n]|\\.)*)\"""")
_IDENTIFIER = re.compile(r"[#.]?[a-z0-9]\S*|\S*[_/.:]\w\S*|\S*[a-z][A-Z]\S*", re.ASCII)


def is_prose(value: str) -> bool:
    """A title such as `npm`, `iOS` or `Config.yml` names a thing, and stays."""
    return not (value.isascii() and _IDENTIFIER.fullmatch(value))


def names_code(name: str) -> bool:
    """Whether a directive or a shortcode of that name has code for its body."""
    return bool(_NAMES_CODE.fullmatch(name.lower()))


def name_of(tag: str) -> str:
    found = _NAME.match(tag)
    return found["name"] if found and found["name"] else ""


def is_closing(tag: str) -> bool:
    return bool((found := _NAME.match(tag)) and (found["liquid"] or found["slash"]))


def closes_itself(tag: str) -> bool:
    return tag.rstrip(">%} ").endswith("/")


def end_of_code(tag: str) -> str:
    """If the tag opens something that is not to be translated, a pattern of the tag that closes it."""
    name = name_of(tag)
    if not name or is_closing(tag) or closes_itself(tag):
        return ""
    if tag.startswith("<"):
        is_kept = name.lower() in _ELEMENTS_OF_CODE or _ASKS_TO_BE_KEPT.search(tag)
        return rf"</{re.escape(name)}\s*>" if is_kept else ""
    if not (names_code(name) or re.search(r"\s(?:code)?lang(?:uage)?=", tag)):
        return ""
    name = re.escape(name)
    return rf"\{{%-?\s*end{name}\s*-?%\}}" if tag.startswith("{%") else rf"\{{\{{[<%]\s*/\s*{name}\s*[>%]\}}\}}"


def titles_in(tag: str) -> Iterator[tuple[int, int]]:
    """Where the quoted values are that a reader of the page sees."""
    first = _FIRST_ARGUMENT.match(tag)
    if first and first[1] in TITLED and is_prose(first[2]):
        yield first.span(2)
    is_comment = tag.startswith(("{/*", "{{</*", "{{%/*"))
    for found in () if is_comment or end_of_code(tag) else _TEXT_ATTRIBUTE.finditer(tag, first.end() if first else 0):
        if is_prose(found[found.lastindex or 0]):
            yield found.span(found.lastindex or 0)
