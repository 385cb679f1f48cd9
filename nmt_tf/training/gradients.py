"""The gradient of a step's batches.

On a CPU each batch is split by rows into one shard for each core. A shard's ops run one after another on one thread:
they are too small to share out, their data stays in that core's cache, and sums always come in the same order.
"""

import contextlib
import functools
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from nmt_tf.config.training import TrainingConfig
from nmt_tf.data.batches import Batch
from nmt_tf.data.tokenizer import after_start
from nmt_tf.models.base import TranslationModel
from nmt_tf.training.loss import output_loss

_CPU_CHUNK, _GPU_CHUNK = 256, 4096  # tokens whose logits exist at once
_MOST_CHUNKS = 32


class Gradient(NamedTuple):
    loss: float  # mean over the target tokens
    tokens: int
    flat: tf.Tensor  # of the mean loss times the loss scale, for all trainable variables end to end


class GradientComputer:
    def __init__(self, model: TranslationModel, config: TrainingConfig, on_gpu: bool = False) -> None:
        self._model, self._trunk = model, model.up_to_features()
        self._smoothing, self._seed, self._on_gpu = config.label_smoothing, config.seed, on_gpu
        self._shards, chunk = (1, _GPU_CHUNK) if on_gpu else (config.cpu_shards, _CPU_CHUNK)
        self._chunks = min(_MOST_CHUNKS, math.ceil(config.batch_tokens / self._shards / chunk))
        self._threads = ThreadPoolExecutor(self._shards, thread_name_prefix="shard")
        ids = tf.TensorSpec([None, None], tf.int32)
        with self._executor():
            self._shard_gradient = tf.function(self._differentiate, autograph=False).get_concrete_function(
                ids, ids, tf.TensorSpec([2], tf.int64), tf.TensorSpec([], tf.float32)
            )

    def __call__(self, batches: Sequence[Batch], step: int, loss_scale: float = 1.0) -> Gradient:
        """Dropout depends only on the seed, `step` and the shard, so a resumed run needs no random state."""
        arrays = [(np.asarray(batch.source), np.asarray(batch.target)) for batch in batches]
        tokens = sum(int((target != self._model.ids.pad).sum()) for _, target in arrays)
        weight = tf.constant(loss_scale / tokens, tf.float32)

        def run_shard(shard: int) -> tuple[float, tf.Tensor | None]:
            loss, total = 0.0, None
            for number, (source, target) in enumerate(arrays):
                if shard >= len(source):
                    continue
                seed = np.random.SeedSequence([self._seed, step, number, shard]).generate_state(2).astype(np.int64)
                inputs = map(tf.constant, (source[shard :: self._shards], target[shard :: self._shards], seed))
                with self._executor():
                    shard_loss, flat = self._shard_gradient(*inputs, weight)
                loss, total = loss + float(shard_loss), flat if total is None else total + flat
            return loss, total

        losses, flats = zip(*self._threads.map(run_shard, range(self._shards)), strict=True)
        return Gradient(sum(losses) / tokens, tokens, functools.reduce(tf.add, [f for f in flats if f is not None]))

    def _executor(self) -> contextlib.AbstractContextManager[None]:
        if self._on_gpu:
            return contextlib.nullcontext()
        return tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR")

    def _differentiate(
        self, source: tf.Tensor, target: tf.Tensor, seed: tf.Tensor, weight: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        model = self._model
        variables = [variable.value for variable in model.trainable_variables]
        generators = [variable for variable in model.variables if variable.name == "seed_generator_state"]
        seeds = [(state, (seed + [number, 0]) % 2**30) for number, state in enumerate(generators)]  # noqa: RUF005

        labels = tf.reshape(target, [-1])
        real = tf.where(labels != model.ids.pad)[:, 0]
        with tf.GradientTape() as tape, keras.StatelessScope(seeds):
            features = self._trunk([source, after_start(target, model.ids)], training=True)
            features = tf.reshape(features, [-1, features.shape[-1]])
        table, bias = model.output_weights()
        result = output_loss(
            tf.gather(features, real),
            tf.gather(labels, real),
            tf.convert_to_tensor(table.value),
            None if bias is None else tf.convert_to_tensor(bias.value),
            self._smoothing,
            self._chunks,
        )
        upstream = tf.math.unsorted_segment_sum(result.features * weight, real, tf.size(labels))
        gradients = tape.gradient(features, variables, tf.cast(upstream, features.dtype))

        direct = {id(table): result.table, id(bias): result.bias}
        flat = []
        for variable, gradient in zip(model.trainable_variables, gradients, strict=True):
            if id(variable) in direct:
                gradient = _add(direct[id(variable)] * weight, gradient)
            flat.append(tf.reshape(gradient, [-1]))
        return result.loss, tf.concat(flat, 0)


def _add(dense: tf.Tensor, other: tf.Tensor | tf.IndexedSlices | None) -> tf.Tensor:
    if isinstance(other, tf.IndexedSlices):
        return tf.tensor_scatter_nd_add(dense, other.indices[:, None], other.values)
    return dense if other is None else dense + other
