"""The RNN's encoder, which gives a state for each token and one summary vector for the sentence."""

from typing import Any

import keras
from keras import ops

from nmt_tf.config.models import RnnConfig
from nmt_tf.layers.dropout import Dropout
from nmt_tf.layers.linear import Tensor
from nmt_tf.layers.recurrent import Recurrent


class RecurrentEncoder(keras.layers.Layer):
    """The backward direction reverses only the tokens, so padding comes last in both directions.

    No cell then needs a mask, which could keep Keras from using cuDNN.
    """

    def __init__(self, config: RnnConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width, self.residual, self.summary_kind = config.width, config.residual, config.summary

        def layers(direction: str) -> list[Recurrent]:
            width = config.width // 2 if config.bidirectional else config.width
            inputs = [config.embedding_width] + [config.width] * (config.encoder_layers - 1)
            return [
                Recurrent(config.cell, size, width, dtype=self.dtype_policy, name=f"{direction}_{n + 1}")
                for n, size in enumerate(inputs)
            ]

        self.forward = layers("forward")
        self.backward = layers("backward") if config.bidirectional else []
        self.dropout = Dropout(config.dropout, dtype=self.dtype_policy, name="dropout")
        self.built = True

    def call(self, x: Tensor, is_token: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
        """From [batch, time, embedding], the states as [batch, time, width] and their summary as [batch, width]."""
        positions = ops.arange(ops.shape(is_token)[1])
        from_end = ops.sum(ops.cast(is_token, "int32"), axis=1, keepdims=True) - 1 - positions
        # Multiplying by this reverses each row's tokens.
        reversal = ops.cast(ops.expand_dims(from_end, 2) == positions, x.dtype)
        for n, forward in enumerate(self.forward):
            output = forward.over_sequences(x, training=training)
            if self.backward:
                backward = self.backward[n].over_sequences(ops.matmul(reversal, x), training=training)
                output = ops.concatenate([output, ops.matmul(reversal, backward)], -1)
            top = x + output if n and self.residual else output
            x = self.dropout(top, training=training)
        return x, self.dropout(self._summarize(top, is_token, reversal[:, :1]), training=training)

    def _summarize(self, states: Tensor, is_token: Tensor, is_last: Tensor) -> Tensor:
        if self.summary_kind == "max":
            return ops.max(
                ops.where(ops.expand_dims(is_token, 2), states, ops.cast(float("-inf"), states.dtype)), axis=1
            )
        if self.summary_kind == "mean":
            weights = ops.expand_dims(ops.cast(is_token, "float32"), 1)
            return ops.matmul(ops.cast(weights / ops.sum(weights, -1, keepdims=True), states.dtype), states)[:, 0]
        last, half = ops.matmul(is_last, states)[:, 0], self.width // 2
        # The backward direction ends on the first token.
        return ops.concatenate([last[:, :half], states[:, 0, half:]], -1) if self.backward else last

    def compute_output_spec(
        self, x: keras.KerasTensor, *args: Any, **kwargs: Any
    ) -> tuple[keras.KerasTensor, keras.KerasTensor]:
        batch, time, _ = x.shape
        shapes = (batch, time, self.width), (batch, self.width)
        return keras.KerasTensor(shapes[0], self.compute_dtype), keras.KerasTensor(shapes[1], self.compute_dtype)
