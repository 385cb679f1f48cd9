"""The whole of `nmt_tf.train`: check the input, train, export, and score the export."""

import contextlib
import dataclasses
import functools
import logging
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from nmt_tf.config import defaults
from nmt_tf.config.cluster import Worker
from nmt_tf.config.outputs import AfterTraining
from nmt_tf.config.run import PATH_OPTIONS, RunConfig
from nmt_tf.config.training import TrainingConfig, usable_cores
from nmt_tf.corpus.loading import with_languages
from nmt_tf.corpus.memory import load_memory, read_memory, save_memory
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.corpus.prepared import Corpus
from nmt_tf.corpus.sources import read_options
from nmt_tf.corpus.store import Store
from nmt_tf.errors import UserError, writing_to
from nmt_tf.export.litert import check_convertible
from nmt_tf.process import start_tensorflow
from nmt_tf.runs.exports import MEMORY_FILE, check_export_dir
from nmt_tf.runs.folder import Credit, RunFolder
from nmt_tf.text.policy import TextPolicy, save_policy
from nmt_tf.training.judging import scorer_for
from nmt_tf.training.origin import Origin
from nmt_tf.training.pace import StepReport
from nmt_tf.training.raw_corpus import corpus_and_policy, size_of
from nmt_tf.training.result import TrainingResult, score_export, validation_result
from nmt_tf.training.roll_call import roll_call
from nmt_tf.training.stages import stage
from nmt_tf.vocabulary.subwords import Vocabulary

if TYPE_CHECKING:
    from nmt_tf.models.base import TranslationModel
    from nmt_tf.training.replicas import Replicas
    from nmt_tf.training.training_text import TrainingText

_log = logging.getLogger(__name__)


OnStep = Callable[[StepReport], object]


def train_run(run: RunFolder, export_dir: Path, options: Mapping[str, Any], on_step: OnStep | None) -> TrainingResult:
    worker, after = Worker.from_environment(), AfterTraining.pick(options)
    if (litert := options.get("litert")) and not after.export:
        raise UserError("--litert has no effect with --noexport", "remove one")
    options = {name: value for name, value in options.items() if name not in after.rules()}
    if not worker.is_chief:
        _assist(run, options, worker, on_step)
        return TrainingResult()
    with contextlib.ExitStack() as stack:
        with roll_call(worker):
            if after.export:
                check_export_dir(export_dir, run)
            stack.enter_context(run.claimed())
            job = Job.prepare(run, options)
            if litert:
                check_convertible(job.config)
        return job.carry_out(export_dir if after.export else None, worker, on_step, litert=litert)


def _assist(run: RunFolder, options: Mapping[str, Any], worker: Worker, on_step: OnStep | None) -> None:
    """A worker that is not the chief writes nothing. It waits for the chief's shards, and never reads the files."""
    with roll_call(worker):
        training = run.config().resumed_with(options).training if run.is_started() else TrainingConfig.pick(options)
    replicas = _joined(worker, training)
    with replicas.together():
        cores = int(replicas.exchange(0)[0, 0])
        Job.prepare(run, options, may_write=False).train(replicas, on_step, cores)


def _joined(worker: Worker, config: TrainingConfig) -> "Replicas":
    if "tensorflow" not in sys.modules:  # said beforehand, as standard error is discarded while it loads
        _log.info("Loading TensorFlow...")
    start_tensorflow(config.cpu_stripes)

    from nmt_tf.training.replicas import Replicas

    return Replicas(worker)


def _memory(config: RunConfig, run: RunFolder, is_given: bool) -> Pairs | None:
    """A resumed run has its own copy, unless --memory is given again."""
    names = config.memory.memory
    if names and config.data.is_multilingual:
        raise UserError("a multilingual run cannot hold a memory", "give --memory to translate or evaluate instead")
    if names and (is_given or not run.memory_file.is_file()):
        return read_memory(names, read_options(config.data))
    return load_memory(run.memory_file) if names else None


class HeadStart(NamedTuple):
    """What a new run takes from a model that it is not fine-tuned from, as a student does from its teacher."""

    vocabulary: Vocabulary
    policy: TextPolicy
    initialise: "Callable[[TranslationModel], None]"
    is_pretrained: bool = False


