"""One file's pairs as they were read, and why some are left out."""

import array
import bisect
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from nmt_tf.corpus.pairs import Pairs, joined
from nmt_tf.formats.entries import Entry, ReadOptions, Reason


@dataclasses.dataclass(frozen=True)
class Reading:
    name: str
    side_names: tuple[str, str]
    pairs: Pairs
    lines: np.ndarray
    reasons: np.ndarray
    files: Sequence[tuple[int, str]] = ()  # of a folder or a glob: the number of each file's first pair, and its name
    columns: Sequence[tuple[str, str]] = ()  # for each table among the files: its name, and which columns were taken

    @classmethod
    def of(cls, name: str, entries: Iterable[Entry], side_names: tuple[str, str] | None = None) -> "Reading":
        pairs, lines, reasons = Pairs([], []), array.array("q"), array.array("B")
        for line, source, target, reason in entries:
            pairs.sources.append(source := as_one_line(source))
            pairs.targets.append(target := as_one_line(target))
            lines.append(line)
            if not (reason or (source and target)):
                reason = Reason.EMPTY_SIDE if source or target else Reason.NO_TEXT
            reasons.append(reason)
        return cls(name, side_names or ("the source", "the target"), pairs, np.array(lines), np.array(reasons))

    @classmethod
    def of_file(
        cls, path: Path, read: Callable[[Path, ReadOptions], Iterable[Entry]], options: ReadOptions
    ) -> "Reading":
        told: list[str] = []
        reading = cls.of(str(path), read(path, dataclasses.replace(options, tell_columns=told.append)))
        return dataclasses.replace(reading, columns=[(str(path), description) for description in told])

    @classmethod
    def of_files(cls, name: str, readings: Sequence["Reading"]) -> "Reading":
        """The files of one folder or glob, which count as one corpus."""
        firsts = itertools.accumulate((len(reading.pairs) for reading in readings), initial=0)
        return cls(
            name,
            readings[0].side_names,
            joined(reading.pairs for reading in readings),
            np.concatenate([reading.lines for reading in readings]),
            np.concatenate([reading.reasons for reading in readings]),
            list(zip(firsts, (reading.name for reading in readings), strict=False)),
            [told for reading in readings for told in reading.columns],
        )

    def file_of(self, pair: int) -> str:
        return self.files[bisect.bisect(self.files, pair, key=lambda file: file[0]) - 1][1] if self.files else self.name

    def having(self, *reasons: Reason) -> Pairs:
        return self.pairs.where(np.isin(self.reasons, reasons))


def as_one_line(text: str) -> str:
    lines = text.splitlines()
    return text.strip() if len(lines) < 2 else " ".join(filter(None, map(str.strip, lines)))


def count_reasons(reasons: np.ndarray) -> dict[Reason, int]:
    return {Reason(code): int(count) for code, count in enumerate(np.bincount(reasons)) if count}


def list_dropped(reasons: np.ndarray) -> str:
    return ", ".join(
        f"{count:,} {reason.text}" for reason, count in count_reasons(reasons).items() if reason.is_dropped
    )
