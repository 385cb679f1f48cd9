"""Looking strings up inside the graph."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from nmt_tf.tensors import count_below

_NO_KEY = 2**62
_ROW_STEP = 2**32  # leaves room for the repeats that `occurrence_keys` adds


def keys_of(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(texts, _NO_KEY)


def keys_in_rows(texts: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Equal texts get equal keys only within a row."""
    return keys_of(texts) + tf.cast(rows, tf.int64) * _ROW_STEP


def stored(values: tf.Tensor | np.ndarray) -> tf.Variable:
    """Keep a table in a variable. As a constant, it would be copied into the graph of every signature."""
    with tf.device("CPU"):
        return tf.Variable(values, trainable=False)


def is_among(keys: tf.Tensor, others: tf.Tensor) -> tf.Tensor:
    """For each of `keys`, whether `others` has it."""
    numbers = tf.unique(tf.concat([others, keys], 0)).idx  # in the order in which the keys first occur
    return numbers[tf.size(others) :] <= tf.reduce_max(numbers[: tf.size(others)])


def is_repeat(keys: tf.Tensor) -> tf.Tensor:
    """For each of `keys`, whether an earlier one is the same."""
    (distinct, kinds), order = tf.unique(keys), tf.range(tf.size(keys))
    return order != tf.gather(tf.math.unsorted_segment_min(order, kinds, tf.size(distinct)), kinds)


def places_in(distinct: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
    """For each of `keys`, its place in `distinct`, or -1."""
    places = tf.unique(tf.concat([distinct, keys], 0)).idx[tf.size(distinct) :]
    return tf.where(places < tf.size(distinct), places, -1)


def occurrence_keys(texts: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """A number for each text. The second %s of a source gets the same one as the second %s of that row's target."""
    kinds = tf.unique(keys_in_rows(texts, rows))
    by_kind = tf.argsort(kinds.idx, stable=True)
    sorted_kinds = tf.gather(kinds.idx, by_kind)
    repeats = tf.range(tf.size(texts)) - count_below(sorted_kinds, sorted_kinds)
    return tf.gather(kinds.y, kinds.idx) + tf.cast(tf.gather(repeats, tf.math.invert_permutation(by_kind)), tf.int64)


class StringTable(tf.Module):
    """A table from strings to strings, in two variables. TensorFlow's own tables would hold all their text in the
    graph.
    """

    def __init__(self, entries: Mapping[str, str]) -> None:
        super().__init__()
        keys = np.append(keys_of(tf.constant(list(entries), tf.string)), _NO_KEY)
        order = np.argsort(keys)
        self._keys = stored(keys[order])
        self._values = stored(tf.gather(tf.constant([*entries.values(), ""]), order))

    def look_up(self, texts: tf.Tensor) -> tf.Tensor:
        """The value of each text, or "". Gathering from a variable itself would make every later read copy it."""
        known, keys = self._keys.read_value(), keys_of(texts)
        places = count_below(known, keys)
        return tf.where(tf.gather(known, places) == keys, tf.gather(self._values.read_value(), places), "")
