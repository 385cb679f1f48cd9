"""Languages as a table's header names them."""

from babel import Locale, localedata


def primary_code(language: str) -> str:
    """Without the region, as in en-US."""
    return language.lower().replace("_", "-").partition("-")[0]


def codes_by_name(*languages: str) -> dict[str, str]:
    """Two-letter codes by their lower-case English names, and those of `languages` by their own names too."""
    codes = {name.lower(): code for code, name in Locale("en").languages.items() if len(code) == 2}
    own = (code for code in map(primary_code, languages) if code.isalpha() and localedata.exists(code))
    return codes | {Locale(code).languages.get(code, code).lower(): code for code in own}
