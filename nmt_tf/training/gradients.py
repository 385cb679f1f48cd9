"""The gradient of a step's batches.

Each GPU or CPU core computes one stripe of a batch: of n stripes, every nth row. A core runs its stripe's ops one after
another, for three reasons: the ops are too small to share among cores, their data stays in that core's cache, and sums
always run in the same order.
"""

import contextlib
import functools
import math
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from nmt_tf.config.training import TrainingConfig
from nmt_tf.data.batches import Batch
from nmt_tf.data.shapes import fixed_length, padded
from nmt_tf.models.base import TranslationModel
from nmt_tf.training.loss import output_loss
from nmt_tf.training.optimizer import trained_rows
from nmt_tf.training.pieces import pieces_of
from nmt_tf.training.replicas import Replicas
from nmt_tf.vocabulary.tokenizer import after_start

_CPU_CHUNK, _GPU_CHUNK = 256, 4096  # tokens whose logits exist at once
_MOST_CHUNKS = 32

_Rows = tuple[np.ndarray, np.ndarray]  # of the source and of the target


class Gradient(NamedTuple):
    loss: float  # mean over the target tokens of all workers
    tokens: int
    copies: Sequence[Sequence[tf.Tensor]]  # on each device, the pieces of `flat`

    @property
    def flat(self) -> tf.Tensor:
        """The gradient of the mean loss times the loss scale, with all trainable variables joined in one vector."""
        return tf.concat(self.copies[0], 0)


