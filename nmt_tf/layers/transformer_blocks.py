"""The Transformer's encoder and decoder layers (Vaswani et al. 2017, section 3.1)."""

from typing import Any

import keras
from keras import ops

from nmt_tf.config.models import TransformerConfig
from nmt_tf.layers.attention import CrossAttention, KeysValues, Past, SelfAttention, causal_bias, padding_bias
from nmt_tf.layers.dropout import Dropout
from nmt_tf.layers.linear import Linear, Tensor, flatten_tokens, unflatten_tokens
from nmt_tf.layers.normalization import LayerNorm
from nmt_tf.layers.ssru import Ssru

LayerPast = Past | Tensor  # what a decoder layer keeps of the earlier positions: keys and values, or an SSRU's cell


def _swish(x: Tensor) -> Tensor:
    """Keras's own swish has a custom gradient, which makes TensorFlow warn whenever an export is loaded."""
    return x * ops.sigmoid(x)


class Residual(keras.layers.Layer):
    """The normalisation, dropout and residual sum around a sub-layer. Use it as `leave(x, sublayer(enter(x)))`."""

    def __init__(self, config: TransformerConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.norm_first = config.norm == "pre"
        self.norm = LayerNorm(config.width, dtype=self.dtype_policy, name="norm")
        self.dropout = Dropout(config.dropout, dtype=self.dtype_policy, name="dropout")
        self.built = True

    def enter(self, x: Tensor, training: bool = False) -> Tensor:
        return self.norm(x, training=training) if self.norm_first else x

    def leave(self, x: Tensor, branch: Tensor, training: bool = False) -> Tensor:
        x = x + self.dropout(branch, training=training)
        return x if self.norm_first else self.norm(x, training=training)


class FeedForward(keras.layers.Layer):
    """The position-wise sub-layer with its residual connection, on [tokens, width]."""

    def __init__(self, config: TransformerConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.activation = _swish if config.activation == "swish" else keras.activations.get(config.activation)
        self.expand = Linear(config.width, config.ffn_width, dtype=self.dtype_policy, name="expand")
        self.contract = Linear(config.ffn_width, config.width, dtype=self.dtype_policy, name="contract")
        self.residual = Residual(config, dtype=self.dtype_policy, name="residual")
        self.built = True

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        branch = self.contract(self.activation(self.expand(self.residual.enter(x, training))))
        return self.residual.leave(x, branch, training)


class _Block(keras.layers.Layer):
    def __init__(self, config: TransformerConfig, is_recurrent: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.is_recurrent, policy = is_recurrent, self.dtype_policy
        if is_recurrent:
            self.ssru = Ssru(config.width, dtype=policy, name="ssru")
        else:
            self.self_attention = SelfAttention(config.width, config.heads, dtype=policy, name="self_attention")
        self.self_residual = Residual(config, dtype=self.dtype_policy, name="self_residual")
        self.feed_forward = FeedForward(config, dtype=self.dtype_policy, name="feed_forward")
        self.built = True

    def _attend_to_self(self, x: Tensor, bias: Tensor, training: bool) -> Tensor:
        """[batch, time, width] to [tokens, width]."""
        flat = flatten_tokens(x)
        branch = self.self_attention.over_sequences(self.self_residual.enter(flat, training), ops.shape(x)[:2], bias)
        return self.self_residual.leave(flat, branch, training)

    def compute_output_spec(self, x: keras.KerasTensor, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor(x.shape, self.compute_dtype)


class EncoderLayer(_Block):
    def call(self, x: Tensor, is_token: Tensor, training: bool = False) -> Tensor:
        """`x` is [batch, time, width], and `is_token` [batch, time]."""
        flat = self._attend_to_self(x, padding_bias(is_token), training)
        return unflatten_tokens(self.feed_forward(flat, training=training), x)


class CausalLayer(_Block):
    """A decoder layer with no source."""

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        flat = self._attend_to_self(x, causal_bias(ops.shape(x)[1]), training)
        return unflatten_tokens(self.feed_forward(flat, training=training), x)

    def step(self, x: Tensor, past: Past) -> tuple[Tensor, Past, Tensor]:
        """One position of [rows, width]. The weights are [rows, heads, 1, positions so far]."""
        branch, past, weights = self.self_attention.after(self.self_residual.enter(x), past)
        return self.feed_forward(self.self_residual.leave(x, branch)), past, weights


class DecoderLayer(_Block):
    """With `config.ssru`, a recurrent unit reads the earlier target tokens, in place of self-attention."""

    def __init__(self, config: TransformerConfig, **kwargs: Any) -> None:
        super().__init__(config, is_recurrent=config.ssru, **kwargs)
        policy = self.dtype_policy
        self.cross_attention = CrossAttention(config.width, config.heads, dtype=policy, name="cross_attention")
        self.cross_residual = Residual(config, dtype=policy, name="cross_residual")

    def call(self, x: Tensor, encoder_output: Tensor, is_token: Tensor, training: bool = False) -> Tensor:
        """`x` is [batch, time, width], `encoder_output` [batch, source, width], and `is_token` [batch, source]."""
        groups = ops.shape(x)[:2]
        if self.is_recurrent:
            flat = flatten_tokens(x)
            branch = self.ssru.over_sequences(self.self_residual.enter(flat, training), groups, training)
            flat = self.self_residual.leave(flat, branch, training)
        else:
            flat = self._attend_to_self(x, causal_bias(groups[1]), training)
        flat, _ = self._read_source(flat, groups, self.project_source(encoder_output), padding_bias(is_token), training)
        return unflatten_tokens(flat, x)

    def project_source(self, encoder_output: Tensor) -> KeysValues:
        return self.cross_attention.project_source(flatten_tokens(encoder_output), ops.shape(encoder_output)[:2])

    def empty_past(self, rows: Tensor, time: Tensor = 0) -> LayerPast:
        return self.ssru.empty_past(rows) if self.is_recurrent else self.self_attention.empty_past(rows, time)

    def step(
        self, x: Tensor, groups: tuple[Tensor, Tensor], past: LayerPast, encoded: KeysValues, bias: Tensor
    ) -> tuple[Tensor, LayerPast, Tensor]:
        """Decode one position, [batch * beams, width].

        A sentence's beams attend to `encoded` as several queries, so it is not copied for each beam.
        """
        reader = self.ssru if self.is_recurrent else self.self_attention
        branch, past = reader.after(self.self_residual.enter(x), past)[:2]
        x, weights = self._read_source(self.self_residual.leave(x, branch), groups, encoded, bias, training=False)
        return x, past, weights

    def _read_source(
        self, x: Tensor, groups: tuple[Tensor, Tensor], encoded: KeysValues, bias: Tensor, training: bool
    ) -> tuple[Tensor, Tensor]:
        branch, weights = self.cross_attention.over_source(
            self.cross_residual.enter(x, training), groups, encoded, bias
        )
        return self.feed_forward(self.cross_residual.leave(x, branch, training), training=training), weights
