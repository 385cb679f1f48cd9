"""Whether a person's translation agrees with a glossary, judged without the graph."""

from collections.abc import Mapping

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_LETTER = rf"[^\W{_UNSPACED}]"
_ENDING = 2  # letters of a word that may differ, as it is inflected


def lacks_term(source: str, target: str, terms: Mapping[str, str]) -> bool:
    """Whether `source` has a term, and `target` no form of its translation. The longest terms are found first."""
    source, target = source.lower(), target.lower()
    for term in sorted((term for term in terms if term.lower() in source), key=len, reverse=True):
        whole = rf"(?:(?<!{_LETTER})|(?!{_LETTER})){regex.escape(term.lower())}s?(?:(?!{_LETTER})|(?<!{_LETTER}))"
        source, count = regex.subn(whole, " ", source)
        words = (terms[term] or term).lower().split()
        if count and not all(word[: max(len(word) - _ENDING, 4)] in target for word in words):
            return True
    return False
