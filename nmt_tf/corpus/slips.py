"""Finding where the two sides of a corpus slip out of alignment.

The shift is how many lines further on a source line's translation is. A sentence and its translation have similar
lengths (Gale and Church 1993), so a Viterbi search finds the shift that best explains the lengths in each block of
lines. Words that usually occur together in the aligned lines then pin down the line where the shift changes.
"""

import collections
import itertools
import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nmt_tf.corpus.pairs import lengths

_NEAR = 20  # shifts of up to this many lines, beyond the difference of the line counts, are always tried
_MOST_DIFFERENCE = 100
_PEAKS = 5
_BLOCK = 32
_NEIGHBOURS = 25  # lines whose mean length is subtracted from a line's length, as a corpus may be sorted by length
_LEAST_CORRELATION, _MOST_CORRELATION = 0.55, 0.75  # the best shift of unrelated lines reaches about 0.4
_STRAY_SHARE = 0.05  # the share of true pairs whose lengths are assumed to be unrelated
_CHANGE_COST, _LOST_COST = 20.0, 0.02  # in nats: for changing the shift, and for each line that matches at no shift
_WIDE_COST = 0.15  # for each line at a wide shift, because repeated text also matches its own copy
_LEXICON_PAIRS, _MOST_WORDS = 3000, 40
_WORD = re.compile(r"[\u3040-\u9fff]|\w+")

_Evidence = Callable[[int, int], float]  # the log-odds that a source line and a target line belong together


class Slip(NamedTuple):
    """From line `start` on, source line i is translated by target line i + `shift`.

    A `shift` of None means that no nearby line translates it. `previous` is the shift before `start`.
    """

    start: int  # from 0
    shift: int | None
    previous: int | None

    def describe(self, source: str, target: str, line: int = 0) -> str:
        place = f"near line {line or self.start + 1:,}"
        if self.shift is None:
            return f"{place}, {source} and {target} stop matching"
        if self.previous is None:
            apart = f", {abs(self.shift)} apart" if self.shift else ""
            return f"{place}, {source} and {target} match again{apart}"
        shorter, longer = (source, target) if self.shift > self.previous else (target, source)
        return f"{place}, {shorter} lacks {abs(self.shift - self.previous)} line(s) of {longer}"


