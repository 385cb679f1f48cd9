"""Zipf's law in a text, and how well vocabularies of several sizes cover the text."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.vocabulary.subwords import learn_vocabulary

HELD_OUT_EVERY = 10  # lines
_PLOTTED_RANKS = 80


class SizeEffect(NamedTuple):
    """How a vocabulary of one size does on the held-out lines."""

    size: int
    coverage: float  # the share of word occurrences that are among the `size` most frequent words
    subwords: int  # how many BPE found, which may be fewer than `size`
    whole: float  # the share of word occurrences that are a single subword
    length: float  # the mean number of subwords in a line


def count_words(lines: Sequence[str]) -> collections.Counter[str]:
    return collections.Counter(word for line in lines for word in line.split())


def zipf_points(counts: collections.Counter[str]) -> list[tuple[float, float]]:
    """Rank and count, at ranks evenly spaced on a logarithmic axis."""
    ordered = sorted(counts.values(), reverse=True)
    ranks = np.unique(np.geomspace(1, len(ordered), _PLOTTED_RANKS).round().astype(int))
    return [(rank, ordered[rank - 1]) for rank in ranks.tolist()]


def size_effects(lines: Sequence[str], sizes: Sequence[int]) -> list[SizeEffect]:
    held_out = lines[HELD_OUT_EVERY - 1 :: HELD_OUT_EVERY]
    train = [line for number, line in enumerate(lines, 1) if number % HELD_OUT_EVERY]
    ranked, unseen = [word for word, _ in count_words(train).most_common()], count_words(held_out)
    counts, effects = np.array(list(unseen.values())), []
    for size in sizes:
        subwords = learn_vocabulary(Pairs(train, train), size).source.processor()
        pieces = np.array([len(cut) for cut in subwords.encode(list(unseen))])
        coverage, whole = sum(unseen[word] for word in ranked[:size]) / counts.sum(), counts[pieces == 1].sum()
        effects.append(
            SizeEffect(size, coverage, subwords.vocab_size(), whole / counts.sum(), counts @ pieces / len(held_out))
        )
    return effects
