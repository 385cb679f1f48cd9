"""A batch of texts, taken apart for the model.

A row is one text of the batch. It is cut into segments, which are its sentences and the gaps between them. A sentence's
tokens are cut into parts that fit the model; nearly every sentence is one part. A mark is a reserved character that
stands for a span which the model does not see. An offset is a position in the text: the number of `visible_bytes`
before it, counted through the whole batch.
"""

from typing import NamedTuple

import tensorflow as tf

from nmt_tf.tensors import count_below, item_counts, row_lengths, starts, true_places, value_rows
from nmt_tf.text.accelerators import Accelerators
from nmt_tf.text.masking import unmask, without_marks
from nmt_tf.text.ops import join, rewrite, split_into_parts, visible_bytes
from nmt_tf.text.spans import KEPT_DOT, SPACES, WORD
from nmt_tf.vocabulary import slots
from nmt_tf.vocabulary.tokenizer import Tokenizer, with_prefixes, words_of


class Slots(NamedTuple):
    """Each field but the last two has a value for each slot, in the order of the text."""

    segments: tf.Tensor
    indices: tf.Tensor  # see vocabulary/slots.py
    texts: tf.Tensor
    translations: tf.Tensor  # the same, except for a number's separators
    is_ordered: tf.Tensor  # it must keep its order, as a bare %s must
    is_span: tf.Tensor  # a tag or a placeholder, and not a name, a code or a number
    is_spare: tf.Tensor  # the model reads this number as it is written, and needs the slot only if it gets it wrong
    is_in_capitals: tf.Tensor  # for each segment
    with_spares: tf.Tensor  # each segment, with its spare slots in the place of their numbers

    def in_use(self) -> "Slots":
        """Those that the segments have."""
        places = true_places(~self.is_spare)
        return Slots._make([*(tf.gather(field, places) for field in self[:-2]), *self[-2:]])


class StandIns(NamedTuple):
    """Each field but the last has a value for each span, in the order of the text."""

    segments: tf.Tensor
    numbers: tf.Tensor  # of its stand-in within the segment, from 0; -1 if it stays a mark
    is_ordered: tf.Tensor  # it has a stand-in, and must keep its order as a bare %s must
    text: tf.Tensor  # [batch], with a mark after each stand-in


class Outlined(NamedTuple):
    """Texts with marks and slots, and what those stand for."""

    text: tf.Tensor  # [batch]
    spans: tf.Tensor  # one for each mark
    slot_texts: tf.Tensor | None = None  # one for each slot

    def with_all_words(self) -> tf.Tensor:
        """The text with as many words as it had with its spans: each word of a span becomes a mark.

        A span that has a slot keeps the slot for its first word.
        """

        def as_marks(texts: tf.Tensor) -> tf.Tensor:
            return rewrite(texts, (f"[{SPACES}]+", " "), ("[^ ]+", WORD))

        text = unmask(self.text, as_marks(self.spans))
        if self.slot_texts is None:
            return text
        return unmask(rewrite(text, (f"[{slots.ANY}]", rf"\0{KEPT_DOT}")), as_marks(self.slot_texts), KEPT_DOT)


class Sentences(NamedTuple):
    """The text of a batch as the model sees it. The last three fields are None where the policy has no such thing."""

    errors: tf.Tensor  # [batch]; a row with an error is read as empty
    spans: tf.Tensor  # one for each mark and stand-in in the segments
    segments: tf.Tensor
    segment_rows: tf.Tensor
    is_translated: tf.Tensor  # for each segment; the others are copied
    accelerators: Accelerators | None = None
    stand_ins: StandIns | None = None
    slots: Slots | None = None

    def outlined(self) -> Outlined:
        if self.stand_ins is not None:
            return Outlined(self.stand_ins.text, self.spans)
        text = join(self.segments, self.segment_rows, tf.size(self.errors))
        return Outlined(text, self.spans, None if self.slots is None else self.slots.in_use().texts)

    def with_spare_slots(self) -> "Sentences":
        assert self.slots is not None
        own = self.slots._replace(is_spare=tf.zeros_like(self.slots.is_spare))
        return self._replace(segments=own.with_spares, slots=own)


class SeenSides(NamedTuple):
    """A batch of pairs as the model learns from them. Each field but the last is [batch]."""

    sources: tf.Tensor
    targets: tf.Tensor
    disagrees: tf.Tensor  # a tag or placeholder is on one side only, and so was left out
    errors: tf.Tensor
    outlined_targets: Outlined


class Document(NamedTuple):
    """Sentences with their tokens."""

    sentences: Sentences
    parts: tf.RaggedTensor  # [parts, (tokens)]
    part_segments: tf.Tensor
    part_rows: tf.Tensor
    prefixes: tf.Tensor | None = None  # the token with which each part names its target language

    @classmethod
    def of(
        cls, sentences: Sentences, tokenizer: Tokenizer, longest: int, prefixes: tf.Tensor | None = None
    ) -> "Document":
        """No part has over `longest` tokens. `prefixes`, [batch], are the tokens of each row's target language."""
        tokens = tokenizer.encode(tf.where(sentences.is_translated, without_marks(sentences.segments), ""))
        parts, part_segments = split_into_parts(tokens, tokenizer, longest)
        part_rows = tf.gather(sentences.segment_rows, part_segments)
        if prefixes is not None:
            prefixes = tf.gather(prefixes, part_rows)
            parts = with_prefixes(parts, prefixes)
        return cls(sentences, parts, part_segments, part_rows, prefixes)

    @property
    def segments(self) -> tf.Tensor:
        return self.sentences.segments

    @property
    def is_whole(self) -> tf.Tensor:
        """[parts]: it is all of its sentence."""
        return tf.gather(item_counts(self.part_segments, tf.size(self.segments)), self.part_segments) == 1


def sentence_tokens(text: tf.Tensor, tokenizer: Tokenizer, most: int, name: str) -> tuple[tf.RaggedTensor, tf.Tensor]:
    """The tokens of each row as one sentence, and the error of a row with over `most`, which calls it `name`."""
    tokens = tokenizer.encode(rewrite(text, (f"^[{SPACES}]+|[{SPACES}]+$", "")))
    return tokens, tf.where(row_lengths(tokens) > most, f"the {name} has over {most:,} tokens; send one sentence", "")


def token_offsets(
    segments: tf.Tensor, parts: tf.RaggedTensor, part_segments: tf.Tensor, tokenizer: Tokenizer
) -> tf.Tensor:
    """The offset at which each token starts. It is kept inside its segment, even if the tokens do not spell the segment
    exactly.
    """
    owners, lengths = tf.gather(part_segments, value_rows(parts)), tokenizer.visible_bytes(parts.values)
    if tokenizer.is_by_words:  # the unknown token does not say how long its word was
        words = words_of(without_marks(segments))
        ranks = tf.range(tf.size(owners)) - count_below(owners, owners)
        places = tf.gather(tf.cast(words.row_starts(), tf.int32), owners) + ranks
        lengths = tf.gather(tf.pad(visible_bytes(words.values), [[0, 1]]), tf.minimum(places, tf.size(words.values)))
    inside = starts(lengths) - tf.gather(
        starts(tf.math.unsorted_segment_sum(lengths, owners, tf.size(segments))), owners
    )
    sizes = visible_bytes(segments)
    return tf.gather(starts(sizes), owners) + tf.clip_by_value(inside, 0, tf.maximum(tf.gather(sizes, owners) - 1, 0))