class GradientComputer:
    def __init__(
        self, model: TranslationModel, config: TrainingConfig, on_gpu: bool = False, replicas: Replicas | None = None
    ) -> None:
        self._model, self._trunk, self._config = model, model.up_to_features(), config
        self._trained_rows = trained_rows(model, config)
        rows = self._trained_rows
        sizes = [
            math.prod([rows[id(each)], *each.shape[1:]] if id(each) in rows else each.shape)
            for each in model.trainable_variables
        ]
        self._pieces = pieces_of(sizes)
        self._replicas = replicas = replicas or Replicas()
        self._on_cores = not (on_gpu or config.xla or replicas.devices > 1)
        self._stripes = config.cpu_stripes if self._on_cores else replicas.devices
        self.shows_ops = False  # to the profiler, which the single-threaded executor does not
        self._passes = 2 if config.consistency else 1
        tokens = self._passes * config.batch_tokens / self._stripes / replicas.worker.of
        self._chunks = min(_MOST_CHUNKS, math.ceil(tokens / (_GPU_CHUNK if on_gpu else _CPU_CHUNK)))
        self._threads = ThreadPoolExecutor(self._stripes, thread_name_prefix="stripe")
        ids = tf.TensorSpec([None, None], tf.int32)
        inputs = [ids, ids, tf.TensorSpec([2], tf.int64), tf.TensorSpec([], tf.float32)]
        differentiate = tf.function(self._differentiate, autograph=False, jit_compile=config.xla or None)
        if replicas.devices > 1:
            on_each = functools.partial(replicas.run, differentiate if config.xla else self._differentiate)
            self._on_devices = tf.function(on_each, autograph=False).get_concrete_function([inputs] * self._stripes)
        else:
            with self._executor():
                self._on_stripe = differentiate.get_concrete_function(*inputs)
                if self._stripes > 1:  # or each stripe's first call would optimise the graph for itself
                    row = tf.constant([[model.ids.end]])
                    self._on_stripe(row, row, tf.zeros(2, tf.int64), tf.constant(1.0))

    def __call__(self, batches: Sequence[Batch], step: int, loss_scale: float = 1.0) -> Gradient:
        """Sum the gradients of `batches`, which hold this worker's rows, and then sum over all devices and workers."""
        arrays = [(np.asarray(batch.source), np.asarray(batch.target)) for batch in batches]
        own_tokens = sum(int((target != self._model.ids.pad).sum()) for _, target in arrays)
        tokens = int(self._replicas.exchange(own_tokens).sum())
        weight = tf.constant(loss_scale / tokens, tf.float32)

        def inputs(number: int, stripe: int) -> list[tf.Tensor]:
            rows = self._rows(*arrays[number], stripe)
            return [*map(tf.constant, (*rows, self._dropout_seed(step, number, stripe))), weight]

        def run_stripe(stripe: int) -> Any:
            with self._executor():
                return _total(self._on_stripe(*inputs(number, stripe)) for number in range(len(arrays)))

        if self._replicas.devices > 1:
            each = ([inputs(number, stripe) for stripe in range(self._stripes)] for number in range(len(arrays)))
            losses, flats = zip(*_total(map(self._on_devices, each)), strict=True)
        else:
            loss, flat = _total(self._threads.map(run_stripe, range(self._stripes)))
            losses, flats = (loss,), (flat,)
        loss = float(self._replicas.exchange(sum(map(float, losses))).sum())
        sums = [self._replicas.sum(piece) for piece in zip(*flats, strict=True)]
        return Gradient(loss / tokens, tokens, list(zip(*sums, strict=True)))

    def _rows(self, source: np.ndarray, target: np.ndarray, stripe: int) -> _Rows:
        rows, time = 1, max(source.shape[1], target.shape[1])
        source, target = source[stripe :: self._stripes], target[stripe :: self._stripes]
        if self._config.xla:
            time = fixed_length(time)
            rows = math.ceil(self._config.batch_tokens // time / self._stripes / self._replicas.worker.of)
        elif len(source):
            return source, target
        return padded(source, target, max(1, rows, len(source)), time, self._model.ids)

    def _dropout_seed(self, step: int, batch: int, stripe: int) -> np.ndarray:
        """The dropout masks depend only on this seed, so a resumed run needs no stored random state."""
        replica = self._replicas.worker.number << 16 | stripe
        return np.random.SeedSequence([self._config.seed, step, batch, replica]).generate_state(2).astype(np.int64)

    def _executor(self) -> contextlib.AbstractContextManager[None]:
        if self._on_cores and not self.shows_ops:
            return tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR")
        return contextlib.nullcontext()

    def _differentiate(
        self, source: tf.Tensor, target: tf.Tensor, seed: tf.Tensor, weight: tf.Tensor
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        model = self._model
        variables = [variable.value for variable in model.trainable_variables]
        generators = [variable for variable in model.variables if variable.name == "seed_generator_state"]
        seeds = [(state, (seed + [number, 0]) % 2**30) for number, state in enumerate(generators)]  # noqa: RUF005

        if self._passes > 1:
            source, target, weight = tf.tile(source, [2, 1]), tf.tile(target, [2, 1]), weight / 2
        labels = tf.reshape(target, [-1])
        is_real = labels != model.ids.pad
        # XLA needs fixed shapes, so there padding is masked instead of left out.
        kept = tf.range(tf.size(labels)) if self._config.xla else tf.where(is_real)[:, 0]
        if self._passes > 1:
            kept = tf.reshape(tf.transpose(tf.reshape(kept, [2, -1])), [-1])  # each token beside its twin
        with tf.GradientTape() as tape, keras.StatelessScope(seeds):
            features = self._trunk(model.inputs_from(source, after_start(target, model.ids)), training=True)
            features = tf.reshape(features, [-1, features.shape[-1]])
            if (log_probs := model.factored_log_probs(features, labels)) is not None:
                loss = -tf.reduce_sum(tf.where(is_real, log_probs, 0.0))
        if log_probs is not None:
            return loss / self._passes, self._joined(map(tf.convert_to_tensor, tape.gradient(loss, variables, weight)))
        table, bias = model.output_weights()
        result = output_loss(
            tf.gather(features, kept),
            tf.gather(labels, kept),
            tf.convert_to_tensor(table.value),
            None if bias is None else tf.convert_to_tensor(bias.value),
            self._config.label_smoothing,
            self._chunks,
            tf.gather(is_real, kept) if self._config.xla else None,
            self._trained_rows.get(id(table)),
            self._config.consistency,
        )
        upstream = tf.math.unsorted_segment_sum(result.features * weight, kept, tf.size(labels))
        gradients = tape.gradient(features, variables, tf.cast(upstream, features.dtype))

        direct = {id(table): result.table * weight, id(bias): result.bias * weight}
        for variable in model.trainable_variables:
            if id(variable) in self._trained_rows:
                direct.setdefault(id(variable), tf.zeros([self._trained_rows[id(variable)], *variable.shape[1:]]))
        return result.loss / self._passes, self._joined(
            _add(direct[id(variable)], gradient, variable.shape[0]) if id(variable) in direct else gradient
            for variable, gradient in zip(model.trainable_variables, gradients, strict=True)
        )

    def _joined(self, gradients: Iterable[tf.Tensor]) -> list[tf.Tensor]:
        vectors = [tf.reshape(gradient, [-1]) for gradient in gradients]
        return [tf.concat(vectors[piece], 0) for piece in self._pieces]


def _add(dense: tf.Tensor, other: tf.Tensor | tf.IndexedSlices | None, all_rows: int) -> tf.Tensor:
    """`dense` may have only the first rows of the variable, and the others' gradient is then dropped."""
    rows = dense.shape[0]
    if not isinstance(other, tf.IndexedSlices):
        return dense if other is None else dense + other[:rows]
    if rows == all_rows:
        return tf.tensor_scatter_nd_add(dense, other.indices[:, None], other.values)
    return dense + tf.math.unsorted_segment_sum(other.values, tf.where(other.indices < rows, other.indices, -1), rows)


def _total(structures: Iterable[Any]) -> Any:
    def add(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
        with tf.device(first.device):
            return first + second

    return functools.reduce(functools.partial(tf.nest.map_structure, add), structures)
