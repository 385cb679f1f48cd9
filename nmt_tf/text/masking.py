"""Replacing each protected span of a text with one reserved character, a mark, and putting the spans back."""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.text.ops import Fragments, counts_of, cut, join, rewrite, true_places
from nmt_tf.text.spans import CUT, KINDS, MARKS, REMOVE_MARKS, SPAN, WORD, cut_around

MAX_ROW_SPANS = 10_000


class Masked(NamedTuple):
    text: tf.Tensor  # [batch]
    spans: tf.Tensor  # one for each mark of the whole batch
    errors: tf.Tensor  # [batch]; such a row's text is empty


def mask(text: tf.Tensor, protect: str = "") -> Masked:
    """Replace the spans of `spans.py`, and the matches of the user's pattern `protect`, with marks."""
    return masked(cut(rewrite(text, *cut_around(SPAN, protect))), tf.size(text), KINDS, protect)


def masked(
    fragments: Fragments,
    batch: tf.Tensor,
    kinds: Sequence[tuple[str, str]],
    protect: str,
    is_span: tf.Tensor | None = None,
) -> Masked:
    """`fragments` are text and spans in turn, unless `is_span` says otherwise. `kinds` gives each span its mark."""
    is_span = fragments.places % 2 == 1 if is_span is None else is_span
    is_over = counts_of(is_span, fragments.owners, batch) > MAX_ROW_SPANS
    places = true_places(is_span & ~tf.gather(is_over, fragments.owners))
    spans = tf.gather(fragments.text, places)
    marks = tf.fill(tf.shape(spans), WORD)
    for mark, pattern in reversed([(WORD, protect)] * bool(protect) + list(kinds)):
        marks = tf.where(tf.strings.regex_full_match(spans, pattern), mark, marks)
    text = join(tf.tensor_scatter_nd_update(fragments.text, places[:, None], marks), fragments.owners, batch)
    message = f"the text has over {MAX_ROW_SPANS:,} tags and other protected spans; send less at a time"
    return Masked(tf.where(is_over, "", text), spans, tf.where(is_over, message, ""))


def unmask(text: tf.Tensor, spans: tf.Tensor, marks: str = MARKS) -> tf.Tensor:
    """Replace the nth of the characters `marks` in the whole batch by the nth of `spans`."""
    fragments = cut(rewrite(text, (f"[{marks}]", CUT)))
    after_mark = fragments.places > 0
    before = tf.gather(tf.concat([[""], spans], 0), tf.where(after_mark, tf.cumsum(tf.cast(after_mark, tf.int32)), 0))
    return join(before + fragments.text, fragments.owners, tf.size(text))


def without_marks(text: tf.Tensor) -> tf.Tensor:
    """The text as the model reads it: without marks, and with its spaces tidied."""
    return rewrite(text, *REMOVE_MARKS)
