"""Which words of a pair translate each other, by IBM Model 1 in both directions. Training's lessons build on that."""

import collections
import random
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np
import regex

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data.model_one import Sentences, model_one
from nmt_tf.text.spans import UNSPACED

_MOST_PAIRS, _MOST_WORDS = 30_000, 60
_MOST_LINKS = 5_000_000  # pairs of words within the sentences; this bounds time and memory
_LONGEST_PHRASE = 3  # words
_UNIT = regex.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+|\S")

Units = Sequence[regex.Match[str]]


class Phrase(NamedTuple):
    """Words that translate each other, by their character positions."""

    source: slice
    target: slice


class LinkedPair(NamedTuple):
    """Its phrases are runs of linked words whose translations also stand together, and that end in a longer word.

    If only one side has a word without a link next to the run, that word is likely part of the phrase, which is then
    not self-contained. Replacing "vérifié" and "checked" in "J'ai vérifié" and "I checked" would teach that
    "J'ai 2 chats" is "I 2 cats".
    """

    source: str
    target: str
    source_units: Units  # its words and signs
    phrases: list[Phrase]
    self_contained: list[Phrase]  # of those


def linked_pairs(pairs: Pairs, seed: int) -> dict[int, LinkedPair]:
    """Some of `pairs`, by their numbers."""
    units, room = {}, _MOST_LINKS
    for number in random.Random(seed).sample(range(len(pairs)), min(len(pairs), _MOST_PAIRS)):
        source, target = (list(_UNIT.finditer(side[number])) for side in (pairs.sources, pairs.targets))
        if 0 < len(source) <= _MOST_WORDS and 0 < len(target) <= _MOST_WORDS:
            units[number], room = (source, target), room - len(source) * len(target)
        if room < 0:
            break
    return {
        number: _with_phrases(*sides, links)
        for (number, sides), links in zip(units.items(), _links(list(units.values())), strict=True)
    }


def without_overlaps(phrases: Sequence[Phrase]) -> list[Phrase]:
    """In the order of the source. Of two that overlap, the one that was given first stays."""
    chosen: list[Phrase] = []
    for phrase in phrases:
        sides = (sides for each in chosen for sides in zip(phrase, each, strict=True))
        if not any(own.start < other.stop and other.start < own.stop for own, other in sides):
            chosen.append(phrase)
    return sorted(chosen, key=lambda phrase: phrase.source.start)


class _Direction:
    """How likely each word on one side of a pair is, given each word on the other side."""

    def __init__(self, given: Sentences, written: Sentences, count: int) -> None:
        with_empty = [[*words, 0] for words in given]  # 0 is the model's empty word
        self._probabilities = model_one(with_empty, written, count).in_the_text
        sizes = np.array(list(map(len, with_empty))) * list(map(len, written))
        self._starts = np.cumsum(sizes) - sizes

    def tables(self, pairs: list[int], given: int, written: int) -> np.ndarray:
        """[pairs, written, given], for pairs that all have so many words."""
        places = self._starts[pairs, None] + np.arange(written * (given + 1))
        return self._probabilities[places].reshape(-1, written, given + 1)[:, :, :-1]


def _links(pairs: Sequence[tuple[Units, Units]]) -> list[dict[int, int]]:
    """For each pair, the source words whose likeliest translation has them as its likeliest source, with that word."""
    if not pairs:
        return []
    numbers: dict[str, int] = {}
    sides = [
        [[numbers.setdefault(unit[0].lower(), len(numbers) + 1) for unit in pair[side]] for pair in pairs]
        for side in (0, 1)
    ]
    directions = [_Direction(given, written, len(numbers) + 1) for given, written in (sides, sides[::-1])]
    by_shape, links = collections.defaultdict(list), [dict[int, int]() for _ in pairs]
    for number, (source, target) in enumerate(pairs):
        by_shape[len(source), len(target)].append(number)
    for (height, width), alike in by_shape.items():  # the arrays are [pairs, source, target]
        forward = directions[0].tables(alike, height, width).swapaxes(1, 2)
        backward = directions[1].tables(alike, width, height)
        distances = np.abs(np.linspace(0, 1, height)[:, None] - np.linspace(0, 1, width))
        strengths = np.sqrt(forward * backward) * np.exp(-distances)  # which also tells repeated words apart
        targets, sources = strengths.argmax(2), strengths.argmax(1)
        is_link = (np.take_along_axis(sources, targets, 1) == np.arange(height)) & (strengths.max(2) > 0.1)
        for (pair, word), to in zip(np.argwhere(is_link).tolist(), targets[is_link].tolist(), strict=True):
            links[alike[pair]][word] = to
    return links


def _with_phrases(source: Units, target: Units, links: dict[int, int]) -> LinkedPair:
    """`links` lead from the number of a source unit to that of its translation."""
    pair = LinkedPair(source[0].string, target[0].string, source, [], [])
    loose_before, loose_after = _loose_neighbours(source, links)
    loose_before_target, loose_after_target = _loose_neighbours(target, links.values())
    for first, low in links.items():
        high = low
        for last in range(first, first + _LONGEST_PHRASE):
            if last not in links or not source[last][0].isalpha() or pair.source.startswith("'", source[last].end()):
                break
            low, high = min(low, links[last]), max(high, links[last])
            if high - low != last - first or len(source[last][0].encode()) < 3:
                continue
            phrase = Phrase(
                slice(source[first].start(), source[last].end()), slice(target[low].start(), target[high].end())
            )
            pair.phrases.append(phrase)
            if loose_before[first] == loose_before_target[low] and loose_after[last] == loose_after_target[high]:
                pair.self_contained.append(phrase)
    return pair


def _loose_neighbours(units: Units, linked: Container[int]) -> tuple[list[bool], list[bool]]:
    """For each unit, whether the word before it has no link, and whether the word after it has none."""
    before, after = [False] * len(units), [False] * len(units)
    for n in range(1, len(units)):
        before[n] = n - 1 not in linked if units[n - 1][0].isalpha() else before[n - 1]
    for n in reversed(range(len(units) - 1)):
        after[n] = n + 1 not in linked if units[n + 1][0].isalpha() else after[n + 1]
    return before, after
