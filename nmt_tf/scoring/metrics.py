"""BLEU, chrF and TER, as sacrebleu computes them on raw text."""

import dataclasses
import itertools
import logging
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.metrics.base import Metric

from nmt_tf.errors import UserError
from nmt_tf.formats.languages import primary_code

_log = logging.getLogger(__name__)
_MOST_RESAMPLES, _FEWEST_RESAMPLES = 1000, 100
_MOST_DRAWS = 10**7  # sentences in all resamples, which sacrebleu holds at once
_BY_CHARACTERS = ("th", "lo", "km", "my")  # no spaces between words, and no tokeniser in sacrebleu
TER_MAX_WORDS = 500  # in a line; TER's time grows faster than the square of this


@dataclasses.dataclass(frozen=True)
class Score:
    name: str
    value: float
    margin: float  # half the width of the 95% bootstrap interval
    signature: str

    def __str__(self) -> str:
        return f"{self.name:4} {self.value:6.2f} ± {self.margin:.2f}  {self.signature}"


class Scores(dict[str, Any]):
    """Scores by name, as `evaluate --json` prints them. `str` gives them as lines for a person to read."""

    def __init__(self, values: Mapping[str, Any] | None = None, text: str = "") -> None:
        super().__init__(values or {})
        self._text = text

    def __str__(self) -> str:
        return self._text

    def extended(self, values: Mapping[str, Any], text: str = "") -> "Scores":
        return Scores({**self, **values}, "\n".join(filter(None, (self._text, text))))


class _InPlainFloats(Metric):
    """A resample's score is a float32, unless it is a bound such as 0, and sacrebleu cannot average the two types."""

    def _compute_score_from_stats(self, stats: Any) -> Any:
        score = super()._compute_score_from_stats(stats)  # type: ignore[safe-super]
        score.score = float(score.score)
        return score


class _Chrf(_InPlainFloats, CHRF):
    pass


class _Ter(_InPlainFloats, TER):
    pass


class Scorer:
    def __init__(self, target_lang: str = "", lowercase: bool = False, tokenize: str = "auto") -> None:
        """`tokenize` names one of sacrebleu's tokenisers for BLEU. With "auto", the language decides."""
        language, self._options = primary_code(target_lang), (lowercase, tokenize)
        tokenizer = tokenize if tokenize != "auto" else "char" if language in _BY_CHARACTERS else None
        try:
            self._bleu = BLEU(trg_lang=language, tokenize=tokenizer, lowercase=lowercase, force=True)
        except RuntimeError:  # the Japanese and Korean tokenisers are extras
            language = tokenizer[:2] if tokenizer else language
            raise UserError(
                f"BLEU for {language} needs its tokeniser", f"run: pip install 'sacrebleu[{language}]'"
            ) from None
        self._chrf = _Chrf(lowercase=lowercase)
        unspaced = language in ("zh", "ja")
        self._ter = _Ter(normalized=unspaced, asian_support=unspaced)

    def for_language(self, target_lang: str) -> "Scorer":
        return Scorer(target_lang, *self._options)

    @property
    def quick_metrics(self) -> dict[str, Any]:
        return {"BLEU": self._bleu, "chrF": self._chrf}

    def sentence_chrf(self, hypothesis: str, reference: str) -> float:
        return self._chrf.sentence_score(hypothesis, [reference]).score

    def bleu_and_chrf(self, hypotheses: Sequence[str], references: Sequence[str]) -> tuple[float, float]:
        return (
            self._bleu.corpus_score(hypotheses, [references]).score,
            self._chrf.corpus_score(hypotheses, [references]).score,
        )

    def report(self, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> Scores:
        """The scores with their intervals. `references` holds one list of lines for each reference."""
        metrics = self.quick_metrics | {"TER": self._ter}
        lines = itertools.chain(hypotheses, *references)
        if any(len(self._ter.tokenizer(line).split()) > TER_MAX_WORDS for line in lines):
            del metrics["TER"]
            _log.warning("TER is left out, as a line has over %d words.", TER_MAX_WORDS)
        _warn_of_unicode_forms(hypotheses, list(itertools.chain(*references)))
        scores = []
        for name, metric in metrics.items():
            score = metric.corpus_score(hypotheses, references, n_bootstrap=resamples_for(len(hypotheses)))
            # sacrebleu has the interval only in this attribute and in formatted text.
            scores.append(Score(name, float(score.score), float(score._ci), metric.get_signature().format()))
        return _by_name(scores, len(hypotheses))


def _warn_of_unicode_forms(hypotheses: Sequence[str], references: Sequence[str]) -> None:
    """To sacrebleu, é as one character and é as e with a combining accent are different letters."""
    ours, theirs = ({word for line in side for word in line.split()} for side in (hypotheses, references))
    composed = {unicodedata.normalize("NFC", word) for word in theirs}
    if missed := sorted(word for word in ours - theirs if unicodedata.normalize("NFC", word) in composed):
        _log.warning(
            f"The scores are too low: {len(missed):,} word(s), such as {missed[0]}, differ from the references only in "
            "Unicode form (composed or decomposed accents). Convert both sides to NFC."
        )


def resamples_for(sentences: int) -> int:
    return max(_FEWEST_RESAMPLES, min(_MOST_RESAMPLES, _MOST_DRAWS // sentences))


def _by_name(scores: Sequence[Score], sentences: int) -> Scores:
    values = {
        **dict.fromkeys(("bleu", "chrf", "ter")),
        **{score.name.lower(): score.value for score in scores},
        "margins": {score.name.lower(): score.margin for score in scores},
        "signatures": {score.name.lower(): score.signature for score in scores},
        "sentences": sentences,
    }
    return Scores(values, "\n".join(map(str, scores)))
