"""Several corpora, each with its share of an epoch, and which of their pairs come when."""

import collections
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nmt_tf.corpus.prepared import Corpus
from nmt_tf.corpus.shards import Shards
from nmt_tf.text.policy import TextPolicy

BLOCK = 4096  # pairs that stay together. They were shuffled when they were written, so only blocks need shuffling now.


class Text(NamedTuple):
    """One corpus, in one direction."""

    name: str
    raw: Shards
    seen: Shards  # its first pairs as the model sees them, each followed by its variants, or by empty lines
    chances: Sequence[float]  # for each kind of variant, that it replaces its pair
    language: str = ""  # that its sources must name in a prefix


class Stretch(NamedTuple):
    text: Text
    start: int
    stop: int


@dataclasses.dataclass(frozen=True)
class Mixture:
    texts: Sequence[Text]
    shares: Sequence[float]
    policy: TextPolicy  # for the raw pairs
    protect: str = ""  # the user's own pattern for spans
    owner: object = None  # what keeps temporary shards from being deleted

    @functools.cached_property
    def draws(self) -> list[int]:
        """The pairs that each text gives to an epoch."""
        size = sum(text.raw.size for text in self.texts)
        each = zip(self.texts, self.shares, strict=True)
        return [max(1, round(share * size)) if text.raw.size else 0 for text, share in each]

    @property
    def epoch_size(self) -> int:
        return sum(self.draws)

    def stretches(self, pool: int, pools: int, seed: int) -> list[Stretch]:
        """The pairs of a pool, where an epoch has `pools` of them, and `pool` counts through all epochs.

        Each text goes on where the pool before left it, so all its pairs come equally often.
        """
        return [
            Stretch(text, *rows)
            for number, (text, draws) in enumerate(zip(self.texts, self.draws, strict=True))
            for rows in _rows(text.raw.size, pool * draws // pools, (pool + 1) * draws // pools, (seed, number))
        ]


def within(stretches: Sequence[Stretch], first: int, end: int) -> Iterator[Stretch]:
    """The pairs from `first` up to `end`, counted through all the stretches."""
    for text, start, stop in stretches:
        if max(first, 0) < min(end, stop - start):
            yield Stretch(text, start + max(first, 0), min(start + end, stop))
        first, end = first - (stop - start), end - (stop - start)


def _rows(size: int, first: int, end: int, seed: tuple[int, ...]) -> Iterator[tuple[int, int]]:
    """Ranges of a text, for its draws from `first` up to `end`. Each pass takes its blocks in another order."""
    while first < end:
        passes, place = divmod(first, size)
        starts, ends = _blocks(size, (*seed, passes))
        block = int(np.searchsorted(ends, place, "right"))
        stop, left = min(int(starts[block]) + BLOCK, size), int(ends[block]) - place
        yield stop - left, stop - left + min(left, end - first)
        first += left


@functools.lru_cache(maxsize=64)
def _blocks(size: int, seed: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """In the order of one pass: each block's first row, and how many pairs have come by its end."""
    starts = np.random.default_rng(seed).permutation(np.arange(0, size, BLOCK))
    return starts, np.cumsum(np.minimum(BLOCK, size - starts))


def shares_of(new: Corpus, old: Corpus | None, old_share: float, temperature: float) -> list[float]:
    """For the parts of `new` and then of `old`.

    A corpus without a weight counts by its size. The directions count by their sizes to the power of 1 / `temperature`
    (Arivazhagan et al. 2019): within each corpus if there are weights, and otherwise over all of them.
    """
    weights = new.weights or (1.0,)
    groups = [(part.corpus if new.weights else 0, part.direction) for part in new.parts]
    sizes, tempered = collections.Counter[tuple[int, object]](), collections.defaultdict[int, float](float)
    for group, part in zip(groups, new.parts, strict=True):
        sizes[group] += part.shards.size
    for (corpus, _), size in sizes.items():
        tempered[corpus] += size ** (1 / temperature)
    shares = [
        weights[group[0]] / sum(weights) * sizes[group] ** (1 / temperature - 1) / tempered[group[0]] * part.shards.size
        for group, part in zip(groups, new.parts, strict=True)
    ]
    others = [old_share * part.shards.size / max(1, old.size) for part in old.parts] if old else []
    return [share * (1 - old_share) for share in shares] + others
