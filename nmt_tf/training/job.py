"""The whole of `nmt_tf.train`: check the input, train, export, and score the export."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from nmt_tf.config import defaults
from nmt_tf.config.cluster import ALONE, Worker
from nmt_tf.config.run import PATH_OPTIONS, RunConfig
from nmt_tf.config.training import usable_cores
from nmt_tf.corpus import report
from nmt_tf.corpus.audit import Audit
from nmt_tf.corpus.loading import Corpus, load_corpus, require_pairs, with_languages
from nmt_tf.corpus.pairs import Pairs, measure
from nmt_tf.corpus.reading import Reason
from nmt_tf.data.mixture import Mixture
from nmt_tf.data.vocabulary import Vocabulary, learn_vocabulary
from nmt_tf.errors import UserError
from nmt_tf.files import write_json
from nmt_tf.runs.folder import RunFolder
from nmt_tf.scoring.metrics import Score, Scorer, as_json
from nmt_tf.scoring.perplexity import Perplexity
from nmt_tf.serving.translator import Rows, StoredModel
from nmt_tf.training.display import say
from nmt_tf.training.origin import Origin

if TYPE_CHECKING:
    from nmt_tf.training.replicas import Replicas
    from nmt_tf.training.trainer import Trainer

_SAMPLES = 3


class Change(NamedTuple):
    """What fine-tuning did to one domain's scores."""

    domain: str
    pairs: int
    bleu_before: float
    chrf_before: float
    bleu_after: float
    chrf_after: float


class Outcome(NamedTuple):
    export: Path
    split: str  # what was scored: "test", or "validation" where there is no test set
    pairs: Pairs
    translations: list[str]
    scores: list[Score]
    changes: list[Change]


class LanguageModelOutcome(NamedTuple):
    export: Path
    split: str
    perplexity: Perplexity
    prompt: str
    samples: list[str]


