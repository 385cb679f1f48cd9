"""Teaching slots and copying to a corpus that has few spans of its own (Hanneman and Dinu 2020).

In some of its pairs, words that translate each other are replaced on both sides by a slot or by a made-up string, or
are put inside tags or after a number. Some are also cut out as a pair of their own, so that the model learns to
translate a lone word.
"""

import random
import re
import string
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data.model_one import model_one
from nmt_tf.text.spans import UNSPACED
from nmt_tf.vocabulary import slots

_MOST_PAIRS, _MOST_WORDS = 15_000, 30
_LONGEST_PHRASE = 3  # words
_LESSONS = {"word": 8, "number": 3, "digit": 1, "tags": 4, "string": 2, "figures": 1}  # how often each is given
_LONE_SHARE, _SHIFTED_SHARE = 0.15, 0.2
_UNIT = regex.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+|\S")
_HAS_SLOT = re.compile(f"[{slots.ANY}]")


class _Phrase(NamedTuple):
    """Words that translate each other, by their character positions."""

    source: slice
    target: slice


def taught_pairs(pairs: Pairs, seed: int, with_tags: bool) -> dict[int, tuple[str, str]]:
    """Changed versions of some of `pairs`, by their numbers."""
    rng, lessons = random.Random(seed), _LESSONS if with_tags else _LESSONS | {"tags": 0}
    drawn = rng.sample(range(len(pairs)), min(len(pairs), 4 * _MOST_PAIRS))
    usable = [n for n in drawn if not _HAS_SLOT.search(pairs.sources[n]) and len(pairs.sources[n]) < 10 * _MOST_WORDS]
    texts = {n: (pairs.sources[n], pairs.targets[n]) for n in usable[:_MOST_PAIRS]}
    units = {n: [list(_UNIT.finditer(text)) for text in pair] for n, pair in texts.items()}
    units = {n: sides for n, sides in units.items() if all(0 < len(side) <= 2 * _MOST_WORDS for side in sides)}
    taught = {}
    for (number, (source, target)), links in zip(units.items(), _links(list(units.values())), strict=True):
        if phrases := list(_phrases(source, target, links)):
            taught[number] = _lesson(*texts[number], phrases, lessons, rng)
    return taught


def _links(pairs: Sequence[Sequence[Sequence[regex.Match[str]]]]) -> Iterator[dict[int, int]]:
    """For each pair, the source words whose likeliest translation has them as its likeliest source, with that word."""
    if not pairs:
        return
    numbers: dict[str, int] = {}
    sides = [
        [[numbers.setdefault(unit[0].lower(), len(numbers) + 1) for unit in pair[side]] for pair in pairs]
        for side in (0, 1)
    ]
    count, tables = len(numbers) + 1, []
    for given, written in (sides, sides[::-1]):  # 0 is the model's empty word
        firsts, seconds, probabilities = model_one([[*words, 0] for words in given], written, count)
        tables.append((firsts * count + seconds, probabilities))
    for source, target in zip(*sides, strict=True):
        rows, columns = np.array(source)[:, None], np.array(target)
        keys = rows * count + columns, columns * count + rows
        forward, backward = (
            table[np.searchsorted(known, key)] for (known, table), key in zip(tables, keys, strict=True)
        )
        distances = np.abs(np.linspace(0, 1, len(source))[:, None] - np.linspace(0, 1, len(target)))
        strengths = np.sqrt(forward * backward) * np.exp(-distances)  # which also tells repeated words apart
        targets, sources = strengths.argmax(1), strengths.argmax(0)
        yield {n: int(to) for n, to in enumerate(targets) if sources[to] == n and strengths[n, to] > 0.1}


