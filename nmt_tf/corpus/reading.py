"""One file's pairs as they were read, and why some are left out."""

import array
import dataclasses
from collections.abc import Iterable

import numpy as np

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.formats.entries import Entry, Reason


@dataclasses.dataclass(frozen=True)
class Reading:
    name: str
    side_names: tuple[str, str]
    pairs: Pairs
    lines: np.ndarray
    reasons: np.ndarray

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
