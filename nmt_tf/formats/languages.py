"""Language codes and names, as files and users write them."""

import re
from collections.abc import Iterable, Sequence

from babel import Locale, localedata
from babel.core import get_global

LANGUAGE_PREFIX = r">>[^<>\s]+<<"  # OPUS-MT's way for a text to begin with the language that it is to be put into
_PREFIXED = re.compile(rf"\s*({LANGUAGE_PREFIX}) ?", re.ASCII)


def with_prefix(text: str, language: str) -> str:
    return f">>{language}<< {text}" if language else text


def split_prefix(text: str) -> tuple[str, str]:
    """The language that the text's prefix names, or "", and the rest of the text."""
    found = _PREFIXED.match(text)
    return (found[1][2:-2], text[found.end() :]) if found else ("", text)


def primary_code(language: str) -> str:
    """In two letters where there are such: en for en-US and for eng."""
    code = _subtags(language)[0]
    return get_global("language_aliases").get(code, code).partition("_")[0] if len(code) == 3 else code


def has_locale(code: str) -> bool:
    """Whether Babel has data for a `primary_code`."""
    return code.isalpha() and localedata.exists(code)


def standard_tag(language: str, separator: str) -> str:
    return separator.join([primary_code(language), *language.replace("_", "-").split("-")[1:]])


def matching(wanted: str, languages: Iterable[str]) -> list[str]:
    """Those that are just `wanted`, or else those that could be: en is en-US and en-GB, but neither is the other."""
    own = set(_subtags(wanted)[1:])
    variants = [(language, set(_subtags(language)[1:])) for language in languages if is_same(wanted, language)]
    return [language for language, tags in variants if tags == own] or [
        language for language, tags in variants if tags <= own or own <= tags
    ]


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


def plural_categories(language: str) -> set[str]:
    """Those that it has beside "other", such as "one"."""
    code = primary_code(language)
    return set(Locale(code).plural_form.tags) if has_locale(code) else set()


def english_name(language: str) -> str:
    return Locale("en").languages.get(primary_code(language), language)


def regions_by_name() -> dict[str, str]:
    return {name.lower(): code.lower() for code, name in Locale("en").territories.items()}


def _subtags(language: str) -> list[str]:
    return language.strip().lower().replace("_", "-").split("-")


def is_language(tag: str) -> bool:
    """Whether it is a code such as fr or pt_BR, and not some other word."""
    return bool(re.fullmatch(r"[a-z]{2,3}([-_][A-Za-z]{2,4})?", tag)) and primary_code(tag) in Locale("en").languages
