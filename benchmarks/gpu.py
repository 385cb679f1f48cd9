"""Writes the training step of `train --xla` as StableHLO, with Multi30k's batches, for a GPU without TensorFlow.

benchmarks.peers.jax_training trains from the folder, and benchmarks.peers.torch_training trains the same base
Transformer in PyTorch. benchmarks.peers.gpu_case describes the files.
"""

import dataclasses
import functools
import json
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest import mock

import numpy as np

from benchmarks.peers.gpu_case import PRECISIONS, Batch
from nmt_tf.cli.command import Command
from nmt_tf.config.data import DataConfig, TokenIds
from nmt_tf.config.options import Options, option
from nmt_tf.config.run import RunConfig
from nmt_tf.config.training import TrainingConfig
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.process import start_tensorflow
from nmt_tf.training.schedule import learning_rate

if TYPE_CHECKING:
    import tensorflow as tf

    from nmt_tf.models.base import TranslationModel

_CASES: dict[str, dict[str, Any]] = {
    "transformer": {"model": "transformer", "preset": "tiny", "max_steps": 3000},
    "rnn": {"model": "rnn", "preset": "tiny", "max_steps": 3000},
    "convs2s": {"model": "convs2s", "preset": "tiny", "max_steps": 3000},
    "base": {"model": "transformer", "preset": "base", "max_steps": 1000},
}
_VOCAB_SIZE = 8000
_LENGTHS = (16, 24)  # each is a program to compile, so longer pairs are left out
_MOST_STORED, _QUANTILES = 200_000, 4096  # values of one weight

_Pair = tuple[list[int], list[int]]
_Programs = dict[str, list[str]]  # for each, the variables that it takes


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Benchmark"""

    data_dir: str = option("", "A local folder that holds Multi30k; without it the corpus is downloaded.")
    work_dir: str = option("runs/gpu", "Where each model's folder goes.")


def _write_all(given: dict[str, Any]) -> None:
    options = _Options.pick(given)
    pairs, ids = _encoded_pairs(options.data_dir)
    for name, flags in _CASES.items():
        _write_case(Path(options.work_dir, name), RunConfig.from_options({"corpus": "multi30k", **flags}), pairs, ids)
        print(f"Wrote {name}.", flush=True)


def _encoded_pairs(data_dir: str) -> tuple[list[_Pair], TokenIds]:
    train = load_corpus(DataConfig(corpus="multi30k", data_dir=data_dir)).train
    start_tensorflow()
    from nmt_tf.vocabulary.subwords import learn_vocabulary

    vocabulary = learn_vocabulary(train, _VOCAB_SIZE)
    subwords, end = vocabulary.source.processor(), vocabulary.ids.end
    sides = zip(subwords.encode(train.sources), subwords.encode(train.targets), strict=True)
    return [([*source, end], [*target, end]) for source, target in sides], vocabulary.ids


def _write_case(folder: Path, config: RunConfig, pairs: list[_Pair], ids: TokenIds) -> None:
    import keras

    from nmt_tf.models import build_model

    folder.mkdir(parents=True, exist_ok=True)
    # `train` refuses --xla for an RNN, which uses cuDNN on a GPU. Traced on a CPU, it runs our own loop instead.
    training = dataclasses.replace(config.training, xla=True)
    batches = _batches(pairs, ids, training.batch_tokens)
    np.savez_compressed(folder / "batches.npz", *batches)

    programs: _Programs = {}
    for precision in PRECISIONS:
        keras.utils.set_random_seed(training.seed)
        model = build_model(config.model, ids, precision)
        programs |= _write_gradients(folder, model, training, precision, batches)
    programs |= _write_update(folder, model, training)  # the weights are float32 in every precision

    weights = {name: variable.numpy() for name, variable in _weights(model).items()}
    stored: dict[str, Any] = {name: _stored(weight) for name, weight in weights.items()}
    np.savez(folder / "weights.npz", **stored)
    content = {
        "options": vars(config.model) | vars(training),
        "ids": ids.as_json(),
        "rates": [learning_rate(training, step, 0) for step in range(1, training.max_steps + 1)],
        "shapes": {name: weight.shape for name, weight in weights.items()},
        "programs": programs,
    }
    (folder / "case.json").write_text(json.dumps(content), encoding="utf-8")


def _write_gradients(
    folder: Path, model: "TranslationModel", training: TrainingConfig, precision: str, batches: list[Batch]
) -> _Programs:
    import tensorflow as tf

    from nmt_tf.training.gradients import GradientComputer

    ids, programs = tf.TensorSpec([None, None], tf.int32), {}
    signature = [ids, ids, tf.TensorSpec([2], tf.int64), tf.TensorSpec([], tf.float32)]
    # XLA needs a bound on a loop that it differentiates, and Keras's scan, which the RNN uses, gives none.
    with mock.patch("tensorflow.while_loop", functools.partial(tf.while_loop, maximum_iterations=max(_LENGTHS))):
        differentiate = _compiled(GradientComputer(model, training, on_gpu=True)._differentiate, signature)
        for length, batch in {batch.shape[-1]: batch for batch in batches}.items():
            name, inputs = f"gradient_{precision}_{length}", [*batch, np.zeros(2, np.int64), 1.0]
            programs[name] = _write_program(folder / name, differentiate, inputs, _weights(model))
    return programs


def _write_update(folder: Path, model: "TranslationModel", training: TrainingConfig) -> _Programs:
    """`train` runs these two on TensorFlow's own kernels, even with --xla."""
    from nmt_tf.training.optimizer import Optimizer

    weights, optimizer = _weights(model), Optimizer(model.trainable_variables, training)
    variables = weights | optimizer.state(list(weights))
    flat = np.zeros(sum(math.prod(weight.shape) for weight in weights.values()), np.float32)
    update = _compiled(lambda flat, factor, rate: optimizer._update_all([[flat]], factor, rate))
    return {
        "norm": _write_program(folder / "norm", _compiled(lambda flat: optimizer._norm([flat])), [flat], {}),
        "update": _write_program(folder / "update", update, [flat, 1.0, 1.0], variables),
    }


