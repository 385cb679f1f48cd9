"""A model whose output layer has only the likely translations of its source's tokens (Jean et al. 2015).

The layer has two parts. The common tokens, which any sentence may use, are the same in every search, so their weights
are laid out once. Only the tokens that a batch's sources call for are gathered.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from nmt_tf.config.data import TokenIds
from nmt_tf.data.lexicon import Lexicon
from nmt_tf.models.base import Step
from nmt_tf.search.common import IMPOSSIBLE, Hypotheses
from nmt_tf.search.guard import GUARDED
from nmt_tf.search.hosted import HostedNetwork, Network
from nmt_tf.vocabulary.slots import FIRST_TOKEN

# Sizes are rounded to this, as oneDNN compiles a kernel for each size; a multiple of top_k's block width.
_SIZE_STEP = 256


def _common_tokens(lexicon: Lexicon, ids: TokenIds, banned: Sequence[int], has_slots: bool) -> np.ndarray:
    """The special tokens and the guarded ones come first, so that the search's rules find them in their usual places.

    Two special tokens may share an id, yet each has its own place.
    """
    first = [ids.pad, ids.unknown, ids.start, ids.end, *range(FIRST_TOKEN, GUARDED if has_slots else 0)]
    return np.array([*first, *np.setdiff1d(lexicon.frequent, [*first, *banned])], np.int32)


class Shortlist:
    """What all the searches of a model share."""

    def __init__(self, model: Network, lexicon: Lexicon, banned: Sequence[int] = (), has_slots: bool = False) -> None:
        self.model, self.common = model, _common_tokens(lexicon, model.ids, banned, has_slots)
        candidates = np.where(np.isin(lexicon.candidates, [*self.common, *banned]), model.ids.pad, lexicon.candidates)
        self.candidates = tf.Variable(candidates, trainable=False)  # a constant would be copied into each search
        self._weights: list[tf.Variable] = []
        if isinstance(model, HostedNetwork):
            self.model = model.with_shortlist(len(self.common))
        else:
            table, bias = model.output_rows(tf.constant(self.common))
            self._weights = [tf.Variable(value, trainable=False) for value in (tf.transpose(table), bias)]
        self.variables = [self.candidates, *self._weights]

    def common_logits(self, step: Step) -> tf.Tensor:
        if isinstance(self.model, HostedNetwork):
            return step.logits
        table, bias = self._weights
        return tf.nn.bias_add(tf.matmul(step.features, table), bias)


class _Encoded(NamedTuple):
    model: Any
    bias: tf.Tensor  # [batch, 1, called tokens]: the model's, or `IMPOSSIBLE` for what only other sentences call for


class Shortlisted:
    """A model for the batch `source`. Its token ids are positions in the union of the sentences' shortlists.

    Each sentence may use only its own shortlist, so its result does not depend on the other sentences.
    """

    def __init__(self, shortlist: Shortlist, source: tf.Tensor, fixed_size: bool = False) -> None:
        """With `fixed_size`, the number of tokens depends only on the shape of `source`."""
        self._shortlist, self._model, ids = shortlist, shortlist.model, shortlist.model.ids
        self.ids = TokenIds(size=4, pad=0, unknown=1, start=2, end=3)  # how many words follow is known only at run time
        batch, called = tf.shape(source)[0], tf.gather(shortlist.candidates, source)
        words, places = tf.unique(tf.concat([[ids.pad], tf.reshape(called, [-1])], 0))
        size = tf.minimum(1 + tf.size(called), ids.size) if fixed_size else tf.size(words)
        size += -(len(shortlist.common) + size) % _SIZE_STEP
        words = tf.pad(words, [[0, size - tf.size(words)]], constant_values=ids.pad)
        self.tokens = tf.concat([shortlist.common, words], 0)

        places = tf.reshape(places[1:], tf.shape(called)) + tf.range(batch)[:, None, None] * size
        calls = tf.math.unsorted_segment_sum(tf.cast(called != ids.pad, tf.int32), places, batch * size)
        table, bias = self._model.output_rows(words)
        self._table, self._bias = (
            tf.transpose(table),
            tf.where(tf.reshape(calls, [batch, 1, size]) > 0, bias, IMPOSSIBLE),
        )

    def encode(self, source: tf.Tensor) -> _Encoded:
        return _Encoded(self._model.encode(source), self._bias)

    def initial_state(self, encoded: _Encoded, beams: int) -> Any:
        return self._model.initial_state(encoded.model, beams)

    def step(self, tokens: tf.Tensor, position: tf.Tensor, state: Any, encoded: _Encoded) -> Step:
        step = self._model.step(tf.gather(self.tokens, tokens), position, state, encoded.model)
        size = tf.shape(self._table)[1]
        called = tf.reshape(tf.matmul(step.features, self._table), [-1, tf.shape(tokens)[1], size]) + encoded.bias
        parts = self._shortlist.common_logits(step), tf.reshape(called, [-1, size])
        return step._replace(logits=tf.concat(parts, 1))

    def in_own_ids(self, tokens: tf.Tensor) -> tf.Tensor:
        """`tokens`, [batch, time], have the model's ids. Those that are on no shortlist become padding."""
        size = tf.size(self.tokens)
        places = tf.gather(tf.math.unsorted_segment_min(tf.range(size), self.tokens, self._model.ids.size), tokens)
        return tf.where(places < size, places, self.ids.pad)

    def in_the_models_ids(self, found: Hypotheses) -> Hypotheses:
        return found._replace(tokens=tf.gather(self.tokens, found.tokens))
