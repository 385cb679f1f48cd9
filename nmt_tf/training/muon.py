"""Muon (Jordan et al. 2024): a weight matrix steps along its momentum, with its singular values drawn together."""

import collections
import math
from collections.abc import Sequence

import keras
import tensorflow as tf

# The quintics of Amsel et al. 2025. Three rounds are rougher than the usual five, but train as well for the time.
_ROUNDS = ((8.2051, -22.9019, 16.4607), (4.0669, -2.8612, 0.5184), (3.9096, -2.8234, 0.5250))
_MARGIN = 1.02  # keeps the largest singular value below 1, where the quintics converge
_TINY = 1e-30


def is_hidden_matrix(variable: keras.Variable) -> bool:
    """Embeddings, positions, biases and norms are not, and are left to Adam."""
    return variable.name in ("kernel", "recurrent_kernel", "direction")


def orthogonalised(tensors: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    """Each with a root mean square of 1, or all zeros. A tensor's last axis is its matrix's columns."""
    by_shape, results = collections.defaultdict(list), dict[int, tf.Tensor]()
    for number, tensor in enumerate(tensors):
        by_shape[tuple(tensor.shape)].append(number)
    for shape, numbers in by_shape.items():
        matrices = tf.reshape(tf.stack([tensors[n] for n in numbers]), [-1, math.prod(shape[:-1]), shape[-1]])
        results.update(zip(numbers, tf.unstack(tf.reshape(_newton_schulz(matrices), [-1, *shape])), strict=True))
    return [results[number] for number in range(len(tensors))]


def _newton_schulz(x: tf.Tensor) -> tf.Tensor:
    """`x` is [matrices, rows, columns]. Its products are taken on the shorter side."""
    _, rows, columns = x.shape
    is_wide, identity = rows <= columns, tf.eye(min(rows, columns))
    x *= _inverse_norms(x) / _MARGIN
    for linear, cubic, quintic in _ROUNDS:
        gram = tf.matmul(x, x, transpose_a=not is_wide, transpose_b=is_wide)
        factor = tf.matmul(gram, quintic * gram + cubic * identity) + linear * identity
        x = tf.matmul(factor, x) if is_wide else tf.matmul(x, factor)
    return x * (_inverse_norms(x) * math.sqrt(rows * columns))


def _inverse_norms(x: tf.Tensor) -> tf.Tensor:
    return tf.math.rsqrt(tf.reduce_sum(tf.square(x), [1, 2], keepdims=True) + _TINY)
