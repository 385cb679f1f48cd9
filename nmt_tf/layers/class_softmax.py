"""The class-factored softmax (Goodman 2001; Mikolov et al. 2011): P(token) = P(its class) P(token | its class)."""

from typing import Any

import keras
from keras import ops

from nmt_tf.layers.linear import Linear, Tensor, flatten_tokens, unflatten_tokens

_NO_TOKEN = -1e9
_GROUP = 32  # tokens of one class that are multiplied together by that class's rows of the embedding table


class ClassSoftmax(keras.layers.Layer):
    """A class is a range of consecutive token ids. Everything is computed in float32.

    Ids are ordered by frequency, so the tokens of a class are about equally common.
    """

    def __init__(self, vocab_size: int, classes: int, width: int, **kwargs: Any) -> None:
        super().__init__(dtype="float32", **kwargs)
        self.vocab_size, self.members = vocab_size, -(-vocab_size // classes)
        self.classes = -(-vocab_size // self.members)  # fewer than were asked for, if some would be empty
        self.spare = self.classes * self.members - vocab_size
        self.class_logits = Linear(width, self.classes, dtype="float32", name="classes")
        self.built = True

    def call(self, features: Tensor, logits: Tensor) -> Tensor:
        """Every token's log-probability, from [..., width] features and [..., vocabulary] logits."""
        within = ops.log_softmax(self._by_class(flatten_tokens(logits)))
        joint = within + ops.log_softmax(self.class_logits(flatten_tokens(features)))[:, :, None]
        return unflatten_tokens(ops.reshape(joint, (-1, self.classes * self.members))[:, : self.vocab_size], logits)

    def log_probs_of(self, labels: Tensor, features: Tensor, table: Tensor, bias: Tensor) -> Tensor:
        """The log-probability of each of `labels`, [tokens], computing only the logits of that label's class."""
        features, classes = ops.cast(features, "float32"), labels // self.members
        width, (seats, owners) = features.shape[-1], self._grouped(classes)
        blocks = ops.reshape(ops.pad(table, [(0, self.spare), (0, 0)]), (self.classes, self.members, width))
        seated = ops.scatter(seats[:, None], features, (ops.shape(owners)[0] * _GROUP, width))
        logits = ops.matmul(ops.reshape(seated, (-1, _GROUP, width)), ops.swapaxes(ops.take(blocks, owners, 0), 1, 2))
        logits = ops.take(ops.reshape(logits, (-1, self.members)), seats, axis=0)
        logits = logits + ops.take(self._by_class(ops.reshape(bias, (1, -1)))[0], classes, axis=0)
        return _picked(self.class_logits(features), classes) + _picked(logits, labels % self.members)

    def compute_output_spec(self, features: keras.KerasTensor, logits: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor(logits.shape, "float32")

    def _grouped(self, classes: Tensor) -> tuple[Tensor, Tensor]:
        """Sort tokens into groups of `_GROUP` places, or seats, so that each group holds tokens of one class.

        Gives each token's seat, counted through all the groups, and each group's class. Some seats stay empty.
        """
        so_far = ops.cumsum(ops.one_hot(classes, self.classes, dtype="int32"), axis=0)
        groups = (ops.max(so_far, axis=0, initial=0) + _GROUP - 1) // _GROUP
        ends, rank = ops.cumsum(groups), ops.take_along_axis(so_far, classes[:, None], axis=1)[:, 0] - 1
        numbers = ops.arange(ops.shape(classes)[0] // _GROUP + self.classes)
        owners = ops.sum(ops.cast(numbers[:, None] >= ends[:-1], "int32"), axis=1)
        return ops.take(ends - groups, classes) * _GROUP + rank, owners

    def _by_class(self, logits: Tensor) -> Tensor:
        padded = ops.pad(logits, [(0, 0), (0, self.spare)], constant_values=_NO_TOKEN)
        return ops.reshape(padded, (-1, self.classes, self.members))


def _picked(logits: Tensor, places: Tensor) -> Tensor:
    return ops.take_along_axis(ops.log_softmax(logits), places[:, None], axis=1)[:, 0]
