"""Where a model looks in a sentence as it writes a given translation."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.formats.languages import split_prefix, with_prefix
from nmt_tf.models.base import TranslationModel
from nmt_tf.runs.folder import RunFolder
from nmt_tf.search.forced import force
from nmt_tf.text.pairs import seen_pairs
from nmt_tf.text.policy import load_policy
from nmt_tf.text.reader import Reader
from nmt_tf.vocabulary.slots import legible
from nmt_tf.vocabulary.subwords import Vocabulary
from nmt_tf.vocabulary.tokenizer import Tokenizer, with_end

_MOST_TOKENS = 64  # of a side; a larger picture could not be read
_END = "</s>"


class AttentionMap(NamedTuple):
    source: list[str]  # subwords, then the end token
    target: list[str]
    weights: np.ndarray  # [target, source]


class AttentionMaps:
    """For a model that attends."""

    def __init__(self, model: TranslationModel, run: RunFolder) -> None:
        vocabulary = Vocabulary.load(run.vocabulary_dir)
        self._ids, self._reader = (
            vocabulary.ids,
            Reader(load_policy(run), run.config().search.protect, vocabulary.source),
        )
        self._tokenizers = [Tokenizer(side, self._ids) for side in (vocabulary.source, vocabulary.target)]
        self._pieces = vocabulary.source.all_pieces(), vocabulary.target.all_pieces()
        ids = tf.TensorSpec([None, None], tf.int32)
        self._attention = tf.function(
            lambda source, target: force(model, source, target).attention, input_signature=[ids, ids], autograph=False
        )

    def of(self, source: str, translation: str) -> AttentionMap:
        language, source = split_prefix(source) if self._tokenizers[0].has_prefixes else ("", source)
        ((source, translation),) = seen_pairs(self._reader, Pairs([source], [translation])).pairs
        ids, pieces, seen = [], [], (with_prefix(source, language), translation)
        for tokenizer, names, text in zip(self._tokenizers, self._pieces, seen, strict=True):
            tokens = tokenizer.encode_with_prefix(tf.constant([text]))[:, :_MOST_TOKENS]
            ids.append(with_end(tokens, self._ids))
            pieces.append([*(legible(names[token]) for token in tokens.values.numpy()), _END])
        return AttentionMap(pieces[0], pieces[1], self._attention(*ids)[0].numpy())
