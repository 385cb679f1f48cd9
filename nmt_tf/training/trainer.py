"""The training loop."""

import contextlib
import math
import signal
import statistics
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import tensorflow as tf

from nmt_tf.config.run import RunConfig
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data.batches import Batch, Position, TrainingBatches
from nmt_tf.data.mixture import Mixture
from nmt_tf.data.vocabulary import Vocabulary
from nmt_tf.errors import UserError
from nmt_tf.files import atomic, write_json
from nmt_tf.models import build_model, load_model
from nmt_tf.runs.folder import RunFolder
from nmt_tf.scoring.metrics import Scorer
from nmt_tf.training import devices
from nmt_tf.training.checkpoints import Checkpoints
from nmt_tf.training.display import Meter, ProgressBar, expected_duration, say
from nmt_tf.training.gradients import GradientComputer
from nmt_tf.training.optimizer import Optimizer
from nmt_tf.training.progress import Progress, Validation
from nmt_tf.training.schedule import learning_rate
from nmt_tf.training.summaries import Summaries
from nmt_tf.training.validation import Validator

_LOG_EVERY = 10  # steps
_TIMED_BATCHES, _MOST_TIMING = 5, 1.0  # seconds
_SAVE_EVERY = 30.0  # seconds at least
_SAVING_SHARE = 0.02  # of the time at most, so a large model is saved less often


