"""A batch of texts, taken apart for the model.

A row is cut into segments, which are sentences and gaps, and a sentence's tokens into parts that fit the model. An
offset counts the `visible_bytes` before something, through the whole batch.
"""

from typing import NamedTuple

import tensorflow as tf

from nmt_tf.text.masking import without_marks
from nmt_tf.text.ops import starts, visible_bytes
from nmt_tf.text.tokenizer import Tokenizer, words_of


class Document(NamedTuple):
    errors: tf.Tensor  # [batch]; such a row is read as empty
    text: tf.Tensor  # [batch], with marks for the spans
    spans: tf.Tensor
    segments: tf.Tensor
    segment_rows: tf.Tensor
    parts: tf.RaggedTensor  # [parts, (tokens)]
    part_segments: tf.Tensor

    @property
    def part_rows(self) -> tf.Tensor:
        return tf.gather(self.segment_rows, self.part_segments)


def token_offsets(
    segments: tf.Tensor, parts: tf.RaggedTensor, part_segments: tf.Tensor, tokenizer: Tokenizer
) -> tf.Tensor:
    """Where each token starts. It stays inside its segment, even where the tokens do not spell that exactly."""
    owners, lengths = tf.gather(part_segments, token_parts(parts)), tokenizer.visible_bytes(parts.values)
    if tokenizer.is_by_words:  # the unknown token does not say how long its word was
        words = words_of(without_marks(segments))
        ranks = tf.range(tf.size(owners)) - tf.searchsorted(owners, owners)
        places = tf.gather(tf.cast(words.row_starts(), tf.int32), owners) + ranks
        lengths = tf.gather(tf.pad(visible_bytes(words.values), [[0, 1]]), tf.minimum(places, tf.size(words.values)))
    inside = starts(lengths) - tf.gather(
        starts(tf.math.unsorted_segment_sum(lengths, owners, tf.size(segments))), owners
    )
    sizes = visible_bytes(segments)
    return tf.gather(starts(sizes), owners) + tf.clip_by_value(inside, 0, tf.maximum(tf.gather(sizes, owners) - 1, 0))


def token_parts(parts: tf.RaggedTensor) -> tf.Tensor:
    """The part of each token."""
    splits = tf.cast(parts.row_splits, tf.int32)
    return tf.searchsorted(splits, tf.range(splits[-1]), side="right") - 1


def part_lengths(parts: tf.RaggedTensor) -> tf.Tensor:
    return tf.cast(parts.row_lengths(), tf.int32)
