"""The class-factored softmax (Goodman 2001; Mikolov et al. 2011): P(token) = P(its class) P(token | its class)."""

from typing import Any

import keras
from keras import ops

from nmt_tf.layers.linear import Linear, Tensor, flatten_tokens, unflatten_tokens

_NO_TOKEN = -1e9


class ClassSoftmax(keras.layers.Layer):
    """A class is a run of ids. Those fall by frequency, so its tokens are about equally common. All in float32."""

    def __init__(self, vocab_size: int, classes: int, width: int, **kwargs: Any) -> None:
        super().__init__(dtype="float32", **kwargs)
        self.vocab_size, self.members = vocab_size, -(-vocab_size // classes)
        self.classes = -(-vocab_size // self.members)  # none is empty
        self.spare = self.classes * self.members - vocab_size
        self.class_logits = Linear(width, self.classes, dtype="float32", name="classes")
        self.built = True

    def call(self, features: Tensor, logits: Tensor) -> Tensor:
        """Every token's log-probability, from [..., width] features and [..., vocabulary] logits."""
        within = ops.log_softmax(self._by_class(flatten_tokens(logits)))
        joint = within + ops.log_softmax(self.class_logits(flatten_tokens(features)))[:, :, None]
        return unflatten_tokens(ops.reshape(joint, (-1, self.classes * self.members))[:, : self.vocab_size], logits)

    def log_probs_of(self, labels: Tensor, features: Tensor, table: Tensor, bias: Tensor) -> Tensor:
        """Of `labels`, [tokens], from the logits of their own classes alone."""
        features, classes = ops.cast(features, "float32"), labels // self.members
        blocks = ops.reshape(ops.pad(table, [(0, self.spare), (0, 0)]), (self.classes, self.members, -1))
        logits = ops.matmul(ops.take(blocks, classes, axis=0), features[:, :, None])[:, :, 0]
        logits = logits + ops.take(self._by_class(ops.reshape(bias, (1, -1)))[0], classes, axis=0)
        return _picked(self.class_logits(features), classes) + _picked(logits, labels % self.members)

    def compute_output_spec(self, features: keras.KerasTensor, logits: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor(logits.shape, "float32")

    def _by_class(self, logits: Tensor) -> Tensor:
        padded = ops.pad(logits, [(0, 0), (0, self.spare)], constant_values=_NO_TOKEN)
        return ops.reshape(padded, (-1, self.classes, self.members))


def _picked(logits: Tensor, places: Tensor) -> Tensor:
    return ops.take_along_axis(ops.log_softmax(logits), places[:, None], axis=1)[:, 0]
