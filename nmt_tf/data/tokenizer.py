"""Text to token ids and back, in ops that TF Serving has."""

import numpy as np
import tensorflow as tf
import tensorflow_text

from nmt_tf.config.data import TokenIds
from nmt_tf.data.vocabulary import Subwords


class Tokenizer(tf.Module):
    """One side of a vocabulary. It takes and gives the network's ids."""

    def __init__(self, subwords: Subwords, ids: TokenIds) -> None:
        super().__init__()
        # The op's add_bos and add_eos are state shared between requests, so `with_end` adds the token instead.
        self._sentencepiece = tensorflow_text.SentencepieceTokenizer(subwords.proto)
        processor = subwords.processor()
        pieces = np.arange(processor.vocab_size(), dtype=np.int32)
        self._model_ids = pieces if subwords.model_ids is None else np.array(subwords.model_ids, np.int32)
        self._piece_ids = np.full(ids.size, processor.unk_id(), np.int32)
        self._piece_ids[self._model_ids] = pieces
        self._piece_ids[ids.unknown] = processor.unk_id()  # several pieces may map to it
        self._starts_word = np.array([piece.startswith("▁") for piece in processor.id_to_piece(pieces.tolist())])

    def encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        """[batch] strings to [batch, (tokens)] ids."""
        pieces = self._sentencepiece.tokenize(text)
        return pieces.with_values(tf.gather(self._model_ids, pieces.values))

    def decode(self, ids: tf.RaggedTensor) -> tf.Tensor:
        return self._sentencepiece.detokenize(ids.with_values(tf.gather(self._piece_ids, ids.values)))

    def starts_word(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._starts_word[self._piece_ids], ids)


def with_end(tokens: tf.RaggedTensor, ids: TokenIds) -> tf.Tensor:
    """[batch, (tokens)] to [batch, longest + 1]: each row, the end token, then padding."""
    dense = tf.pad(tokens.to_tensor(ids.pad), [[0, 0], [0, 1]], constant_values=ids.pad)
    is_end = tf.range(tf.shape(dense)[1]) == tf.cast(tokens.row_lengths(), tf.int32)[:, None]
    return tf.where(is_end, ids.end, dense)


def after_start(target: tf.Tensor, ids: TokenIds) -> tf.Tensor:
    """What the decoder reads while it predicts `target`: [batch, time], shifted right by the start token."""
    return tf.pad(target[:, :-1], [[0, 0], [1, 0]], constant_values=ids.start)
