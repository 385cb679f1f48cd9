"""The feed-forward n-gram model of Bengio et al. 2003, without its optional direct connections."""

from typing import Any

import keras
from keras import ops

from nmt_tf.config.data import TokenIds
from nmt_tf.config.language_models import FfnnLmConfig
from nmt_tf.layers.dropout import Dropout
from nmt_tf.layers.linear import Linear, Tensor, flatten_tokens, unflatten_tokens
from nmt_tf.layers.normalization import LayerNorm
from nmt_tf.models.base import Step
from nmt_tf.models.language_model import LanguageModel


class _Window(keras.layers.Layer):
    """Reads the embeddings of the last `context` tokens side by side. Before the text's start they are zeros."""

    def __init__(self, config: FfnnLmConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        policy, self.context, self.width = self.dtype_policy, config.context, config.embedding_width
        self.hidden = Linear(config.context * self.width, config.width, dtype=policy, name="hidden")
        self.readout = Linear(config.width, self.width, dtype=policy, name="readout")
        self.norm = LayerNorm(self.width, dtype=policy, name="norm")
        self.dropout = Dropout(config.dropout, dtype=policy, name="dropout")
        self.built = True

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        padded = ops.pad(self.dropout(x, training=training), [(0, 0), (self.context - 1, 0), (0, 0)])
        shifted = [padded[:, n : n + 1 - self.context or None] for n in range(self.context)]
        return unflatten_tokens(self.features(flatten_tokens(ops.concatenate(shifted, -1)), training), x)

    def features(self, windows: Tensor, training: bool = False) -> Tensor:
        # Embeddings start small, as they also make the logits.
        hidden = ops.tanh(self.hidden(windows * self.width**0.5))
        return self.norm(self.readout(self.dropout(hidden, training=training)), training=training)

    def compute_output_spec(self, x: keras.KerasTensor, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor(x.shape, self.compute_dtype)


@keras.saving.register_keras_serializable(package="nmt_tf")
class FfnnLm(LanguageModel):
    CONFIG = FfnnLmConfig

    def __init__(self, config: FfnnLmConfig, ids: TokenIds, precision: str = "float32") -> None:
        self.window = _Window(config, dtype=precision, name="window")
        super().__init__(config, ids, config.embedding_width, self.window)

    def initial_state(self, encoded: Tensor, beams: int) -> Tensor:
        return ops.zeros((ops.shape(encoded)[0] * beams, self.window.context * self.window.width))

    def step(self, tokens: Tensor, position: Tensor, state: Tensor, encoded: Tensor) -> Step:
        state = ops.concatenate([state[:, self.window.width :], self.embedding(ops.reshape(tokens, (-1,)))], -1)
        features = self.window.features(state)
        return Step(self._logits(features), state, None, features)
