"""The layers of Pervasive Attention (Elbayad et al. 2018, section 3), on grids of [batch, target, source, channels].

Batch normalisation would let a row see later target tokens, so each grid cell is normalised on its own. New channels
are normalised and passed through ReLU once, by the layer that makes them, and not again by each layer that reads them.
"""

from typing import Any

import keras
from keras import ops

from nmt_tf.config.models import PervasiveConfig
from nmt_tf.layers.dropout import Dropout
from nmt_tf.layers.linear import Linear, Tensor, flatten_tokens, unflatten_tokens
from nmt_tf.layers.normalization import LayerNorm


def _token_columns(is_token: Tensor, like: Tensor) -> Tensor:
    return ops.cast(is_token, like.dtype)[:, None, :, None]


class JoinEmbeddings(keras.layers.Layer):
    """Makes the grid: a 1x1 convolution from each cell's source and target embeddings to one embedding's width.

    It is computed as a product for each side, and the two are summed for every cell.
    """

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.source = Linear(width, width, dtype=self.dtype_policy, name="source")
        self.target = Linear(width, width, dtype=self.dtype_policy, name="target")
        self.built = True

    def call(self, source: Tensor, target: Tensor) -> Tensor:
        return self.join(self.columns(source), target)

    def columns(self, source: Tensor) -> Tensor:
        return unflatten_tokens(self.source(flatten_tokens(source)), source)

    def join(self, columns: Tensor, target: Tensor) -> Tensor:
        rows = unflatten_tokens(self.target(flatten_tokens(target)), target)
        return ops.relu(columns[:, None] + rows[:, :, None])

    def compute_output_spec(self, source: keras.KerasTensor, target: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor((*target.shape[:2], *source.shape[1:]), self.compute_dtype)


class DenseGridLayer(keras.layers.Layer):
    """A DenseNet layer: a 1x1 bottleneck, then a convolution that sees no later row. Appends its output to the grid."""

    def __init__(self, config: PervasiveConfig, inputs: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        policy, self.growth, self.inner = self.dtype_policy, config.growth, 4 * config.growth
        self.reach = config.kernel_size // 2  # cells seen to each side, and rows seen above
        self.bottleneck = Linear(inputs, self.inner, dtype=policy, name="bottleneck")
        shape = (self.reach + 1, config.kernel_size, self.inner, self.growth)
        self.kernel = self.add_weight(name="kernel", shape=shape, initializer="he_normal")
        self.norm = LayerNorm(self.growth, dtype=policy, name="norm")
        self.dropout = Dropout(config.dropout, dtype=policy, name="dropout")
        self.built = True

    def call(self, grid: Tensor, is_token: Tensor, training: bool = False) -> Tensor:
        rows = ops.pad(self._narrow(grid, is_token), [[0, 0], [self.reach, 0], [0, 0], [0, 0]])
        return ops.concatenate([grid, self._convolve(rows, training)], -1)

    def step(self, grid: Tensor, is_token: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        """Decode one new grid row for each hypothesis. Gives that row and the next `past`.

        `past` holds the bottleneck's output for the rows above, which the convolution needs.
        """
        rows = ops.concatenate([past, self._narrow(grid, is_token)], 1)
        return ops.concatenate([grid, self._convolve(rows, training=False)], -1), rows[:, 1:]

    def empty_past(self, hypotheses: Tensor, source: Tensor) -> Tensor:
        return ops.zeros((hypotheses, self.reach, source, self.inner), self.compute_dtype)

    def _narrow(self, grid: Tensor, is_token: Tensor) -> Tensor:
        narrow = unflatten_tokens(ops.relu(self.bottleneck(flatten_tokens(grid))), grid)
        return narrow * _token_columns(is_token, narrow)

    def _convolve(self, rows: Tensor, training: bool) -> Tensor:
        rows = ops.pad(rows, [[0, 0], [0, 0], [self.reach, self.reach], [0, 0]])
        new = ops.conv(rows, ops.cast(ops.convert_to_tensor(self.kernel), self.compute_dtype))
        flat = self.dropout(ops.relu(self.norm(flatten_tokens(new), training=training)), training=training)
        return unflatten_tokens(flat, new)

    def compute_output_spec(self, grid: keras.KerasTensor, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor((*grid.shape[:-1], grid.shape[-1] + self.growth), self.compute_dtype)


class PoolSource(keras.layers.Layer):
    """The maximum of each channel over the source, projected to the embeddings' width."""

    def __init__(self, channels: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width = width
        self.project = Linear(channels, width, dtype=self.dtype_policy, name="project")
        self.norm = LayerNorm(width, dtype=self.dtype_policy, name="norm")
        self.built = True

    def call(self, grid: Tensor, is_token: Tensor, training: bool = False) -> Tensor:
        # No channel is negative, so padding can be set to 0.
        pooled = ops.max(grid * _token_columns(is_token, grid), axis=2)
        return unflatten_tokens(self.norm(self.project(flatten_tokens(pooled)), training=training), pooled)

    def attention(self, grid: Tensor, is_token: Tensor) -> Tensor:
        """Each source token's share of the pooled activation, as [batch, target, source]."""
        mask = ops.cast(is_token, "float32")[:, None]
        grid = ops.cast(grid, "float32") * mask[..., None]
        won = ops.sum(ops.where(grid == ops.max(grid, axis=2, keepdims=True), grid, 0.0), axis=-1) + 1e-9 * mask
        return won / ops.sum(won, axis=-1, keepdims=True)

    def compute_output_spec(self, grid: keras.KerasTensor, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor((*grid.shape[:2], self.width), self.compute_dtype)
