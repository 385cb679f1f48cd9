"""Which of a source's plural forms is translated for each of the target language's. The categories are CLDR's."""

import functools
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from babel import Locale

from nmt_tf.formats.dialects.grammar import NO_ENDLESS_DIRECTIVE
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.languages import has_locale, primary_code
from nmt_tf.formats.printf import IN_TEXT

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
_COUNTS = (*range(1, 200), 0, 10**6)
_PLACEHOLDER = re.compile(
    rf"%\w\w+%|%arg|{NO_ENDLESS_DIRECTIVE}{IN_TEXT}|%L?\d"
    rf"|\{{\{{[^{{}}]*\}}\}}|%?\{{\w+(?:, *number)?\}}|[$:]\w+|(?<!&)#"
)
_ONE = re.compile(r"(?<![^\s>(])(?:1|[Oo]ne)(?![^\s<])")


class Form(NamedTuple):
    category: str  # the source's
    text: str


@functools.cache
def counts_by_category(language: str, is_ordinal: bool = False) -> dict[str, list[int]]:
    """Some whole numbers of each category. One for fractions has none. Empty for an unknown language."""
    if not has_locale(code := primary_code(language)):
        return {}
    rule = Locale(code).ordinal_form if is_ordinal else Locale(code).plural_form
    categories = (category for category in CATEGORIES if category in {*rule.tags, "other"})
    return {category: [count for count in _COUNTS if rule(count) == category] for category in categories}


def for_any_count(form: str, plural: str) -> str | None:
    """A form such as "One dog", worded so that it can serve 21 too; None if it has no place for the number."""
    shown = set(_PLACEHOLDER.findall(form))
    lacking = {each for each in _PLACEHOLDER.findall(plural) if each not in shown}
    if len(lacking) == 1 and len(_ONE.findall(form)) == 1:
        return _ONE.sub(lambda _: min(lacking), form)
    return None if lacking else form


def target_forms(
    texts: Mapping[str, str], languages: Languages, is_ordinal: bool = False, exact: Collection[int] = ()
) -> dict[str, Form]:
    """For each category of the target language, the source's form for a count that falls in it.

    `texts` has the source's forms by their categories, "other" among them. The counts `exact` have forms of their own.
    """
    own, other = counts_by_category(languages[1], is_ordinal), Form("other", texts["other"])
    if not own:
        return {category: Form(category, text) for category, text in texts.items()}
    sources = counts_by_category(languages[0], is_ordinal) or counts_by_category("en", is_ordinal)
    forms = {}
    for category, all_counts in own.items():
        counts = [count for count in all_counts if count not in exact]
        if category == "other" or not all_counts:
            forms[category] = other
        elif counts:
            source = next(name for name, taken in sources.items() if counts[0] in taken)
            text = texts.get(source)
            if text is not None and counts[1:] not in ([], [0]):
                text = for_any_count(text, other.text)
            forms[category] = other if text is None else Form(source, text)
    return forms
