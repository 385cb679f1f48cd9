"""A teacher and its student side by side."""

import time
from typing import NamedTuple

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.scoring.metrics import Scorer
from nmt_tf.translation.run_model import RunModel
from nmt_tf.translation.translator import Translator

_WARM_UP = 64  # sentences


class Standing(NamedTuple):
    model: str  # "teacher" or "student"
    bleu: float
    chrf: float
    sentences_per_second: float
    megabytes: float  # of its weights


def standing(name: str, model: RunModel, pairs: Pairs, scorer: Scorer) -> Standing:
    translator = Translator(model)
    translator.translations(pairs.sources[:_WARM_UP])
    began = time.perf_counter()
    translations = translator.translations(pairs.sources)
    speed = len(pairs) / (time.perf_counter() - began)
    size = sum(path.stat().st_size for path in model.model_files())
    return Standing(name, *scorer.bleu_and_chrf(translations, pairs.targets), speed, size / 1e6)