def _phrases(
    source: Sequence[regex.Match[str]], target: Sequence[regex.Match[str]], links: dict[int, int]
) -> Iterator[_Phrase]:
    """Runs of linked words whose translations also stand together, and that end in a word of some length.

    If only one side has a word without a link next to the run, that word is likely part of the phrase. Replacing
    "vérifié" and "checked" in "J'ai vérifié" and "I checked" would teach that "J'ai 2 chats" is "I 2 cats".
    """
    for first in links:
        for last in range(first, first + _LONGEST_PHRASE):
            if last not in links or not source[last][0].isalpha():
                break
            own = [links[word] for word in range(first, last + 1)]
            is_content = len(source[last][0].encode()) >= 3
            if (
                is_content
                and max(own) - min(own) == last - first
                and _loose_ends(source, first, last, links) == _loose_ends(target, min(own), max(own), links.values())
            ):
                yield _Phrase(
                    slice(source[first].start(), source[last].end()),
                    slice(target[min(own)].start(), target[max(own)].end()),
                )


def _loose_ends(units: Sequence[regex.Match[str]], first: int, last: int, linked: Container[int]) -> list[bool]:
    """Whether the word before these units has no link, and whether the word after them has none."""
    ways = reversed(range(first)), range(last + 1, len(units))
    return [next((n not in linked for n in way if units[n][0].isalpha()), False) for way in ways]


def _lesson(
    source: str, target: str, phrases: list[_Phrase], lessons: dict[str, int], rng: random.Random
) -> tuple[str, str]:
    rng.shuffle(phrases)
    if rng.random() < _LONE_SHARE:
        lone = source[phrases[0].source], target[phrases[0].target]
        return (lone[0][0].upper() + lone[0][1:], lone[1][0].upper() + lone[1][1:]) if rng.random() < 0.5 else lone
    chosen: list[_Phrase] = []
    for phrase in phrases[: rng.choice((1, 1, 2, 3, 5))]:
        if not any(
            own.start < other.stop and other.start < own.stop
            for each in chosen
            for own, other in zip(phrase, each, strict=True)
        ):
            chosen.append(phrase)
    chosen.sort(key=lambda phrase: phrase.source.start)
    # Few sentences have many spans, so the later slots are taught by counting from a higher number.
    shift = rng.randrange(slots.WORDS)
    if rng.random() >= _SHIFTED_SHARE:
        shift = 0
    digits, used = rng.sample(range(slots.DIGITS), len(chosen)), dict.fromkeys(lessons, shift)
    templates = []
    for kind in rng.choices(list(lessons), list(lessons.values()), k=len(chosen)):
        templates.append(_template(kind, digits.pop() if kind == "digit" else used[kind], rng))
        used[kind] += 1
    return (
        _filled(source, [phrase.source for phrase in chosen], templates),
        _filled(target, [phrase.target for phrase in chosen], templates),
    )


def _template(kind: str, number: int, rng: random.Random) -> str:
    """What replaces a phrase, in which {} is the phrase itself."""
    if kind == "string":
        text = "".join(
            rng.choice(string.ascii_lowercase if n % 2 else "aeiou") for n in range(rng.randrange(2), rng.randint(5, 9))
        )
        return text.title() if rng.random() < 0.5 else text
    if kind == "figures":  # for CTranslate2, whose users give the model numbers as text
        return str(rng.randrange(10 ** rng.randint(1, 4)))
    if kind == "tags":
        return "{}".join(
            slots.CHARACTERS[first + number % slots.PAIRS] for first in (slots.FIRST_OPENING, slots.FIRST_CLOSING)
        )
    first, room = {
        "word": (slots.FIRST_WORD, slots.WORDS),
        "number": (slots.FIRST_NUMBER, slots.NUMBERS),
        "digit": (slots.FIRST_DIGIT, slots.DIGITS),
    }[kind]
    # A number that always took a noun's place would teach that "Nous avons 2 chats" is "We have 2".
    counts = kind != "word" and rng.random() < 0.5
    slot = slots.CHARACTERS[first + number % room]
    return slot + " {}" if counts else slot


def _filled(text: str, places: list[slice], templates: list[str]) -> str:
    for place, template in sorted(zip(places, templates, strict=True), key=lambda each: -each[0].start):
        text = text[: place.start] + template.format(text[place]) + text[place.stop :]
    return re.sub(*slots.SPACE_AFTER_OPENING, text)
