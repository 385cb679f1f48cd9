"""Protected spans: taken out of a text, each for one mark, and put back in the same order."""

from typing import NamedTuple

import tensorflow as tf

from nmt_tf.text.ops import cut, join, rewrite, true_places
from nmt_tf.text.spans import CUT, CUT_AROUND_SPANS, KINDS, MARKS, REMOVE_MARKS, WORD

MAX_ROW_SPANS = 10_000


class Masked(NamedTuple):
    text: tf.Tensor  # [batch]
    spans: tf.Tensor  # one for each mark of the whole batch
    errors: tf.Tensor  # [batch]; such a row's text is empty


def mask(text: tf.Tensor) -> Masked:
    fragments, batch = cut(rewrite(text, *CUT_AROUND_SPANS)), tf.size(text)
    is_over = tf.math.unsorted_segment_max(fragments.places, fragments.owners, batch) > 2 * MAX_ROW_SPANS
    places = true_places((fragments.places % 2 == 1) & ~tf.gather(is_over, fragments.owners))
    spans = tf.gather(fragments.text, places)
    marks = tf.fill(tf.shape(spans), WORD)
    for mark, pattern in reversed(KINDS):
        marks = tf.where(tf.strings.regex_full_match(spans, pattern), mark, marks)
    masked = join(tf.tensor_scatter_nd_update(fragments.text, places[:, None], marks), fragments.owners, batch)
    message = f"the text has over {MAX_ROW_SPANS:,} tags and other protected spans; send less at a time"
    return Masked(tf.where(is_over, "", masked), spans, tf.where(is_over, message, ""))


def unmask(text: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
    fragments = cut(rewrite(text, (f"[{MARKS}]", CUT)))
    after_mark = fragments.places > 0
    before = tf.gather(tf.concat([[""], spans], 0), tf.where(after_mark, tf.cumsum(tf.cast(after_mark, tf.int32)), 0))
    return join(before + fragments.text, fragments.owners, tf.size(text))


def without_marks(text: tf.Tensor) -> tf.Tensor:
    """What the model reads. Only marks and spaces differ."""
    return rewrite(text, *REMOVE_MARKS)
