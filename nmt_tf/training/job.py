"""The whole of `nmt_tf.train`: check the input, train, export, and score the export."""

import contextlib
import dataclasses
import functools
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from nmt_tf.config import defaults
from nmt_tf.config.cluster import Worker
from nmt_tf.config.run import PATH_OPTIONS, RunConfig
from nmt_tf.config.training import usable_cores
from nmt_tf.corpus import report
from nmt_tf.corpus.audit import Audit
from nmt_tf.corpus.loading import Corpus, read_options, with_languages
from nmt_tf.corpus.memory import load_memory, read_memory, save_memory
from nmt_tf.corpus.pairs import Pairs, joined, measure
from nmt_tf.data.mixture import Mixture
from nmt_tf.errors import UserError, writing_to
from nmt_tf.process import start_tensorflow
from nmt_tf.runs.exports import check_export_dir
from nmt_tf.runs.folder import Credit, RunFolder
from nmt_tf.serving.tasks import behaviour_of
from nmt_tf.text.policies import save_policy
from nmt_tf.text.policy import TextPolicy
from nmt_tf.text.vocabulary import Vocabulary
from nmt_tf.training.origin import Origin
from nmt_tf.training.pace import StepReport
from nmt_tf.training.result import TrainingResult, score_export
from nmt_tf.training.training_text import corpus_and_policy, vocabulary_and_mixture

if TYPE_CHECKING:
    from nmt_tf.models.base import TranslationModel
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


def _memory(config: RunConfig, run: RunFolder, is_given: bool) -> Pairs | None:
    """A resumed run has its own copy, unless --memory is given again."""
    names = config.memory.memory
    if names and (is_given or not run.memory_file.is_file()):
        return read_memory(names, read_options(config.data))
    return load_memory(run.memory_file) if names else None


class HeadStart(NamedTuple):
    """What a new run takes from a model that it is not fine-tuned from, as a student does from its teacher."""

    vocabulary: Vocabulary
    initialise: "Callable[[TranslationModel], None]"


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
    memory: Pairs | None
    head_start: HeadStart | None
    terms: Mapping[str, str] | None  # to build into the export
    credit: Credit | None

    @classmethod
    def prepare(
        cls,
        run: RunFolder,
        options: Mapping[str, Any],
        head_start: HeadStart | None = None,
        terms: Mapping[str, str] | None = None,
        credit: Credit | None = None,
    ) -> "Job":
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
        behaviour_of(config.task).scorer(config)  # which may lack the language's tokeniser
        origin = origin.between(config.data.source_lang, config.data.target_lang) if origin else None
        corpus, policy = corpus_and_policy(config, run, origin, head_start.vocabulary.policy if head_start else None)
        if run.is_started():
            run.check_corpus(corpus.fingerprint, corpus.files_checksum)
            run.check_checkpoints()
        memory = _memory(config, run, is_given="memory" in options)
        old_test = origin.test_set(config) if origin else None
        old_audits = origin.audits_to_mix(config, corpus, old_test) if origin and config.fine_tuning.old_share else []
        credit = origin.credit if origin else run.credit() if run.is_started() else credit
        return cls(run, given, config, corpus, policy, origin, old_audits, old_test, memory, head_start, terms, credit)

    def carry_out(
        self, export_dir: Path, worker: Worker, on_step: OnStep | None, before_export: Callable[[], None] = lambda: None
    ) -> TrainingResult:
        """Only the chief writes, and the others' result is empty."""
        start_tensorflow(self.config.training.cpu_shards)

        from nmt_tf.serving.saved_model import export_after_training
        from nmt_tf.training.replicas import Replicas

        if worker.of > 1:
            _log.info(f"Worker {worker.number} is waiting for all {worker.of} to start.")
        replicas = Replicas(worker)
        with replicas.together():
            with writing_to(self.run.path):
                ending = self.train(replicas, on_step)
            if not worker.is_chief:
                return TrainingResult()
            _log.info(f"Reached {ending}; raise it to train on. Exporting.")
            before_export()
            export = export_after_training(self.run, export_dir, self.config.search, self.memory, self.terms)
            return score_export(self.run, export, self.corpus, self.old_test, self.memory)

    def train(self, replicas: "Replicas", on_step: OnStep | None = None) -> str:
        """Gives the limit that was reached, and when."""
        from nmt_tf.training.trainer import Trainer

        run, corpus = self.run, self.corpus
        replicas.require_same({"--model": self.config.architecture.model})  # which decides how many options follow
        cores = int(replicas.exchange(usable_cores())[0, 0])
        chosen = {} if run.is_started() else self._choose_defaults(cores)
        config = self.config.with_options(self.given | chosen) if chosen else self.config
        vocabulary, mixture = vocabulary_and_mixture(
            config, self.policy, self._earlier_vocabulary(), corpus.audits, self.old_audits
        )
        initialise = functools.partial(self._initialise, vocabulary, config.training.seed)
        trainer = Trainer(run, config, mixture, corpus.valid, vocabulary, initialise, replicas)
        replicas.require_same(
            {"their checkpoint": trainer.progress, "their text": (corpus.fingerprint, len(mixture.pairs))}
            | {f"--{name}": value for name, value in config.options().items() if name not in PATH_OPTIONS | {"shards"}}
            | {"their vocabulary": vocabulary, "their precision": trainer.precision}
        )
        if not replicas.worker.is_chief:
            return trainer.train(on_step)

        run.save_config(
            config, self.policy.NAME, corpus.fingerprint, files_checksum=corpus.files_checksum, credit=self.credit
        )
        if not run.vocabulary_dir.is_dir():
            save_policy(self.policy, run)
            vocabulary.save(run.vocabulary_dir)
        save_memory(self.memory, run.memory_file)
        if self.origin:
            self.origin.copy_to(run)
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
        if self.policy.is_pretrained:
            return defaults.choose_pretrained_defaults(self.given, size, device)
        if self.origin:
            return defaults.choose_fine_tuning_defaults(self.given, self.origin.config, size, device)
        return defaults.choose_defaults(self.given, size, device)

    def _earlier_vocabulary(self) -> Vocabulary | None:
        if self.run.vocabulary_dir.is_dir():
            return Vocabulary.load(self.run.vocabulary_dir)
        if self.origin:
            return self.origin.vocabulary()
        return self.head_start.vocabulary if self.head_start else None

    def _initialise(self, vocabulary: Vocabulary, seed: int, model: "TranslationModel") -> None:
        from nmt_tf.training.transfer import transfer_weights

        if self.origin:
            transfer_weights(self.origin.model(), self.origin.vocabulary(), model, vocabulary, seed)
        elif self.head_start and self.head_start.vocabulary.has_tokens_of(vocabulary):
            self.head_start.initialise(model)

    def _introduce(self, trainer: "Trainer", config: RunConfig, mixture: Mixture, chosen: dict[str, Any]) -> None:
        from nmt_tf.training import devices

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
        devices.introduce()
        if self.memory:
            _log.info(f"Memory: {len(self.memory):,} pairs, which the export will hold.")
        if trainer.progress.step:
            _log.info(f"Resuming from step {trainer.progress.step:,}.")
