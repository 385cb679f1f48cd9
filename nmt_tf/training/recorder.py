"""All that training writes to the run folder. Of several workers, only the chief has a recorder."""

import itertools
import logging
import time
from collections.abc import Callable
from typing import Any

from nmt_tf.config.run import RunConfig
from nmt_tf.files import atomic, write_json
from nmt_tf.models import load_model
from nmt_tf.models.base import TranslationModel
from nmt_tf.runs.folder import RunFolder
from nmt_tf.scoring.figures import in_words, quality
from nmt_tf.training.checkpoints import Checkpoints
from nmt_tf.training.glances import GlanceSchedule
from nmt_tf.training.progress import Progress, Validation
from nmt_tf.training.summaries import TRAIN, VALIDATION, Summaries
from nmt_tf.training.transfer import mix_into
from nmt_tf.training.validation import Validator
from nmt_tf.vocabulary.projector import labelled_tokens
from nmt_tf.vocabulary.subwords import Vocabulary

_log = logging.getLogger(__name__)
_SAVE_EVERY = 30.0  # the fewest seconds between timed checkpoints
_MOST_COST_OF_MIXING = 2.5  # chrF
_MOST_PROJECTED = 10_000  # tokens; the first are the commonest
_SAVING_SHARE = 0.02  # the largest share of the time to spend on saving, so a large model is saved less often


class Recorder:
    def __init__(
        self,
        run: RunFolder,
        config: RunConfig,
        model: TranslationModel,
        checkpoints: Checkpoints,
        validator: Validator,
        progress: Progress,
    ) -> None:
        self._run, self._model, self._checkpoints, self._validator = run, model, checkpoints, validator
        self._progress, self._average_last = progress, config.training.average_last
        self._select_by = config.training.select_by
        self.summaries = Summaries(run.log_dir, config.as_flags())
        self._glances = GlanceSchedule(config.training, progress)
        self._next_save = time.monotonic() + _SAVE_EVERY

    def glance_if_due(self) -> None:
        if self._glances.is_due():
            self._glance()

    def _glance(self) -> None:
        self._glances.note_glance()
        for run, figures in self._validator.glance(self._glances.pairs).items():
            if run == TRAIN:  # whose loss is that of the steps
                figures = {name: value for name, value in figures.items() if name != "loss"}
            self.summaries.scalars(run, self._progress.step, figures)

    def validate(self) -> Validation:
        """Validate and record the result. If the run is killed before its next checkpoint, resuming redoes this."""
        progress = self._progress
        result = Validation(progress.step, progress.seconds, self._validator.measure())
        progress.validations.append(result)
        figures = {f"whole_set/{name}": value for name, value in result.figures.items()}
        self.summaries.scalars(VALIDATION, progress.step, figures)
        self._glance()
        self._validator.show(self.summaries, progress.step)
        is_best = progress.best(self._select_by) is result
        if is_best:
            self._save_model("best")
        self._checkpoints.save_weights(progress.step)
        self._write_scores(self._run.scores().get("averaged"))
        remark = " (best)" if is_best else ""
        _log.info(f"step {result.step:,}: validation {in_words(result.figures)}{remark}")
        return result

    def is_checkpoint_due(self) -> bool:
        return time.monotonic() >= self._next_save

    def save_checkpoint(self) -> None:
        began = time.monotonic()
        self._checkpoints.save(self._progress)
        self._checkpoints.keep_weights(self._steps_to_average())
        self.summaries.flush()
        ended = time.monotonic()
        self._next_save = ended + max(_SAVE_EVERY, (ended - began) / _SAVING_SHARE)

    def _steps_to_average(self) -> list[int]:
        return [validation.step for validation in self._progress.validations[-self._average_last :]]

    def average(self) -> None:
        """Average the latest weights and validate them. Call this last, as it replaces the model's weights."""
        steps = self._checkpoints.load_average(self._steps_to_average())
        last = self._progress.validations[-1]
        figures = last.figures if steps == [last.step] else self._validator.measure()
        kept = self._run.scores().get("averaged")  # a continued run may already have a better average
        if not kept or quality(figures, self._select_by) >= quality(kept, self._select_by):
            self._save_model("averaged")
            kept = {"steps": steps, **figures}
        self._write_scores(kept)
        _log.info(f"Average of the last {len(steps)}: validation {in_words(figures)}.")

    def mix(self, initialise: Callable[[TranslationModel], None], share: float) -> None:
        """Mix `share` of the first weights into the selected ones (Wortsman et al. 2022), and select the result.

        That is not done if it costs much, as it does for a language that the original did not know.
        """
        scores = self._run.scores()
        tuned = load_model(self._run.model_file(scores["selected"])).get_weights()
        initialise(self._model)
        mix_into(self._model, tuned, share)
        figures = self._validator.measure()
        _log.info(f"With {share:.0%} of the original weights: validation {in_words(figures)}.")
        if figures["chrf"] >= scores[scores["selected"]]["chrf"] - _MOST_COST_OF_MIXING:
            self._save_model("mixed")
            mixed = scores[scores["selected"]] | figures | {"share": share}
            write_json(self._run.scores_file, scores | {"selected": "mixed", "mixed": mixed})

    def calibrate(self) -> None:
        """Set the cut for warnings of the selected weights, which replace the model's."""
        scores = self._run.scores()
        selected = scores["selected"]
        self._model.set_weights(load_model(self._run.model_file(selected)).get_weights())
        write_json(self._run.scores_file, scores | {selected: scores[selected] | self._validator.calibrate()})

    def project_embeddings(self) -> None:
        tokens = labelled_tokens(Vocabulary.load(self._run.vocabulary_dir))
        shown = dict(itertools.islice(tokens.items(), _MOST_PROJECTED))
        self.summaries.embeddings(list(shown), self._model.output_weights().table.numpy()[list(shown.values())])

    def _save_model(self, weights: str) -> None:
        with atomic(self._run.model_file(weights)) as scratch:
            self._model.save(scratch)

    def _write_scores(self, averaged: dict[str, Any] | None) -> None:
        best = self._progress.best(self._select_by)
        is_better = averaged and quality(averaged, self._select_by) > quality(best.figures, self._select_by)
        scores = {
            "selected": "averaged" if is_better else "best",
            "averaged": averaged,
            "best": best.as_record(),
            "validations": [validation.as_record() for validation in self._progress.validations],
        }
        write_json(self._run.scores_file, scores)
