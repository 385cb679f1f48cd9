"""The training loop."""

import contextlib
import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence

import keras
import tensorflow as tf

from nmt_tf.config.run import RunConfig
from nmt_tf.data.batches import Batch, Position, TrainingBatches
from nmt_tf.data.mixture import Mixture
from nmt_tf.errors import UserError, disk_full_code
from nmt_tf.models import build_model
from nmt_tf.models.base import TranslationModel
from nmt_tf.runs.folder import RunFolder
from nmt_tf.training import devices
from nmt_tf.training.checkpoints import Checkpoints
from nmt_tf.training.gradients import GradientComputer
from nmt_tf.training.optimizer import Optimizer, freeze_encoder, trained_rows
from nmt_tf.training.pace import Forecast, Meter, StepReport
from nmt_tf.training.profiling import Profiler
from nmt_tf.training.progress import Progress, Validation
from nmt_tf.training.recorder import Recorder
from nmt_tf.training.replicas import Replicas
from nmt_tf.training.schedule import learning_rate
from nmt_tf.training.stages import stage
from nmt_tf.training.summaries import TRAIN
from nmt_tf.training.validation import Validator
from nmt_tf.vocabulary.subwords import Vocabulary

_log = logging.getLogger(__name__)
_LOG_EVERY = 10  # steps


