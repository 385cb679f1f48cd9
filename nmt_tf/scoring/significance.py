"""Whether systems differ by more than the choice of test sentences explains (Koehn 2004)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sacrebleu.metrics.base import Metric
from sacrebleu.significance import PairedTest, Result

from nmt_tf.scoring.metrics import Score, resamples_for


class PairedScore(NamedTuple):
    score: Score
    p_value: float | None  # of the difference from the first system; None for the first system itself


def paired_bootstrap(
    metrics: Mapping[str, Metric], systems: Sequence[Sequence[str]], references: Sequence[str]
) -> list[dict[str, PairedScore]]:
    """For each system's translations, its result under each of sacrebleu's `metrics`."""
    named = [(str(number), translations) for number, translations in enumerate(systems)]
    signatures, columns = PairedTest(named, metrics, [references], "bs", resamples_for(len(references)))()
    rows: list[dict[str, PairedScore]] = [{} for _ in systems]
    for name, (key, signature) in zip(metrics, signatures.items(), strict=True):
        results = [result for result in columns[key] if isinstance(result, Result)]
        for row, result in zip(rows, results, strict=True):
            assert result.ci is not None  # the bootstrap always gives one
            p_value = None if result.p_value is None else float(result.p_value)
            if p_value is not None and result.score == results[0].score:
                p_value = 1.0  # sacrebleu would give equal systems its lowest p, as no resample differs by more than 0
            row[name] = PairedScore(Score(name, float(result.score), float(result.ci), signature.format()), p_value)
    return rows
