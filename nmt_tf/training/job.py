"""The whole of `nmt_tf.train`: check the input, train, export, and score the export."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from nmt_tf.config.run import RunConfig
from nmt_tf.corpus.loading import load_corpus, with_languages
from nmt_tf.corpus.pairs import Corpus, Pairs
from nmt_tf.data.vocabulary import Vocabulary, learn_vocabulary
from nmt_tf.files import write_json
from nmt_tf.runs.folder import RunFolder
from nmt_tf.scoring.metrics import Score, Scorer, as_json
from nmt_tf.serving.translator import StoredModel
from nmt_tf.training.display import say

if TYPE_CHECKING:
    from nmt_tf.training.trainer import Trainer


class Outcome(NamedTuple):
    export: Path
    split: str  # what was scored: "test", or "validation" where there is no test set
    pairs: Pairs
    translations: list[str]
    scores: list[Score]


@dataclasses.dataclass(frozen=True)
class Job:
    run: RunFolder
    config: RunConfig
    corpus: Corpus
    vocabulary: Vocabulary
    scorer: Scorer

    @classmethod
    def prepare(cls, run: RunFolder, options: Mapping[str, Any]) -> "Job":
        """Read and check everything, without TensorFlow, so that bad input is refused at once. Writes nothing."""
        config = run.config().resumed_with(options) if run.is_started() else RunConfig.from_options(options)
        config = dataclasses.replace(config, data=with_languages(config.data))
        scorer = Scorer(config.data.target_lang)
        corpus = load_corpus(config.data)
        if run.is_started():
            run.check_corpus(corpus.fingerprint())
            run.check_checkpoints()
        if run.vocabulary_dir.is_dir():
            vocabulary = Vocabulary.load(run.vocabulary_dir)
        else:
            vocabulary = learn_vocabulary(corpus.train, config.data.vocab_size)
        return cls(run, config, corpus, vocabulary, scorer)

    def carry_out(self, export_dir: Path) -> Outcome:
        from nmt_tf.serving.saved_model import export_run
        from nmt_tf.training.trainer import Trainer

        trainer = Trainer(self.run, self.config, self.corpus, self.vocabulary)
        self.run.save_config(self.config, self.corpus.fingerprint())
        if not self.run.vocabulary_dir.is_dir():
            self.vocabulary.save(self.run.vocabulary_dir)
        self._introduce(trainer)
        limit = trainer.train()
        say(f"Reached {limit} at step {trainer.progress.step:,}; raise it to train on. Exporting.")
        return self._score(
            export_run(self.run, self.run.trained_model_file(), export_dir, self.config.search, reuse=True)
        )

    def _introduce(self, trainer: "Trainer") -> None:
        corpus, statistics, architecture = self.corpus, trainer.statistics, self.config.architecture
        about = "about " * statistics.is_estimate
        train, valid, test = len(corpus.train), len(corpus.valid), len(corpus.test or ())
        say(f"Pairs: {train:,} to train, {valid:,} to validate, {test:,} to test.")
        if corpus.incomplete or statistics.too_long:
            say(
                f"Left out: {corpus.incomplete:,} with a blank side, "
                f"{about}{statistics.too_long:,} over --max_length={self.config.data.max_length}."
            )
        say(f"Batches: {about}{statistics.batches:,} an epoch, {statistics.padding_share:.1%} padding.")
        say(
            f"Model: {architecture.model} ({architecture.preset}), {self.vocabulary.ids.size:,} subwords, "
            f"{trainer.model.count_params():,} parameters, {trainer.precision}."
        )
        if trainer.progress.step:
            say(f"Resuming from step {trainer.progress.step:,}.")

    def _score(self, export: Path) -> Outcome:
        split, pairs = ("test", self.corpus.test) if self.corpus.test else ("validation", self.corpus.valid)
        translations = [row.translation for row in StoredModel.find(export, {}).load().translate(pairs.sources)]
        scores = self.scorer.report(translations, [pairs.targets])
        write_json(self.run.scores_file, self.run.scores() | {"export": {"split": split, **as_json(scores)}})
        return Outcome(export, split, pairs, translations, scores)
