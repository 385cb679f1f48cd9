"""Word-for-word translation probabilities, by IBM Model 1 (Brown et al. 1993)."""

from collections.abc import Sequence

import numpy as np

_ITERATIONS = 5

Sentences = Sequence[Sequence[int]]


def model_one(sources: Sentences, targets: Sentences, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The source and target tokens that occur together, and for each such pair p(target | source)."""
    links = [
        (np.array(target, np.int64)[:, None] + np.array(source) * count).ravel()
        for source, target in zip(sources, targets, strict=True)
    ]
    entries, links_entry = np.unique(np.concatenate(links), return_inverse=True)
    source, target = np.divmod(entries, count)
    # For each target token in the text, how many source tokens it could come from.
    choices = np.repeat(list(map(len, sources)), list(map(len, targets)))
    starts, probability = np.cumsum(choices) - choices, np.ones(len(entries))
    for _ in range(_ITERATIONS):
        shares = probability[links_entry]
        shares /= np.repeat(np.add.reduceat(shares, starts), choices)
        counts = np.bincount(links_entry, shares)
        probability = counts / np.bincount(source, counts)[source]
    return source, target, probability
