"""MediaWiki's messages: wikitext with `$1`, `{{PLURAL:$1|a page|$1 pages}}` and `{{GENDER:$1|his|her}}`."""

import re

from nmt_tf.formats.dialects.apostrophes import curled_if
from nmt_tf.formats.dialects.grammar import Choice, Dialect, Reader, divider, enclosed, kept, pair, rule
from nmt_tf.formats.dialects.plurals import counts_by_category, target_forms
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.inline_codes import Code, CodeKind, Fragment, Part

MARK = re.compile(r"\{\{(?:(?i:PLURAL|GENDER|GRAMMAR):|SITENAME\}\})")
_TOKENS = re.compile(r"(?P<opens>\{\{|\[\[)|(?P<closes>\}\}|\]\])|(?P<divides>\|)")
_EXACT = re.compile(r"\s*\d+=|")
_TEMPLATE = r"\{\{(?:[^{}]|\{\{[^{}]*\}\})*+\}\}"


def _template(start: re.Match[str], reader: Reader) -> tuple[Fragment, int]:
    (head, *forms), end = enclosed(start.string, start.end(), _TOKENS)
    function, _, argument = (piece.strip() for piece in head.partition(":"))
    counts = function.upper() == "PLURAL"
    if not (forms and (counts or function.upper() == "GENDER")):
        return [Code(CodeKind.WORD, start.string[start.start() : end])], end
    forms = _plural_forms(forms, reader.languages) if counts else forms
    labels = [_label(form) if counts else "" for form in forms]
    branches = [reader.inside(form.removeprefix(label).strip()) for form, label in zip(forms, labels, strict=True)]
    frame = [f"{{{{{head}|{labels[0]}", *(f"|{label}" for label in labels[1:]), "}}"]
    return [Code(CodeKind.WORD, Choice(frame, branches, counts, _taken_in), id=argument)], end


def _label(form: str) -> str:
    """As in `0=no pages`."""
    return _EXACT.findall(form)[0]


def _plural_forms(forms: list[str], languages: Languages) -> list[str]:
    """Those without a label go by the order of the language's categories, and the last serves all further ones."""
    exact, ordered = [form for form in forms if _label(form)], [form for form in forms if not _label(form)]
    if len(ordered) < 2 or not counts_by_category(languages[1]):
        return forms
    categories = counts_by_category(languages[0]) or counts_by_category("en")
    texts = dict(zip(categories, ordered, strict=False)) | {"other": ordered[-1]}
    ordered = [form.text for form in target_forms(texts, languages).values()]
    while len(ordered) > 2 and ordered[-1] == ordered[-2]:
        ordered.pop()
    return exact + ordered


def _taken_in(part: Part) -> Part | None:
    return None if isinstance(part, str) and re.search(r"\||\d=", part) else part


MEDIAWIKI = Dialect(
    (
        rule(r"\{\{", _template),
        pair(rf"\[\[(?:[^\[\]|{{}}]|{_TEMPLATE})++\|(?P<words>[^\[\]]++)\]\]"),
        kept(r"\[\[[^\[\]]*\]\]"),
        pair(rf"\[(?=\$\d|\{{\{{|//|\w+:)(?:[^\[\]\s{{}}]|{_TEMPLATE})++ +(?P<words>[^\[\]]++)\]"),
        pair(r"(?<!')(?P<mark>'{5}|'''|'')(?!')(?P<words>(?:[^'\n]|'(?!'))++)(?P=mark)"),
        kept(r"''+|~{3,5}|__[A-Z]+__"),
        divider(r"(?m)^(?:[*#:;]+|=+|----+)|(?<!=)==++(?=[ \t]*$)"),
    ),
    spelled=lambda parts, source: curled_if("''", parts),
)
