"""T5's encoder and decoder layers (Raffel et al. 2020, section 2.1). No layer has a bias, and each normalises first."""

from typing import Any

import keras
import numpy as np
from keras import ops

from nmt_tf.config.models import T5Config
from nmt_tf.layers.attention import CrossAttention, KeysValues, Past, SelfAttention, causal_bias, padding_bias
from nmt_tf.layers.dropout import Dropout
from nmt_tf.layers.linear import Linear, Tensor, flatten_tokens, unflatten_tokens
from nmt_tf.layers.normalization import RmsNorm

_ALARMING_RISE = 10.0  # from one bucket's term to the next; in the published decoders the last one rises by over 20


def position_buckets(buckets: int, max_distance: int, is_causal: bool) -> np.ndarray:
    """The bucket of each offset from a query to a key, from -max_distance to max_distance.

    Half the buckets hold one distance each, and the others grow in size logarithmically. An encoder has a set of
    buckets for each direction.
    """
    offsets = np.arange(-max_distance, max_distance + 1)
    count, distances = (buckets, np.maximum(-offsets, 0)) if is_causal else (buckets // 2, np.abs(offsets))
    exact = count // 2
    growth = np.log(np.maximum(distances, 1) / exact) / np.log(max_distance / exact)
    far = np.minimum(exact + (growth * (count - exact) + 1e-9).astype(int), count - 1)
    within_set = np.where(distances < exact, distances, far)
    first_of_set = 0 if is_causal else np.where(offsets > 0, count, 0)
    return (first_of_set + within_set).astype(np.int32)


def without_length_limit(table: np.ndarray) -> np.ndarray:
    """A decoder's position terms, [buckets, heads], with which it can write on for any length.

    T5 was pretrained on targets of 114 tokens, so only their end reached the last bucket, which begins at 113. It
    learned huge terms there as a signal to stop, and so ends any translation at that length, even within a word.
    """
    if (table[-1] - table[-2]).max() < _ALARMING_RISE:
        return table
    return np.concatenate([table[:-1], table[-2:-1]])


class RelativePositions(keras.layers.Layer):
    """The term that self-attention adds for each distance. All layers of a stack share it, and it is always float32."""

    def __init__(self, config: T5Config, is_causal: bool, **kwargs: Any) -> None:
        super().__init__(dtype="float32", **kwargs)
        self._is_causal, self._max_distance = is_causal, config.max_distance
        self._buckets = position_buckets(config.position_buckets, config.max_distance, is_causal)
        self.table = self.add_weight(name="table", shape=(config.position_buckets, config.heads), initializer="normal")
        self.built = True

    def load_own_variables(self, store: Any) -> None:
        super().load_own_variables(store)
        if self._is_causal:  # earlier releases stored the published terms
            self.table.assign(without_length_limit(self.table.numpy()))

    def call(self, is_token: Tensor) -> Tensor:
        """[batch, time] booleans to [batch or 1, heads, time, time], which also hides padding or later positions."""
        positions = ops.arange(ops.shape(is_token)[1])
        hidden = causal_bias(ops.shape(is_token)[1]) if self._is_causal else padding_bias(is_token)
        return ops.expand_dims(ops.transpose(self._of(positions[None] - positions[:, None]), (2, 0, 1)), 0) + hidden

    def at(self, position: Tensor, seen: Tensor) -> Tensor:
        """[batch, heads, 1, places]: from `position` to the positions `seen`, which are [batch, places]."""
        return ops.expand_dims(ops.transpose(self._of(seen - position), (0, 2, 1)), 2)

    def _of(self, offsets: Tensor) -> Tensor:
        """With a further axis for the heads."""
        buckets = ops.take(self._buckets, ops.clip(offsets + self._max_distance, 0, 2 * self._max_distance))
        return ops.take(self.table, buckets, axis=0)

    def compute_output_spec(self, is_token: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor((None, self.table.shape[1], None, None), "float32")


class _Block(keras.layers.Layer):
    def __init__(self, config: T5Config, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)  # the position term must stay float32
        width, policy, self._is_gated = config.width, self.dtype_policy, config.gated
        self.self_norm = RmsNorm(width, dtype=policy, name="self_norm")
        self.self_attention = SelfAttention(
            width, config.heads, config.head_width, has_bias=False, dtype=policy, name="self_attention"
        )
        self.feed_forward_norm = RmsNorm(width, dtype=policy, name="feed_forward_norm")
        self.expand = Linear(width, config.ffn_width * (1 + config.gated), False, dtype=policy, name="expand")
        self.contract = Linear(config.ffn_width, width, False, dtype=policy, name="contract")
        self.dropout = Dropout(config.dropout, dtype=policy, name="dropout")
        self.built = True

    def _attend_to_self(self, x: Tensor, positions: Tensor, training: bool) -> Tensor:
        """[batch, time, width] to [tokens, width]."""
        flat = ops.cast(flatten_tokens(x), self.compute_dtype)
        branch = self.self_attention.over_sequences(self.self_norm(flat), ops.shape(x)[:2], positions)
        return flat + self.dropout(branch, training=training)

    def _feed_forward(self, x: Tensor, training: bool) -> Tensor:
        inner = self.expand(self.feed_forward_norm(x))
        if self._is_gated:  # GEGLU, of Shazeer 2020
            gate, values = ops.split(inner, 2, axis=1)
            inner = ops.gelu(gate, approximate=True) * values
        else:
            inner = ops.relu(inner)
        return x + self.dropout(self.contract(inner), training=training)

    def compute_output_spec(self, x: keras.KerasTensor, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor(x.shape, self.compute_dtype)


class T5EncoderLayer(_Block):
    def call(self, x: Tensor, positions: Tensor, training: bool = False) -> Tensor:
        """`x` is [batch, time, width], and `positions` is what `RelativePositions` gives."""
        return unflatten_tokens(self._feed_forward(self._attend_to_self(x, positions, training), training), x)


class T5DecoderLayer(_Block):
    def __init__(self, config: T5Config, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        policy = self.dtype_policy
        self.cross_norm = RmsNorm(config.width, dtype=policy, name="cross_norm")
        self.cross_attention = CrossAttention(
            config.width, config.heads, config.head_width, has_bias=False, dtype=policy, name="cross_attention"
        )

    def call(
        self, x: Tensor, positions: Tensor, encoder_output: Tensor, is_token: Tensor, training: bool = False
    ) -> Tensor:
        """`x` is [batch, time, width], `encoder_output` [batch, source, width], and `is_token` [batch, source]."""
        flat = self._attend_to_self(x, positions, training)
        flat, _ = self._read_source(
            flat, ops.shape(x)[:2], self.project_source(encoder_output), padding_bias(is_token), training
        )
        return unflatten_tokens(flat, x)

    def project_source(self, encoder_output: Tensor) -> KeysValues:
        return self.cross_attention.project_source(flatten_tokens(encoder_output), ops.shape(encoder_output)[:2])

    def step(
        self, x: Tensor, groups: Tensor, positions: Tensor, past: Past, encoded: KeysValues, bias: Tensor
    ) -> tuple[Tensor, Past, Tensor]:
        """Decode one position, [batch * beams, width]. `groups` is (batch, beams)."""
        x = ops.cast(x, self.compute_dtype)
        branch, past, _ = self.self_attention.after(self.self_norm(x), past, positions)
        x, weights = self._read_source(x + branch, groups, encoded, bias, training=False)
        return x, past, weights

    def _read_source(
        self, x: Tensor, groups: Tensor, encoded: KeysValues, bias: Tensor, training: bool
    ) -> tuple[Tensor, Tensor]:
        branch, weights = self.cross_attention.over_source(self.cross_norm(x), groups, encoded, bias)
        return self._feed_forward(x + self.dropout(branch, training=training), training), weights