def find_slips(sources: list[str], targets: list[str]) -> list[Slip] | None:
    """The slips in order, or None if lengths cannot tell: the lines are too few, too alike, or match nowhere."""
    difference = len(targets) - len(sources)
    if min(len(sources), len(targets)) < 2 * _BLOCK:
        return None
    spanned = range(min(0, difference), max(0, difference) + 1) if abs(difference) <= _MOST_DIFFERENCE else [0]
    near = range(-_NEAR, _NEAR + 1)
    x, y = _standard_lengths(sources), _standard_lengths(targets)
    likely = {base + step for base in (*spanned, difference) for step in near}
    shifts = sorted(likely | _lasting_shifts(x, y), key=abs)
    correlation = np.median(np.max([_block_correlations(x, _shifted(y, shift, len(x))) for shift in shifts], 0))
    if correlation < _LEAST_CORRELATION:
        return None
    correlation = min(correlation, _MOST_CORRELATION)
    gains = [_block_sums(_length_evidence(x, _shifted(y, shift, len(x)), correlation)) for shift in shifts]
    gains = [gain if shift in likely else gain - _WIDE_COST * _BLOCK for gain, shift in zip(gains, shifts, strict=True)]
    states = [*shifts, None]
    path = [states[state] for state in _best_path(np.array([*gains, np.full_like(gains[0], -_LOST_COST * _BLOCK)]).T)]
    if set(path) == {0}:
        return []

    aligned = [
        (line, line + shift)
        for line in range(0, len(sources), max(1, len(sources) // _LEXICON_PAIRS))
        if (shift := path[line // _BLOCK]) is not None and 0 <= line + shift < len(targets)
    ]
    by_words = _word_evidence(sources, targets, aligned)

    def evidence(line: int, other: int) -> float:
        if not 0 <= other < len(targets):
            return 0.0
        return float(_length_evidence(x[line], y[other], correlation)) + by_words(line, other)

    slips: list[Slip] = []
    for block, (previous, shift) in enumerate(itertools.pairwise([0, *_bridged(path)])):
        if shift != previous:
            reach = 3 * _BLOCK + _untranslated(previous, shift)
            first = max(block * _BLOCK - reach, slips[-1].start if slips else 0)
            lines = range(first, max(first + 1, min(block * _BLOCK + reach, len(sources))))
            slips.append(Slip(_changing_line(lines, previous, shift, evidence), shift, previous))
    return slips


def _standard_lengths(texts: list[str]) -> np.ndarray:
    """Each line's log length, less its neighbours' mean, scaled to unit variance. NaN for a blank line."""
    counts = lengths(texts)
    has_text, window = counts > 0, np.ones(_NEIGHBOURS)
    logs = np.where(has_text, np.log(counts + 10.0), 0.0)
    deviations = logs - np.convolve(logs, window, "same") / np.maximum(np.convolve(has_text, window, "same"), 1)
    spread = max(0.01, math.sqrt(np.square(deviations[has_text]).sum() / max(1, has_text.sum())))
    return np.where(has_text, deviations / spread, np.nan).astype(np.float32)


def _lasting_shifts(x: np.ndarray, y: np.ndarray) -> set[int]:
    """Shifts of any size that hold for enough lines to stand out in the cross-correlation of the whole file."""
    size = 1 << (len(x) + len(y)).bit_length()
    totals = np.fft.irfft(np.fft.rfft(np.nan_to_num(x), size).conj() * np.fft.rfft(np.nan_to_num(y), size))
    peaks = [int(peak) for peak in np.argpartition(totals, -_PEAKS)[-_PEAKS:] if totals[peak] > 6 * math.sqrt(len(x))]
    return {peak if peak < len(y) else peak - size for peak in peaks}


def _shifted(values: np.ndarray, shift: int, count: int) -> np.ndarray:
    shifted = np.full(count, np.nan, np.float32)
    first = max(0, -shift)
    inside = values[first + shift : max(0, count + shift)]
    shifted[first : first + len(inside)] = inside
    return shifted


def _block_sums(values: np.ndarray) -> np.ndarray:
    return np.add.reduceat(np.where(np.isnan(values), 0, values), np.arange(0, len(values), _BLOCK))


def _block_correlations(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return _block_sums(x * y) / np.sqrt(_block_sums(x * x) * _block_sums(y * y) + 1e-6)


def _length_evidence(x: np.ndarray, y: np.ndarray, correlation: float) -> np.ndarray:
    """The log-odds that two standard normal values are correlated rather than independent."""
    rest = 1 - correlation**2
    odds = (2 * x * y - correlation * (x * x + y * y)) * (correlation / (2 * rest)) - math.log(rest) / 2
    evidence = np.log((1 - _STRAY_SHARE) * np.exp(np.minimum(odds, 3)) + _STRAY_SHARE)
    return np.where(np.isnan(evidence), 0, evidence)


def _best_path(gains: np.ndarray) -> list[int]:
    """The Viterbi path: the best state for each block. `gains` is [blocks, states], and the path starts in state 0."""
    totals = np.where(np.arange(gains.shape[1]) == 0, 0.0, -np.inf)
    leaders, stays = [], []
    for row in gains:
        leaders.append(int(totals.argmax()))
        changed = totals[leaders[-1]] - _CHANGE_COST
        stays.append(totals >= changed)
        totals = np.maximum(totals, changed) + row
    path = [int(totals.argmax())]
    for leader, stay in zip(leaders[:0:-1], stays[:0:-1], strict=True):
        path.append(path[-1] if stay[path[-1]] else leader)
    return path[::-1]


def _untranslated(before: int | None, after: int | None) -> int:
    """How many source lines have no translation where the shift changes from `before` to `after`."""
    return 0 if before is None or after is None else max(0, before - after)


def _bridged(path: list[int | None]) -> list[int | None]:
    """Smooth `path`. A few blocks near a change of shift match nothing, or match by chance, and keep the old shift."""
    runs = [(shift, len(list(blocks))) for shift, blocks in itertools.groupby(path)]
    bridged: list[int | None] = []
    for (shift, count), (following, _) in zip(runs, [*runs[1:], (None, 0)], strict=True):
        previous = bridged[-1] if bridged else 0
        unexplained = count - _untranslated(previous, following) / _BLOCK
        is_gap = following is not None and unexplained <= (3 if shift is None else 1)
        bridged += [previous if is_gap else shift] * count
    return bridged


def _word_evidence(sources: list[str], targets: list[str], aligned: Sequence[tuple[int, int]]) -> _Evidence:
    """Learn each word's usual translation from the `aligned` lines, and give a function that scores a pair.

    A source word counts for the pair if its usual translation is in the target line, and against the pair if it is not.
    """

    def words(text: str) -> set[str]:
        return set(_WORD.findall(text.lower())[:_MOST_WORDS])

    counts = [collections.Counter[str](), collections.Counter[str]()]
    together = collections.Counter[tuple[str, str]]()
    for line, other in aligned:
        sides = words(sources[line]), words(targets[other])
        together.update(itertools.product(*sides))
        for count, side in zip(counts, sides, strict=True):
            count.update(side)
    dice = {
        pair: 2 * count / (counts[0][pair[0]] + counts[1][pair[1]]) for pair, count in together.items() if count > 2
    }
    usual = dict(sorted((pair for pair in dice if dice[pair] > 0.4), key=dice.__getitem__))

    def evidence(line: int, other: int) -> float:
        total, present = 0.0, words(targets[other])
        for word in words(sources[line]) & usual.keys():
            if_pair = together[word, usual[word]] / (counts[0][word] + 1)
            by_chance = counts[1][usual[word]] / (len(aligned) + 1)
            total += math.log(if_pair / by_chance if usual[word] in present else (1 - if_pair) / (1 - by_chance))
        return total

    return evidence


def _changing_line(lines: range, before: int | None, after: int | None, evidence: _Evidence) -> int:
    """The first line for which the shift `before` no longer holds."""
    early, late = (
        np.cumsum([0.0, *(0.0 if shift is None else evidence(line, line + shift) for line in lines)])
        for shift in (before, after)
    )
    resumes = np.minimum(np.arange(len(early)) + _untranslated(before, after), len(lines))
    return lines.start + min(int(np.argmax(early - late[resumes])), len(lines) - 1)
