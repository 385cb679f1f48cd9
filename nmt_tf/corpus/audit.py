"""Deciding which pairs of a corpus to train on."""

import itertools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from nmt_tf.corpus.pairs import Pairs, lengths
from nmt_tf.corpus.reading import Reading, Reason
from nmt_tf.corpus.slips import Slip, find_slips

_ODD_RATIO = 3.0  # times the corpus's usual one
_LENGTH_SLACK = 10  # characters added to both sides, as the ratio of short ones says little
_MOST_MISALIGNED = 0.1


class Audit:
    """Of one corpus. A pair's reason is the first that was found."""

    def __init__(self, reading: Reading, clean: bool) -> None:
        self.reading, self.clean = reading, clean
        self.plain = reading.pairs.without_spans()
        self.reasons = reading.reasons.copy()
        self.tolerated = np.zeros_like(self.reasons)  # what was found in the pairs that --noclean keeps
        self.slips = find_slips(self.plain.sources, self.plain.targets) if reading.is_parallel else None

        source_lengths, target_lengths = lengths(self.plain.sources), lengths(self.plain.targets)
        has_text = (source_lengths > 0) & (target_lengths > 0)
        self.flag(Reason.MISALIGNED, _is_misaligned(self.slips or [], len(self.plain)))
        self.drop(Reason.ONLY_SPANS, ~has_text)
        if not reading.is_parallel:
            return
        self.flag(Reason.COPY_OF_THE_SOURCE, np.fromiter(itertools.starmap(operator.eq, self.plain), bool))
        if has_text.any():
            usual = np.median(target_lengths[has_text] / source_lengths[has_text]) ** 0.5
            ratios = (target_lengths / usual + _LENGTH_SLACK) / (source_lengths * usual + _LENGTH_SLACK)
            self.flag(Reason.ODD_LENGTH_RATIO, (ratios > _ODD_RATIO) | (ratios < 1 / _ODD_RATIO))

    @property
    def is_kept(self) -> np.ndarray:
        return self.reasons == Reason.NONE

    @property
    def is_too_misaligned(self) -> bool:
        return bool(np.mean(self.reasons == Reason.MISALIGNED) > _MOST_MISALIGNED)

    def kept(self) -> Pairs:
        return self.plain.where(self.is_kept)

    def drop(self, reason: Reason, applies: np.ndarray) -> None:
        self.reasons[self.is_kept & applies] = reason

    def flag(self, reason: Reason, applies: np.ndarray) -> None:
        """Drop these pairs, or only count them if the corpus is not to be cleaned."""
        if self.clean:
            self.drop(reason, applies)
        else:
            self.tolerated[(self.tolerated == Reason.NONE) & applies] = reason

    def among_kept(self, flags: np.ndarray) -> np.ndarray:
        """A flag for each pair, from one for each that is kept."""
        spread = np.zeros(len(self.reasons), bool)
        spread[self.is_kept] = flags
        return spread

    def describe_slips(self) -> list[str]:
        reading = self.reading
        return [slip.describe(*reading.side_names, int(reading.lines[slip.start])) for slip in self.slips or ()]

    def dropped(self) -> Iterator[dict[str, Any]]:
        reading = self.reading
        for index in np.flatnonzero(self.reasons > Reason.HELD_OUT).tolist():
            yield {
                "file": reading.name,
                "line": int(reading.lines[index]),
                "reason": Reason(self.reasons[index]).text,
                **({"source": reading.pairs.sources[index]} if reading.is_parallel else {}),
                "target": reading.pairs.targets[index],
            }


def _is_misaligned(slips: list[Slip], count: int) -> np.ndarray:
    """Lines that match at no shift stay: free translation can look the same."""
    flags = np.zeros(count, bool)
    for slip, end in zip(slips, [*(slip.start for slip in slips[1:]), count], strict=False):
        flags[slip.start : end] = bool(slip.shift)
    return flags
