"""A batch of texts, taken apart for the model.

A row is cut into pieces, which are sentences and gaps, and a sentence's tokens into parts that fit the model. An
offset counts the `visible_bytes` before something, through the whole batch.
"""

from typing import NamedTuple

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.corpus.spans import MARKS
from nmt_tf.data.tokenizer import Tokenizer, with_prefixes, words_of
from nmt_tf.serving.sentences import split_text
from nmt_tf.serving.spans import mask, without_marks
from nmt_tf.serving.text import first_error, size_errors, split_into_parts, starts, valid_text, visible_bytes

# A piece without a letter is copied. A row that is only a number is not, as a model may have been trained on those.
_NUMBER = rf"[^\pL{MARKS}]*\pN[^\pL{MARKS}]*"


class Document(NamedTuple):
    errors: tf.Tensor  # [batch]; such a row is read as empty
    text: tf.Tensor  # [batch], with marks for the spans
    spans: tf.Tensor
    pieces: tf.Tensor
    piece_rows: tf.Tensor
    parts: tf.RaggedTensor  # [parts, (tokens)]
    part_pieces: tf.Tensor

    @property
    def part_rows(self) -> tf.Tensor:
        return tf.gather(self.piece_rows, self.part_pieces)


def read_document(text: tf.Tensor, errors: tf.Tensor, tokenizer: Tokenizer, config: SearchConfig) -> Document:
    errors = first_error(size_errors(text), errors)
    text = valid_text(tf.where(errors == "", text, ""))
    if tokenizer.has_prefixes:
        prefixes, text, errors = take_prefixes(text, errors, tokenizer)
    masked = mask(text)
    pieces = split_text(masked.text, config.split_sentences)
    is_number = tf.gather(tf.strings.regex_full_match(masked.text, _NUMBER), pieces.owners)
    is_number &= tf.strings.regex_full_match(pieces.text, _NUMBER)
    plain = tf.where(tf.strings.regex_full_match(pieces.text, r"\PL*") & ~is_number, "", without_marks(pieces.text))
    parts, part_pieces = split_into_parts(tokenizer.encode(plain), tokenizer, config.max_source_length)
    if tokenizer.has_prefixes:
        parts = with_prefixes(parts, tf.gather(prefixes, tf.gather(pieces.owners, part_pieces)))
    errors = first_error(errors, masked.errors)
    return Document(errors, masked.text, masked.spans, pieces.text, pieces.owners, parts, part_pieces)


def take_prefixes(text: tf.Tensor, errors: tf.Tensor, tokenizer: Tokenizer) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Each row's language prefix, the rest of its text, and its error."""
    prefixes, text = tokenizer.take_prefixes(text)
    is_unknown = tokenizer.is_unknown(prefixes)
    message = "the model does not know this >>language<< prefix; its model card lists those it does"
    return prefixes, tf.where(is_unknown, "", text), first_error(errors, tf.where(is_unknown, message, ""))


def token_offsets(pieces: tf.Tensor, parts: tf.RaggedTensor, part_pieces: tf.Tensor, tokenizer: Tokenizer) -> tf.Tensor:
    """Where each token starts. It stays inside its piece, even where the tokens do not spell that exactly."""
    owners, lengths = tf.gather(part_pieces, token_parts(parts)), tokenizer.visible_bytes(parts.values)
    if tokenizer.is_by_words:  # the unknown token does not say how long its word was
        words = words_of(without_marks(pieces))
        ranks = tf.range(tf.size(owners)) - tf.searchsorted(owners, owners)
        places = tf.gather(tf.cast(words.row_starts(), tf.int32), owners) + ranks
        lengths = tf.gather(tf.pad(visible_bytes(words.values), [[0, 1]]), tf.minimum(places, tf.size(words.values)))
    inside = starts(lengths) - tf.gather(starts(tf.math.unsorted_segment_sum(lengths, owners, tf.size(pieces))), owners)
    sizes = visible_bytes(pieces)
    return tf.gather(starts(sizes), owners) + tf.clip_by_value(inside, 0, tf.maximum(tf.gather(sizes, owners) - 1, 0))


def token_parts(parts: tf.RaggedTensor) -> tf.Tensor:
    """The part of each token."""
    splits = tf.cast(parts.row_splits, tf.int32)
    return tf.searchsorted(splits, tf.range(splits[-1]), side="right") - 1


def part_lengths(parts: tf.RaggedTensor) -> tf.Tensor:
    return tf.cast(parts.row_lengths(), tf.int32)