class Trainer:
    """Takes a run folder from its latest checkpoint to its limit. Construction writes nothing."""

    def __init__(
        self,
        run: RunFolder,
        config: RunConfig,
        mixture: Mixture,
        vocabulary: Vocabulary,
        initialise: Callable[[TranslationModel], None],
        replicas: Replicas,
    ) -> None:
        """`initialise` may set the first weights, which a checkpoint replaces."""
        self._run, self._run_config, self._config, self._replicas = run, config, config.training, replicas
        training = config.training
        self._batches = TrainingBatches(
            mixture,
            vocabulary,
            training.batch_tokens,
            config.data.max_length,
            training.seed,
            config.data.subword_sampling,
            replicas.worker,
            training.xla,
            replicas.gather,
        )
        self.statistics = self._batches.statistics()
        epoch_steps = self.statistics.batches // training.accumulate
        self._validate_every = training.validate_every or min(2000, max(100, epoch_steps))

        self.precision = devices.precision(training, config.model, replicas.exchange)
        keras.utils.set_random_seed(training.seed)
        with replicas.scope():
            self.model = build_model(config.model, vocabulary.ids, self.precision)
            if training.freeze_encoder:
                freeze_encoder(self.model)
            self._optimizer = Optimizer(self.model.trainable_variables, training, trained_rows(self.model, training))
        self._checkpoints = Checkpoints(run.checkpoint_dir, self.model, self._optimizer)
        restored = self._checkpoints.restore()
        if not restored:
            initialise(self.model)
        self.progress = restored or Progress(loss_scale=training.initial_loss_scale)
        self._initialise = initialise
        self._recorder: Recorder | None = None

    def train(self, validator: Validator | None, on_step: Callable[[StepReport], object] | None = None) -> str:
        """Train until a limit is reached, leave the best and the averaged model, and give that limit's flag.

        The chief needs a `validator` of `self.model`. The other workers have none, and write nothing.
        """
        if validator:
            self._recorder = Recorder(
                self._run, self._run_config, self.model, self._checkpoints, validator, self.progress
            )
        try:
            if not self.progress.limit_reached(self._config):
                self._loop(on_step)
            if not self._is_validated():  # a limit was lowered to below the checkpoint
                self._validate()
                self._save_checkpoint()
            if self._recorder:
                self._recorder.average()
                if share := self._run_config.fine_tuning.original_share:
                    self._recorder.mix(self._initialise, share)
                self._recorder.calibrate()
                self._recorder.project_embeddings()
                _log.info(f"Using {self._run.trained_model_file().name}.")
        except tf.errors.ResourceExhaustedError as error:
            if disk_full_code(error):
                raise
            raise UserError("out of memory", "divide --batch_tokens by N, give --accumulate=N, and run again") from None
        finally:
            if self._recorder:
                self._recorder.summaries.flush()
        return str(self.progress.limit_reached(self._config))

    def _loop(self, on_step: Callable[[StepReport], object] | None) -> None:
        config, progress, recorder = self._config, self.progress, self._recorder
        with stage("Compiling the training step"):
            gradients = GradientComputer(self.model, config, devices.has_gpu(), self._replicas)
        stream = self._batches.stream(Position(progress.epoch, progress.pool, progress.batch))
        meter = Meter()
        origin = time.monotonic() - progress.seconds
        if not progress.step:  # so that no kill leaves a model without a checkpoint
            self._save_checkpoint()
        forecast, reading = Forecast(config, progress, self._validate_every), None
        profiler = Profiler(
            self._run.log_dir / TRAIN, config.profile_steps if recorder else 0, progress.step, config.max_steps
        )
        stopped_by: BaseException = KeyboardInterrupt()
        with _deferred_interrupt() as interrupted, contextlib.closing(stream), contextlib.closing(profiler):
            while not progress.limit_reached(config):
                began = time.monotonic()
                gradients.shows_ops = profiler.is_pending(progress.step + 1)
                with profiler.step(progress.step + 1):
                    batches, positions = zip(*(next(stream) for _ in range(config.accumulate)), strict=True)
                    loss, tokens, figures = self._step(gradients, batches)
                progress.epoch, progress.pool, progress.batch = positions[-1]
                meter.add(loss, tokens, seconds := time.monotonic() - began)
                stop, save = self._agree(origin, interrupted)
                if duration := forecast.add(seconds):
                    _log.info(duration)
                is_due = progress.step % self._validate_every == 0 or bool(progress.limit_reached(config))
                if is_due or progress.step % _LOG_EVERY == 0:
                    reading = loss, speed = meter.read()
                    if recorder:
                        figures |= {"loss": loss, "tokens_per_second": speed}
                        recorder.summaries.scalars(TRAIN, progress.step, figures)
                if on_step:
                    is_last = stop or bool(progress.limit_reached(config))
                    try:
                        on_step(StepReport(progress.step, forecast.last_step(), *(reading or meter.peek()), is_last))
                    except BaseException as error:  # raised again once a checkpoint has been saved
                        stopped_by, on_step, stop = error, None, stop or self._replicas.worker.of == 1
                        interrupted.set()  # other workers learn of it after the next step
                if recorder and not (is_due or stop or profiler.is_pending(progress.step + 1)):
                    recorder.glance_if_due()
                if is_due or stop or save:
                    # The loss above was from before the update, which may have ruined the weights.
                    if not math.isfinite(gradients(batches[:1], progress.step).loss):
                        raise self._diverged("the loss", progress.step)
                    if is_due:
                        self._validate()
                        stop, _ = self._agree(origin, interrupted)
                    self._save_checkpoint()
                if stop:
                    self._replicas.wait()
                    _log.info(f"Saved at step {progress.step:,}. Run the same command to go on.")
                    raise stopped_by

    def _agree(self, origin: float, interrupted: threading.Event) -> tuple[bool, bool]:
        """Take the chief's clock, and say whether any worker was told to stop, and whether a checkpoint is due."""
        is_due = bool(self._recorder and self._recorder.is_checkpoint_due())
        seconds, stops, saves = self._replicas.exchange(time.monotonic() - origin, interrupted.is_set(), is_due).T
        self.progress.seconds = float(seconds[0])
        return bool(stops.any()), bool(saves[0])

    def _step(self, gradients: GradientComputer, batches: Sequence[Batch]) -> tuple[float, int, dict[str, float]]:
        """One update. Gives its loss, its target tokens, and further figures for TensorBoard."""
        progress, step = self.progress, self.progress.step + 1
        is_scaled = self.precision == "mixed_float16"
        scale = progress.loss_scale if is_scaled else 1.0
        gradient = gradients(batches, step, scale)
        if not math.isfinite(gradient.loss):
            raise self._diverged("the loss", step)
        rate = learning_rate(self._config, step, progress.seconds)
        norm = self._optimizer.apply(gradient.copies, rate, scale)
        overflowed = not math.isfinite(norm)
        if overflowed and scale <= 1:
            raise self._diverged("the gradient", step)

        progress.step = step
        figures = {"learning_rate": rate} | ({} if overflowed else {"gradient_norm": norm})
        if is_scaled:
            progress.adjust_loss_scale(overflowed)
            figures |= {"loss_scale": progress.loss_scale, "skipped_steps": progress.skipped_steps}
        return gradient.loss, gradient.tokens, figures

    def _diverged(self, what: str, step: int) -> UserError:
        return UserError(
            f"{what} became NaN or infinite at step {step}, so training stopped",
            f"the checkpoints in {self._run.path} are intact: "
            "run again with a lower --learning_rate or with --precision=float32",
        )

    def _is_validated(self) -> bool:
        return bool(self.progress.validations) and self.progress.validations[-1].step == self.progress.step

    def _validate(self) -> None:
        """The other workers need the chief's scores, to run out of patience with it."""
        names = self._run_config.task.metrics
        own = self._recorder.validate().figures if self._recorder else dict.fromkeys(names, 0.0)
        figures = dict(zip(names, self._replicas.exchange(*(own[name] for name in names))[0].tolist(), strict=True))
        if not self._recorder:
            self.progress.validations.append(Validation(self.progress.step, self.progress.seconds, figures))

    def _save_checkpoint(self) -> None:
        if self._recorder:
            self._recorder.save_checkpoint()


@contextlib.contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C or SIGTERM into an event, so that the step can finish and be saved."""
    interrupted = threading.Event()

    def note(*_: object) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    is_main = threading.current_thread() is threading.main_thread()  # no other thread may handle signals
    previous = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM) if is_main}
    try:
        yield interrupted
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
