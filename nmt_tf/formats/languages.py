"""Language codes and names, as files and users write them."""

import functools
import re
from collections.abc import Iterable, Sequence

from babel import Locale, localedata
from babel.core import get_global

Languages = tuple[str, str]  # the codes of the source and the target language; "" where one is not known
LANGUAGE_PREFIX = r">>[^<>\s]+<<"  # OPUS-MT's way for a text to begin with the language that it is to be put into
_PREFIXED = re.compile(rf"\s*({LANGUAGE_PREFIX}) ?", re.ASCII)
_FORMER_CODES = {"iw": "he", "in": "id", "ji": "yi"}  # which Android and Java still use
_MODIFIERS = {"latin": "latn", "cyrillic": "cyrl"}  # of gettext, as in sr@latin


def with_prefix(text: str, language: str) -> str:
    return f">>{language}<< {text}" if language else text


def split_prefix(text: str) -> tuple[str, str]:
    """The language that the text's prefix names, or "", and the rest of the text."""
    found = _PREFIXED.match(text)
    return (found[1][2:-2], text[found.end() :]) if found else ("", text)


def primary_code(language: str) -> str:
    """In two letters where there are such: en for en-US and for eng."""
    code = _subtags(language)[0]
    return (
        get_global("language_aliases").get(code, code).partition("_")[0]
        if len(code) == 3
        else _FORMER_CODES.get(code, code)
    )


def spellings(language: str) -> list[str]:
    """Its `primary_code`, and any former code."""
    return [code := primary_code(language), *(former for former, own in _FORMER_CODES.items() if own == code)]


def has_locale(code: str) -> bool:
    """Whether Babel has data for a `primary_code`."""
    return code.isalpha() and localedata.exists(code)


def standard_tag(language: str, separator: str) -> str:
    """As files write it. NLLB's fra_Latn is fr, as French has no other script."""
    first, *others = language.replace("_", "-").split("-")
    code = primary_code(language)
    is_needless = len(first) == 3 and others == [script_of(code).title()] and code not in ("zh", "sr")
    return separator.join([code, *([] if is_needless else others)])


@functools.lru_cache(1024)
def script_of(language: str) -> str:
    """The one that it names, or else the likely one: hant for zh-TW, and hans for zh. "" if that is not known."""
    code, others, likely = primary_code(language), _subtags(language)[1:], get_global("likely_subtags")
    names = [*(f"{code}_{region.upper()}" for region in others), code]
    others += next((_subtags(likely[name]) for name in names if name in likely), [])
    return next(filter(_is_script, others), "")


def _is_script(subtag: str) -> bool:
    return len(subtag) == 4 and subtag.isalpha()


def matching(wanted: str, languages: Iterable[str]) -> list[str]:
    """Those that are just `wanted`, or else those that could be: en is en-US and en-GB, but neither is the other.

    zh-TW is zh-Hant, and not zh, which is likely to be Simplified. A bare zh takes zh-TW for want of any other.
    """
    own = set(_subtags(wanted)[1:])
    regions = {tag for tag in own if not _is_script(tag)}
    variants = {language: set(_subtags(language)[1:]) for language in languages if is_same(wanted, language)}
    alike = {
        language: {tag for tag in tags if not _is_script(tag)}
        for language, tags in variants.items()
        if is_written_alike(wanted, language)
    }
    return (
        [language for language, tags in variants.items() if tags == own]
        or [language for language, tags in alike.items() if regions and tags == regions]
        or [language for language, tags in alike.items() if tags <= regions or regions <= tags]
        or ([] if own else list(variants))
    )


def is_written_alike(one: str, other: str) -> bool:
    """Whether they are one language in one script, of whatever regions."""
    if not is_same(one, other):
        return False
    scripts = {script_of(one), script_of(other)} - {""}
    return len(scripts) < 2 or scripts <= {"kore", "hang"}  # NLLB has the latter for Korean


def is_same(one: str, other: str) -> bool:
    """Whether both are given, and are one language, of whatever regions."""
    return bool(one) and primary_code(one) == primary_code(other)


def are_same(ones: Sequence[str], others: Sequence[str]) -> bool:
    """As `is_same`, for two lists of languages."""
    return bool(ones) and list(map(primary_code, ones)) == list(map(primary_code, others))


def tags_by_name(*languages: str) -> dict[str, str]:
    """Language tags by their lower-case names, in English and in each of `languages`. Variants have names too."""
    locales = [code for code in (*map(primary_code, languages), "en") if has_locale(code)]
    if "zh" in locales:
        locales.append("zh_Hant")  # which has 英文, the usual heading in any Chinese
    names = ((name, tag) for code in locales for tag, name in Locale(code).languages.items())
    return {name.lower(): tag.lower().replace("_", "-") for name, tag in names if len(_subtags(tag)[0]) == 2}


def is_right_to_left(language: str) -> bool:
    code = primary_code(language)
    return has_locale(code) and Locale(code).text_direction == "rtl"


def english_name(language: str) -> str:
    return Locale("en").languages.get(primary_code(language), language)


def regions_by_name() -> dict[str, str]:
    return {name.lower(): code.lower() for code, name in Locale("en").territories.items()}


def _subtags(language: str) -> list[str]:
    code, _, modifier = language.strip().lower().replace("_", "-").partition("@")
    return code.split("-") + ([_MODIFIERS[modifier]] if modifier in _MODIFIERS else [])


def has_known_subtags(tag: str) -> bool:
    names = Locale("en")
    return all(each.title() in names.scripts or each.upper() in names.territories for each in _subtags(tag)[1:])


def is_language(tag: str) -> bool:
    """Whether it is a code such as fr or pt_BR, and not some other word."""
    is_code = re.fullmatch(r"[a-z]{2,3}([-_][A-Za-z]{4})?([-_](?:[A-Za-z]{2,3}|\d{3}))?", tag) and tag != "in"
    return bool(is_code) and primary_code(tag) in Locale("en").languages
