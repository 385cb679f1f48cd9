"""Text to token ids and back, in ops that TF Serving has."""

import unicodedata

import numpy as np
import tensorflow as tf
import tensorflow_text
from sentencepiece import SentencePieceProcessor

from nmt_tf.config.data import TokenIds
from nmt_tf.data.vocabulary import Subwords

_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


class Tokenizer(tf.Module):
    """One side of a vocabulary. It takes and gives the network's ids."""

    def __init__(self, subwords: Subwords, ids: TokenIds) -> None:
        super().__init__()
        # The op's add_bos and add_eos are state shared between requests, so `with_end` adds the token instead.
        self._sentencepiece = tensorflow_text.SentencepieceTokenizer(subwords.proto)
        processor = subwords.processor()
        pieces = np.arange(processor.vocab_size(), dtype=np.int32)
        self._model_ids = pieces if subwords.model_ids is None else np.array(subwords.model_ids, np.int32)
        piece_ids = np.full(ids.size, processor.unk_id(), np.int32)
        piece_ids[self._model_ids] = pieces
        piece_ids[ids.unknown] = processor.unk_id()  # several pieces may map to it
        spellings = [_spelling(processor, piece) for piece in piece_ids.tolist()]
        self._spellings = np.array(spellings, object)
        self._lengths = np.array([len(spelling.replace(b" ", b"")) for spelling in spellings], np.int32)
        self._starts_word = np.array([spelling.startswith(b" ") for spelling in spellings])
        self._opens = np.array([_opens(spelling) for spelling in spellings])
        self.leaves_word = np.array([_leaves_word(spelling) for spelling in spellings])  # for each id

    def encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        """[batch] strings to [batch, (tokens)] ids."""
        pieces = self._sentencepiece.tokenize(text)
        return pieces.with_values(tf.gather(self._model_ids, pieces.values))

    def spell(self, ids: tf.Tensor) -> tf.Tensor:
        """Each token's bytes, which need not be whole characters. A word's first token begins with a space."""
        return tf.gather(tf.constant(self._spellings), ids)

    def visible_bytes(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._lengths, ids)

    def starts_word(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._starts_word, ids)

    def is_between_words(self, before: tf.Tensor, after: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._opens, before) | tf.gather(self.leaves_word, after)


def _spelling(processor: SentencePieceProcessor, piece: int) -> bytes:
    name = processor.id_to_piece(piece)
    return bytes([int(name[1:-1], 16)]) if processor.is_byte(piece) else name.replace("▁", " ").encode()


def _opens(spelling: bytes) -> bool:
    """Whether it ends in an opening bracket or a quotation mark."""
    last = spelling.decode(errors="replace")[-1]
    return last in '"¿¡' or unicodedata.category(last) in ("Ps", "Pi")


def _leaves_word(spelling: bytes) -> bool:
    """Whether it cannot be the rest of a word. In scripts without spaces, any character may start one."""
    first = spelling.decode(errors="ignore")[:1]
    if not first:  # one byte of a character; these begin U+3000 to U+9FFF
        return 0xE3 <= spelling[0] <= 0xE9
    is_punctuation = unicodedata.category(first)[0] == "P" and first not in "-'’_"
    return first.isspace() or is_punctuation or unicodedata.name(first, "").startswith(_UNSPACED_SCRIPTS)


def with_end(tokens: tf.RaggedTensor, ids: TokenIds) -> tf.Tensor:
    """[batch, (tokens)] to [batch, longest + 1]: each row, the end token, then padding."""
    dense = tf.pad(tokens.to_tensor(ids.pad), [[0, 0], [0, 1]], constant_values=ids.pad)
    is_end = tf.range(tf.shape(dense)[1]) == tf.cast(tokens.row_lengths(), tf.int32)[:, None]
    return tf.where(is_end, ids.end, dense)


def after_start(target: tf.Tensor, ids: TokenIds) -> tf.Tensor:
    """What the decoder reads while it predicts `target`: [batch, time], shifted right by the start token."""
    return tf.pad(target[:, :-1], [[0, 0], [1, 0]], constant_values=ids.start)
