"""Reasons to think that texts translate each other: their lengths, their words, and an encoder's vectors.

Each is an `Evidence` for the search.
"""

import collections
import itertools
from collections.abc import Sequence

import numpy as np

from nmt_tf.corpus.aligning.search import MOST, Evidence, spans, window
from nmt_tf.corpus.aligning.side import Side

_SLACK = 5  # characters added to a length, as the ratio of short texts says little
_SPREAD, _SPREAD_OF_A_CHARACTER = 0.01, 2.0  # parts of the variance of a true pair's log ratio of lengths
_TAIL = 4  # degrees of freedom of that ratio's Student distribution, as some translations are free
_FIRM = 1000  # characters, below which a text's own statistics are not trusted
_LENGTHS_WEIGHT = 1.0
_WORDS_WEIGHT = 0.5
_VECTORS_WEIGHT, _USUAL_COSINE = 12.0, 0.35
# How often a word is found unchanged in a translation, if the other side has it anywhere.
_KEPT_MARK, _KEPT_WORD, _KEPT_SHORT_WORD = 0.7, 0.6, 0.2
_LEXICON_PAIRS, _MOST_WORDS = 3000, 50
_LEAST_TOGETHER, _LEAST_DICE = 3, 0.25

Known = Sequence[tuple[int, int]]  # the numbers of sources and targets that an earlier search linked one to one


def by_lengths(source: Side, target: Side, known: Known) -> Evidence:
    """A translation's length follows its source's, where an unrelated text's follows only its document's."""
    ratio = _length_ratio(source, target, known)
    lengths = source.lengths * ratio**0.5, target.lengths / ratio**0.5
    logs = np.log(np.concatenate(lengths) + _SLACK)
    counts = np.arange(1, MOST + 1, dtype=np.float32)[:, None]
    variances = np.float32((logs.var() * len(logs) + 5) / (len(logs) + 5)) / counts
    means = logs.mean() + np.log(counts) + (variances[0] - variances) / 2  # of a sum of log-normal lengths

    def measured(own: np.ndarray, places: range) -> tuple[np.ndarray, np.ndarray]:
        """The spans' log lengths, and the log-density of those by chance."""
        logs = np.log(spans(own[window(places)]) + _SLACK)
        return logs, _log_density(logs - means, variances)

    def evidence(rows: range, columns: range) -> np.ndarray:
        x, x_by_chance = (each[:, None, :, None] for each in measured(lengths[0], rows))
        y, y_by_chance = (each[None, :, None, :] for each in measured(lengths[1], columns))
        variance = _SPREAD + 2 * _SPREAD_OF_A_CHARACTER / (np.exp(x) + np.exp(y))
        return _LENGTHS_WEIGHT * (_log_density(x - y, variance) - (x_by_chance + y_by_chance) / 2)

    return evidence


