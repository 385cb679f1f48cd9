"""gettext's plural forms: the rule for a language, and which counts each form serves."""

import functools
import gettext
import re
from pathlib import Path

from babel.messages.plurals import get_plural

from nmt_tf.errors import UserError
from nmt_tf.formats.dialects.plurals import for_any_count
from nmt_tf.formats.gettext.catalog import Message
from nmt_tf.formats.languages import has_locale, primary_code, standard_tag

_FEW = "n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20)"
# As msginit writes them. Babel follows Unicode's CLDR, which has other forms for several, such as a third for French.
_RULES = {
    "ja ko vi": (1, "0"),
    "bg ca da de el en eo es et fi fo he hu it nb nl nn no pt sv tr": (2, "(n != 1)"),
    "fr pt_br": (2, "(n > 1)"),
    "be hr ru sr uk": (3, f"(n%10==1 && n%100!=11 ? 0 : {_FEW} ? 1 : 2)"),
    "cs sk": (3, "(n==1) ? 0 : (n>=2 && n<=4) ? 1 : 2"),
    "ga": (3, "n==1 ? 0 : n==2 ? 1 : 2"),
    "lt": (3, "(n%10==1 && n%100!=11 ? 0 : n%10>=2 && (n%100<10 || n%100>=20) ? 1 : 2)"),
    "lv": (3, "(n%10==1 && n%100!=11 ? 0 : n != 0 ? 1 : 2)"),
    "pl": (3, f"(n==1 ? 0 : {_FEW} ? 1 : 2)"),
    "ro": (3, "n==1 ? 0 : (n==0 || (n%100 > 0 && n%100 < 20)) ? 1 : 2"),
    "sl": (4, "(n%100==1 ? 0 : n%100==2 ? 1 : n%100==3 || n%100==4 ? 2 : 3)"),
}
_BY_LANGUAGE = {language: rule for languages, rule in _RULES.items() for language in languages.split()}


def plural_forms(language: str) -> str:
    """The value of a Plural-Forms header. An unknown language gets the rule of English."""
    code = primary_code(language)
    if rule := _BY_LANGUAGE.get(standard_tag(language, "_").lower().partition(".")[0]) or _BY_LANGUAGE.get(code):
        return "nplurals={}; plural={};".format(*rule)
    return get_plural(code).plural_forms if has_locale(code) else plural_forms("en")


def plural_counts(path: Path, header: str) -> list[list[int]] | None:
    """For each form of a Plural-Forms `header`, the counts up to 200 that take it. None if the header does not say."""
    size, rule = re.search(r"\bnplurals\s*=\s*([1-9])\b", header), re.search(r"\bplural\s*=([^;]+)", header)
    if not (size and rule):
        return None
    try:
        forms = list(map(gettext.c2py(rule[1].strip()), range(201)))
    except (ValueError, SyntaxError, ZeroDivisionError) as error:
        raise UserError(f"{path}: its Plural-Forms cannot be read ({error})", "mend that header") from None
    return [[count for count, own in enumerate(forms) if own == form] for form in range(int(size[1]))]


@functools.cache
def language_counts(language: str) -> list[list[int]]:
    """As `plural_counts`, for the language's usual rule."""
    return plural_counts(Path(), plural_forms(language)) or [[1]]


def source_of(message: Message, form: int, counts: list[list[int]]) -> str:
    if not message.plural:
        return message.source
    return text_for(counts[form] if form < len(counts) else [], message.source, message.plural)


def text_for(counts: list[int], singular: str, plural: str) -> str:
    """The form for one takes the singular, unless it also serves 21 and the singular has no place for the number."""
    if 1 not in counts or 2 in counts:
        return plural
    return singular if max(counts) == 1 else for_any_count(singular, plural) or plural
