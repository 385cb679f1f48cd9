"""MediaWiki's messages: wikitext with `$1`, `{{PLURAL:$1|a page|$1 pages}}` and `{{GENDER:$1|his|her}}`."""

import dataclasses
import itertools
import re
from collections.abc import Iterator

from nmt_tf.formats.dialects.apostrophes import curled_if
from nmt_tf.formats.dialects.grammar import (
    Choice,
    Dialect,
    Reader,
    choice_of,
    divider,
    enclosed,
    kept,
    pair,
    rule,
    written,
)
from nmt_tf.formats.dialects.plurals import counts_by_category, target_forms
from nmt_tf.formats.dialects.sentences import are_nested
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.inline_codes import Code, CodeKind, Fragment, Part, joined

MARK = re.compile(r"\{\{(?:(?i:PLURAL|GENDER|GRAMMAR):|SITENAME\}\})")
_TOKENS = re.compile(r"(?P<opens>\{\{|\[\[)|(?P<closes>\}\}|\]\])|(?P<divides>\|)")
_EXACT = re.compile(r"\s*\d+=")
_KEYWORDS = "keywords"  # as in prop=ids|titles
_MOST_WORDS_BACK = 8
_TEMPLATE = r"\{\{(?:[^{}]|\{\{[^{}]*\}\})*+\}\}"


def _template(start: re.Match[str], reader: Reader) -> tuple[Fragment, int]:
    (head, *forms), end = enclosed(start.string, start.end(), _TOKENS)
    function, _, argument = (piece.strip() for piece in head.partition(":"))
    counts = function.upper() == "PLURAL"
    if not (forms and (counts or function.upper() == "GENDER")):
        return [Code(CodeKind.WORD, start.string[start.start() : end])], end
    if len(forms) == 1 and not _label(forms[0]):  # it only tells translators what their language may need
        opens, closes = Code(CodeKind.OPENS, f"{{{{{head}|", "}}", argument), Code(CodeKind.CLOSES, "}}", "}}")
        return [opens, *reader.inside(forms[0]), closes], end
    forms = _plural_forms(forms, reader.languages) if counts else forms
    labels = [_label(form) if counts else "" for form in forms]
    branches = [reader.inside(form.removeprefix(label).strip()) for form, label in zip(forms, labels, strict=True)]
    frame = [f"{{{{{head}|{labels[0]}", *(f"|{label}" for label in labels[1:]), "}}"]
    return [Code(CodeKind.WORD, Choice(frame, branches, counts, _taken_in), id=argument)], end


def _label(form: str) -> str:
    """As in `0=no pages`."""
    return found[0] if (found := _EXACT.match(form)) else ""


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
    if isinstance(part, str):
        return None if re.search(r"\||\d=", part) else part
    return None if part.name == _KEYWORDS else part


def _spelled(parts: list[Part], source: str) -> list[Part]:
    return curled_if("''", joined(own for part in parts for own in _with_shared_words_outside(part)))


def _with_shared_words_outside(part: Part) -> list[Part]:
    """What all branches begin or end with leaves them again, as banana-i18n allows no link in a branch."""
    if isinstance(part, str) or not (choice := choice_of(part)) or len(choice.branches) < 2:
        return [part]
    branches = [list(filter(None, _words(branch))) for branch in choice.branches]
    spellings = [[written([word]) for word in branch] for branch in branches]
    before = _shared(spellings)
    after = _shared([branch[before:][::-1] for branch in spellings])
    for more in range(_MOST_WORDS_BACK):
        for start, end in ((before - fewer, after - more + fewer) for fewer in range(more + 1)):
            middles = [joined(branch[start : len(branch) - end]) for branch in branches]
            if min(start, end) >= 0 and any(middles) and all(map(_can_be_branch, middles)):
                inner = dataclasses.replace(part, data=choice._replace(branches=middles))
                return [*branches[0][:start], inner, *branches[0][len(branches[0]) - end :]]
    return [part]


def _shared(branches: list[list[str]]) -> int:
    """How many words they all begin with."""
    return len(list(itertools.takewhile(lambda words: len(set(words)) == 1, zip(*branches, strict=False))))


def _words(parts: Fragment) -> Iterator[Part]:
    for part in parts:
        yield from re.split(r"(\s+)", part) if isinstance(part, str) else [part]


def _can_be_branch(parts: Fragment) -> bool:
    text = written(parts)
    return text == text.strip() and not _label(text) and are_nested(parts)


MEDIAWIKI = Dialect(
    (
        rule(r"\{\{", _template),
        pair(rf"\[\[(?:[^\[\]|{{}}]|{_TEMPLATE})++\|(?P<words>[^\[\]]++)\]\]"),
        kept(r"\[\[[^\[\]]*\]\]"),
        pair(rf"\[(?=\$\d|\{{\{{|//|\w+:)(?:[^\[\]\s{{}}]|{_TEMPLATE})++ +(?P<words>[^\[\]]++)\]"),
        pair(r"(?<!')(?P<mark>'{5}|'''|'')(?!')(?P<words>(?:[^'\n]|'(?!'))++)(?P=mark)"),
        kept(r"''+|~{3,5}|__[A-Z]+__"),
        kept(r"(?<![\w!-])[\w!-]++(?:\|[\w!-]++)+", name=_KEYWORDS),
        divider(r"(?m)^(?:[*#:;]+|=+|----+)|(?<!=)==++(?=[ \t]*$)"),
    ),
    spelled=_spelled,
)
