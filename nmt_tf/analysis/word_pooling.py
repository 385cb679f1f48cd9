"""Sharpening each pair's attention, by how much attention the same two words get in all the pairs."""

import itertools
from collections.abc import Sequence

import numpy as np

_ROUNDS = 4
_FLOOR = 1e-3  # so that the other pairs can overrule attention that misses a word altogether


def pooled(attention: Sequence[np.ndarray], writes: Sequence[str], reads: Sequence[str]) -> list[np.ndarray]:
    """Give each pair's sharpened attention, in the same shape as in `attention`.

    `writes` has the lines that the model writes, and `reads` the lines that it reads. A pair's attention is
    [written words, read words]. It serves as the prior of the word-for-word model of Brown et al. 1993, whose
    translation table is learned by EM. The result is that model's posterior.
    """
    (written, _), (read, read_types) = _numbered(writes), _numbered(reads)
    keys = [(rows[:, None] * read_types + columns).ravel() for rows, columns in zip(written, read, strict=True)]
    entries, entry_of_cell = np.unique(np.concatenate(keys), return_inverse=True)
    read_of_entry = entries % max(1, read_types)
    widths = np.concatenate([np.full(*weights.shape) for weights in attention])
    row_of_cell = np.repeat(np.arange(len(widths)), widths)
    prior = np.concatenate([weights.ravel() for weights in attention]) + _FLOOR
    posterior = _shares(prior, row_of_cell)
    for _ in range(_ROUNDS):
        table = _shares(np.bincount(entry_of_cell, posterior), read_of_entry)
        posterior = _shares(prior * table[entry_of_cell], row_of_cell)
    bounds = itertools.pairwise([0, *itertools.accumulate(weights.size for weights in attention)])
    return [posterior[slice(*cells)].reshape(weights.shape) for cells, weights in zip(bounds, attention, strict=True)]


def _numbered(lines: Sequence[str]) -> tuple[list[np.ndarray], int]:
    numbers: dict[str, int] = {}
    words = (line.casefold().split() for line in lines)
    return [np.array([numbers.setdefault(word, len(numbers)) for word in own], np.int64) for own in words], len(numbers)


def _shares(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return values / np.bincount(groups, values)[groups]
