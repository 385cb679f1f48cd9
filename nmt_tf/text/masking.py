"""Replacing each protected span of a text with one reserved character, a mark, and putting the spans back."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.tensors import counts_of, nothing, only_if, only_where, selected, true_places
from nmt_tf.text import software_spans
from nmt_tf.text.normalizing import Normalizer
from nmt_tf.text.ops import Fragments, cut, holds, join, rewrite, rewrite_if
from nmt_tf.text.spans import CUT, KINDS, MARKS, REMOVE_MARKS, SPAN, WORD, cut_around, own_kind_first
from nmt_tf.text.tables import is_among, keys_in_rows
from nmt_tf.vocabulary import slots

MAX_ROW_SPANS = 10_000
_matches = tf.strings.regex_full_match


class Masked(NamedTuple):
    text: tf.Tensor  # [batch]
    spans: tf.Tensor  # one for each mark of the whole batch
    errors: tf.Tensor  # [batch]; such a row's text is empty


def mask(text: tf.Tensor, protect: str = "") -> Masked:
    """Replace the spans of `spans.py`, and the matches of the user's pattern `protect`, with marks."""
    kinds = own_kind_first(protect, KINDS)
    return _if_any_match(
        rewrite(text, *cut_around(SPAN, protect)),
        lambda fragments: _masked(fragments, fragments.places % 2 == 1, tf.size(text), kinds),
    )


def mask_software(text: tf.Tensor, normalizer: Normalizer, protect: str = "") -> Masked:
    """As `mask`, for the spans of `software_spans.py`. An entity inside a word becomes its character, and a
    price stays text.
    """
    text = rewrite(text, (f"[{slots.ANY_RESERVED}]", "\ufffd"))
    is_icu = holds(text, software_spans.ICU_HEAD)
    with_cuts = only_where(
        is_icu,
        lambda messages: rewrite(messages, *cut_around(software_spans.ICU_SPAN, protect)),
        [text],
        rewrite(tf.where(is_icu, "", text), *cut_around(software_spans.SPAN, protect)),
    )
    return _if_any_match(with_cuts, lambda fragments: _masked_software(text, fragments, normalizer, protect))


def _if_any_match(with_cuts: tf.Tensor, masked: Callable[[Fragments], Masked]) -> Masked:
    """`with_cuts` has a CUT on both sides of each match."""
    as_it_is = Masked(with_cuts, nothing(tf.string), tf.zeros_like(with_cuts))
    return only_if(holds(with_cuts, CUT), lambda: masked(cut(with_cuts)), as_it_is)


def _masked_software(text: tf.Tensor, fragments: Fragments, normalizer: Normalizer, protect: str) -> Masked:
    is_match = fragments.places % 2 == 1
    is_ours = is_match & ~_matches(fragments.text, protect) if protect else is_match  # the user's are never text
    spans, around = tf.where(is_ours, fragments.text, ""), tf.pad(fragments.text, [[1, 1]], constant_values="")

    touches_word = _matches(around[:-2], r"(?s).*[\pL\pM]") | _matches(around[2:], r"(?s)\pL.*")
    characters = only_where(is_ours & touches_word, normalizer.character_of, [spans], tf.zeros_like(spans))
    names = keys_in_rows(tf.strings.lower(rewrite(spans, (r"(?s)^</?([^\s>]*).*", r"\1"))), fragments.owners)
    is_text = _matches(spans, software_spans.MAY_BE_TEXT) & ~_matches(spans, software_spans.HTML_TAG)
    is_text &= ~is_among(names, selected(names, _matches(spans, "(?s)</.*")))
    has_price = tf.gather(_matches(text, f"(?s).*{software_spans.PRICE}.*"), fragments.owners)
    is_price = (has_price & (spans != "$1")) | _matches(spans + around[2:], f"(?s){software_spans.PRICE}.*")
    is_text |= _matches(spans, r"\$[\d.,]+") & is_price
    fragments = fragments._replace(text=tf.where(characters == "", fragments.text, characters))
    is_span = is_match & ~is_text & (characters == "")
    return _masked(fragments, is_span, tf.size(text), own_kind_first(protect, software_spans.KINDS))


def _masked(fragments: Fragments, is_span: tf.Tensor, batch: tf.Tensor, kinds: Sequence[tuple[str, str]]) -> Masked:
    """Each span gets the mark of the first of `kinds` whose pattern it fits."""
    is_over = counts_of(is_span, fragments.owners, batch) > MAX_ROW_SPANS
    places = true_places(is_span & ~tf.gather(is_over, fragments.owners))
    spans = tf.gather(fragments.text, places)
    marks = tf.fill(tf.shape(spans), WORD)
    for mark, pattern in reversed(kinds):
        marks = tf.where(_matches(spans, pattern), mark, marks)
    text = join(tf.tensor_scatter_nd_update(fragments.text, places[:, None], marks), fragments.owners, batch)
    message = f"the text has over {MAX_ROW_SPANS:,} tags and other protected spans; send less at a time"
    return Masked(tf.where(is_over, "", text), spans, tf.where(is_over, message, ""))


def unmask(text: tf.Tensor, spans: tf.Tensor, marks: str = MARKS) -> tf.Tensor:
    """Replace the nth of the characters `marks` in the whole batch by the nth of `spans`."""

    def unmasked() -> tf.Tensor:
        fragments = cut(rewrite(text, (f"[{marks}]", CUT)))
        after_mark = fragments.places > 0
        numbers = tf.where(after_mark, tf.cumsum(tf.cast(after_mark, tf.int32)), 0)
        return join(tf.gather(tf.concat([[""], spans], 0), numbers) + fragments.text, fragments.owners, tf.size(text))

    return only_if(tf.size(spans) > 0, unmasked, text)


def without_marks(text: tf.Tensor) -> tf.Tensor:
    """The text as the model reads it: without marks, and with its spaces tidied."""
    return rewrite_if(f"[{MARKS}]", text, *REMOVE_MARKS)


def mark_counts(text: tf.Tensor) -> tf.Tensor:
    return tf.strings.length(rewrite(text, (f"[^{MARKS}]+", "")), unit="UTF8_CHAR")