def _compiled(function: Callable[..., object], signature: list["tf.TensorSpec"] | None = None) -> "tf.function":
    import tensorflow as tf

    return tf.function(function, signature, autograph=False, jit_compile=True)


def _write_program(
    path: Path, function: "tf.function", inputs: list[Any], variables: dict[str, "tf.Variable"]
) -> list[str]:
    """Gives the names of the variables that the program takes after its inputs, in their order."""
    import tensorflow as tf

    tensors = [tf.constant(each) for each in inputs]
    text = function.experimental_get_compiler_ir(*tensors)(stage="stablehlo")
    path.with_suffix(".mlir").write_text(text, encoding="utf-8")
    names = {id(variable.handle): name for name, variable in variables.items()}
    return [names[id(handle)] for handle in function.get_concrete_function(*tensors).captured_inputs]


def _weights(model: "TranslationModel") -> dict[str, "tf.Variable"]:
    """The trainable ones by name, in the order of the flat gradient."""
    names = {id(weight): name for name, weight in model.named_weights().items()}
    return {names[id(weight)]: weight.value for weight in model.trainable_variables}


def _stored(weight: np.ndarray) -> np.ndarray:
    """A large weight becomes its quantiles, to keep the folder small. Its values were drawn independently."""
    if weight.size <= _MOST_STORED:
        return weight
    places = (np.arange(_QUANTILES) + 0.5) / _QUANTILES * weight.size
    return np.sort(weight, axis=None)[places.astype(int)]


def _batches(pairs: list[_Pair], ids: TokenIds, batch_tokens: int) -> list[Batch]:
    """One epoch of full batches, shuffled."""
    random = np.random.default_rng(0)
    by_length: dict[int, list[_Pair]] = {length: [] for length in _LENGTHS}
    for number in random.permutation(len(pairs)):
        if fitting := [length for length in _LENGTHS if length >= max(map(len, pairs[number]))]:
            by_length[fitting[0]].append(pairs[number])

    batches = []
    for length, group in by_length.items():
        rows = batch_tokens // length
        sides = np.full((2, len(group), length), ids.pad, np.int32)
        for row, (source, target) in enumerate(group):
            sides[0, row, : len(source)], sides[1, row, : len(target)] = source, target
        batches += [sides[:, start : start + rows] for start in range(0, len(group) - rows + 1, rows)]
    return [batches[number] for number in random.permutation(len(batches))]


if __name__ == "__main__":
    sys.exit(Command("benchmarks.gpu", __doc__, (_Options,), _write_all).run(sys.argv[1:]))
