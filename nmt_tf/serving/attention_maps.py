"""Where a model looks in a sentence as it writes a given translation."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from nmt_tf.data.tokenizer import Tokenizer, with_end
from nmt_tf.data.vocabulary import Vocabulary
from nmt_tf.models.base import TranslationModel
from nmt_tf.search.forced import force

_MOST_TOKENS = 64  # of a side; a larger picture could not be read
_END = "</s>"


class AttentionMap(NamedTuple):
    source: list[str]  # subwords, then the end token
    target: list[str]
    weights: np.ndarray  # [target, source]


class AttentionMaps:
    """For a model that attends."""

    def __init__(self, model: TranslationModel, vocabulary: Vocabulary) -> None:
        self._ids = vocabulary.ids
        self._sides = [
            (Tokenizer(side, self._ids), side.processor()) for side in (vocabulary.source, vocabulary.target)
        ]
        ids = tf.TensorSpec([None, None], tf.int32)
        self._attention = tf.function(
            lambda source, target: force(model, source, target).attention, input_signature=[ids, ids], autograph=False
        )

    def of(self, source: str, translation: str) -> AttentionMap:
        ids, pieces = [], []
        for (tokenizer, processor), text in zip(self._sides, (source, translation), strict=True):
            ids.append(with_end(tokenizer.encode(tf.constant([text]))[:, :_MOST_TOKENS], self._ids))
            pieces.append([*processor.encode(text, out_type=str)[:_MOST_TOKENS], _END])
        return AttentionMap(pieces[0], pieces[1], self._attention(*ids)[0].numpy())
