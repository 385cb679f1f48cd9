"""Consulting the translation memory for a request. A glossary's terms outrank it."""

from typing import NamedTuple

import tensorflow as tf

from nmt_tf.tensors import appended, counts_of, item_counts, row_lengths, value_rows
from nmt_tf.text.document import Document
from nmt_tf.text.masking import without_marks
from nmt_tf.text.memory import TranslationMemory, shown
from nmt_tf.text.ops import rewrite
from nmt_tf.text.terms import FoundTerms
from nmt_tf.vocabulary.tokenizer import Tokenizer

_CLOSEST_INEXACT, _CLOSEST_EDITED = 0.99, 0.98
_LEAST_SUGGESTED = 0.8  # leaning towards a weaker match lowers BLEU


class Recalled(NamedTuple):
    inputs: tf.RaggedTensor  # each part, and then the match that the model is shown
    suggested: tf.RaggedTensor | None  # the translations alone of those matches
    is_reused: tf.Tensor  # [parts]: the match is its translation, so it needs no search
    reused: tf.RaggedTensor  # the tokens of those translations
    match: tf.Tensor  # [batch]: 1 for an exact match; otherwise the similarity of its sentences, weighted by length


def exact_matches(memory: TranslationMemory | None, text: tf.Tensor, terms: FoundTerms) -> tf.Tensor:
    """Each row's human translation; or "" if it has none, or one that lacks a term."""
    if memory is None:
        return tf.fill(tf.shape(text), "")
    exact = memory.exact(text)
    translations, wanted = (
        tf.strings.lower(rewrite(side, ("[_&~]", "")), "utf-8")
        for side in (tf.gather(exact, terms.rows), terms.targets)
    )
    sizes = tf.strings.length(wanted)
    places = tf.ragged.range(tf.maximum(tf.strings.length(translations) - sizes + 1, 0))
    owners = value_rows(places)
    windows = tf.strings.substr(tf.gather(translations, owners), places.values, tf.gather(sizes, owners))
    is_missing = counts_of(windows == tf.gather(wanted, owners), owners, tf.size(wanted)) == 0
    return tf.where(counts_of(is_missing, terms.rows, tf.size(text)) > 0, "", exact)


def recall(
    memory: TranslationMemory | None,
    document: Document,
    is_exact: tf.Tensor,
    term_parts: tf.Tensor,
    tokenizers: tuple[Tokenizer, Tokenizer],
) -> Recalled:
    """Look up each sentence that is one part."""
    segments, count = document.part_segments, tf.size(document.part_segments)
    if memory is None or not memory.has_sentences:
        return Recalled(document.parts, None, tf.zeros([count], tf.bool), document.parts, tf.cast(is_exact, tf.float32))
    is_whole = tf.gather(item_counts(segments, tf.size(document.segments)), segments) == 1
    sentences = tf.gather(document.segments, segments)
    matches = memory.near(tf.where(is_whole, without_marks(sentences), ""))
    is_reused = matches.is_reused & (item_counts(term_parts, count) == 0)
    to_edit = matches._replace(targets=tf.where(is_reused, "", matches.targets))
    lengths = tf.cast(row_lengths(document.parts), tf.float32)
    similarities = tf.where(is_reused, matches.similarities, tf.minimum(matches.similarities, _CLOSEST_EDITED))
    matched, total = (
        tf.math.unsorted_segment_sum(field, document.part_rows, tf.size(is_exact))
        for field in (similarities * lengths, lengths)
    )
    return Recalled(
        appended(document.parts, tokenizers[0].encode(shown(to_edit))),
        tokenizers[1].encode(tf.where(matches.similarities >= _LEAST_SUGGESTED, to_edit.targets, "")),
        is_reused,
        tokenizers[1].encode(tf.where(is_reused, matches.targets, "")),
        tf.where(is_exact, 1.0, tf.minimum(tf.math.divide_no_nan(matched, total), _CLOSEST_INEXACT)),
    )
