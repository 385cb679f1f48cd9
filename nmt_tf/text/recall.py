"""Consulting the translation memory for a request. A glossary's terms outrank it."""

import functools
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.tensors import counts_of, item_counts, row_lengths
from nmt_tf.text.document import Document
from nmt_tf.text.masking import without_marks
from nmt_tf.text.memory import Recollection, TranslationMemory, offered, shown
from nmt_tf.text.stems import are_used
from nmt_tf.text.terms import FoundTerms
from nmt_tf.vocabulary.tokenizer import Tokenizer

_CLOSEST_INEXACT, _CLOSEST_EDITED = 0.99, 0.98
_LEAST_SUGGESTED = 0.8  # leaning towards a weaker match lowers BLEU


class Exact(NamedTuple):
    translations: tf.Tensor  # [batch]; "" for a row that has none
    pairs: tf.Tensor  # [batch, 2]: as they are stored


class Offer(NamedTuple):
    """A pair for each row, which came with the request. It outranks the memory's near matches."""

    pairs: tf.Tensor  # [batch, 2]
    seen: tf.Tensor  # the same, as the model sees them
    threshold: tf.Tensor  # the least similarity at which it is used


class Recalled(NamedTuple):
    """What the memory has for each part."""

    shown: tf.RaggedTensor  # what the model reads after the part: its match, and how the two sources differ
    suggested: tf.RaggedTensor  # the translation alone of a close match
    old_sources: tf.RaggedTensor  # what the match is a translation of
    is_reused: tf.Tensor  # the match is its translation, so it needs no search
    reused: tf.RaggedTensor  # the tokens of those translations
    similarities: tf.Tensor
    pairs: tf.Tensor  # [parts, 2]: as they are stored


def exact_matches(memory: TranslationMemory | None, text: tf.Tensor, terms: FoundTerms, may_inflect: bool) -> Exact:
    """Each row's human translation, unless it lacks a term."""
    if memory is None:
        return Exact(tf.fill(tf.shape(text), ""), tf.fill([tf.size(text), 2], ""))
    exact, pairs = memory.exact(text)
    is_missing = ~are_used(terms.targets, tf.gather(exact, terms.rows), may_inflect)
    exact = tf.where(counts_of(is_missing, terms.rows, tf.size(text)) > 0, "", exact)
    return Exact(exact, tf.where(exact[:, None] == "", "", pairs))


def recall(
    memory: TranslationMemory | None,
    document: Document,
    term_parts: tf.Tensor,
    offer: Offer | None,
    tokenizers: tuple[Tokenizer, Tokenizer],
) -> Recalled | None:
    """Look up each sentence that is one part. None if there is nothing to look them up in."""
    segments, own, found = document.part_segments, document.sentences.slots, []
    if own is None or not (offer or (memory and memory.has_sentences)):
        return None
    is_whole = document.is_whole
    sentences = tf.where(is_whole, without_marks(tf.gather(document.segments, segments)), "")
    if offer:
        seen, pairs = (tf.gather(field, document.part_rows) for field in (offer.seen, offer.pairs))
        found.append(offered(sentences, seen, pairs, offer.threshold))
    if memory and memory.has_sentences:
        may_be_reused = is_whole & (item_counts(term_parts, tf.size(segments)) == 0)
        with_spares = tf.where(may_be_reused, without_marks(tf.gather(own.with_spares, segments)), "")
        found.append(memory.near(sentences, with_spares))
    matches, sources, is_reused, pairs = functools.reduce(_first_that_is_near, found)
    to_edit = matches._replace(targets=tf.where(is_reused, "", matches.targets))
    return Recalled(
        tokenizers[0].encode(shown(to_edit)),
        tokenizers[1].encode(tf.where(matches.similarities >= _LEAST_SUGGESTED, to_edit.targets, "")),
        tokenizers[0].encode(sources),
        is_reused,
        tokenizers[1].encode(tf.where(is_reused, matches.targets, "")),
        tf.where(is_reused, 1.0, tf.minimum(matches.similarities, _CLOSEST_EDITED)),
        pairs,
    )


def _first_that_is_near(first: Recollection, second: Recollection) -> Recollection:
    is_near = first.matches.targets != ""
    return tf.nest.map_structure(
        lambda one, other: tf.where(is_near[:, None] if one.shape.rank == 2 else is_near, one, other), first, second
    )


def matches_used(
    exact: Exact, recalled: Recalled | None, document: Document, is_used: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Each row's `match`, and the stored pair of its first sentence that has one. `is_used` has a flag for each part.

    The match is 1 if it is exact, and otherwise the similarity of the row's sentences, weighted by their lengths.
    """
    is_exact = exact.translations != ""
    if recalled is None:
        return tf.cast(is_exact, tf.float32), exact.pairs
    rows, batch, lengths = document.part_rows, tf.size(is_exact), tf.cast(row_lengths(document.parts), tf.float32)
    similarities = tf.where(is_used, recalled.similarities, 0.0)
    matched, total = (tf.math.unsorted_segment_sum(field, rows, batch) for field in (similarities * lengths, lengths))
    match = tf.where(is_exact, 1.0, tf.minimum(tf.math.divide_no_nan(matched, total), _CLOSEST_INEXACT))
    firsts = tf.math.unsorted_segment_min(
        tf.where(similarities > 0, tf.range(tf.size(rows)), tf.size(rows)), rows, batch
    )
    pairs = tf.gather(tf.pad(recalled.pairs, [[0, 1], [0, 0]], constant_values=""), tf.minimum(firsts, tf.size(rows)))
    return match, tf.where(is_exact[:, None], exact.pairs, pairs)
