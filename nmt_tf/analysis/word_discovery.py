"""Words in unsegmented text, from attention to its translation (Zanon Boito et al. 2017; Godard et al. 2018)."""

import collections
import itertools
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

_PRIOR_GAPS = 2  # average gaps added to every pool, so that a rare context is not judged by a single gap


class Word(NamedTuple):
    spelling: str
    translation: str


def characters(line: str) -> list[str]:
    """The line's characters, each with its accents. Spaces are removed here, before any model sees the text."""
    return regex.findall(r"\X", unicodedata.normalize("NFC", "".join(line.split())))


def smoothed(weights: np.ndarray, smoothing: float) -> np.ndarray:
    """[characters, words], where each row gains `smoothing` times the rows before and after it."""
    padded = np.pad(weights, [(1, 1), (0, 0)])
    return weights + smoothing * (padded[:-2] + padded[2:])


def proportional(units: int, translation: Sequence[str]) -> np.ndarray:
    """A baseline's attention for a line of `units` characters, as [characters, words].

    Each word of the translation gets a stretch of the characters in proportion to its own length.
    """
    ends = np.cumsum([len(word) for word in translation])
    return np.eye(len(ends))[np.searchsorted(ends, (np.arange(units) + 0.5) * ends[-1] / units)]


def best_word_changes(weights: np.ndarray) -> np.ndarray:
    """For each gap between characters, whether the most attended word changes there. The papers end a word there."""
    return np.diff(weights.argmax(1)) != 0


def pooled_moves(text: Sequence[Sequence[str]], attention: Sequence[np.ndarray], context: int) -> np.ndarray:
    """For each gap of the text, how far attention moves on average at the gaps between the same characters.

    Gaps are pooled by each length of context, from 1 to `context` characters on either side.
    """
    shares = (weights / np.maximum(1e-9, weights.sum(1, keepdims=True)) for weights in attention)
    moves = np.concatenate([np.abs(np.diff(rows, axis=0)).sum(1) / 2 for rows in shares])
    means = []
    for before, after in itertools.product(range(1, context + 1), repeat=2):
        numbers: dict[tuple[str, str], int] = {}
        sides = (
            ("".join(units[max(0, gap - before) : gap]), "".join(units[gap : gap + after]))
            for units in text
            for gap in range(1, len(units))
        )
        pools = np.array([numbers.setdefault(pair, len(numbers)) for pair in sides], int)
        totals = np.bincount(pools, moves) + _PRIOR_GAPS * moves.sum() / max(1, len(moves))
        means.append((totals / (np.bincount(pools) + _PRIOR_GAPS))[pools])
    return np.mean(means, 0)


def largest_moves(text: Sequence[Sequence[str]], moves: np.ndarray, words: int) -> list[np.ndarray]:
    """For each line, which gaps end a word: those with the largest `moves`.

    Enough gaps are chosen to give the whole text `words` words, or more if some moves are tied.
    """
    cuts = min(words - len(text), len(moves))
    ends = (moves > 0) & (moves >= (np.sort(moves)[-cuts] if cuts > 0 else np.inf))
    return np.split(ends, np.cumsum([len(units) - 1 for units in text])[:-1])


def cut(units: Sequence[str], translation: Sequence[str], weights: np.ndarray, ends: np.ndarray) -> list[Word]:
    """Cut a line's characters into words at `ends`, and pair each with the translation word it attends to most."""
    spans = itertools.starmap(slice, itertools.pairwise([0, *np.flatnonzero(ends) + 1, len(units)]))
    return [Word("".join(units[span]), translation[weights[span].sum(0).argmax()]) for span in spans]


def lexicon(text: Sequence[Sequence[Word]]) -> list[tuple[str, str, int, float]]:
    """Rows of word, translation, count, and that count's share of the word's count. The most frequent come first."""
    pairs = collections.Counter(itertools.chain.from_iterable(text))
    totals = collections.Counter(word.spelling for words in text for word in words)
    return [(*word, count, round(count / totals[word.spelling], 3)) for word, count in pairs.most_common()]
