"""Scoring the model during training, on raw text and by the path that every translation takes."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping
from typing import Protocol

from nmt_tf.config.run import RunConfig
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data.held_out import batches_of
from nmt_tf.graph.attention_maps import AttentionMaps
from nmt_tf.graph.built_in import BuiltIn
from nmt_tf.models.base import TranslationModel
from nmt_tf.runs.folder import RunFolder
from nmt_tf.scoring.calibration import LEAST_CONFIDENCE, TERM_UPTAKE, least_confidence, telling_rows
from nmt_tf.scoring.figures import Figures
from nmt_tf.text.policy import load_policy
from nmt_tf.text.reader import Reader
from nmt_tf.training import glances
from nmt_tf.training.judging import Example, quick_scores, scorer_for, translations_and_confidences
from nmt_tf.training.summaries import Summaries
from nmt_tf.training.term_uptake import TermUptake
from nmt_tf.translation.run_model import RunModel
from nmt_tf.translation.translator import Translator
from nmt_tf.vocabulary.subwords import Vocabulary


class Validator(Protocol):
    """What a `Trainer` is given to judge its model by."""

    def measure(self) -> Figures:
        """The task's metrics, for the model's present weights."""

    def calibrate(self) -> Figures:
        """Those figures that differ with the search which the export will use."""

    def glance(self, count: int) -> Mapping[str, Figures]:
        """Figures of `count` pairs of each set, by the name of their run in TensorBoard."""

    def show(self, summaries: Summaries, step: int) -> None:
        """Give TensorBoard some of what the model wrote when it was last measured."""


class TextValidator:
    """Greedy search, without any memory, glossary or shortlist, so that the scores are the weights' own."""

    def __init__(
        self,
        run: RunFolder,
        config: RunConfig,
        pairs: Pairs,
        model: TranslationModel,
        samples: Callable[[int], Mapping[str, Pairs]] = lambda _: {},
    ) -> None:
        """The run's vocabulary and policy must have been saved. `samples` gives so many pairs to glance at."""
        self._samples, self._losses = functools.cache(samples), glances.Losses(model, config.training.label_smoothing)
        self._run, self._config, self._pairs, self._model = run, config, pairs, model
        search = dataclasses.replace(config.search, beam_size=1)
        self._translator, self._scorer = Translator(RunModel([run], search, BuiltIn(), model)), scorer_for(config)
        self._examples: list[Example] = []

    def measure(self) -> Figures:
        figures, self._examples = quick_scores(self._translator, self._pairs, self._scorer)
        if self._uptake:
            figures[TERM_UPTAKE] = self._uptake.measure(self._model)
        return figures

    def calibrate(self) -> Figures:
        """Beam search finds likelier translations than greedy search does, so it needs a higher cut for warnings."""
        config, rows = self._config, telling_rows(self._pairs.sources)
        if config.task != TRANSLATION or config.search.beam_size == 1 or not rows:
            return {}
        sources, references = ([side[row] for row in rows] for side in (self._pairs.sources, self._pairs.targets))
        translator = Translator(RunModel([self._run], config.search, BuiltIn(), self._model))
        translations, confidences = translations_and_confidences(translator, sources)
        return {LEAST_CONFIDENCE: least_confidence(sources, translations, references, confidences)}

    def glance(self, count: int) -> Mapping[str, Figures]:
        found, sizes = {}, (glances.BATCH_TOKENS, self._config.data.max_length)
        for name, pairs in self._samples(count).items():
            figures = self._losses.of(batches_of(pairs, self._reader, self._vocabulary, *sizes))
            if not all(map(math.isfinite, figures.values())):  # which the next step reports
                return {}
            if self._config.task == TRANSLATION:
                self._translator.model.load(optimised=True)  # or a small first call would run op by op
                scores, _ = quick_scores(self._translator, pairs, self._scorer)
                figures |= {metric: scores[metric] for metric in TRANSLATION.metrics}
            found[name] = figures
        return found

    def show(self, summaries: Summaries, step: int) -> None:
        summaries.texts(step, "translations" if self._config.task == TRANSLATION else "samples", self._examples)
        if self._model.config.attends:
            maps = (self._maps.of(example["source"], example["translation"]) for example in self._examples)
            summaries.attention(step, maps)

    @functools.cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary.load(self._run.vocabulary_dir)

    @functools.cached_property
    def _reader(self) -> Reader:
        return Reader(load_policy(self._run), self._config.search.protect, self._vocabulary.source)

    @functools.cached_property
    def _uptake(self) -> TermUptake | None:
        return TermUptake(self._pairs, self._reader, self._vocabulary) if self._reader.policy.reads_terms else None

    @functools.cached_property
    def _maps(self) -> AttentionMaps:
        return AttentionMaps(self._model, self._run)
