"""The settings that follow from the corpus, the run's length and the device. docs/training.md has them in words."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from nmt_tf.config.models import ModelConfig
from nmt_tf.config.run import RunConfig

SHOWN = (
    "preset",
    "decoder_layers",
    "vocab_size",
    "batch_tokens",
    "optimizer",
    "relative_rate",
    "learning_rate",
    "weight_decay",
    "warmup_steps",
    "dropout",
    "max_steps",
)
_ENDS = ("max_steps", "max_minutes", "patience", "schedule")  # any of these says how the run is to end
_BYTES_PER_TOKEN = 4
_MOST_PIECES = {"tiny": 8000, "student": 8000, "small": 16_000}
_FEWEST_BATCHES, _SMALLEST_BATCH = 50, 512  # in an epoch; in tokens
_EPOCHS, _FINE_TUNING_EPOCHS = 30, 10
_FULL_EPOCHS_ON_CPU = 500_000  # the most tokens for which a CPU trains all the epochs; a larger corpus gets fewer
_SHORT_RUN = 12_000_000  # tokens
# Chosen on Multi30k. At first Muon learns more in a step than Adam, which later catches up.
_SHORT_TRAINING = {"optimizer": "muon", "learning_rate": 0.004, "weight_decay": 0.3, "warmup_steps": 150}
_FEWEST_TIMED_STEPS, _SMALLEST_TIMED_BATCH = 1500, 1024  # with --max_minutes; smaller batches cost more for a token
# Dropout only slows a run that ends before it could overfit. Four epochs teach almost as new text would (Muennighoff
# et al. 2023).
_FRESH_EPOCHS, _LIGHT_EPOCHS, _LIGHT_DROPOUT = 4, 20, 0.1
# Rough speeds in tokens a second. A measured speed would give the same command other settings each time.
_SPEED_OF_A_CORE, _GAIN_OF_CORES, _SPEED_OF_A_GPU = {"tiny": 5000, "small": 1000}, 0.75, 50_000
_FINE_TUNING_RATE, _FINE_TUNING_WARMUP = 1 / 3, 100
_ENOUGH_FOR_FULL_RATE = 100_000  # pairs
# Chosen on t5-small.
_PRETRAINED: dict[str, Any] = {
    "freeze_embeddings": True,
    "batch_tokens": 1024,
    "learning_rate": 0.0012,
    "weight_decay": 0.0,
    "label_smoothing": 0.0,
    "average_last": 1,
    "original_share": 0.1,
}
_PRETRAINED_EPOCHS, _PRETRAINED_ON_CPU = 3, 60_000  # the most tokens for which a CPU trains all those epochs
STUDENTS_EPOCHS = 2  # for a pretrained model that has lost layers


class CorpusSize(NamedTuple):
    pairs: int
    bytes: int  # of both sides, in UTF-8
    characters: int  # distinct ones

    @property
    def tokens(self) -> float:
        """About how many tokens one side of the corpus has."""
        return self.bytes / 2 / _BYTES_PER_TOKEN


class Device(NamedTuple):
    has_gpu: bool
    cores: int


def choose_defaults(given: Mapping[str, Any], size: CorpusSize, device: Device) -> dict[str, Any]:
    """Values for what `given` leaves open. A --preset that is given keeps its own training options and dropout."""
    chosen: dict[str, Any] = {"preset": _preset(size, device)}

    def so_far() -> RunConfig:
        return RunConfig.from_options(_left_open(chosen, given) | dict(given))

    most = _MOST_PIECES.get(so_far().architecture.preset, 32_000)
    chosen["vocab_size"] = int(round(max(1000, min(most, 3 * math.sqrt(size.bytes))) + size.characters, -2))
    if "preset" in given:
        return _left_open(chosen | {"max_steps": _steps(so_far(), size, device, _EPOCHS, fewest=1000)}, given)

    if chosen["preset"] == "tiny" and _expected_tokens(so_far(), device) < _SHORT_RUN:
        chosen |= _for_a_short_run(so_far().model, given)
    chosen["batch_tokens"] = _batch_tokens(so_far(), size, device)
    while chosen["batch_tokens"] > _SMALLEST_TIMED_BATCH and _timed_steps(so_far(), device) < _FEWEST_TIMED_STEPS:
        chosen["batch_tokens"] //= 2
    usual_steps = chosen["max_steps"] = _steps(so_far(), size, device, _EPOCHS, fewest=1000)
    steps = _expected_steps(so_far(), device) if so_far().training.has_limit else usual_steps
    chosen["warmup_steps"] = int(min(so_far().training.warmup_steps, steps / 5))
    return _left_open(chosen | {"dropout": choose_dropout(so_far(), size, device)}, given)


def _for_a_short_run(model: ModelConfig, given: Mapping[str, Any]) -> dict[str, Any]:
    """A rate that is given alone was likely meant for Adam."""
    optimizer = given.get("optimizer", "adam" if "learning_rate" in given else "muon")
    training = _SHORT_TRAINING if model.GAINS_FROM_MUON and optimizer == "muon" else {}
    return training | ({} if "encoder_layers" in given else model.SHORT_RUN_SHAPE)


def choose_dropout(config: RunConfig, size: CorpusSize, device: Device) -> float:
    epochs = _expected_tokens(config, device) * (1 - config.fine_tuning.old_share) / size.tokens
    if epochs < _LIGHT_EPOCHS:
        return 0.0 if epochs < _FRESH_EPOCHS and not config.training.consistency else _LIGHT_DROPOUT
    return 0.3 if size.pairs < 10_000 else 0.2 if size.pairs < 100_000 else _LIGHT_DROPOUT


def choose_fine_tuning_defaults(
    given: Mapping[str, Any], old: RunConfig, size: CorpusSize, device: Device
) -> dict[str, Any]:
    """`given` includes what is taken over from `old`."""
    is_lowered = size.pairs < _ENOUGH_FOR_FULL_RATE and not old.fine_tuning.init_from
    rate = old.training.learning_rate * (_FINE_TUNING_RATE if is_lowered else 1)
    chosen: dict[str, Any] = {
        "batch_tokens": _batch_tokens(old, size, device._replace(has_gpu=False)),
        "optimizer": "muon" if old.training.optimizer == "muon" else "adam",
        "learning_rate": float(f"{rate:.2g}"),
        "warmup_steps": _FINE_TUNING_WARMUP,
    }
    config = RunConfig.from_options(chosen | dict(given))
    epochs = _FINE_TUNING_EPOCHS / (1 - config.fine_tuning.old_share)
    chosen["max_steps"] = _steps(config, size, device, epochs, fewest=300)
    config = RunConfig.from_options(_left_open(chosen, given) | dict(given))
    return _left_open(chosen | {"dropout": choose_dropout(config, size, device)}, given)


def choose_pretrained_defaults(
    given: Mapping[str, Any], size: CorpusSize, device: Device, epochs: float = 0
) -> dict[str, Any]:
    """For fine-tuning a pretrained model. A --learning_rate alone is taken as it is, and not as a relative one."""
    is_relative = given.get("relative_rate", "learning_rate" not in given)
    chosen = _PRETRAINED | {"relative_rate": is_relative} | ({} if is_relative else {"learning_rate": 1e-4})
    chosen["batch_tokens"] *= 4 if device.has_gpu else 1
    training = RunConfig.from_options(chosen | dict(given)).training
    if not epochs:
        epochs = _PRETRAINED_EPOCHS * (1 if device.has_gpu else min(1, math.sqrt(_PRETRAINED_ON_CPU / size.tokens)))
    steps = max(50, min(100_000, int(round(epochs * size.tokens / training.batch_tokens / training.accumulate, -1))))
    chosen["warmup_steps"] = min(_FINE_TUNING_WARMUP, (given.get("max_steps") or steps) // 10)
    return _left_open(chosen | {"max_steps": steps}, given)


def _left_open(chosen: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    has_end = any(name in given for name in _ENDS)
    return {name: value for name, value in chosen.items() if name not in given and not (has_end and name in _ENDS)}


def _preset(size: CorpusSize, device: Device) -> str:
    if device.has_gpu:
        return "tiny" if size.pairs < 100_000 else "small" if size.pairs < 1_000_000 else "base"
    return "small" if device.cores >= 16 and size.pairs >= 200_000 else "tiny"


def _batch_tokens(config: RunConfig, size: CorpusSize, device: Device) -> int:
    tokens = config.training.batch_tokens * (2 if device.has_gpu else 1)
    while tokens // 2 >= _SMALLEST_BATCH and tokens * _FEWEST_BATCHES > size.tokens:
        tokens //= 2
    return tokens


def _steps(config: RunConfig, size: CorpusSize, device: Device, epochs: float, fewest: int) -> int:
    if not device.has_gpu:
        epochs *= min(1, math.sqrt(_FULL_EPOCHS_ON_CPU / size.tokens))
    steps = epochs * size.tokens / (config.training.batch_tokens * config.training.accumulate)
    return max(fewest, min(100_000, int(round(steps, -2))))


def _timed_steps(config: RunConfig, device: Device) -> float:
    """About how many steps fit into --max_minutes. Without that flag, infinitely many."""
    training = config.training
    on_a_core = _SPEED_OF_A_CORE.get(config.architecture.preset, min(_SPEED_OF_A_CORE.values()))
    speed = _SPEED_OF_A_GPU if device.has_gpu else on_a_core * device.cores**_GAIN_OF_CORES
    return 60 * training.max_minutes * speed / (training.batch_tokens * training.accumulate) or math.inf


def _expected_steps(config: RunConfig, device: Device) -> float:
    return min(config.training.max_steps or math.inf, _timed_steps(config, device))


def _expected_tokens(config: RunConfig, device: Device) -> float:
    return _expected_steps(config, device) * config.training.batch_tokens * config.training.accumulate