@dataclasses.dataclass(frozen=True)
class Job:
    run: RunFolder
    given: dict[str, Any]
    config: RunConfig  # of a new run, still without the defaults that depend on the corpus and the device
    corpus: Corpus
    scorer: Scorer
    origin: Origin | None
    old_audits: list[Audit]
    old_test: Pairs | None

    @classmethod
    def prepare(cls, run: RunFolder, options: Mapping[str, Any]) -> "Job":
        """Read and check everything, without TensorFlow, so that bad input is refused at once. Writes nothing."""
        given = dict(options)
        if run.is_started():
            if run.imported_from():
                raise UserError(f"{run.path} is an imported model; give it as --init_from, with a new --run_dir")
            config = run.config().resumed_with(given)
            origin = Origin.find(config.fine_tuning.init_from, run) if config.fine_tuning.init_from else None
        else:
            origin = Origin.find(given["init_from"], run) if given.get("init_from") else None
            given = origin.completed(given) if origin else given
            config = RunConfig.from_options(given)
        config = dataclasses.replace(config, data=with_languages(config.data))
        scorer = Scorer(config.data.target_lang if config.model.TRANSLATES else "")
        corpus = load_corpus(config.data, config.model.TRANSLATES)
        if run.is_started():
            run.check_corpus(corpus.fingerprint)
            run.check_checkpoints()
        old_test = origin.test_set(config) if origin else None
        old_audits = origin.audits_to_mix(config, corpus, old_test) if origin and config.fine_tuning.old_share else []
        return cls(run, given, config, corpus, scorer, origin, old_audits, old_test)

    def carry_out(self, export_dir: Path, worker: Worker = ALONE) -> Outcome | LanguageModelOutcome | None:
        """Only the chief writes, and has an outcome."""
        from nmt_tf.serving.saved_model import export_run
        from nmt_tf.training.replicas import Replicas

        if worker.of > 1:
            say(f"Worker {worker.number} is waiting for all {worker.of} to start.")
        replicas = Replicas(worker)
        with replicas.together():
            ending = self.train(replicas)
            if not worker.is_chief:
                return None
            say(f"Reached {ending}; raise it to train on. Exporting.")
            model_file = self.run.trained_model_file()
            return self._score(export_run(self.run, model_file, export_dir, self.config.search, reuse=True))

    def train(self, replicas: "Replicas") -> str:
        """Gives the limit that was reached, and when."""
        from nmt_tf.training.trainer import Trainer

        run, corpus = self.run, self.corpus
        replicas.require_same({"--model": self.config.architecture.model})  # which decides how many options follow
        cores = int(replicas.exchange(usable_cores())[0, 0])
        chosen = {} if run.is_started() else self._choose_defaults(cores)
        config = self.config.with_options(self.given | chosen) if chosen else self.config
        vocabulary = self._vocabulary(config)
        for audit in (*corpus.audits, *self.old_audits):
            is_over = vocabulary.is_longer(audit.kept(), config.data.max_length)
            audit.drop(Reason.OVER_MAX_LENGTH, audit.among_kept(is_over))
        require_pairs(corpus.audits, config.data)
        mixture = Mixture.of(corpus.audits, config.data.weights(), self.old_audits, config.fine_tuning.old_share)
        origin = self.origin.run if self.origin else None
        trainer = Trainer(run, config, mixture, corpus.valid, vocabulary, origin, replicas)
        replicas.require_same(
            {"their checkpoint": trainer.progress, "their text": (corpus.fingerprint, len(mixture.pairs))}
            | {f"--{name}": value for name, value in config.options().items() if name not in PATH_OPTIONS | {"shards"}}
            | {"their vocabulary": vocabulary, "their precision": trainer.precision}
        )
        if not replicas.worker.is_chief:
            return trainer.train()

        run.save_config(config, corpus.fingerprint)
        if not run.vocabulary_dir.is_dir():
            vocabulary.save(run.vocabulary_dir)
        if self.origin:
            self.origin.copy_to(run, vocabulary)
        report.write_report([*corpus.audits, *self.old_audits], run.path)
        self._introduce(trainer, config, mixture, chosen)
        if replicas.description:
            say(f"Each batch is shared among {replicas.description}.")
        return f"{trainer.train()} at step {trainer.progress.step:,}"

    def _choose_defaults(self, cores: int) -> dict[str, Any]:
        from nmt_tf.training.devices import has_gpu

        size, device = measure(self.corpus.train), defaults.Device(has_gpu(), cores)
        if self.origin:
            return defaults.choose_fine_tuning_defaults(self.given, self.origin.config, size, device)
        return defaults.choose_defaults(self.given, size, device)

    def _vocabulary(self, config: RunConfig) -> Vocabulary:
        if self.run.vocabulary_dir.is_dir():
            return Vocabulary.load(self.run.vocabulary_dir)
        if self.origin:
            return self.origin.vocabulary(config.data.target_lang)
        return learn_vocabulary(self.corpus.train, config.data.vocab_size, config.data.vocab_type)

    def _introduce(self, trainer: "Trainer", config: RunConfig, mixture: Mixture, chosen: dict[str, Any]) -> None:
        corpus, statistics, architecture = self.corpus, trainer.statistics, config.architecture
        say(report.report([*corpus.audits, *self.old_audits]))
        if (self.run.path / report.DROPPED_FILE).stat().st_size:
            say(f"Dropped pairs are in {self.run.path / report.DROPPED_FILE}.")
        train, valid, test = len(mixture.pairs), len(corpus.valid), len(corpus.test or ())
        units = "Pairs" if config.model.TRANSLATES else "Lines"
        say(f"{units}: {train:,} to train, {valid:,} to validate, {test:,} to test.")
        if len(mixture.parts) > 1:
            shares = (f"{part.draws / mixture.epoch_size:.0%} from {part.name}" for part in mixture.parts)
            say(f"Mixture: {'; '.join(shares)}.")
        if chosen:
            flags = " ".join(f"--{name}={chosen[name]}" for name in defaults.SHOWN if name in chosen)
            say(f"Chosen for this corpus and device: {flags}")
        about = "about " * statistics.is_estimate
        say(f"Batches: {about}{statistics.batches:,} an epoch, {statistics.padding_share:.1%} padding.")
        say(
            f"Model: {architecture.model} ({architecture.preset}), {trainer.model.ids.size:,} tokens, "
            f"{trainer.model.count_params():,} parameters, {trainer.precision}."
        )
        if trainer.progress.step:
            say(f"Resuming from step {trainer.progress.step:,}.")

    def _score(self, export: Path) -> Outcome | LanguageModelOutcome:
        split, pairs = ("test", self.corpus.test) if self.corpus.test else ("validation", self.corpus.valid)
        model = StoredModel.find(export, {}).load()
        if not self.config.model.TRANSLATES:
            perplexity, prompt = model.perplexity(pairs.targets), pairs.targets[0].split()[0]
            write_json(self.run.scores_file, self.run.scores() | {"export": {"split": split, **perplexity.as_json()}})
            samples = [row.translation for row in model.sample([prompt] * _SAMPLES, 0, 1.0)]
            return LanguageModelOutcome(export, split, perplexity, prompt, samples)
        translations = _translations(model, pairs)
        scores = self.scorer.report(translations, [pairs.targets])
        results: dict[str, Any] = {"export": {"split": split, **as_json(scores)}}
        changes = self._changes(model, pairs, translations) if self.origin else []
        if changes:
            results["fine_tuning"] = [change._asdict() for change in changes]
        write_json(self.run.scores_file, self.run.scores() | results)
        return Outcome(export, split, pairs, translations, scores, changes)

    def _changes(self, after: Rows, new_test: Pairs, new_translations: list[str]) -> list[Change]:
        before = StoredModel.find(self.run.origin.path, vars(self.config.search)).load()

        def change(domain: str, pairs: Pairs, translations: list[str]) -> Change:
            scores_before = self.scorer.bleu_and_chrf(_translations(before, pairs), pairs.targets)
            return Change(domain, len(pairs), *scores_before, *self.scorer.bleu_and_chrf(translations, pairs.targets))

        changes = [change("new", new_test, new_translations)]
        if self.old_test:
            changes.append(change("old", self.old_test, _translations(after, self.old_test)))
        return changes


def _translations(model: Rows, pairs: Pairs) -> list[str]:
    return [row.translation for row in model.translate(pairs.sources)]
