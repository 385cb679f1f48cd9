"""Pervasive Attention (Elbayad et al. 2018): one 2D DenseNet over every pair of a target and a source token."""

from typing import NamedTuple

import keras
from keras import ops

from nmt_tf.config.data import TokenIds
from nmt_tf.config.models import PervasiveConfig
from nmt_tf.layers.dropout import Dropout
from nmt_tf.layers.embedding import tied_embedding
from nmt_tf.layers.grid_blocks import DenseGridLayer, JoinEmbeddings, PoolSource
from nmt_tf.layers.linear import Tensor, flatten_tokens
from nmt_tf.models.base import OutputWeights, Step, TranslationModel


class Encoded(NamedTuple):
    columns: Tensor  # [batch, source, embedding]
    is_token: Tensor  # [batch, source]


@keras.saving.register_keras_serializable(package="nmt_tf")
class Pervasive(TranslationModel):
    CONFIG = PervasiveConfig

    def __init__(self, config: PervasiveConfig, ids: TokenIds, precision: str = "float32") -> None:
        width = config.embedding_width
        self.embedding = tied_embedding(ids.size, width, name="embedding")
        self.embedding_dropout = Dropout(config.dropout, dtype=precision, name="embedding_dropout")
        self.grid = JoinEmbeddings(width, dtype=precision, name="grid")
        self.dense_layers = [
            DenseGridLayer(config, width + n * config.growth, dtype=precision, name=f"dense_{n + 1}")
            for n in range(config.layers)
        ]
        self.pool = PoolSource(width + config.layers * config.growth, width, dtype=precision, name="pool")

        source = keras.Input((None,), dtype="int32", name="source")
        target = keras.Input((None,), dtype="int32", name="target")
        is_token = ops.not_equal(source, ids.pad)
        grid = self.grid(self._embed(source), self._embed(target))
        for layer in self.dense_layers:
            grid = layer(grid, is_token)
        features = self.pool(grid, is_token)
        super().__init__(config, ids, [source, target], features, self.embedding(features, reverse=True))

    def output_weights(self) -> OutputWeights:
        return OutputWeights(self.embedding.embeddings, None)

    def encode(self, source: Tensor) -> Encoded:
        return Encoded(self.grid.columns(self._embed(source)), ops.not_equal(source, self.ids.pad))

    def initial_state(self, encoded: Encoded, beams: int) -> tuple[Tensor, ...]:
        batch, source = ops.shape(encoded.is_token)
        return tuple(layer.empty_past(batch * beams, source) for layer in self.dense_layers)

    def step(self, tokens: Tensor, position: Tensor, state: tuple[Tensor, ...], encoded: Encoded) -> Step:
        """Adds one row to each hypothesis's grid."""
        (batch, beams), (_, source, width) = ops.shape(tokens), ops.shape(encoded.columns)
        grid = ops.reshape(self.grid.join(encoded.columns, self._embed(tokens)), (-1, 1, source, width))
        is_token, next_state = ops.repeat(encoded.is_token, beams, axis=0), []
        for layer, past in zip(self.dense_layers, state, strict=True):
            grid, past = layer.step(grid, is_token, past)
            next_state.append(past)
        features = flatten_tokens(self.pool(grid, is_token))
        attention = ops.reshape(self.pool.attention(grid, is_token), (batch, beams, source))
        return Step(self.embedding(features, reverse=True), tuple(next_state), attention, features)

    def _embed(self, tokens: Tensor) -> Tensor:
        return self.embedding_dropout(self.embedding(tokens) * self.embedding.output_dim**0.5)
