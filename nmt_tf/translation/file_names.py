"""The name for a file's translation, where nobody has given one."""

import re
from pathlib import PurePath

from nmt_tf.formats import is_bilingual
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.languages import spellings, standard_tag

_NAMED_BY_FOLDER = (".xml", ".strings")  # as in values-fr/strings.xml
_WITH_UNDERSCORES = (".po", ".properties", ".arb")


def translated_name(name: str, languages: Languages) -> str:
    """For French, en.json becomes fr.json, app.pot app.fr.po, and guide.md guide.fr.md. A PO file keeps its name."""
    path = PurePath(name)
    is_template = path.suffix.lower() == ".pot"
    suffix = ".po" if is_template else path.suffix
    keeps_name = (is_bilingual(name) and not is_template) or suffix.lower() in _NAMED_BY_FOLDER
    if keeps_name or not languages[1]:
        return path.stem + suffix
    target = standard_tag(languages[1], "_" if suffix.lower() in _WITH_UNDERSCORES else "-")
    source = "|".join(map(re.escape, spellings(languages[0])))
    named = re.fullmatch(rf"(.*[._-]|)(?:{source})(?:[-_](?:[A-Z]{{2}}|[A-Z][a-z]{{3}}))*", path.stem)
    if source and named:
        return named[1] + target + suffix
    joint = "_" if suffix.lower() in (".properties", ".arb") else "."
    return path.stem + joint + target + suffix
