"""What training says before its first step."""

import logging
from typing import Any

from nmt_tf.config import defaults
from nmt_tf.config.run import RunConfig
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.corpus.report import DROPPED_FILE
from nmt_tf.runs.folder import RunFolder
from nmt_tf.training import devices
from nmt_tf.training.trainer import Trainer
from nmt_tf.training.training_text import TrainingText

_log = logging.getLogger(__name__)


def introduce(
    run: RunFolder,
    config: RunConfig,
    text: TrainingText,
    trainer: Trainer,
    chosen: dict[str, Any],
    memory: Pairs | None,
) -> None:
    """`chosen` are the flags that the user left open, with their defaults for this run."""
    corpus, statistics, architecture = text.corpora[0], trainer.statistics, config.architecture
    _log.info(text.report)
    paths = [run.path / DROPPED_FILE]
    if config.data.prepared:
        paths.append(corpus.folder / DROPPED_FILE)
    if lists := [str(path) for path in paths if path.is_file() and path.stat().st_size]:
        _log.info(f"Dropped pairs are in {' and '.join(lists)}.")
    train, valid, test = sum(each.kept for each in text.sample.findings), len(corpus.valid), len(corpus.test or ())
    _log.info(f"{corpus.unit.capitalize()}: {train:,} to train, {valid:,} to validate, {test:,} to test.")
    if len(drawn := [each for each in zip(text.mixture.texts, text.mixture.draws, strict=True) if each[1]]) > 1:
        shares = (f"{draws / text.mixture.epoch_size:.0%} from {own.name}" for own, draws in drawn)
        _log.info(f"Mixture: {'; '.join(shares)}.")
    if chosen:
        flags = " ".join(f"--{name}={chosen[name]}" for name in defaults.SHOWN if name in chosen)
        _log.info(f"Chosen for this run: {flags}")
    about = "about " if statistics.is_estimate else ""
    _log.info(f"Batches: {about}{statistics.batches:,} an epoch, {statistics.padding_share:.1%} padding.")
    _log.info(
        f"Model: {architecture.model} ({architecture.preset}), {trainer.model.ids.size:,} tokens, "
        f"{trainer.model.count_params():,} parameters, {trainer.precision}."
    )
    devices.introduce()
    if memory:
        _log.info(f"Memory: {len(memory):,} pairs, which the export will hold.")
    if trainer.progress.step:
        _log.info(f"Resuming from step {trainer.progress.step:,}.")
