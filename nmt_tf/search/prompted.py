"""Making a language model read a prompt before it writes tokens of its own."""

from typing import Any, NamedTuple

import tensorflow as tf

from nmt_tf.models.base import Step
from nmt_tf.search.common import IMPOSSIBLE, Stepper


class _Encoded(NamedTuple):
    model: Any
    prompts: tf.Tensor  # [batch, time]: the start token, then each prompt
    lengths: tf.Tensor  # [batch, 1]


class Prompted:
    """The search's source is the prompt. The caller must discard as many of the first tokens as the prompt has."""

    def __init__(self, model: Stepper) -> None:
        self._model, self.ids = model, model.ids

    def encode(self, source: tf.Tensor) -> _Encoded:
        lengths = tf.math.count_nonzero(source != self.ids.pad, 1, keepdims=True, dtype=tf.int32) - 1
        return _Encoded(
            self._model.encode(source), tf.pad(source, [[0, 0], [1, 0]], constant_values=self.ids.start), lengths
        )

    def initial_state(self, encoded: _Encoded, beams: int) -> Any:
        return self._model.initial_state(encoded.model, beams)

    def step(self, tokens: tf.Tensor, position: tf.Tensor, state: Any, encoded: _Encoded) -> Step:
        given = encoded.prompts[:, tf.minimum(position, tf.shape(encoded.prompts)[1] - 1), None]
        step = self._model.step(tf.where(position <= encoded.lengths, given, tokens), position, state, encoded.model)
        is_reading = tf.repeat(position < encoded.lengths, tf.shape(tokens)[1], axis=0)
        return step._replace(
            logits=tf.where(is_reading & (tf.range(self.ids.size) == self.ids.end), IMPOSSIBLE, step.logits)
        )
