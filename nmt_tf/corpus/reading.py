"""One file's pairs as they were read, and why some are left out."""

import array
import dataclasses
import enum
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nmt_tf.corpus.pairs import Pairs


class Reason(enum.IntEnum):
    """Why a pair is not trained on. `text` is what reports say."""

    NONE = 0
    NO_TEXT = enum.auto()
    HELD_OUT = enum.auto()
    ABOVE_THE_HEADER = enum.auto()
    EMPTY_SIDE = enum.auto()
    UNTRANSLATED = enum.auto()
    FUZZY = enum.auto()
    OBSOLETE = enum.auto()
    NOT_FOR_TRANSLATION = enum.auto()
    MISALIGNED = enum.auto()
    ONLY_SPANS = enum.auto()
    DUPLICATE = enum.auto()
    COPY_OF_THE_SOURCE = enum.auto()
    ODD_LENGTH_RATIO = enum.auto()
    IN_THE_VALIDATION_SET = enum.auto()
    IN_THE_TEST_SET = enum.auto()
    OVER_MAX_LENGTH = enum.auto()

    @property
    def text(self) -> str:
        return self.name.lower().replace("_", " ").replace("max length", "--max_length")

    @property
    def is_dropped(self) -> bool:
        return self > Reason.HELD_OUT


class Entry(NamedTuple):
    line: int
    source: str
    target: str
    reason: Reason = Reason.NONE


@dataclasses.dataclass(frozen=True)
class Reading:
    name: str
    side_names: tuple[str, str]
    pairs: Pairs
    lines: np.ndarray
    reasons: np.ndarray
    is_parallel: bool = True  # monolingual text stands on both sides of its pairs

    @classmethod
    def of(cls, name: str, entries: Iterable[Entry], side_names: tuple[str, str] | None = None) -> "Reading":
        pairs, lines, reasons = Pairs([], []), array.array("q"), array.array("B")
        for line, source, target, reason in entries:
            pairs.sources.append(source := _as_one_line(source))
            pairs.targets.append(target := _as_one_line(target))
            lines.append(line)
            if not (reason or (source and target)):
                reason = Reason.EMPTY_SIDE if source or target else Reason.NO_TEXT
            reasons.append(reason)
        return cls(name, side_names or ("the source", "the target"), pairs, np.array(lines), np.array(reasons))

    @classmethod
    def of_targets(cls, name: str, entries: Iterable[Entry]) -> "Reading":
        reading = cls.of(name, (entry._replace(source=entry.target) for entry in entries))
        return dataclasses.replace(reading, is_parallel=False)

    def having(self, *reasons: Reason) -> Pairs:
        return self.pairs.where(np.isin(self.reasons, reasons))


def _as_one_line(text: str) -> str:
    lines = text.splitlines()
    return text.strip() if len(lines) < 2 else " ".join(filter(None, map(str.strip, lines)))


def count_reasons(reasons: np.ndarray) -> dict[Reason, int]:
    return {Reason(code): int(count) for code, count in enumerate(np.bincount(reasons)) if count}


def list_dropped(reasons: np.ndarray) -> str:
    return ", ".join(
        f"{count:,} {reason.text}" for reason, count in count_reasons(reasons).items() if reason.is_dropped
    )