@dataclasses.dataclass(frozen=True)
class Job:
    run: RunFolder
    given: dict[str, Any]
    config: RunConfig  # of a new run, still without the defaults that depend on the corpus and the device
    corpus: Corpus
    policy: TextPolicy
    origin: Origin | None
    old_corpus: Corpus | None  # to mix in
    old_test: Pairs | None
    memory: Pairs | None
    head_start: HeadStart | None
    terms: Mapping[str, str] | None  # to build into the export
    credit: Credit | None
    store: Store

    @classmethod
    def prepare(
        cls,
        run: RunFolder,
        options: Mapping[str, Any],
        head_start: HeadStart | None = None,
        terms: Mapping[str, str] | None = None,
        credit: Credit | None = None,
        may_write: bool = True,
    ) -> "Job":
        """Read and check everything, without TensorFlow, so that bad input is refused at once. Writes only shards."""
        given, store = dict(options), run.shards(may_write)
        if given.get("prepared") and given.get("filters"):
            raise UserError("--filters has no effect with --prepared", "give it to nmt_tf.prepare")
        if run.is_started():
            if run.imported_from():
                raise UserError(f"{run.path} is an imported model", "give it as --init_from, with a new --run_dir")
            config = run.config().resumed_with(given)
            origin = Origin.find(config.fine_tuning.init_from, run) if config.fine_tuning.init_from else None
        else:
            origin = Origin.find(given["init_from"], run) if given.get("init_from") else None
            given = origin.completed(given) if origin else given
            config = RunConfig.from_options(given)
            for name in ("freeze_embeddings", "freeze_encoder"):
                if given.get(name) and not (origin or head_start):
                    raise UserError(f"--{name} needs trained weights", "give --init_from, or remove it")
        config = dataclasses.replace(config, data=with_languages(config.data))
        scorer_for(config)  # which may lack the language's tokeniser
        origin = origin.between(config.data.source_lang, config.data.target_lang) if origin else None
        memory = _memory(config, run, is_given="memory" in options)
        inherited = head_start.policy if head_start else None
        with stage("Reading and checking the corpus"):
            corpus, policy = corpus_and_policy(config, run, store, origin, inherited)
        if run.is_started():
            run.check_corpus(corpus.fingerprint, corpus.files_checksum)
            run.check_checkpoints()
        old_test = origin.test_set(config) if origin else None
        old = origin.corpus_to_mix(config, corpus, old_test, store) if origin and config.fine_tuning.old_share else None
        credit = origin.credit if origin else run.credit() if run.is_started() else credit
        return cls(run, given, config, corpus, policy, origin, old, old_test, memory, head_start, terms, credit, store)

    def carry_out(
        self,
        export_dir: Path | None,
        worker: Worker,
        on_step: OnStep | None,
        before_export: Callable[[], None] = lambda: None,
        litert: bool | None = None,
    ) -> TrainingResult:
        """For the chief. Without an `export_dir`, nothing is exported. For `litert`, see `export_after_training`."""
        replicas = _joined(worker, self.config.training)

        from nmt_tf.export.saved_model import export_after_training

        with replicas.together():
            with writing_to(self.run.path):
                ending = self.train(replicas, on_step)
            _log.info(f"Reached {ending}; raise it to train on.{' Exporting.' if export_dir else ''}")
            if not export_dir:
                return validation_result(self.run, self.corpus)
            before_export()
            export = export_after_training(self.run, export_dir, self.config.search, self.memory, self.terms, litert)
            memory = load_memory(export / MEMORY_FILE) or self.memory  # it may have kept an earlier export's
            return score_export(self.run, export, self.corpus, self.old_test, memory)

    def train(self, replicas: "Replicas", on_step: OnStep | None = None, cores: int = 0) -> str:
        """`cores` are the chief's, where this is another worker. Gives the limit that was reached, and when."""
        from nmt_tf.training.glances import samples_of
        from nmt_tf.training.introduction import introduce
        from nmt_tf.training.trainer import Trainer
        from nmt_tf.training.training_text import training_text
        from nmt_tf.training.validation import TextValidator

        run, corpus, worker, cores = self.run, self.corpus, replicas.worker, cores or usable_cores()
        chosen = self._choose_defaults(cores) if worker.is_chief else {}
        settled = self.config.options() if run.is_started() else self.given
        config = self.config.with_options(settled | chosen) if chosen else self.config
        text = training_text(config, self.policy, self._earlier_vocabulary(), corpus, self.old_corpus, self.store)
        if worker.is_chief and worker.of > 1:
            self._save(config, text, chosen)
            replicas.exchange(cores)  # which the others are waiting for
        replicas.require_same({"--model": config.architecture.model})  # which decides how many options follow
        replicas.require_same(
            {f"--{name}": value for name, value in config.options().items() if name not in PATH_OPTIONS | {"shards"}}
            | {
                "their text": (corpus.fingerprint, text.mixture.draws),
                "their vocabulary": (text.vocabulary, self.policy),
            }
        )
        initialise = functools.partial(self._initialise, text.vocabulary, config.training.seed)
        with stage("Building the model"):
            trainer = Trainer(run, config, text.mixture, text.vocabulary, initialise, replicas)
        replicas.require_same({"their checkpoint": trainer.progress})
        if not worker.is_chief:
            return trainer.train(None, on_step)
        if worker.of == 1:
            self._save(config, text, chosen)
        introduce(run, config, text, trainer, chosen, self.memory)
        if replicas.description:
            _log.info(f"Each batch is shared among {replicas.description}.")
        validator = TextValidator(run, config, corpus.valid, trainer.model, functools.partial(samples_of, corpus))
        limit = trainer.train(validator, on_step)
        if run.distillation_file.is_file() and limit.startswith("--max_minutes"):  # the user gave a larger value
            limit = "training's share of --max_minutes"
        return f"{limit} at step {trainer.progress.step:,}"

    def _save(self, config: RunConfig, text: "TrainingText", chosen: Mapping[str, Any]) -> None:
        run, corpus = self.run, self.corpus
        run.save_config(
            config,
            self.policy.name,
            corpus.fingerprint,
            files_checksum=corpus.files_checksum,
            credit=self.credit,
            is_dropout_chosen="dropout" in chosen,
        )
        if not run.vocabulary_dir.is_dir():
            save_policy(self.policy, run)
            text.vocabulary.save(run.vocabulary_dir)
        save_memory(self.memory, run.memory_file)
        if self.origin:
            self.origin.copy_to(run)
        text.write_report(run)
        self.store.keep_only([text.sample.folder, *(each.folder for each in text.corpora)])

    def _choose_defaults(self, cores: int) -> dict[str, Any]:
        """A resumed run chooses only its dropout again, as its limit may have been raised."""
        from nmt_tf.training.devices import has_gpu

        if self.run.is_started() and ("dropout" in self.given or not self.run.is_dropout_chosen()):
            return {}
        size, device = size_of(self.corpus, self.policy), defaults.Device(has_gpu(), cores)
        if self.run.is_started():
            return {"dropout": defaults.choose_dropout(self.config, size, device)}
        if self.head_start and self.head_start.is_pretrained:
            return defaults.choose_pretrained_defaults(self.given, size, device, defaults.STUDENTS_EPOCHS)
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
