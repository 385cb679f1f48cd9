"""A model whose output layer has only the likely translations of its source's tokens (Jean et al. 2015)."""

from typing import Any, NamedTuple

import tensorflow as tf

from nmt_tf.config.data import TokenIds
from nmt_tf.data.lexicon import Lexicon
from nmt_tf.models.base import Step
from nmt_tf.search.common import IMPOSSIBLE, Hypotheses
from nmt_tf.search.hosted import Network

# Sizes are rounded to this, as oneDNN compiles a kernel for each size; a multiple of top_k's block width.
_SIZE_STEP = 256


class _Encoded(NamedTuple):
    model: Any
    bias: tf.Tensor  # [batch, 1, tokens]: the model's, or `IMPOSSIBLE` for what is not on the sentence's own list


class Shortlisted:
    """A model for the batch `source`. Its token ids are positions in the union of the sentences' shortlists.

    Each sentence may use only its own shortlist, so its result does not depend on the other sentences.
    """

    def __init__(self, model: Network, lexicon: Lexicon, source: tf.Tensor, fixed_size: bool = False) -> None:
        """With `fixed_size`, the number of tokens depends only on the shape of `source`."""
        self._model, ids = model, model.ids
        self.ids = TokenIds(size=4, pad=0, unknown=1, start=2, end=3)  # how many words follow is known only at run time
        special = [ids.pad, ids.unknown, ids.start, ids.end]
        batch, common = tf.shape(source)[0], tf.constant([*special, *lexicon.frequent], tf.int32)
        called = tf.reshape(
            tf.gather(lexicon.candidates, source), [batch, tf.shape(source)[1] * lexicon.candidates.shape[1]]
        )
        listed = tf.concat([tf.tile(common[None], [batch, 1]), called], 1)
        # Two special tokens may share an id, yet each needs its own position. A candidate with such an id becomes
        # padding.
        is_special = tf.reduce_any(listed[:, :, None] == special, 2)
        words, places = tf.unique(tf.concat([common[:1], tf.reshape(tf.where(is_special, ids.pad, listed), [-1])], 0))
        places = tf.reshape(tf.where(places == 0, 0, places + len(special) - 1)[1:], tf.shape(listed))
        tokens = tf.concat([special, words[1:]], 0)
        size = tf.minimum(tf.size(common) + tf.size(called), ids.size + len(special)) if fixed_size else tf.size(tokens)
        size += -size % _SIZE_STEP
        self.tokens = tf.pad(tokens, [[0, size - tf.size(tokens)]], constant_values=ids.pad)

        places = tf.concat([places, tf.fill([batch, 1], self.ids.end)], 1) + tf.range(batch)[:, None] * size
        is_listed = (
            tf.reshape(tf.math.unsorted_segment_sum(tf.ones_like(places), places, batch * size), [batch, 1, size]) > 0
        )
        table, bias = model.output_rows(self.tokens)
        self._table, self._bias = tf.transpose(table), tf.where(is_listed, bias, IMPOSSIBLE)

    def encode(self, source: tf.Tensor) -> _Encoded:
        return _Encoded(self._model.encode(source), self._bias)

    def initial_state(self, encoded: _Encoded, beams: int) -> Any:
        return self._model.initial_state(encoded.model, beams)

    def step(self, tokens: tf.Tensor, position: tf.Tensor, state: Any, encoded: _Encoded) -> Step:
        step = self._model.step(tf.gather(self.tokens, tokens), position, state, encoded.model)
        logits = tf.matmul(step.features, self._table)
        logits = tf.reshape(logits, [-1, tf.shape(tokens)[1], tf.size(self.tokens)]) + encoded.bias
        return step._replace(logits=tf.reshape(logits, [-1, tf.size(self.tokens)]))

    def in_own_ids(self, tokens: tf.Tensor) -> tf.Tensor:
        """`tokens`, [batch, time], have the model's ids. Those that are on no shortlist become padding."""
        return tf.argmax(tokens[:, :, None] == self.tokens, 2, tf.int32)

    def in_the_models_ids(self, found: Hypotheses) -> Hypotheses:
        return found._replace(tokens=tf.gather(self.tokens, found.tokens))
