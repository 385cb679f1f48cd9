"""How well discovered words match the true ones (Goldwater et al. 2009)."""

import itertools
import unicodedata
from collections.abc import Callable, Sequence, Set
from typing import NamedTuple

Words = Sequence[str]


class FScore(NamedTuple):
    precision: float
    recall: float
    f: float


def score_segmentation(found: Sequence[Words], gold: Sequence[Words]) -> dict[str, FScore]:
    """Scores in percent. An utterance's two ends do not count as boundaries, as every system gets them right."""
    found, gold = ([[unicodedata.normalize("NFD", word) for word in line] for line in text] for text in (found, gold))
    units: dict[str, Callable[[Sequence[Words]], Set[object]]] = {
        "boundaries": lambda text: {(line, start) for line, start, _ in _tokens(text) if start},
        "tokens": _tokens,
        "types": lambda text: set(itertools.chain.from_iterable(text)),
    }
    return {name: _f_score(of(found), of(gold)) for name, of in units.items()}


def _tokens(text: Sequence[Words]) -> set[tuple[int, int, int]]:
    return {
        (line, start, end)
        for line, words in enumerate(text)
        for start, end in itertools.pairwise([0, *itertools.accumulate(map(len, words))])
    }


def _f_score(found: Set[object], gold: Set[object]) -> FScore:
    hits = 100 * len(found & gold)
    return FScore(hits / max(1, len(found)), hits / max(1, len(gold)), 2 * hits / max(1, len(found) + len(gold)))
