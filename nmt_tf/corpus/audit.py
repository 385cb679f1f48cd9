"""What the audit measures in one block of a corpus. `ledger.py` judges the pairs of all blocks by these measures."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nmt_tf.corpus.filters import Filters
from nmt_tf.corpus.pairs import Pairs, lengths
from nmt_tf.corpus.slips import Slip, find_slips
from nmt_tf.formats import read_entries, read_text_entries
from nmt_tf.formats.entries import Entry, ReadOptions
from nmt_tf.formats.inline_codes import Fragment

_LONGEST_COPY = 3  # words
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_]{2,}")


class CorpusView(NamedTuple):
    """What the audit needs to know of a text policy. By default, texts are compared as they are."""

    words_of: Callable[[str], str] = str  # gives what counts when texts are compared or measured
    # For a model that never sees a span. Its files then lose their inline codes, and its held-out pairs their spans.
    drop_codes: Callable[[Fragment], str] | None = None
    keeps_short_copies: bool = False  # such as Description, which is rightly the same in French
    # The checksum leaves out a held-out set's spans, which earlier runs of this policy stored without them.
    hashes_held_out_words: bool = False


AS_WRITTEN = CorpusView()


class Measures(NamedTuple):
    """Of each pair's words, as a `CorpusView` gives them."""

    source_key: np.ndarray
    target_key: np.ndarray
    source_length: np.ndarray
    target_length: np.ndarray
    is_long_copy: np.ndarray
    is_misaligned: np.ndarray
    filtered: np.ndarray  # the `Reason` that a filter gives


class Audit:
    """How any text is read and measured. Text in one language has this class, and stands on both sides of its pairs."""

    UNIT = "lines"
    FLAGS = "--train, or --corpus"  # that name such text
    WANTED = "one sentence on each line"
    SIDES: Sequence[str] = ("target",)

    @staticmethod
    def read(path: Path, options: ReadOptions) -> Iterator[Entry]:
        return read_text_entries(path, options)

    @staticmethod
    def used(entries: Iterable[Entry]) -> Iterable[Entry]:
        return (entry._replace(source=entry.target) for entry in entries)

    @staticmethod
    def slips(words: Pairs) -> list[Slip] | None:
        return None

    @classmethod
    def measure(cls, pairs: Pairs, view: CorpusView, filters: Filters) -> tuple[Measures, list[Slip] | None]:
        words = pairs.map(view.words_of)
        sources, targets, slips = keys(words.sources), keys(words.targets), cls.slips(words)
        is_long_copy = sources == targets
        for index in np.flatnonzero(is_long_copy):
            is_long_copy[index] = len(_WORD.findall(words.sources[index])) > _LONGEST_COPY
        sizes = lengths(words.sources), lengths(words.targets)
        flags = is_long_copy, misaligned(slips or [], len(words)), filters.reasons(words, cls.SIDES)
        return Measures(sources, targets, *sizes, *flags), slips


class PairAudit(Audit):
    """For parallel text, whose two sides must also belong together."""

    UNIT = "pairs"
    FLAGS = "--train_source and --train_target, or --train, or --corpus"
    WANTED = "sentence pairs, with text on both sides"
    SIDES = ("source", "target")

    @staticmethod
    def read(path: Path, options: ReadOptions) -> Iterator[Entry]:
        return read_entries(path, options)

    @staticmethod
    def used(entries: Iterable[Entry]) -> Iterable[Entry]:
        return entries

    @staticmethod
    def slips(words: Pairs) -> list[Slip] | None:
        return find_slips(words.sources, words.targets)


def keys(texts: Iterable[str]) -> np.ndarray:
    """The start of each text's SHA-256, by whose order the validation set is chosen."""
    digests = b"".join([hashlib.sha256(text.encode()).digest()[:8] for text in texts])
    return np.frombuffer(digests, ">u8").astype(np.uint64)


def misaligned(slips: Sequence[Slip], count: int) -> np.ndarray:
    """Lines that match at no shift are not flagged, as a free translation can look the same."""
    flags = np.zeros(count, bool)
    for slip, end in zip(slips, [*(slip.start for slip in slips[1:]), count], strict=False):
        flags[slip.start : end] = bool(slip.shift)
    return flags
