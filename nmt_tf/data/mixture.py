"""Several corpora, each with its share of an epoch."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmt_tf.corpus.audit import Audit
from nmt_tf.corpus.pairs import Pairs, joined


class Part(NamedTuple):
    name: str
    size: int
    draws: int  # pairs that it gives to each epoch


@dataclasses.dataclass(frozen=True)
class Mixture:
    pairs: Pairs  # those of each part in turn
    parts: Sequence[Part]

    @classmethod
    def of(cls, new: Sequence[Audit], weights: Sequence[float], old: Sequence[Audit], old_share: float) -> "Mixture":
        """Corpora without weights count by their sizes. The `old` ones together get `old_share`."""
        audits = [*new, *old]
        sizes = np.array([audit.is_kept.sum() for audit in audits])
        own, others = np.array(weights or sizes[: len(new)], float), sizes[len(new) :]
        shares = np.append(own / own.sum() * (1 - old_share), others / max(1, others.sum()) * old_share)
        parts = [
            Part(audit.reading.name, int(size), max(1, round(share * sizes.sum())))
            for audit, size, share in zip(audits, sizes, shares, strict=True)
            if size
        ]
        return cls(joined(audit.kept() for audit in audits), parts)

    @property
    def epoch_size(self) -> int:
        return sum(part.draws for part in self.parts)

    def draw(self, epoch: int, seed: int) -> np.ndarray:
        """The numbers of an epoch's pairs. Each part is gone through in a circle, so its pairs come equally often."""
        drawn, start = [], 0
        for _, size, draws in self.parts:
            circle = np.random.default_rng([seed, start]).permutation(size)
            drawn.append(start + np.sort(circle[np.arange(epoch * draws, (epoch + 1) * draws) % size]))
            start += size
        return np.concatenate(drawn)
