"""Sentence pairs in memory."""

import dataclasses
import hashlib
import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from nmt_tf.config.defaults import CorpusSize
from nmt_tf.errors import UserError

_HELD_OUT_SHARE = 0.05
_MAX_HELD_OUT, _FEWEST_IN_A_SHARE = 1000, 200
_MEASURED = 100_000  # pairs


@dataclasses.dataclass(frozen=True)
class Pairs:
    sources: list[str]
    targets: list[str]

    @classmethod
    def of(cls, rows: Iterable[tuple[str, str]]) -> "Pairs":
        pairs = cls([], [])
        for source, target in rows:
            pairs.sources.append(source)
            pairs.targets.append(target)
        return pairs

    def __len__(self) -> int:
        return len(self.sources)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return zip(self.sources, self.targets, strict=True)

    def where(self, is_kept: np.ndarray) -> "Pairs":
        flags = is_kept.tolist()
        return Pairs(list(itertools.compress(self.sources, flags)), list(itertools.compress(self.targets, flags)))

    def has_source_in(self, sources: set[str]) -> np.ndarray:
        return np.fromiter(map(sources.__contains__, self.sources), bool, len(self))

    def shares_a_side_with(self, others: "Pairs") -> np.ndarray:
        has_target = Pairs(self.targets, self.sources).has_source_in(set(others.targets))
        return self.has_source_in(set(others.sources)) | has_target

    def map(self, change: Callable[[str], str]) -> "Pairs":
        return Pairs(list(map(change, self.sources)), list(map(change, self.targets)))

    def is_first(self) -> np.ndarray:
        """For each pair, whether no equal one is before it."""
        flags = np.zeros(len(self), bool)
        flags[np.unique(_keys(self), return_index=True)[1]] = True
        return flags


def joined(parts: Iterable[Pairs]) -> Pairs:
    whole = Pairs([], [])
    for pairs in parts:
        whole.sources.extend(pairs.sources)
        whole.targets.extend(pairs.targets)
    return whole


def lengths(texts: list[str]) -> np.ndarray:
    return np.fromiter(map(len, texts), np.int32, len(texts))


def measure(pairs: Pairs, count: int, words_of: Callable[[str], str]) -> CorpusSize:
    """Of a corpus of `count` pairs, judged from the words of these."""
    step = 1 + len(pairs) // _MEASURED
    sample = "".join(map(words_of, pairs.sources[::step] + pairs.targets[::step]))
    return CorpusSize(count, step * len(sample.encode()) * count // len(pairs), len(set(sample)))


def held_out_count(sources: int, sets: int = 1) -> int:
    """For a corpus with so many distinct `sources`. The `sets` of several directions share the usual size."""
    if sources < 2:
        raise too_few_to_hold_out()
    return max(1, min(max(_MAX_HELD_OUT // sets, _FEWEST_IN_A_SHARE), int(sources * _HELD_OUT_SHARE)))


def too_few_to_hold_out() -> UserError:
    return UserError("the corpus has too few distinct sentences to hold any out", "add more, or give a validation set")


def choose_held_out(pairs: Pairs) -> Pairs:
    """Pairs whose target has no other source, chosen by hash and so by no seed or order."""
    distinct = pairs.where(pairs.is_first())
    _, groups, sizes = np.unique(_keys(distinct.targets), return_inverse=True, return_counts=True)
    candidates, sources = distinct.where(sizes[groups] == 1), len(np.unique(_keys(distinct.sources)))
    if not candidates:
        raise too_few_to_hold_out()
    count = held_out_count(sources)
    held = heapq.nsmallest(count, set(candidates.sources), key=lambda source: hashlib.sha256(source.encode()).digest())
    targets = dict(sorted(candidates.where(candidates.has_source_in(set(held)))))
    return Pairs(held, [targets[source] for source in held])


def hold_out(pairs: Pairs) -> tuple[Pairs, Pairs]:
    """Training and validation pairs with no sentence in common."""
    held = choose_held_out(pairs)
    return pairs.where(~pairs.has_source_in(set(held.sources))), held


def _keys(items: Iterable[object]) -> np.ndarray:
    """A tenth of a set's memory. Among ten million items, two share a key once in 400,000 runs."""
    return np.fromiter(map(hash, items), np.int64)
