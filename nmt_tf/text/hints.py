"""Showing a glossary's terms to a model that was trained to use them, and hiding the terms that are to be kept.

The model reads `your orders⟨term⟩ commande⟨/term⟩`, and inflects the term as the sentence needs (Dinu et al. 2019;
Bergmanis and Pinnis 2021).
"""

import tensorflow as tf

from nmt_tf.tensors import count_up_to, only_if, row_lengths, starts, true_places, updated, value_rows
from nmt_tf.text.document import Sentences
from nmt_tf.text.ops import cut, join, rewrite, visible_bytes
from nmt_tf.text.spans import CUT, MARKS, WORD
from nmt_tf.text.terms import FoundTerms, PlacedTerms
from nmt_tf.vocabulary import slots
from nmt_tf.vocabulary.tokenizer import Tokenizer


def with_hints(parts: tf.RaggedTensor, terms: PlacedTerms, tokenizer: Tokenizer) -> tf.RaggedTensor:
    """Each part's tokens, with each term's translation after its source words."""
    return only_if(tf.size(terms.targets) > 0, lambda: _with_hints(parts, terms, tokenizer), parts)


def _with_hints(parts: tf.RaggedTensor, terms: PlacedTerms, tokenizer: Tokenizer) -> tf.RaggedTensor:
    hints = tokenizer.encode(slots.TERM + " " + terms.targets + slots.TERM_END)
    hints = hints[:, 1:]  # without the space that the tokeniser puts before any text
    lengths = row_lengths(parts)
    ends = tf.gather(starts(lengths), terms.parts) + tf.minimum(terms.sources[:, 1], tf.gather(lengths, terms.parts))
    places = tf.concat([2 * tf.range(tf.size(parts.values)), tf.gather(2 * ends - 1, value_rows(hints))], 0)
    tokens = tf.gather(tf.concat([parts.values, hints.values], 0), tf.argsort(places, stable=True))
    lengths += tf.math.unsorted_segment_sum(row_lengths(hints), terms.parts, tf.size(lengths))
    return tf.RaggedTensor.from_row_lengths(tokens, tf.cast(lengths, tf.int64), validate=False)


def with_kept_terms_masked(sentences: Sentences, terms: FoundTerms) -> tuple[Sentences, FoundTerms]:
    """Each term that is to be kept becomes a span, and so gets a slot. Gives the other terms too."""
    segments, spans = only_if(
        terms.is_kept,
        lambda: _masked(sentences.segments, sentences.spans, terms.where(terms.is_kept)),
        (sentences.segments, sentences.spans),
    )
    removed = starts(tf.where(terms.is_kept, terms.bounds[:, 1] - terms.bounds[:, 0], 0))
    others = terms._replace(bounds=terms.bounds - removed[:, None]).where(~terms.is_kept)
    return sentences._replace(segments=segments, spans=spans), others


def _masked(segments: tf.Tensor, spans: tf.Tensor, kept: FoundTerms) -> tuple[tf.Tensor, tf.Tensor]:
    characters, owners, _ = cut(rewrite(segments, ("(?s).", rf"\0{CUT}")))
    sizes = visible_bytes(characters)
    offsets = starts(sizes)
    terms = tf.maximum(count_up_to(kept.bounds[:, 0], offsets) - 1, 0)
    first, end = tf.unstack(tf.gather(kept.bounds, terms), 2, axis=1)
    is_mark = tf.strings.regex_full_match(characters, f"[{MARKS}]")
    begins = (offsets == first) & (sizes > 0)
    is_inside = (offsets > first) & (offsets < end) & ~is_mark
    texts = tf.where(begins, tf.gather(kept.targets, terms), updated(characters, true_places(is_mark), spans))
    masked = join(tf.where(begins, WORD, tf.where(is_inside, "", characters)), owners, tf.size(segments))
    return masked, tf.gather(texts, true_places(begins | is_mark))
