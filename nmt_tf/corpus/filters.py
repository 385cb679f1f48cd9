"""The filters for text mined from the web: a side in the wrong language, and numbers that differ between the sides."""

import functools
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmt_tf.corpus.identifying import can_identify, is_foreign
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.errors import UserError
from nmt_tf.formats.entries import Languages, Reason
from nmt_tf.formats.languages import primary_code
from nmt_tf.formats.number_words import spellings

_NUMBER = re.compile(r"\d+(?:(?:[.,'’٫٬]|\s(?=\d{3}\b))\d+)*")
_LARGEST_SPELLED = 10_000


class Filters(NamedTuple):
    names: Sequence[str] = ()  # as --filters has them
    languages: Languages = ("", "")

    def check(self, sides: Sequence[str]) -> None:
        """`sides` are those that the text has, of "source" and "target"."""
        if "numbers" in self.names and len(sides) < 2:
            raise UserError("--filters=numbers compares two sides, and this text has one", "remove it")
        for side, language in zip(sides, self.languages[-len(sides) :], strict=True):
            if "language" in self.names and not can_identify(language):
                cause = f"cannot identify {language}" if language else "must know the language"
                raise UserError(f"--filters=language {cause}", "remove it" if language else f"give --{side}_lang")

    def reasons(self, words: Pairs, sides: Sequence[str]) -> np.ndarray:
        reasons = np.zeros(len(words), np.uint8)
        if "numbers" in self.names:
            differ = np.fromiter((numbers_differ(*pair, self.languages) for pair in words), bool)
            reasons[differ] = Reason.MISMATCHED_NUMBERS
        if "language" in self.names:
            for texts, language in [*zip((words.sources, words.targets), self.languages, strict=True)][-len(sides) :]:
                reasons[np.fromiter((is_foreign(text, language) for text in texts), bool)] = Reason.WRONG_LANGUAGE
        return reasons


def numbers_differ(source: str, target: str, languages: Languages) -> bool:
    """Whether a side has a number that the other has neither in digits, with whatever separators, nor in words."""
    texts = source, target
    numbers = [[_groups(number) for number in _NUMBER.findall(text)] for text in texts]
    for own, others, text, language in zip(numbers, numbers[::-1], texts[::-1], languages[::-1], strict=True):
        known = {digits.lstrip("0") for groups in others for digits in (*groups, "".join(groups))} | {""}
        for groups in own:
            digits = "".join(groups).lstrip("0")
            is_there = digits in known or known.issuperset(group.lstrip("0") for group in groups)
            if not (is_there or _is_spelled(digits, text, language)):
                return True
    return False


def _groups(number: str) -> list[str]:
    """Its runs of digits, of whatever script, in ASCII."""
    return ["".join(str(unicodedata.digit(digit)) for digit in run) for run in re.findall(r"\d+", number)]


def _is_spelled(digits: str, text: str, language: str) -> bool:
    if len(digits) > len(str(_LARGEST_SPELLED)) or int(digits) > _LARGEST_SPELLED:
        return False
    return bool(re.search(_spellings(int(digits), primary_code(language)), text.casefold()))


@functools.lru_cache(4096)
def _spellings(number: int, code: str) -> str:
    """A pattern for its cardinals and ordinals in all genders. A word may go on, as in dreijährig."""
    words = (re.sub(r"\\?[ -]", "[ -]?", re.escape(word.casefold())) for word in sorted(spellings(number, code)))
    return "|".join(rf"(?<![a-z]){word}" for word in words) or "(?!)"
