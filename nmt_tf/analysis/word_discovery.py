"""Words in unsegmented text, from attention to its translation (Zanon Boito et al. 2017; Godard et al. 2018)."""

import collections
import itertools
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex


class Word(NamedTuple):
    spelling: str
    translation: str


def characters(line: str) -> list[str]:
    """Each with its accents. Spaces are thrown away here, before any model sees the text."""
    return regex.findall(r"\X", unicodedata.normalize("NFC", "".join(line.split())))


def smoothed(weights: np.ndarray, smoothing: float) -> np.ndarray:
    """[characters, words], where each row gains `smoothing` times the rows before and after it."""
    padded = np.pad(weights, [(1, 1), (0, 0)])
    return weights + smoothing * (padded[:-2] + padded[2:])


def cut(units: Sequence[str], translation: Sequence[str], chosen: Sequence[int]) -> list[Word]:
    """A word is a run of units for which the same word of the translation was `chosen`."""
    runs = itertools.groupby(zip(units, chosen, strict=True), key=lambda pair: pair[1])
    return [Word("".join(unit for unit, _ in run), translation[number]) for number, run in runs]


def proportional(units: int, translation: Sequence[str]) -> list[int]:
    """A baseline for `cut`: each word of the translation takes a share of the units as long as its own."""
    ends = np.cumsum([len(word) for word in translation])
    return np.searchsorted(ends, (np.arange(units) + 0.5) * ends[-1] / units).tolist()


def lexicon(text: Sequence[Sequence[Word]]) -> list[tuple[str, str, int, float]]:
    """Each word with a translation, their count, and its share of the word's count; the most frequent first."""
    pairs = collections.Counter(itertools.chain.from_iterable(text))
    totals = collections.Counter(word.spelling for words in text for word in words)
    return [(*word, count, round(count / totals[word.spelling], 3)) for word, count in pairs.most_common()]
