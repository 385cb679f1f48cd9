"""Single-head attention, with the scores of Bahdanau et al. 2015 (appendix A.1.2) and Luong et al. 2015 (3.1)."""

from typing import Any, NamedTuple

import keras
from keras import ops

from nmt_tf.layers.attention import attention_weights, padding_bias
from nmt_tf.layers.linear import Linear, Tensor, flatten_tokens, unflatten_tokens


class Source(NamedTuple):
    keys: Tensor  # [batch, source, width]
    values: Tensor
    bias: Tensor  # [batch, 1, source], float32

    @classmethod
    def of(cls, keys: Tensor, values: Tensor, is_token: Tensor) -> "Source":
        return cls(keys, values, padding_bias(is_token)[:, 0])

    def dot_scores(self, queries: Tensor) -> Tensor:
        return ops.matmul(queries, ops.transpose(self.keys, (0, 2, 1)))

    def read(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """For [batch, queries, source] scores, the contexts as [batch, queries, width], and the weights."""
        weights = attention_weights(ops.cast(scores, "float32") + self.bias)
        return ops.matmul(ops.cast(weights, self.values.dtype), self.values), weights


class ScoredAttention(keras.layers.Layer):
    """Attention from a query q to each encoder state h, by one of four scores.

    "dot" is q·h and "general" is q·Wh, both divided by √width. "concat" and "bahdanau" are both v·tanh(Wq + Uh), and
    differ only in which decoder state is the query.
    """

    def __init__(self, score: str, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.is_additive = score in ("concat", "bahdanau")
        self.key = None if score == "dot" else Linear(width, width, dtype=self.dtype_policy, name="key")
        if self.is_additive:
            self.query = Linear(width, width, dtype=self.dtype_policy, name="query")
            self.vector = self.add_weight(name="vector", shape=(width, 1), initializer="glorot_uniform")
        self.built = True

    def project_source(self, encoder_output: Tensor, is_token: Tensor) -> Source:
        keys = (
            unflatten_tokens(self.key(flatten_tokens(encoder_output)), encoder_output) if self.key else encoder_output
        )
        return Source.of(keys, encoder_output, is_token)

    def attend(self, queries: Tensor, source: Source) -> tuple[Tensor, Tensor]:
        """For [batch * n, width] queries, contexts of the same shape, and weights as [batch, n, source]."""
        if self.is_additive:
            queries = self.query(queries)
        queries = ops.reshape(queries, (ops.shape(source.keys)[0], -1, queries.shape[-1]))
        if self.is_additive:
            hidden = ops.tanh(ops.expand_dims(queries, 2) + ops.expand_dims(source.keys, 1))
            vector = ops.cast(ops.convert_to_tensor(self.vector), self.compute_dtype)
            scores = ops.reshape(ops.matmul(flatten_tokens(hidden), vector), ops.shape(hidden)[:3])
        else:
            # Unscaled, the softmax saturates in the first steps of training and hardly recovers.
            scores = source.dot_scores(queries) * queries.shape[-1] ** -0.5
        contexts, weights = source.read(scores)
        return flatten_tokens(contexts), weights
