"""Protected spans: taken out of a text, each for one mark, and put back in the same order."""

from typing import NamedTuple

import tensorflow as tf

from nmt_tf.corpus.spans import CUT, CUT_AROUND_SPANS, KINDS, MARKS, REMOVE_MARKS, WORD
from nmt_tf.serving.text import cut, join, rewrite, true_places

MAX_ROW_SPANS = 10_000


class Masked(NamedTuple):
    text: tf.Tensor  # [batch]
    spans: tf.Tensor  # one for each mark of the whole batch
    errors: tf.Tensor  # [batch]; such a row's text is empty


def mask(text: tf.Tensor) -> Masked:
    pieces, batch = cut(rewrite(text, *CUT_AROUND_SPANS)), tf.size(text)
    is_over = tf.math.unsorted_segment_max(pieces.places, pieces.owners, batch) > 2 * MAX_ROW_SPANS
    places = true_places((pieces.places % 2 == 1) & ~tf.gather(is_over, pieces.owners))
    spans = tf.gather(pieces.text, places)
    marks = tf.fill(tf.shape(spans), WORD)
    for mark, pattern in reversed(KINDS):
        marks = tf.where(tf.strings.regex_full_match(spans, pattern), mark, marks)
    masked = join(tf.tensor_scatter_nd_update(pieces.text, places[:, None], marks), pieces.owners, batch)
    message = f"the text has over {MAX_ROW_SPANS:,} tags and other protected spans; send less at a time"
    return Masked(tf.where(is_over, "", masked), spans, tf.where(is_over, message, ""))


def unmask(text: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
    pieces = cut(rewrite(text, (f"[{MARKS}]", CUT)))
    after_mark = pieces.places > 0
    before = tf.gather(tf.concat([[""], spans], 0), tf.where(after_mark, tf.cumsum(tf.cast(after_mark, tf.int32)), 0))
    return join(before + pieces.text, pieces.owners, tf.size(text))


def without_marks(text: tf.Tensor) -> tf.Tensor:
    """What the model reads. Only marks and spaces differ."""
    return rewrite(text, *REMOVE_MARKS)
