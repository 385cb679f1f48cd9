"""TensorBoard's curves: the same scores on a few training pairs and on a few validation pairs.

A glance costs far less than a validation, and decides nothing.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import tensorflow as tf

from nmt_tf.config.training import TrainingConfig
from nmt_tf.corpus.pairs import Pairs, joined
from nmt_tf.corpus.prepared import Corpus, Sets, as_one_set
from nmt_tf.data.batches import Batch
from nmt_tf.models.base import TranslationModel
from nmt_tf.scoring.figures import Figures
from nmt_tf.training.progress import Progress
from nmt_tf.training.summaries import TRAIN, VALIDATION
from nmt_tf.vocabulary.tokenizer import after_start

BATCH_TOKENS = 1024  # whose logits exist at once
_PAIRS, _POINTS, _FEWEST_STEPS = 64, 10, 4  # of each set; in a run; between two points
_FEWEST_PAIRS, _STEPS_FOR_A_PAIR = 16, 5  # with these, glances take about a twelfth of a run's time
_LARGEST_EXPONENT = 80  # keeps a perplexity within float32


def samples_of(corpus: Corpus, count: int) -> Mapping[str, Pairs]:
    """About `count` pairs of each set to glance at, by the name of their run in TensorBoard."""
    train: Sets = {}
    for part, pairs in zip(corpus.parts, corpus.sample(count), strict=True):
        if pairs:
            train[part.direction] = joined([train.get(part.direction, Pairs([], [])), pairs])
    step = math.ceil(len(corpus.valid) / count)
    valid = {way: Pairs(pairs.sources[::step], pairs.targets[::step]) for way, pairs in corpus.valid_sets.items()}
    languages = corpus.source_lang, corpus.target_lang
    return {TRAIN: as_one_set(train, *languages), VALIDATION: as_one_set(valid, *languages)}


class Losses:
    """For each token, without dropout. The loss has label smoothing, as in training, and the perplexity has none."""

    def __init__(self, model: TranslationModel, smoothing: float) -> None:
        self._model, self._smoothing, ids = model, smoothing, tf.TensorSpec([None, None], tf.int32)
        self._sums = tf.function(self._sums_of, input_signature=[ids, ids], autograph=False)

    def of(self, batches: Sequence[Batch]) -> Figures:
        if not batches:
            return {}
        surprise, spread, tokens = tf.add_n([self._sums(*batch) for batch in batches]).numpy().tolist()
        loss = ((1 - self._smoothing) * surprise + self._smoothing * spread) / tokens
        return {"loss": loss, "perplexity": math.exp(min(surprise / tokens, _LARGEST_EXPONENT))}

    def _sums_of(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """Over the real tokens: the cross-entropy with the target, that with an even spread, and their count."""
        model = self._model
        log_probs = tf.nn.log_softmax(model(model.inputs_from(source, after_start(target, model.ids))))
        each = -tf.gather(log_probs, target, batch_dims=2), -tf.reduce_mean(log_probs, 2), 1.0
        return tf.stack([tf.reduce_sum(tf.where(target != model.ids.pad, values, 0.0)) for values in each])


class GlanceSchedule:
    """A glance for each tenth of a run that has a limit. Any other run has at least ten validations by default."""

    def __init__(self, config: TrainingConfig, progress: Progress) -> None:
        self._config, self._progress = config, progress
        self.note_glance()

    def is_due(self) -> bool:
        return self._tenths() > self._last_tenths and self._progress.step >= self._last_step + _FEWEST_STEPS

    def note_glance(self) -> None:
        self._last_step, self._last_tenths = self._progress.step, self._tenths()

    @functools.cached_property
    def pairs(self) -> int:
        """How many of each sample to score, from the first glance on. A run of few steps has no time for all."""
        share, pairs = self._share_done(), _PAIRS
        while pairs > _FEWEST_PAIRS and share * pairs * _STEPS_FOR_A_PAIR > self._progress.step:
            pairs //= 2
        return pairs

    def _tenths(self) -> int:
        return int(_POINTS * self._share_done())

    def _share_done(self) -> Fraction:
        config, progress = self._config, self._progress
        limits = (progress.step, config.max_steps), (progress.seconds, 60 * config.max_minutes)
        return max((Fraction(done) / Fraction(limit) for done, limit in limits if limit), default=Fraction(0))
