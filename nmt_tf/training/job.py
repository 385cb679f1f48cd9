"""The whole of `nmt_tf.train`: check the input, train, export, and score the export."""

import contextlib
import dataclasses
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt_tf.config import defaults
from nmt_tf.config.cluster import Worker
from nmt_tf.config.run import PATH_OPTIONS, RunConfig
from nmt_tf.config.training import usable_cores
from nmt_tf.corpus import report
from nmt_tf.corpus.audit import Audit
from nmt_tf.corpus.loading import Corpus, load_corpus, require_pairs, with_languages
from nmt_tf.corpus.pairs import Pairs, joined, measure
from nmt_tf.data.mixture import Mixture, NamedPairs
from nmt_tf.errors import UserError
from nmt_tf.formats.entries import Reason
from nmt_tf.process import start_tensorflow
from nmt_tf.runs.exports import check_export_dir
from nmt_tf.runs.folder import RunFolder
from nmt_tf.serving.built_in import BuiltIn
from nmt_tf.serving.tasks import behaviour_of
from nmt_tf.text.policy import POLICIES, TextPolicy
from nmt_tf.text.vocabulary import Vocabulary, learn_vocabulary
from nmt_tf.training.origin import Origin
from nmt_tf.training.pace import StepReport
from nmt_tf.training.result import TrainingResult, score_export

if TYPE_CHECKING:
    from nmt_tf.training.replicas import Replicas
    from nmt_tf.training.trainer import Trainer

_log = logging.getLogger(__name__)


OnStep = Callable[[StepReport], object]


def train_run(run: RunFolder, export_dir: Path, options: Mapping[str, Any], on_step: OnStep | None) -> TrainingResult:
    worker = Worker.from_environment()
    if worker.is_chief:
        check_export_dir(export_dir, run)
    with run.claimed() if worker.is_chief else contextlib.nullcontext():
        return Job.prepare(run, options).carry_out(export_dir, worker, on_step)


