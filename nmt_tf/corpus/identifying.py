"""Telling the language of a text. In doubt, it is in the language that is expected."""

import functools
import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import regex

from nmt_tf.errors import needing_extra
from nmt_tf.formats.languages import primary_code, script_of

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

_FEWEST_LETTERS = 20  # in UTF-8 bytes; a shorter text's language cannot be told
_LANGUAGE_MARGIN = 0.3  # by which another language must be likelier, in the identifier's score for each byte
_ALSO_CALLED = {"nb": "no"}
_NO_LETTER = re.compile(r"[\W\d_]+")
_LATIN = regex.compile(r"\p{Latin}")


class Identified(NamedTuple):
    language: str
    confidence: float  # from 0 to 1
    is_foreign: bool = False  # the text is clearly in none of the expected languages


def can_identify(language: str) -> bool:
    return _code(language) in _identifier().labels


def is_too_short(text: str) -> bool:
    return len(_letters(text).encode()) < _FEWEST_LETTERS


def is_foreign(text: str, language: str) -> bool:
    """Whether another language is clearly likelier."""
    letters, code = _letters(text), _code(language)
    if (size := len(letters.encode())) < _FEWEST_LETTERS:
        return False
    best, score = _identifier().classify(letters)
    return best != code and score - dict(_identifier().rank(letters))[code] > _LANGUAGE_MARGIN * size


def identify(text: str, expected: Sequence[str]) -> Identified:
    """The likeliest of the `expected` languages, or another if that is clearly likelier.

    An expected language that the identifier does not know is taken for any text that is in none of the others.
    """
    letters = _letters(text)
    scores, size = dict(_identifier().rank(letters)), len(letters.encode())
    known = [language for language in expected if _code(language) in scores]
    if not (letters and known):
        return Identified(expected[0], 0.0)
    best, own = max(scores, key=scores.__getitem__), max(known, key=lambda language: scores[_code(language)])
    is_other_script = not _LATIN.search(letters) and all(script_of(language) == "latn" for language in known)
    can_tell = size >= _FEWEST_LETTERS or is_other_script
    is_other = can_tell and scores[best] - scores[_code(own)] > _LANGUAGE_MARGIN * size
    if is_other and (unknown := [language for language in expected if language not in known]):
        return Identified(unknown[0], 0.0)
    # The scores are logarithms. The root is the identifier's own way to make probabilities of them.
    odds = {code: math.exp((score - scores[best]) / math.sqrt(size)) for code, score in scores.items()}
    share = odds[best if is_other else _code(own)] / sum(odds.values())
    return Identified(best if is_other else own, share, is_other)


def _letters(text: str) -> str:
    return _NO_LETTER.sub(" ", text).strip()


@functools.cache
def _identifier() -> "LanguageIdentifier":
    with needing_extra("filters", "--filters"):
        from py3langid.langid import MODEL_FILE, LanguageIdentifier
    return LanguageIdentifier.from_model_file(MODEL_FILE)


@functools.cache
def _code(language: str) -> str:
    return _ALSO_CALLED.get(primary_code(language), primary_code(language))
