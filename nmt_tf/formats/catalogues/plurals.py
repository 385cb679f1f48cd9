"""Giving a catalogue's plurals the forms of the target language, before their strings are translated."""

import collections
import re
from collections.abc import Iterator

from nmt_tf.formats.catalogues.base import Catalogue, Key, String
from nmt_tf.formats.dialects.plurals import CATEGORIES, Form, counts_by_category, target_forms
from nmt_tf.formats.edits import Edit, edited_part, insertion

_FORM = re.compile(rf"(.+_|:?)({'|'.join(CATEGORIES)})")  # i18next ends a key in it; the others have a group of forms

Plural = dict[str, String]  # by category


def plural_edits(catalogue: Catalogue) -> Iterator[Edit]:
    if not (catalogue.HAS_PLURALS and counts_by_category(catalogue.languages[1])):
        return
    for stem, plural in _plurals(catalogue):
        texts = {category: string.text for category, string in plural.items()}
        forms = target_forms(texts, catalogue.languages, is_ordinal=stem.endswith("_ordinal_"))
        for category, string in plural.items():
            if category == "zero" and catalogue.TAKES_ZERO_IN_ANY_LANGUAGE:
                continue
            if category not in forms:
                yield catalogue.removal(string.key, plural["other"].key)
            elif forms[category].text != string.text:
                start, end, _ = catalogue.members[string.key]
                yield Edit(start, end, _member(catalogue, plural, category, forms[category]))
        added = (
            _member(catalogue, plural, category, form) for category, form in forms.items() if category not in plural
        )
        other = plural["other"].key
        if text := "".join(member + catalogue.gap_before(other) for member in added):
            yield insertion(catalogue.members[other].start, text)


def other_form(key: Key) -> Key:
    """The key of the form "other", in the plural that `key` is a form of."""
    return *key[:-1], _FORM.sub(r"\1other", str(key[-1]))


def is_dispensable(key: Key, target: Catalogue) -> bool:
    """Whether it is a form for millions or fractions, in a plural whose "other" the program will take instead."""
    counts = counts_by_category(target.languages[1]).get(str(key[-1]), [0])
    return min(counts, default=1000) >= 1000 and other_form(key) in target.members


def _plurals(catalogue: Catalogue) -> Iterator[tuple[str, Plural]]:
    """Each with what its keys have before the category."""
    groups: dict[tuple[Key, str], Plural] = collections.defaultdict(dict)
    for string in catalogue.strings:
        if found := _FORM.fullmatch(str(string.key[-1])):
            groups[string.key[:-1], found[1]][found[2]] = string
    has_one = "one" in (counts_by_category(catalogue.languages[0]) or ["one"])
    for (parent, stem), plural in groups.items():
        is_whole_group = stem.endswith("_") or (parent and len(catalogue.children[parent]) == len(plural))
        is_plural = "other" in plural and (
            "one" in plural or (not has_one and re.search("count|%", plural["other"].text))
        )
        has_anchor = any(re.search(r"\s&", _label(catalogue, string)) for string in plural.values())
        if is_whole_group and is_plural and not has_anchor:
            yield stem, plural


def _label(catalogue: Catalogue, string: String) -> str:
    """What stands before its value."""
    return catalogue.file.text[catalogue.members[string.key].start : string.start]


def _member(catalogue: Catalogue, plural: Plural, category: str, form: Form) -> str:
    """A copy of the source's form, under the key of `category`."""
    string = plural[form.category]
    start, end, _ = catalogue.members[string.key]
    before, _, after = _label(catalogue, string).rpartition(form.category)
    edits = [Edit(start, string.start, before + category + after)]
    if form.text != string.text and (literal := string.literal(form.text)) is not None:
        edits.append(Edit(string.start, string.end, literal))
    return edited_part(catalogue.file.text, start, end, edits)
