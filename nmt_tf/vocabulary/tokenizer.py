"""Text to token ids and back, in ops that TF Serving has."""

import re
import unicodedata

import numpy as np
import tensorflow as tf
import tensorflow_text

from nmt_tf.config.data import TokenIds
from nmt_tf.formats.languages import LANGUAGE_PREFIX
from nmt_tf.tensors import appended, count_below, selected
from nmt_tf.vocabulary.subwords import Subwords

NO_PREFIX = -1
_BYTE = re.compile("<0x[0-9A-F]{2}>")
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


class Tokenizer(tf.Module):
    """One side of a vocabulary. It takes and gives the network's ids."""

    def __init__(self, subwords: Subwords, ids: TokenIds, sampling: float = 0.0) -> None:
        """`sampling` is BPE's dropout, or a unigram model's smoothing. With 0, a text always gets the same tokens."""
        super().__init__()
        # The op's add_bos and add_eos are state shared between requests, so `with_end` adds the token instead.
        self._sentencepiece = tensorflow_text.SentencepieceTokenizer(
            subwords.proto, tf.string if subwords.pieces else tf.int32, -1 if sampling else 0, sampling
        )
        self._unknown, self._is_imported = ids.unknown, bool(subwords.pieces)
        self._default_prefix, prefixes = subwords.default_prefix, set(subwords.prefixes())
        self.has_prefixes, self.is_by_words = bool(prefixes), subwords.is_by_words()
        self.has_unknowns = self.is_by_words or self._is_imported  # other vocabularies spell anything in bytes
        self._is_sampled = bool(sampling)
        spellings = [b" " if piece in prefixes else _spelling(piece) for piece in subwords.all_pieces()]
        self.languages = {piece[2:-2]: n for n, piece in enumerate(subwords.all_pieces()) if piece in prefixes}
        if subwords.pieces or prefixes:
            keys = _keys(tf.constant(subwords.all_pieces())).numpy()
            self._ids_by_key, self._sorted_keys = np.argsort(keys).astype(np.int32), np.sort(keys)
        self._spellings = np.array(spellings, object)
        self._lengths = np.array([len(spelling.replace(b" ", b"")) for spelling in spellings], np.int32)
        self._starts_word = np.array([spelling.startswith(b" ") for spelling in spellings])
        self._opens = np.array([_opens(spelling) for spelling in spellings])
        self.leaves_word = np.array([_leaves_word(spelling) for spelling in spellings])  # for each id

    def encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        """[batch] strings to [batch, (tokens)] ids."""
        if self.is_by_words:  # SentencePiece would make one token of several unknown words in a row
            words = words_of(text)
            pieces = self._sentencepiece.tokenize(words.values)
            return words.with_values(tf.gather(pieces.values, pieces.row_starts()))
        pieces = self._sentencepiece.tokenize(text)
        return pieces.with_values(self._look_up(pieces.values)) if self._is_imported else pieces

    def encode_many(self, text: tf.Tensor) -> tf.RaggedTensor:
        """As `encode_with_prefix`, but faster for much text: our pieces never span a space, so a word is cut once."""
        if self._is_imported or self._is_sampled:
            return self.encode_with_prefix(text)
        prefixes, text = self.take_prefixes(text) if self.has_prefixes else (None, text)
        words = tf.strings.split(text, " ")
        distinct, numbers = tf.unique(words.values)
        tokens = words.with_values(tf.gather(self.encode(distinct), numbers)).merge_dims(1, 2)
        return tokens if prefixes is None else with_prefixes(tokens, prefixes)

    def encode_with_prefix(self, text: tf.Tensor) -> tf.RaggedTensor:
        if not self.has_prefixes:
            return self.encode(text)
        prefixes, text = self.take_prefixes(text)
        return with_prefixes(self.encode(text), prefixes)

    def take_prefixes(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The id of each row's language prefix, or `NO_PREFIX`; and the rest of the row."""
        pattern = rf"(?s)^\s*({LANGUAGE_PREFIX}) ?(.*)"
        has_own = tf.strings.regex_full_match(text, pattern)
        names = tf.where(has_own, tf.strings.regex_replace(text, pattern, r"\1"), self._default_prefix)
        return tf.where(names == "", NO_PREFIX, self._look_up(names)), tf.strings.regex_replace(text, pattern, r"\2")

    def is_unknown(self, ids: tf.Tensor) -> tf.Tensor:
        return ids == self._unknown

    def _look_up(self, pieces: tf.Tensor) -> tf.Tensor:
        """By spelling, as the network may know a piece that this side's SentencePiece model does not."""
        keys, known = _keys(pieces), tf.constant(self._sorted_keys)
        places = tf.minimum(count_below(known, keys), len(self._sorted_keys) - 1)
        return tf.where(tf.gather(known, places) == keys, tf.gather(self._ids_by_key, places), self._unknown)

    def spell(self, ids: tf.Tensor) -> tf.Tensor:
        """Each token's bytes, which need not be whole characters. A word's first token begins with a space."""
        return tf.gather(tf.constant(self._spellings), ids)

    def visible_bytes(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._lengths, ids)

    def starts_word(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._starts_word, ids)

    def is_between_words(self, before: tf.Tensor, after: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._opens, before) | tf.gather(self.leaves_word, after)


def words_of(text: tf.Tensor) -> tf.RaggedTensor:
    return tf.strings.split(tf.strings.regex_replace(text, "▁", " "))


def _keys(pieces: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(pieces, 2**62)


def _spelling(piece: str) -> bytes:
    return bytes([int(piece[1:-1], 16)]) if _BYTE.fullmatch(piece) else piece.replace("▁", " ").encode()


def _opens(spelling: bytes) -> bool:
    """Whether the token ends in an opening bracket or a quotation mark."""
    last = spelling.decode(errors="replace")[-1]
    return last in '"¿¡' or unicodedata.category(last) in ("Ps", "Pi")


def _leaves_word(spelling: bytes) -> bool:
    """Whether the token cannot continue a word. In scripts without spaces, any character may start a word."""
    first = spelling.decode(errors="ignore")[:1]
    if not first:  # one byte of a character; these begin U+3000 to U+9FFF
        return 0xE3 <= spelling[0] <= 0xE9
    is_punctuation = unicodedata.category(first)[0] == "P" and first not in "-'’_"
    return first.isspace() or is_punctuation or unicodedata.name(first, "").startswith(_UNSPACED_SCRIPTS)


def with_prefixes(tokens: tf.RaggedTensor, prefixes: tf.Tensor) -> tf.RaggedTensor:
    is_there = prefixes != NO_PREFIX
    first = tf.RaggedTensor.from_row_lengths(selected(prefixes, is_there), tf.cast(is_there, tf.int64), validate=False)
    return appended(first, tokens)


def with_end(tokens: tf.RaggedTensor, ids: TokenIds) -> tf.Tensor:
    """[batch, (tokens)] to [batch, longest + 1]: each row, the end token, then padding."""
    dense = tf.pad(tokens.to_tensor(ids.pad), [[0, 0], [0, 1]], constant_values=ids.pad)
    is_end = tf.range(tf.shape(dense)[1]) == tf.cast(tokens.row_lengths(), tf.int32)[:, None]
    return tf.where(is_end, ids.end, dense)


def after_start(target: tf.Tensor, ids: TokenIds) -> tf.Tensor:
    """What the decoder reads while it predicts `target`: [batch, time], shifted right by the start token."""
    return tf.pad(target[:, :-1], [[0, 0], [1, 0]], constant_values=ids.start)