@dataclasses.dataclass(frozen=True)
class Job:
    run: RunFolder
    given: dict[str, Any]
    config: RunConfig  # of a new run, still without the defaults that depend on the corpus and the device
    corpus: Corpus
    policy: TextPolicy
    origin: Origin | None
    old_audits: list[Audit]
    old_test: Pairs | None

    @classmethod
    def prepare(cls, run: RunFolder, options: Mapping[str, Any]) -> "Job":
        """Read and check everything, without TensorFlow, so that bad input is refused at once. Writes nothing."""
        given = dict(options)
        if run.is_started():
            if run.imported_from():
                raise UserError(f"{run.path} is an imported model", "give it as --init_from, with a new --run_dir")
            config = run.config().resumed_with(given)
            origin = Origin.find(config.fine_tuning.init_from, run) if config.fine_tuning.init_from else None
        else:
            origin = Origin.find(given["init_from"], run) if given.get("init_from") else None
            given = origin.completed(given) if origin else given
            config = RunConfig.from_options(given)
        config = dataclasses.replace(config, data=with_languages(config.data))
        behaviour = behaviour_of(config.task)
        behaviour.scorer(config.data.target_lang)  # which may lack the language's tokeniser
        earlier = run if run.is_started() else origin.run if origin else None
        policy = (POLICIES[earlier.policy_name()] if earlier else behaviour.POLICY)()
        corpus = load_corpus(config.data, policy.CORPUS_VIEW, behaviour.AUDIT)
        if run.is_started():
            run.check_corpus(corpus.fingerprint)
            run.check_checkpoints()
        old_test = origin.test_set(config) if origin else None
        old_audits = origin.audits_to_mix(config, corpus, old_test) if origin and config.fine_tuning.old_share else []
        return cls(run, given, config, corpus, policy, origin, old_audits, old_test)

    def carry_out(self, export_dir: Path, worker: Worker, on_step: OnStep | None) -> TrainingResult:
        """Only the chief writes, and the others' result is empty."""
        start_tensorflow(self.config.training.cpu_shards)

        from nmt_tf.serving.saved_model import export_run
        from nmt_tf.training.replicas import Replicas

        if worker.of > 1:
            _log.info(f"Worker {worker.number} is waiting for all {worker.of} to start.")
        replicas = Replicas(worker)
        with replicas.together():
            ending = self.train(replicas, on_step)
            if not worker.is_chief:
                return TrainingResult()
            _log.info(f"Reached {ending}; raise it to train on. Exporting.")
            model_file = self.run.trained_model_file()
            export = export_run(self.run, model_file, export_dir, self.config.search, BuiltIn(), reuse=True)
            return score_export(self.run, export, self.corpus, self.old_test)

    def train(self, replicas: "Replicas", on_step: OnStep | None = None) -> str:
        """Gives the limit that was reached, and when."""
        from nmt_tf.training.trainer import Trainer

        run, corpus = self.run, self.corpus
        replicas.require_same({"--model": self.config.architecture.model})  # which decides how many options follow
        cores = int(replicas.exchange(usable_cores())[0, 0])
        chosen = {} if run.is_started() else self._choose_defaults(cores)
        config = self.config.with_options(self.given | chosen) if chosen else self.config
        audits = [*corpus.audits, *self.old_audits]
        seen = [self.policy.training_pairs(audit.kept()) for audit in audits]
        vocabulary, corpora = self._vocabulary(config, seen[: len(corpus.audits)]), []
        for audit, pairs in zip(audits, seen, strict=True):
            is_over = vocabulary.is_longer(pairs, config.data.max_length)
            audit.drop(Reason.OVER_MAX_LENGTH, audit.among_kept(is_over))
            corpora.append(NamedPairs(audit.reading.name, pairs.where(~is_over)))
        require_pairs(corpus.audits, config.data)
        new, old = corpora[: len(corpus.audits)], corpora[len(corpus.audits) :]
        mixture = Mixture.of(new, config.data.weights(), old, config.fine_tuning.old_share)
        origin = self.origin.run if self.origin else None
        trainer = Trainer(run, config, mixture, corpus.valid, vocabulary, origin, replicas)
        replicas.require_same(
            {"their checkpoint": trainer.progress, "their text": (corpus.fingerprint, len(mixture.pairs))}
            | {f"--{name}": value for name, value in config.options().items() if name not in PATH_OPTIONS | {"shards"}}
            | {"their vocabulary": vocabulary, "their precision": trainer.precision}
        )
        if not replicas.worker.is_chief:
            return trainer.train(on_step)

        run.save_config(config, self.policy.NAME, corpus.fingerprint)
        if not run.vocabulary_dir.is_dir():
            vocabulary.save(run.vocabulary_dir)
        if self.origin:
            self.origin.copy_to(run, vocabulary)
        report.write_report([*corpus.audits, *self.old_audits], run.path)
        self._introduce(trainer, config, mixture, chosen)
        if replicas.description:
            _log.info(f"Each batch is shared among {replicas.description}.")
        return f"{trainer.train(on_step)} at step {trainer.progress.step:,}"

    def _choose_defaults(self, cores: int) -> dict[str, Any]:
        from nmt_tf.training.devices import has_gpu

        size, device = (
            measure(joined(audit.kept_words() for audit in self.corpus.audits)),
            defaults.Device(has_gpu(), cores),
        )
        if self.origin:
            return defaults.choose_fine_tuning_defaults(self.given, self.origin.config, size, device)
        return defaults.choose_defaults(self.given, size, device)

    def _vocabulary(self, config: RunConfig, seen: list[Pairs]) -> Vocabulary:
        if self.run.vocabulary_dir.is_dir():
            return Vocabulary.load(self.run.vocabulary_dir)
        if self.origin:
            return self.origin.vocabulary(config.data.target_lang)
        return learn_vocabulary(joined(seen), config.data.vocab_size, config.data.vocab_type, self.policy)

    def _introduce(self, trainer: "Trainer", config: RunConfig, mixture: Mixture, chosen: dict[str, Any]) -> None:
        corpus, statistics, architecture = self.corpus, trainer.statistics, config.architecture
        _log.info(report.report([*corpus.audits, *self.old_audits]))
        if (self.run.path / report.DROPPED_FILE).stat().st_size:
            _log.info(f"Dropped pairs are in {self.run.path / report.DROPPED_FILE}.")
        train, valid, test = len(mixture.pairs), len(corpus.valid), len(corpus.test or ())
        units = corpus.audits[0].UNIT.capitalize()
        _log.info(f"{units}: {train:,} to train, {valid:,} to validate, {test:,} to test.")
        if len(mixture.parts) > 1:
            shares = (f"{part.draws / mixture.epoch_size:.0%} from {part.name}" for part in mixture.parts)
            _log.info(f"Mixture: {'; '.join(shares)}.")
        if chosen:
            flags = " ".join(f"--{name}={chosen[name]}" for name in defaults.SHOWN if name in chosen)
            _log.info(f"Chosen for this corpus and device: {flags}")
        about = "about " * statistics.is_estimate
        _log.info(f"Batches: {about}{statistics.batches:,} an epoch, {statistics.padding_share:.1%} padding.")
        _log.info(
            f"Model: {architecture.model} ({architecture.preset}), {trainer.model.ids.size:,} tokens, "
            f"{trainer.model.count_params():,} parameters, {trainer.precision}."
        )
        if trainer.progress.step:
            _log.info(f"Resuming from step {trainer.progress.step:,}.")
