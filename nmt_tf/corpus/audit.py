"""Deciding which pairs of a corpus to train on. The audit only sets flags: the pairs stay as they were read."""

import itertools
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nmt_tf.corpus.pairs import Pairs, lengths
from nmt_tf.corpus.reading import Reading
from nmt_tf.corpus.slips import Slip, find_slips
from nmt_tf.formats import read_entries, read_text_entries
from nmt_tf.formats.entries import Entry, ReadOptions, Reason, SegmentContent

_ODD_RATIO = 3.0  # times the corpus's usual ratio
_LENGTH_SLACK = 10  # characters added to both sides, as the ratio of short texts says little
_MOST_MISALIGNED = 0.1
_SLIPS_LISTED = 20
_LONGEST_COPY = 3  # words
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_]{2,}")


class CorpusView(NamedTuple):
    """What the audit needs to know of a text policy. By default, texts are compared as they are."""

    words_of: Callable[[str], str] = str  # gives what counts when texts are compared or measured
    # For a model that never sees a span. Its files then lose their inline codes, and its held-out pairs their spans.
    drop_codes: Callable[[SegmentContent], str] | None = None
    keeps_short_copies: bool = False  # such as Description, which is rightly the same in French


AS_WRITTEN = CorpusView()


class Audit:
    """The audit of one file of any text. A pair's reason is the first that was found.

    Text in one language is audited by this class, and stands on both sides of its pairs.
    """

    UNIT = "lines"
    FLAGS = "--train, or --corpus"  # that name such text
    WANTED = "one sentence on each line"
    _SIDES: Sequence[str] = ("target",)

    @staticmethod
    def read(path: Path, options: ReadOptions) -> Iterator[Entry]:
        return read_text_entries(path, options)

    @staticmethod
    def used(entries: Iterable[Entry]) -> Iterable[Entry]:
        return (entry._replace(source=entry.target) for entry in entries)

    def __init__(self, reading: Reading, clean: bool, view: CorpusView = AS_WRITTEN) -> None:
        self.reading, self.clean, self.view = reading, clean, view
        self.words = reading.pairs.map(view.words_of)
        self.reasons = reading.reasons.copy()
        self.tolerated = np.zeros_like(self.reasons)  # what was found in the pairs that --noclean keeps
        self.slips: list[Slip] | None = None
        self.spans_disagree = 0  # how many of the kept pairs have a span on one side only; training finds that
        self._check()

    def _check(self) -> None:
        self.drop(Reason.ONLY_SPANS, (lengths(self.words.sources) == 0) | (lengths(self.words.targets) == 0))

    @property
    def is_kept(self) -> np.ndarray:
        return self.reasons == Reason.NONE

    @property
    def is_too_misaligned(self) -> bool:
        return bool(np.mean(self.reasons == Reason.MISALIGNED) > _MOST_MISALIGNED)

    def kept(self) -> Pairs:
        return self.reading.pairs.where(self.is_kept)

    def kept_words(self) -> Pairs:
        return self.words.where(self.is_kept)

    def drop(self, reason: Reason, applies: np.ndarray) -> None:
        self.reasons[self.is_kept & applies] = reason

    def flag(self, reason: Reason, applies: np.ndarray) -> None:
        """Drop these pairs, or only count them if the corpus is not to be cleaned."""
        if self.clean:
            self.drop(reason, applies)
        else:
            self.tolerated[(self.tolerated == Reason.NONE) & applies] = reason

    def among_kept(self, flags: np.ndarray) -> np.ndarray:
        """Spread `flags`, which has a value for each kept pair, over all the pairs."""
        spread = np.zeros(len(self.reasons), bool)
        spread[self.is_kept] = flags
        return spread

    def describe_slips(self) -> list[str]:
        reading = self.reading
        return [
            f"in {reading.file_of(slip.start)}, " * bool(reading.files)
            + slip.describe(*reading.side_names, int(reading.lines[slip.start]))
            for slip in self.slips or ()
        ]

    def describe_alignment(self) -> list[str]:
        """Lines for the report."""
        return []

    def dropped(self) -> Iterator[dict[str, Any]]:
        reading = self.reading
        for index in np.flatnonzero(self.reasons > Reason.HELD_OUT).tolist():
            texts = {"source": reading.pairs.sources[index], "target": reading.pairs.targets[index]}
            yield {
                "file": reading.file_of(index),
                "line": int(reading.lines[index]),
                "reason": Reason(self.reasons[index]).text,
                **{side: texts[side] for side in self._SIDES},
            }


class PairAudit(Audit):
    """The audit of parallel text, which also checks that the two sides belong together."""

    UNIT = "pairs"
    FLAGS = "--train_source and --train_target, or --train, or --corpus"
    WANTED = "sentence pairs, with text on both sides"
    _SIDES = ("source", "target")

    @staticmethod
    def read(path: Path, options: ReadOptions) -> Iterator[Entry]:
        return read_entries(path, options)

    @staticmethod
    def used(entries: Iterable[Entry]) -> Iterable[Entry]:
        return entries

    def _check(self) -> None:
        self.slips = find_slips(self.words.sources, self.words.targets)
        self.flag(Reason.MISALIGNED, _is_misaligned(self.slips or [], len(self.words)))
        super()._check()
        self.flag(Reason.COPY_OF_THE_SOURCE, self._is_untranslated())
        source_lengths, target_lengths = lengths(self.words.sources), lengths(self.words.targets)
        if (has_text := (source_lengths > 0) & (target_lengths > 0)).any():
            usual = np.median(target_lengths[has_text] / source_lengths[has_text]) ** 0.5
            ratios = (target_lengths / usual + _LENGTH_SLACK) / (source_lengths * usual + _LENGTH_SLACK)
            self.flag(Reason.ODD_LENGTH_RATIO, (ratios > _ODD_RATIO) | (ratios < 1 / _ODD_RATIO))

    def _is_untranslated(self) -> np.ndarray:
        """A model learns to copy from short copies. But a file that is mostly copies has not been translated yet."""
        is_copy = np.fromiter(itertools.starmap(operator.eq, self.words), bool)
        if self.view.keeps_short_copies and 2 * is_copy[self.is_kept].sum() <= self.is_kept.sum():
            for index in np.flatnonzero(is_copy):
                is_copy[index] = len(_WORD.findall(self.words.sources[index])) > _LONGEST_COPY
        return is_copy

    def describe_alignment(self) -> list[str]:
        if self.slips is None:
            return ["not checked, as the lengths of these sentences cannot tell"]
        slips = self.describe_slips() or ["in step throughout"]
        return slips[:_SLIPS_LISTED] + [f"{len(slips) - _SLIPS_LISTED:,} more such places"] * (
            len(slips) > _SLIPS_LISTED
        )


def _is_misaligned(slips: list[Slip], count: int) -> np.ndarray:
    """Lines that match at no shift are not flagged, as a free translation can look the same."""
    flags = np.zeros(count, bool)
    for slip, end in zip(slips, [*(slip.start for slip in slips[1:]), count], strict=False):
        flags[slip.start : end] = bool(slip.shift)
    return flags
