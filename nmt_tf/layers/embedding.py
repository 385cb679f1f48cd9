"""Token embeddings that double as the output layer, and sinusoidal or learned positions."""

from typing import Any

import keras
import keras_nlp
import numpy as np
from keras import ops

from nmt_tf.layers.linear import Tensor
from nmt_tf.layers.litert_scope import is_for_litert


def tied_embedding(vocab_size: int, width: int, name: str, deviation: float | None = None) -> keras.layers.Layer:
    """Always float32: half-precision sums would lose the gradient of frequent tokens."""
    initializer = keras.initializers.RandomNormal(stddev=deviation or width**-0.5)
    return keras_nlp.layers.ReversibleEmbedding(
        vocab_size, width, embeddings_initializer=initializer, dtype="float32", name=name
    )


class AddPositions(keras.layers.Layer):
    """Scales embeddings by the root of the width and adds positions (Vaswani et al. 2017, 3.4 and 3.5)."""

    def __init__(self, layout: str, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.layout = layout
        # In bfloat16, positions 256 and 257 would be equal.
        self.sinusoids = keras_nlp.layers.SinePositionEncoding(dtype="float32", name="sinusoids")
        self.built = True

    def call(self, x: Tensor, start: Tensor | int = 0) -> Tensor:
        """`x` is [batch, time, width] in float32, and its first position is `start`."""
        width = x.shape[-1]
        if self.layout == "fairseq":
            positions = _fairseqs_sinusoids(start + ops.arange(ops.shape(x)[1]), width)
        elif is_for_litert():
            positions = _plain_sinusoids(start + ops.arange(ops.shape(x)[1]), width)
        else:
            positions = self.sinusoids(ops.zeros((1, ops.shape(x)[1], width), "float32"), start_index=start)
        if self.layout == "halves":
            positions = ops.concatenate([positions[..., 0::2], positions[..., 1::2]], -1)
        return ops.cast(x * width**0.5 + positions, self.compute_dtype)

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return shape


def _plain_sinusoids(positions: Tensor, width: int) -> Tensor:
    """What keras-nlp's layer gives. LiteRT's converter gets that layer's einsum wrong."""
    frequencies = (1e-4 ** (np.arange(width) // 2 * 2 / width)).astype(np.float32)
    angles = ops.cast(positions, "float32")[:, None] * frequencies
    is_odd = np.arange(width, dtype=np.float32) % 2
    return ops.sin(angles) * (1 - is_odd) + ops.cos(angles) * is_odd


def _fairseqs_sinusoids(positions: Tensor, width: int) -> Tensor:
    """fairseq counts positions from 2, and its lowest frequency is exactly 1 / 10,000."""
    frequencies = np.geomspace(1, 1e-4, width // 2, dtype=np.float32)
    angles = ops.cast(positions + 2, "float32")[:, None] * frequencies
    return ops.pad(ops.concatenate([ops.sin(angles), ops.cos(angles)], -1), [(0, 0), (0, width % 2)])


class AddLearnedPositions(keras.layers.Layer):
    """Gehring et al. 2017, section 3.1. Positions past the table share its last row, so no length is refused."""

    def __init__(self, count: int, width: int, deviation: float, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        initializer = keras.initializers.RandomNormal(stddev=deviation)
        self.table = self.add_weight(name="table", shape=(count, width), initializer=initializer, autocast=False)
        self.built = True

    def call(self, x: Tensor, position: Tensor | None = None) -> Tensor:
        """`x` is float32: [batch, time, width], or in decoding [batch, beams, width] with every beam at `position`."""
        positions = ops.arange(ops.shape(x)[1]) if position is None else ops.reshape(position, (1,))
        rows = ops.take(self.table, ops.minimum(positions, self.table.shape[0] - 1), axis=0)
        return ops.cast(x + rows, self.compute_dtype)

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return shape
