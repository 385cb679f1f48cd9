"""Lists of the days and the months, as in Rails's `date.abbr_day_names`. A model would take "Sun" for the star."""

import re

from babel import Locale, UnknownLocaleError

from nmt_tf.formats.catalogues.base import Key
from nmt_tf.formats.languages import Languages, has_locale, primary_code, script_of

_LIST = re.compile(r"(?i)(?P<unit>day|month)(?:s|_?names)")
_IS_SHORT = re.compile(r"(?i)abbr|short")


def calendar_name(key: Key, text: str, languages: Languages) -> str:
    """From Unicode's CLDR, the target language's name of the same day or month. "" for any other string."""
    *_, parent, place = "", "", *key
    if not (isinstance(place, int) and (found := _LIST.search(str(parent)))):
        return ""
    widths = ("abbreviated", "wide") if _IS_SHORT.search(str(parent)) else ("wide", "abbreviated")  # May is both
    for width in widths:
        sources, targets = (_names(language, found["unit"].lower(), width) for language in languages)
        for number, name in sources.items():
            if name.casefold() == text.casefold():
                return targets.get(number, "")
    return ""


def _names(language: str, unit: str, width: str) -> dict[int, str]:
    if not has_locale(code := primary_code(language)):
        return {}
    is_usual = script_of(language) == script_of(code)
    try:
        locale = Locale(code, script=None if is_usual else script_of(language).title())
    except UnknownLocaleError:
        return {}
    return dict((locale.days if unit == "day" else locale.months)["format"][width])
