"""A model's output layer, stored as [width, vocabulary].

The models keep it as [vocabulary, width], since it is also their embedding table. A product with a few rows is then up
to three times slower, as the table is transposed anew at every step.
"""

from typing import Any

import tensorflow as tf

from nmt_tf.models.base import Step
from nmt_tf.search.common import IMPOSSIBLE
from nmt_tf.search.hosted import Network


class TransposedOutput:
    def __init__(self, model: Network) -> None:
        self._model, self.ids = model, model.ids
        table, bias = model.output_rows(tf.range(model.ids.size))
        self.variables = [tf.Variable(value, trainable=False) for value in (tf.transpose(table), bias)]

    def encode(self, source: tf.Tensor) -> Any:
        return self._model.encode(source)

    def initial_state(self, encoded: Any, beams: int) -> Any:
        return self._model.initial_state(encoded, beams)

    def step(self, tokens: tf.Tensor, position: tf.Tensor, state: Any, encoded: Any) -> Step:
        step, (table, bias) = self._model.step(tokens, position, state, encoded), self.variables
        # The choice changes nothing, but keeps XLA from fusing the product into the softmax, where it is much slower.
        return step._replace(logits=tf.where(bias > IMPOSSIBLE, tf.matmul(step.features, table) + bias, IMPOSSIBLE))
