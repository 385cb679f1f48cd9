"""A multilingual model that keeps to the language it is asked for, and writes no "Die Visibilité des Fensters"."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from nmt_tf.models.base import Step
from nmt_tf.search.common import IMPOSSIBLE, Stepper


class InOneLanguage:
    def __init__(self, model: Stepper, foreign: Mapping[int, Sequence[int]]) -> None:
        """For each language's prefix, `foreign` has the tokens that it may write only where its source has them."""
        self._model, self.ids, self._prefixes = model, model.ids, list(foreign)
        self._is_foreign = np.zeros((len(foreign), model.ids.size), np.float32)
        for row, tokens in enumerate(foreign.values()):
            self._is_foreign[row, list(tokens)] = 1

    def encode(self, source: tf.Tensor) -> tuple[Any, tf.Tensor]:
        """`source` is [batch, time], and begins with its prefix."""
        bias = IMPOSSIBLE * tf.matmul(tf.cast(tf.equal(source[:, :1], self._prefixes), tf.float32), self._is_foreign)
        rows = tf.zeros_like(source) + tf.range(tf.shape(source)[0])[:, None]
        bias = tf.tensor_scatter_nd_max(bias, tf.stack([rows, source], 2), tf.zeros_like(source, tf.float32))
        return self._model.encode(source), bias[:, None]

    def initial_state(self, encoded: tuple[Any, tf.Tensor], beams: int) -> Any:
        return self._model.initial_state(encoded[0], beams)

    def step(self, tokens: tf.Tensor, position: tf.Tensor, state: Any, encoded: tuple[Any, tf.Tensor]) -> Step:
        step = self._model.step(tokens, position, state, encoded[0])
        logits = tf.reshape(step.logits, [-1, tokens.shape[1], self.ids.size]) + encoded[1]
        return step._replace(logits=tf.reshape(logits, [-1, self.ids.size]))
