"""The proofing language of a Word document. With the source's, Word would underline every translated word."""

import re
from collections.abc import Mapping

from babel.core import get_global
from lxml import etree

from nmt_tf.formats.languages import primary_code, script_of
from nmt_tf.formats.markup import Element, local_name

# Word keeps three languages for each text, and picks one by the script.
_ATTRIBUTES = {
    **dict.fromkeys(("Hans", "Hant", "Jpan", "Kore"), "eastAsia"),
    **dict.fromkeys(("Arab", "Hebr", "Syrc", "Thaa", "Thai", "Deva", "Beng", "Taml", "Telu", "Gujr", "Guru"), "bidi"),
}
_NAMED_WITH_SCRIPT = ("az", "bs", "sr", "uz")  # as in sr-Latn-RS
_AFTER_LANGUAGE = ("eastAsianLayout", "specVanish", "oMath", "rPrChange")  # in a run's properties, by the schema


def set_language(roots: Mapping[str, Element], language: str) -> set[str]:
    """`roots` are the parts with text, and that with the styles. Gives the names of those that were changed."""
    tag, script = _tag_and_script(language)
    has_styles = any(local_name(root) == "styles" for root in roots.values())
    changed = set()
    for name, root in roots.items():
        word = f"{{{etree.QName(root).namespace or ''}}}"
        if local_name(root) == "styles":
            _add_language(_first_child(_first_child(root, f"{word}docDefaults"), f"{word}rPrDefault"), word)
        elif not has_styles:
            for run in root.iter(f"{word}r"):
                _add_language(run, word)
        for element in root.iter(f"{word}lang"):
            element.set(word + _ATTRIBUTES.get(script, "val"), tag)
            changed.add(name)
    return changed


def _first_child(parent: Element, tag: str) -> Element:
    """It is made if it is missing."""
    if parent.find(tag) is None:
        parent.insert(0, parent.makeelement(tag))
    return parent.find(tag)


def _add_language(holder: Element, word: str) -> None:
    properties = _first_child(holder, f"{word}rPr")
    if properties.find(f"{word}lang") is None:
        later = (place for place, each in enumerate(properties) if local_name(each) in _AFTER_LANGUAGE)
        properties.insert(next(later, len(properties)), properties.makeelement(f"{word}lang"))


def _tag_and_script(language: str) -> tuple[str, str]:
    """Word's dictionaries go by region, so fr becomes fr-FR."""
    code, script, likely = primary_code(language), script_of(language).title(), get_global("likely_subtags")
    usual = likely.get(f"{code}_{script}") or likely.get(code, "")
    subtags = [*re.split("[-_]", language)[1:], *usual.split("_")[1:]]
    region = next((own.upper() for own in subtags if re.fullmatch(r"\w\w|\d{3}", own)), "")
    return "-".join(filter(None, (code, script if code in _NAMED_WITH_SCRIPT else "", region))), script
