"""How a language writes numbers in words, from Unicode's CLDR."""

import contextlib
import functools
from collections.abc import Iterable

from babel import Locale
from unicode_rbnf import FormatPurpose, RbnfEngine

from nmt_tf.formats.languages import has_locale, primary_code

_USUALLY_SPELLED = (*range(32), 40, 50, 60, 70, 80, 90, 100, 1000)
_HOURS = {"noon": 12, "midnight": 0}


@functools.cache
def spellings(number: int, language: str, ordinals: bool = True) -> frozenset[str]:
    """In lower case, in every gender and case."""
    found = set[str]()
    if speller := _speller(primary_code(language)):
        for purpose in (FormatPurpose.CARDINAL, FormatPurpose.ORDINAL) if ordinals else (FormatPurpose.CARDINAL,):
            with contextlib.suppress(Exception):  # a language may have no rule for it
                found.update(speller.format_number(number, purpose).text_by_ruleset.values())
    return frozenset(word.lower() for word in found if word)


def number_words(languages: Iterable[str]) -> dict[str, int]:
    """The words that a translation may turn into digits, or digits into: numbers, months, noon and midnight."""
    words: dict[str, int] = {}
    for language in languages:
        if locale := _locale(language):
            words |= {name.lower(): number for number, name in locale.months["format"]["wide"].items()}
            words |= {name.lower(): _HOURS[period] for period, name in _day_periods(locale) if period in _HOURS}
        words |= {word: number for number in _USUALLY_SPELLED for word in spellings(number, language)}
    return words


def afternoon_words(languages: Iterable[str]) -> set[str]:
    """Those beside which an hour from 1 to 12 may be after noon."""
    locales = filter(None, map(_locale, languages))
    periods = (each for locale in locales for each in _day_periods(locale))
    return {name.lower() for period, name in periods if period.startswith(("afternoon", "evening", "night"))}


def has_24_hour_clock(language: str) -> bool:
    locale = _locale(language)
    return locale is not None and "H" in locale.time_formats["short"].pattern


def _day_periods(locale: Locale) -> list[tuple[str, str]]:
    return [each for context in ("format", "stand-alone") for each in locale.day_periods[context]["wide"].items()]


def _locale(language: str) -> Locale | None:
    code = primary_code(language)
    return Locale(code) if has_locale(code) else None


@functools.cache
def _speller(code: str) -> RbnfEngine | None:
    return RbnfEngine.for_language(code) if code in RbnfEngine.get_supported_languages() else None
