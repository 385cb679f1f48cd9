"""What validation finds out about a model that decides how it is used."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

LEAST_CONFIDENCE, TERM_UPTAKE = "least_confidence", "term_uptake"  # their names among a validation's figures
_ENOUGH_UPTAKE = 3.0  # see training/term_uptake.py
_BAD_CHRF = 50
_FEWEST_WORDS, _FEWEST_SENTENCES, _MOST_SENTENCES = 3, 30, 1000  # one reference says little about a shorter text
_MOST_WARNED = 0.75


class Calibration(NamedTuple):
    """The defaults are for a model that was never validated."""

    least_confidence: float = 0.5  # below which a translation gets a warning
    takes_up_terms: bool = False  # otherwise a glossary's terms are forced on it

    @classmethod
    def of(cls, figures: Mapping[str, Any]) -> "Calibration":
        return cls(figures.get(LEAST_CONFIDENCE, cls().least_confidence), figures.get(TERM_UPTAKE, 0) >= _ENOUGH_UPTAKE)


def telling_rows(sources: Sequence[str]) -> Sequence[int]:
    """The validation sentences that the cut is taken from; none if there are too few."""
    rows = [row for row, source in enumerate(sources) if len(source.split()) >= _FEWEST_WORDS] or range(len(sources))
    return rows[:: 1 + (len(rows) - 1) // _MOST_SENTENCES] if len(rows) >= _FEWEST_SENTENCES else []


def least_confidence(
    sources: Sequence[str], translations: Sequence[str], references: Sequence[str], confidences: Sequence[float]
) -> float:
    """Half of the bad translations fall below it. So do at least as many as are bad, so a weak model warns more."""
    import sacrebleu  # which a command that only reads the figure does not need

    if not (rows := telling_rows(sources)):
        return Calibration().least_confidence
    metric = sacrebleu.CHRF()
    is_bad = np.array([metric.sentence_score(translations[row], [references[row]]).score < _BAD_CHRF for row in rows])
    own = np.array([confidences[row] for row in rows])
    cut = np.quantile(own, min(is_bad.mean(), _MOST_WARNED))
    if is_bad.sum() >= _FEWEST_SENTENCES:
        cut = max(cut, np.median(own[is_bad]))
    return round(float(cut), 3)
