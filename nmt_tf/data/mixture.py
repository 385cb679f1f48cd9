"""Several corpora, each with its share of an epoch."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmt_tf.corpus.pairs import Pairs, joined
from nmt_tf.text.policy import Variants


class NamedPairs(NamedTuple):
    name: str
    pairs: Pairs  # as the model sees them


class Part(NamedTuple):
    name: str
    size: int
    draws: int  # pairs that it gives to each epoch


@dataclasses.dataclass(frozen=True)
class Mixture:
    pairs: Pairs  # the pairs of all the parts, joined in order
    parts: Sequence[Part]
    variants: Sequence[Variants] = ()

    @classmethod
    def of(
        cls, new: Sequence[NamedPairs], weights: Sequence[float], old: Sequence[NamedPairs], old_share: float
    ) -> "Mixture":
        """A corpus without a weight counts by its size. The `old` corpora together get the share `old_share`."""
        corpora = [*new, *old]
        sizes = np.array([len(corpus.pairs) for corpus in corpora])
        own, others = np.array(weights or sizes[: len(new)], float), sizes[len(new) :]
        shares = np.append(own / own.sum() * (1 - old_share), others / max(1, others.sum()) * old_share)
        parts = [
            Part(corpus.name, int(size), max(1, round(share * sizes.sum())))
            for corpus, size, share in zip(corpora, sizes, shares, strict=True)
            if size
        ]
        return cls(joined(corpus.pairs for corpus in corpora), parts)

    @property
    def texts(self) -> Pairs:
        """The texts that the numbers from `draw` refer to: all the pairs, and then their variants."""
        return joined([self.pairs, *(each.pairs for each in self.variants)]) if self.variants else self.pairs

    @property
    def epoch_size(self) -> int:
        return sum(part.draws for part in self.parts)

    def draw(self, epoch: int, seed: int) -> np.ndarray:
        """The numbers of an epoch's pairs. A part goes on where the last epoch left it, so all its pairs come equally
        often.
        """
        drawn, start = [], 0
        for _, size, draws in self.parts:
            circle = np.random.default_rng([seed, start]).permutation(size)
            drawn.append(start + np.sort(circle[np.arange(epoch * draws, (epoch + 1) * draws) % size]))
            start += size
        return self._varied(np.concatenate(drawn), np.random.default_rng([seed, epoch, 1]))

    def _varied(self, drawn: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        varied, first = drawn, len(self.pairs)
        for pairs, originals, chance in self.variants:
            own = np.full(len(self.pairs), -1)
            own[originals] = first + np.arange(len(pairs))
            varied = np.where((own[drawn] >= 0) & (rng.random(len(drawn)) < chance), own[drawn], varied)
            first += len(pairs)
        return varied
