"""Word-for-word translation probabilities, by IBM Model 1 (Brown et al. 1993)."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_ITERATIONS = 5

Sentences = Sequence[Sequence[int]]


class Translations(NamedTuple):
    """The source and target tokens that occur together, and for each such pair p(target | source)."""

    source: np.ndarray
    target: np.ndarray
    probability: np.ndarray
    in_the_text: np.ndarray  # the probabilities as each sentence's [target, source] table, flat and one after another


def model_one(sources: Sentences, targets: Sentences, count: int) -> Translations:
    """The tokens are numbers below `count`."""
    # For each target token in the text, how many source tokens it could come from, and where the first of those is.
    source_lengths, target_lengths = (np.array(list(map(len, side))) for side in (sources, targets))
    choices = np.repeat(source_lengths, target_lengths)
    firsts, starts = np.repeat(np.cumsum(source_lengths) - source_lengths, target_lengths), np.cumsum(choices) - choices
    source, target = (np.fromiter(itertools.chain.from_iterable(side), np.int64) for side in (sources, targets))
    links = source[np.arange(choices.sum()) + np.repeat(firsts - starts, choices)] * count + np.repeat(target, choices)
    entries, links_entry = np.unique(links, return_inverse=True)
    source, target = np.divmod(entries, count)
    probability = np.ones(len(entries))
    for _ in range(_ITERATIONS):
        shares = probability[links_entry]
        shares /= np.repeat(np.add.reduceat(shares, starts), choices)
        counts = np.bincount(links_entry, shares)
        probability = counts / np.bincount(source, counts)[source]
    return Translations(source, target, probability, probability[links_entry])