class Trainer:
    """Takes a run folder from its latest checkpoint to its limit. Construction writes nothing."""

    def __init__(
        self,
        run: RunFolder,
        config: RunConfig,
        mixture: Mixture,
        valid: Pairs,
        vocabulary: Vocabulary,
        origin: RunFolder | None,
    ) -> None:
        self._run, self._options, self._config = run, config.options(), config.training
        training = config.training
        self._batches = TrainingBatches(
            mixture,
            vocabulary,
            training.batch_tokens,
            config.data.max_length,
            training.seed,
            config.data.subword_sampling,
        )
        self.statistics = self._batches.statistics()
        epoch_steps = self.statistics.batches // training.accumulate
        self._validate_every = training.validate_every or min(2000, max(100, epoch_steps))

        self.precision = devices.precision(training)
        keras.utils.set_random_seed(training.seed)
        self.model = build_model(config.model, vocabulary.ids, self.precision)
        if origin:
            self.model.set_weights(load_model(origin.trained_model_file()).get_weights())
        self._optimizer = Optimizer(self.model.trainable_variables, training)
        self._checkpoints = Checkpoints(run.checkpoint_dir, self.model, self._optimizer)
        self.progress = self._checkpoints.restore() or Progress(loss_scale=training.initial_loss_scale)
        self._validator = Validator(self.model, vocabulary, config.search, valid, Scorer(config.data.target_lang))
        self._next_save = 0.0

    def train(self) -> str:
        """Train until a limit is reached, leave the best and the averaged model, and give that limit's flag."""
        summaries = Summaries(self._run.log_dir, self._options)
        try:
            if not self.progress.limit_reached(self._config):
                self._loop(summaries)
            if not self._is_validated():  # a limit was lowered to below the checkpoint
                self._validate(summaries)
                self._save_checkpoint()
            self._average()
        except tf.errors.ResourceExhaustedError:
            raise UserError("out of memory; divide --batch_tokens by N, give --accumulate=N, and run again") from None
        finally:
            summaries.flush()
        return str(self.progress.limit_reached(self._config))

    def _loop(self, summaries: Summaries) -> None:
        config, progress = self._config, self.progress
        gradients = GradientComputer(self.model, config, devices.has_gpu())
        stream = self._batches.stream(Position(progress.epoch, progress.batch))
        meter = Meter()
        origin = time.monotonic() - progress.seconds
        self._next_save = time.monotonic() + _SAVE_EVERY
        if not progress.step:  # so that no kill leaves a model without a checkpoint
            self._save_checkpoint()
        say(expected_duration(config, progress, self._validate_every, self._time_a_step(gradients)))
        with _deferred_interrupt() as interrupted, contextlib.closing(self._bar()) as bar:
            while not progress.limit_reached(config):
                began = time.monotonic()
                batches, positions = zip(*(next(stream) for _ in range(config.accumulate)), strict=True)
                loss, tokens, figures = self._step(gradients, batches)
                progress.epoch, progress.batch = positions[-1]
                meter.add(loss, tokens, time.monotonic() - began)
                progress.seconds = time.monotonic() - origin
                is_due = progress.step % self._validate_every == 0 or bool(progress.limit_reached(config))
                if is_due or progress.step % _LOG_EVERY == 0:
                    loss, speed = meter.read()
                    bar.show(loss, speed)
                    summaries.scalars(progress.step, {"train/loss": loss, "train/tokens_per_second": speed, **figures})
                bar.advance()
                stop = interrupted.is_set()
                if is_due or stop or time.monotonic() >= self._next_save:
                    # The loss above was from before the update, which may have ruined the weights.
                    if not math.isfinite(gradients(batches[:1], progress.step).loss):
                        raise self._diverged("the loss", progress.step)
                    if is_due:
                        self._validate(summaries)
                        progress.seconds = time.monotonic() - origin
                    self._save_checkpoint()
                    summaries.flush()
                if stop:
                    say(f"Saved at step {progress.step:,}. Run the same command to go on.")
                    raise KeyboardInterrupt

    def _time_a_step(self, gradients: GradientComputer) -> float:
        """Each batch is run twice, as the first use of a shape is slow. No weight changes."""
        seconds = []
        for batch in self._batches.epoch(0).take(_TIMED_BATCHES):
            gradients([batch], 0)
            began = time.monotonic()
            gradients([batch], 0)
            seconds.append(time.monotonic() - began)
            if sum(seconds) > _MOST_TIMING:
                break
        return self._config.accumulate * statistics.mean(seconds)

    def _bar(self) -> ProgressBar:
        return ProgressBar(self._config, self.progress, self._validate_every)

    def _step(self, gradients: GradientComputer, batches: Sequence[Batch]) -> tuple[float, int, dict[str, float]]:
        """One update. Gives its loss, its target tokens, and further figures for TensorBoard."""
        progress, step = self.progress, self.progress.step + 1
        is_scaled = self.precision == "mixed_float16"
        scale = progress.loss_scale if is_scaled else 1.0
        gradient = gradients(batches, step, scale)
        if not math.isfinite(gradient.loss):
            raise self._diverged("the loss", step)
        rate = learning_rate(self._config, step, progress.seconds)
        norm = self._optimizer.apply(gradient.flat, rate, scale)
        overflowed = not math.isfinite(norm)
        if overflowed and scale <= 1:
            raise self._diverged("the gradient", step)

        progress.step = step
        figures = {"train/learning_rate": rate} | ({} if overflowed else {"train/gradient_norm": norm})
        if is_scaled:
            progress.adjust_loss_scale(overflowed)
            figures |= {"train/loss_scale": progress.loss_scale, "train/skipped_steps": progress.skipped_steps}
        return gradient.loss, gradient.tokens, figures

    def _diverged(self, what: str, step: int) -> UserError:
        return UserError(
            f"{what} became NaN or infinite at step {step}, so training stopped; the checkpoints in {self._run.path} "
            "are intact: run again with a lower --learning_rate or with --precision=float32"
        )

    def _is_validated(self) -> bool:
        return bool(self.progress.validations) and self.progress.validations[-1].step == self.progress.step

    def _validate(self, summaries: Summaries) -> None:
        """All that this writes is written again if a kill comes before the checkpoint that follows."""
        progress = self.progress
        translations = self._validator.translate()
        result = Validation(progress.step, progress.seconds, *self._validator.bleu_and_chrf(translations))
        progress.validations.append(result)
        summaries.scalars(progress.step, {"valid/bleu": result.bleu, "valid/chrf": result.chrf})
        self._validator.show(summaries, progress.step, translations)
        is_best = progress.best() is result
        if is_best:
            self._save_model("best")
        self._checkpoints.save_weights(progress.step)
        self._write_scores(self._run.scores().get("averaged"))
        say(f"step {result.step:,}: validation BLEU {result.bleu:.2f}, chrF {result.chrf:.2f}{' (best)' * is_best}")

    def _save_checkpoint(self) -> None:
        began = time.monotonic()
        self._checkpoints.save(self.progress)
        self._checkpoints.keep_weights(self._steps_to_average())
        ended = time.monotonic()
        self._next_save = ended + max(_SAVE_EVERY, (ended - began) / _SAVING_SHARE)

    def _steps_to_average(self) -> list[int]:
        return [validation.step for validation in self.progress.validations[-self._config.average_last :]]

    def _average(self) -> None:
        """Comes last, as it replaces the model's weights."""
        steps = self._checkpoints.load_average(self._steps_to_average())
        bleu, chrf = self._validator.bleu_and_chrf(self._validator.translate())
        kept = self._run.scores().get("averaged")  # a continued run may have had a better one
        if not kept or (bleu, chrf) >= (kept["bleu"], kept["chrf"]):
            self._save_model("averaged")
            kept = {"steps": steps, "bleu": bleu, "chrf": chrf}
        self._write_scores(kept)
        say(
            f"Average of the last {len(steps)}: validation BLEU {bleu:.2f}, chrF {chrf:.2f}. "
            f"Using {self._run.trained_model_file().name}."
        )

    def _save_model(self, weights: str) -> None:
        with atomic(self._run.model_file(weights)) as scratch:
            self.model.save(scratch)

    def _write_scores(self, averaged: dict[str, Any] | None) -> None:
        best = self.progress.best()
        scores = {
            "selected": "averaged" if averaged and (averaged["bleu"], averaged["chrf"]) > best.quality else "best",
            "averaged": averaged,
            "best": best._asdict(),
            "validations": [validation._asdict() for validation in self.progress.validations],
        }
        write_json(self._run.scores_file, scores)


@contextlib.contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C or SIGTERM into an event, so that the step can finish and be saved."""
    interrupted = threading.Event()

    def note(*_: object) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    previous = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield interrupted
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
