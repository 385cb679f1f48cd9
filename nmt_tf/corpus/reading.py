"""Some pairs of a corpus as they were read, and why the file itself rules some out."""

import array
import dataclasses
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from nmt_tf.corpus.pairs import Pairs, joined
from nmt_tf.formats.entries import Entry, Reason


@dataclasses.dataclass(frozen=True)
class Reading:
    pairs: Pairs
    files: np.ndarray  # for each pair, the number of its file among those of its corpus
    lines: np.ndarray
    reasons: np.ndarray

    @classmethod
    def of(cls, entries: Iterable[Entry], file: int = 0) -> "Reading":
        pairs, lines, reasons = Pairs([], []), array.array("q"), array.array("B")
        for line, source, target, reason in entries:
            pairs.sources.append(source := as_one_line(source))
            pairs.targets.append(target := as_one_line(target))
            lines.append(line)
            if not (reason or (source and target)):
                reason = Reason.EMPTY_SIDE if source or target else Reason.NO_TEXT
            reasons.append(reason)
        return cls(pairs, np.full(len(pairs), file, np.int32), np.array(lines), np.array(reasons))

    @classmethod
    def joined(cls, readings: Sequence["Reading"]) -> "Reading":
        readings = [cls.of(()), *readings]
        columns = zip(*((reading.files, reading.lines, reading.reasons) for reading in readings), strict=True)
        return cls(joined(reading.pairs for reading in readings), *map(np.concatenate, columns))

    def having(self, *reasons: Reason) -> Pairs:
        return self.pairs.where(np.isin(self.reasons, reasons))


def as_one_line(text: str) -> str:
    lines = text.splitlines()
    return text.strip() if len(lines) < 2 else " ".join(filter(None, map(str.strip, lines)))


def count_reasons(reasons: np.ndarray) -> dict[Reason, int]:
    return {Reason(code): int(count) for code, count in enumerate(np.bincount(reasons)) if count}


def list_dropped(counts: Mapping[Reason, int]) -> str:
    return ", ".join(f"{count:,} {reason.text}" for reason, count in sorted(counts.items()) if reason.is_dropped)
