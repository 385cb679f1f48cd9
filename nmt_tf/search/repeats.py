"""A model that may not go round in circles, as a student's greedy search does on some sentences.

A plain ban on repeated n-grams (Paulus et al. 2018) forbids the ending of a word that rightly comes again. So this rule
waits for a third time, and longer if the source repeats itself.
"""

from typing import Any, NamedTuple

import tensorflow as tf

from nmt_tf.models.base import Step
from nmt_tf.search.common import Stepper

WINDOW = 32  # how many of its last tokens a hypothesis remembers
_NOTHING = -1


class _State(NamedTuple):
    model: Any
    latest: tf.Tensor  # [rows, window]: its last tokens, the newest first
    runs: tf.Tensor  # [rows, window]: how many tokens in a row have equalled the one that many places before


class Unrepeated:
    """A pair of tokens that has come once more often than any pair in the source must next go on in a new way."""

    def __init__(self, model: Stepper, source: tf.Tensor, fixed_shapes: bool = False) -> None:
        """`source` is [batch, time], without any match from the memory."""
        self._model, self.ids, self._fixed_shapes = model, model.ids, fixed_shapes
        self._allowed = _count_of_commonest_pair(source, model.ids.pad) + 1

    def encode(self, source: tf.Tensor) -> tuple[Any, tf.Tensor]:
        return self._model.encode(source), self._allowed

    def initial_state(self, encoded: tuple[Any, tf.Tensor], beams: int) -> _State:
        zeros = tf.zeros([tf.shape(encoded[1])[0] * beams, WINDOW], tf.int32)
        return _State(self._model.initial_state(encoded[0], beams), zeros + _NOTHING, zeros)

    def step(self, tokens: tf.Tensor, position: tf.Tensor, state: _State, encoded: tuple[Any, tf.Tensor]) -> Step:
        step, newest = self._model.step(tokens, position, state.model, encoded[0]), tf.reshape(tokens, [-1, 1])
        runs = tf.where(state.latest == newest, state.runs + 1, 0)
        latest = tf.concat([newest, state.latest[:, :-1]], 1)  # at each place, now what came next that time
        is_echo = tf.reshape(runs >= 2, [-1, tokens.shape[1], WINDOW])
        is_used_up = tf.reduce_sum(tf.cast(is_echo, tf.int32), 2, keepdims=True) >= encoded[1]
        is_barred = tf.reshape(is_echo & is_used_up, [-1, WINDOW])

        def restrict(probs: tf.Tensor) -> tf.Tensor:
            probs = step.restrict(probs) if step.restrict else probs
            return without(probs, latest, is_barred, self.ids.pad, self._fixed_shapes)

        return step._replace(state=_State(step.state, latest, runs), restrict=restrict)


def without(probs: tf.Tensor, tokens: tf.Tensor, is_barred: tf.Tensor, pad: int, fixed_shapes: bool) -> tf.Tensor:
    """`probs`, [rows, vocabulary], with zeros for those of `tokens`, [rows, some], that are barred."""
    if fixed_shapes:
        rows = tf.zeros_like(tokens) + tf.range(tf.shape(tokens)[0])[:, None]
        places = tf.stack([rows, tf.where(is_barred, tokens, pad)], 2)  # padding is barred anyway
    else:  # a scatter is slow for each value, so it gets only the rare repeated tokens
        barred = tf.cast(tf.where(is_barred), tf.int32)
        places = tf.stack([barred[:, 0], tf.gather_nd(tokens, barred)], 1)
    return tf.ensure_shape(tf.tensor_scatter_nd_update(probs, places, tf.zeros(tf.shape(places)[:-1])), probs.shape)


def _count_of_commonest_pair(source: tf.Tensor, pad: int) -> tf.Tensor:
    """[batch, 1, 1], and at least 1."""
    following = tf.pad(source, [[0, 0], [0, 1]], constant_values=pad)[:, 1:]
    is_same = (source[:, :, None] == source[:, None]) & (following[:, :, None] == following[:, None])
    counts = tf.reduce_sum(tf.cast(is_same & (following != pad)[:, None], tf.int32), 2, keepdims=True)
    return tf.maximum(1, tf.reduce_max(counts, 1, keepdims=True))
