"""A model that leans towards the wording of a match from the memory (after Zhang et al. 2018).

A small model that is shown a match still rewords parts of it that need no change. So a token gets a bonus if it goes
on with a stretch of the match that the hypothesis has just written. Edits that the model is sure of still win.
"""

from typing import Any, NamedTuple

import tensorflow as tf

from nmt_tf.models.base import Step
from nmt_tf.search.common import Stepper

# What is added to a token's logit, by how many of the tokens before it in the match end the hypothesis.
BONUSES = (0.0, 1.0, 1.0)


class _State(NamedTuple):
    model: Any
    agreed: tf.Tensor  # [rows, time]: for each place of the match, how many tokens before it end the hypothesis


class Guided:
    def __init__(self, model: Stepper, suggested: tf.Tensor) -> None:
        """`suggested` is [batch, time]: each match and an end token. A row with only an end token has no match."""
        self._model, self.ids = model, model.ids
        self._suggested = tf.where(suggested[:, :1] == model.ids.end, model.ids.pad, suggested)

    def encode(self, source: tf.Tensor) -> tuple[Any, tf.Tensor]:
        return self._model.encode(source), self._suggested

    def initial_state(self, encoded: tuple[Any, tf.Tensor], beams: int) -> _State:
        return _State(self._model.initial_state(encoded[0], beams), tf.zeros_like(tf.repeat(encoded[1], beams, 0)))

    def step(self, tokens: tf.Tensor, position: tf.Tensor, state: _State, encoded: tuple[Any, tf.Tensor]) -> Step:
        step = self._model.step(tokens, position, state.model, encoded[0])
        suggested = tf.reshape(tf.tile(encoded[1], [1, tokens.shape[1]]), tf.shape(state.agreed))
        is_newest = suggested == tf.reshape(tokens, [-1, 1])
        at_start = tf.where(position == 0, len(BONUSES), 0)
        agreed = tf.pad(tf.where(is_newest, state.agreed + 1, 0), [[0, 0], [1, 0]], constant_values=at_start)[:, :-1]
        bonuses = tf.where(suggested == self.ids.pad, 0.0, tf.gather(BONUSES, tf.minimum(agreed, len(BONUSES) - 1)))

        logits = tf.reshape(step.logits, [-1])
        places = tf.range(0, tf.size(logits), tf.shape(step.logits)[1])[:, None] + suggested
        logits = tf.tensor_scatter_nd_max(logits, places[:, :, None], tf.gather(logits, places) + bonuses)
        logits = tf.ensure_shape(tf.reshape(logits, tf.shape(step.logits)), step.logits.shape)
        return step._replace(logits=logits, state=_State(step.state, tf.ensure_shape(agreed, state.agreed.shape)))
