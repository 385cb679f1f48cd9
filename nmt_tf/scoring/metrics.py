"""BLEU, chrF and TER, as sacrebleu computes them on raw text."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from sacrebleu.metrics import BLEU, CHRF, TER

from nmt_tf.errors import UserError

_RESAMPLES = 1000


@dataclasses.dataclass(frozen=True)
class Score:
    name: str
    value: float
    margin: float  # half the width of the 95% bootstrap interval
    signature: str

    def __str__(self) -> str:
        return f"{self.name:4} {self.value:6.2f} ± {self.margin:.2f}  {self.signature}"


class Scorer:
    def __init__(self, target_lang: str = "", lowercase: bool = False) -> None:
        language = target_lang.replace("_", "-").partition("-")[0].lower()
        try:
            self._bleu = BLEU(trg_lang=language, lowercase=lowercase, force=True)
        except RuntimeError:  # the Japanese and Korean tokenisers are extras
            raise UserError(f"BLEU for {language} needs its tokeniser: pip install 'sacrebleu[{language}]'") from None
        self._chrf = CHRF(lowercase=lowercase)
        unspaced = language in ("zh", "ja")
        self._ter = TER(normalized=unspaced, asian_support=unspaced)

    def bleu_and_chrf(self, hypotheses: Sequence[str], references: Sequence[str]) -> tuple[float, float]:
        return (
            self._bleu.corpus_score(hypotheses, [references]).score,
            self._chrf.corpus_score(hypotheses, [references]).score,
        )

    def report(self, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> list[Score]:
        """All three scores with their intervals. `references` holds one list of lines for each reference."""
        scores = []
        for name, metric in (("BLEU", self._bleu), ("chrF", self._chrf), ("TER", self._ter)):
            score = metric.corpus_score(hypotheses, references, n_bootstrap=_RESAMPLES)
            # sacrebleu has the interval only in this attribute and in formatted text.
            scores.append(Score(name, float(score.score), float(score._ci), metric.get_signature().format()))
        return scores


def as_json(scores: Sequence[Score]) -> dict[str, Any]:
    return {
        **{score.name.lower(): score.value for score in scores},
        "margins": {score.name.lower(): score.margin for score in scores},
        "signatures": {score.name.lower(): score.signature for score in scores},
    }
