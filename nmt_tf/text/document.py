"""A batch of texts, taken apart for the model.

A row is one text of the batch. It is cut into segments, which are its sentences and the gaps between them. A sentence's
tokens are cut into parts that fit the model; nearly every sentence is one part. A mark is a reserved character that
stands for a span which the model does not see. An offset is a position in the text: the number of `visible_bytes`
before it, counted through the whole batch.
"""

from typing import Any, NamedTuple

import tensorflow as tf

from nmt_tf.text import slots
from nmt_tf.text.masking import unmask, without_marks
from nmt_tf.text.ops import rewrite, starts, visible_bytes
from nmt_tf.text.spans import KEPT_DOT, SPACES, WORD
from nmt_tf.vocabulary.tokenizer import Tokenizer, words_of


class Sentences(NamedTuple):
    """The first stage of reading, in which a glossary's terms are looked for."""

    errors: tf.Tensor  # [batch]; a row with an error is read as empty
    spans: tf.Tensor  # one for each mark in the segments
    segments: tf.Tensor
    segment_rows: tf.Tensor
    is_translated: tf.Tensor  # for each segment; the others are copied
    notes: Any = ()  # what the reader took out of each row, and needs again later
    prefixes: tf.Tensor | None = None  # [batch]: the token of each row's target language, if the model has several


class Slots(NamedTuple):
    """Each field but the last has a value for each slot, in the order of the text."""

    segments: tf.Tensor
    indices: tf.Tensor  # see slots.py
    texts: tf.Tensor
    translations: tf.Tensor  # the same, except for a number's separators
    is_ordered: tf.Tensor  # it must keep its order, as a bare %s must
    is_span: tf.Tensor  # a tag or a placeholder, and not a name, a code or a number
    is_in_capitals: tf.Tensor  # for each segment


class Document(NamedTuple):
    errors: tf.Tensor  # [batch]
    text: tf.Tensor  # [batch]: the segments joined
    spans: tf.Tensor  # one for each mark
    segments: tf.Tensor
    segment_rows: tf.Tensor
    parts: tf.RaggedTensor  # [parts, (tokens)]
    part_segments: tf.Tensor
    inputs: tf.RaggedTensor  # what the model reads: each part, and then its match in the memory if it has one
    slots: Any = None  # `Slots`, if the policy has them
    notes: Any = ()

    @property
    def part_rows(self) -> tf.Tensor:
        return tf.gather(self.segment_rows, self.part_segments)


def token_offsets(
    segments: tf.Tensor, parts: tf.RaggedTensor, part_segments: tf.Tensor, tokenizer: Tokenizer
) -> tf.Tensor:
    """The offset at which each token starts. It is kept inside its segment, even if the tokens do not spell the segment
    exactly.
    """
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


def outlined(text: tf.Tensor, spans: tf.Tensor, slot_texts: tf.Tensor | None) -> tf.Tensor:
    """Give `text` back the number of words that it had with its spans, by writing a mark for each word of a span.

    A span that has a slot keeps the slot for its first word.
    """

    def outlines(texts: tf.Tensor) -> tf.Tensor:
        return rewrite(texts, (f"[{SPACES}]+", " "), ("[^ ]+", WORD))

    text = unmask(text, outlines(spans))
    if slot_texts is None:
        return text
    return unmask(rewrite(text, (f"[{slots.ANY}]", rf"\0{KEPT_DOT}")), outlines(slot_texts), KEPT_DOT)
