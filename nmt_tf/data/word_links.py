"""Which words of a pair translate each other, by IBM Model 1 in both directions. Training's lessons build on that."""

import random
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data.model_one import model_one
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
    source: str
    target: str
    source_units: Units  # its words and signs
    target_units: Units
    links: dict[int, int]  # from the number of a source unit to that of its translation

    def phrases(self, self_contained: bool) -> Iterator[Phrase]:
        """Runs of linked words whose translations also stand together, and that end in a word of some length.

        If only one side has a word without a link next to the run, that word is likely part of the phrase, which is
        then not `self_contained`. Replacing "vérifié" and "checked" in "J'ai vérifié" and "I checked" would teach
        that "J'ai 2 chats" is "I 2 cats".
        """
        source, target, links = self.source_units, self.target_units, self.links
        for first in links:
            for last in range(first, first + _LONGEST_PHRASE):
                if (
                    last not in links
                    or not source[last][0].isalpha()
                    or self.source.startswith("'", source[last].end())
                ):
                    break
                own = [links[word] for word in range(first, last + 1)]
                if len(source[last][0].encode()) < 3 or max(own) - min(own) != last - first:
                    continue
                ends = _loose_ends(source, first, last, links), _loose_ends(target, min(own), max(own), links.values())
                if ends[0] == ends[1] or not self_contained:
                    yield Phrase(
                        slice(source[first].start(), source[last].end()),
                        slice(target[min(own)].start(), target[max(own)].end()),
                    )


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
        number: LinkedPair(pairs.sources[number], pairs.targets[number], *sides, links)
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


def _links(pairs: Sequence[tuple[Units, Units]]) -> Iterator[dict[int, int]]:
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


def _loose_ends(units: Units, first: int, last: int, linked: Container[int]) -> list[bool]:
    """Whether the word before these units has no link, and whether the word after them has none."""
    ways = reversed(range(first)), range(last + 1, len(units))
    return [next((n not in linked for n in way if units[n][0].isalpha()), False) for way in ways]
