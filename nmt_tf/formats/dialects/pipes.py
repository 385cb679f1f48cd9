"""Forms that are divided by |, as in vue-i18n, Symfony, Laravel and Polyglot."""

import re

from nmt_tf.formats.dialects.grammar import Dialect, Reader, divider, rule
from nmt_tf.formats.gettext.plurals import language_counts, text_for
from nmt_tf.formats.inline_codes import Code, CodeKind, Fragment, Part

_RANGE = r"[\[\]] *(?:-?[\d.]+|-Inf|\*) *, *(?:-?[\d.]+|\+?Inf|\*) *[\[\]]"
_SET = r"\{ *-?\d[\d., -]*\}"
# Elsewhere, a {0} before a form is an argument.
HAS_INTERVALS = re.compile(rf"(?:\A|\|) *{_RANGE}|\A *({_SET})[^|]*\| *(?!\1){_SET}")
_COUNT = r"%count%|:count\b|\{\{ \w+ \}\}"


def _two_forms(found: re.Match[str], reader: Reader) -> tuple[Fragment, int]:
    """Symfony and Laravel number the forms as gettext does, and Symfony raises an error if one is missing."""
    forms = list(found.groups())
    if reader.languages[1]:
        forms = [text_for(counts, *found.groups()) for counts in language_counts(reader.languages[1])]
        forms *= 2 if len(forms) == 1 else 1  # or the program would not know it for a plural
    parts: list[Part] = []
    for form in forms:
        parts += Code(CodeKind.BREAKS_LINE, "|"), *reader.inside(form)
    return parts[1:], found.end()


PIPES = Dialect((rule(rf"\A([^|]*[^|\s])\|(?=\S)(?=[^|]*?(?:{_COUNT}))([^|]+)\Z", _two_forms), divider(r"\|+")))
INTERVALS = Dialect([divider(rf"(?:\A|\|) *(?:{_RANGE}|{_SET})|\|+")])