def _log_density(deviation: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Of Student's distribution, but for a constant."""
    return -(_TAIL + 1) / 2 * np.log1p(deviation**2 / (_TAIL * variance)) - np.log(variance) / 2


def _length_ratio(source: Side, target: Side, known: Known) -> float:
    if known:
        sources, targets = np.array(known).T
        return float((target.lengths[targets].sum() + _FIRM) / (source.lengths[sources].sum() + _FIRM))
    fewer, more = sorted((len(source), len(target)))
    # Where one side has many more texts, it probably has a part that the other lacks.
    totals = [side.lengths.mean() * fewer if more > 1.3 * fewer else side.lengths.sum() for side in (source, target)]
    return float((totals[1] + _FIRM) / (totals[0] + _FIRM))


def by_words(source: Side, target: Side, known: Known) -> Evidence:
    """A word's counterpart is its usual translation in the `known` pairs, or else the same word (Moore 2002)."""
    forward, backward = _Expected(source, target, known), _Expected(target, source, [pair[::-1] for pair in known])

    def evidence(rows: range, columns: range) -> np.ndarray:
        there, back = forward.odds(rows, columns), backward.odds(columns, rows)
        return _WORDS_WEIGHT * (there.transpose(0, 2, 1, 3) + back.transpose(2, 0, 3, 1))

    return evidence


class _Expected:
    """The words that each text of one side leads us to expect in its translation, on the other side."""

    def __init__(self, own: Side, other: Side, known: Known) -> None:
        counts, other_counts = (collections.Counter(itertools.chain(*side.words)) for side in (own, other))
        expected = {word: (word, _kept_share(word, count, other_counts[word])) for word, count in counts.items()}
        expected |= _usual_translations(own, other, known)
        expected = {word: found for word, found in expected.items() if found[1]}
        numbers = {word: number for number, word in enumerate(expected)}
        answered = collections.defaultdict[str, list[int]](list)
        for word, (counterpart, _) in expected.items():
            answered[counterpart].append(numbers[word])
        self._asks = [[numbers[word] for word in words if word in numbers] for words in own.words]
        self._answers = [[number for word in words for number in answered.get(word, ())] for words in other.words]
        self._shares = np.array([share for _, share in expected.values()], np.float32)
        found = np.array([other_counts[counterpart] for counterpart, _ in expected.values()], np.float32)
        self._rates, self._lengths = found / (other.lengths.sum() + _FIRM), other.lengths

    def odds(self, places: range, other_places: range) -> np.ndarray:
        """[MOST, places, MOST, other places]. A counterpart counts the more, the less likely it is there by chance."""
        texts, other_texts = window(places), window(other_places)
        words = np.unique(np.fromiter(itertools.chain(*(self._asks[text] for text in texts)), int))
        is_answered = spans(_table(self._answers, other_texts, words))
        size, place, word = np.nonzero(is_answered)
        shares, lengths = self._shares[words], spans(self._lengths[other_texts]) + _SLACK
        chance = -np.expm1(-self._rates[words[word]] * lengths[size, place])
        gains = np.tile(np.log1p(-shares), (*is_answered.shape[:2], 1))
        gains[size, place, word] = np.log1p(shares[word] * (1 / chance - 1))
        totals = _table(self._asks, texts, words).astype(np.float32) @ gains.reshape(lengths.size, len(words)).T
        return spans(totals.reshape(len(texts), *lengths.shape))


def _table(lists: Sequence[list[int]], texts: np.ndarray, words: np.ndarray) -> np.ndarray:
    """[texts, words]: whether a text's list has the word. `words` is sorted."""
    chosen = [lists[text] for text in texts]
    rows = np.repeat(np.arange(len(texts)), [len(each) for each in chosen])
    listed = np.fromiter(itertools.chain(*chosen), int)
    table, is_wanted = np.zeros((len(texts), len(words)), bool), np.isin(listed, words)
    table[rows[is_wanted], np.searchsorted(words, listed[is_wanted])] = True
    return table


def _kept_share(word: str, count: int, other_count: int) -> float:
    if word[-1].isdigit():  # a number or a tag, which is missed even if the other side has it nowhere
        return _KEPT_MARK
    return (_KEPT_SHORT_WORD if word.isalpha() and len(word) < 4 else _KEPT_WORD) * min(1, other_count / count)


def _usual_translations(own: Side, other: Side, known: Known) -> dict[str, tuple[str, float]]:
    """For each word that has one: its usual translation, and the share of its pairs which have that."""
    pairs = [(own.words[one], other.words[two]) for one, two in known[:: 1 + len(known) // _LEXICON_PAIRS]]
    pairs = [pair for pair in pairs if max(map(len, pair)) <= _MOST_WORDS]
    counts, other_counts = (collections.Counter(word for pair in pairs for word in pair[side]) for side in (0, 1))
    beside = collections.defaultdict[str, list[str]](list)
    for words, other_words in pairs:
        frequent = [word for word in other_words if other_counts[word] >= _LEAST_TOGETHER]
        for word in words:
            if counts[word] >= _LEAST_TOGETHER:
                beside[word] += frequent
    usual = {}
    for word, others in beside.items():
        candidates = (
            (2 * together / (counts[word] + other_counts[each]), each == word, each, together)
            for each, together in collections.Counter(others).items()
            if together >= _LEAST_TOGETHER
        )
        dice, _, best, together = max(candidates, default=(0.0, False, "", 0))
        if dice >= _LEAST_DICE:
            usual[word] = best, (together - 1) / (counts[word] + 1)
    return usual


def by_vectors(source: np.ndarray, target: np.ndarray) -> Evidence:
    """The cosine of the sums of each side's vectors."""

    def directions(vectors: np.ndarray, places: range) -> np.ndarray:
        sums = spans(vectors[window(places)]).reshape(-1, vectors.shape[1])
        return sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9)

    def evidence(rows: range, columns: range) -> np.ndarray:
        cosines = directions(source, rows) @ directions(target, columns).T
        by_shape = cosines.reshape(MOST, len(rows), MOST, len(columns)).transpose(0, 2, 1, 3)
        return _VECTORS_WEIGHT * (by_shape - _USUAL_COSINE)

    return evidence
