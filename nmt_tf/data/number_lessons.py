"""Teaching numbers with real grammar around them.

A corpus that spells its numbers out gets digits for them on both sides. Numbers are also given slots, which a model
needs where it fails to copy one, and for placeholders such as %d.
"""

import functools
import itertools
import random
from collections.abc import Iterator

import regex
from babel import Locale

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.languages import has_locale, primary_code
from nmt_tf.formats.number_words import spellings
from nmt_tf.text.spans import UNSPACED
from nmt_tf.vocabulary import slots

_SPELLED = (*range(2, 100), 100)  # the words for 1 are articles too
_WORD = regex.compile(rf"[〇一二三四五六七八九十]+|[^\P{{L}}{UNSPACED}]+(?:-\p{{L}}+)*")
_DIGITS = regex.compile(r"(?<![\w.,:/-])[0-9]+(?![\w:/-]|[., ]\d)")
_SAME_VALUE_SHARE, _SLOT_SHARE = 0.4, 0.3  # of the spelled numbers


def number_lessons(
    pairs: Pairs, languages: Languages, reads_numbers: bool, seed: int
) -> Iterator[tuple[int, tuple[str, str]]]:
    """Changed versions of the pairs that have a number once on each side, with their numbers among `pairs`."""
    rng = random.Random(seed)
    words = [{word: n for n in _SPELLED for word in spellings(n, language, ordinals=False)} for language in languages]
    locales = [Locale(code) for code in map(primary_code, languages) if has_locale(code)]
    has_number = functools.cache(lambda word: _DIGITS.search(word) or any(map(words[0].get, _lower_words(word))))
    for number, pair in enumerate(pairs):
        if not any(map(has_number, pair[0].split())):  # which spares most pairs the slower search
            continue
        source = _numbers_in(pair[0], words[0])
        target = _numbers_in(pair[1], words[1]) if source else {}
        free = (slot for slot in slots.CHARACTERS[slots.FIRST_NUMBER : slots.FIRST_DIGIT] if slot not in pair[0])
        changes = {}
        for value in itertools.islice((value for value in source if value in target), slots.NUMBERS):
            if source[value][0].isdecimal() or not reads_numbers or rng.random() < _SLOT_SHARE:
                slot = slots.CHARACTERS[slots.FIRST_DIGIT + value] if value < slots.DIGITS else next(free, "")
                changes[value] = "" if slot in pair[0] else slot
            else:
                changes[value] = str(_like(value, locales, rng))
        if changes := {value: text for value, text in changes.items() if text}:
            yield number, (_changed(pair[0], source, changes), _changed(pair[1], target, changes))


def _lower_words(text: str) -> Iterator[str]:
    return map(str.lower, _WORD.findall(text))


def _numbers_in(text: str, words: dict[str, int]) -> dict[int, regex.Match[str]]:
    """Those that occur once. A word beside another number word is part of a larger number."""
    found = [(int(match[0]), match) for match in _DIGITS.finditer(text) if len(match[0]) < 10]
    if words:
        values = [(words.get(match[0].lower()), match) for match in _WORD.finditer(text)]
        neighbours = [None, *(value for value, _ in values), None]
        found += [
            (value, match) for n, (value, match) in enumerate(values) if value and not any(neighbours[n : n + 3 : 2])
        ]
    every = [value for value, _ in found]
    return {value: match for value, match in found if every.count(value) == 1}


def _like(value: int, locales: list[Locale], rng: random.Random) -> int:
    """It or another number that takes the same plural forms, so that the model learns to copy all kinds."""
    other = rng.randrange(2, 10 ** rng.choice((1, 2, 2, 3, 4)))
    is_alike = all(locale.plural_form(other) == locale.plural_form(value) for locale in locales)
    return other if is_alike and rng.random() >= _SAME_VALUE_SHARE else value


def _changed(text: str, numbers: dict[int, regex.Match[str]], changes: dict[int, str]) -> str:
    for value in sorted(changes, key=lambda value: -numbers[value].start()):
        text = text[: numbers[value].start()] + changes[value] + text[numbers[value].end() :]
    return text
