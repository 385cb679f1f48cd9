"""Counting and indexing over flat tensors, whose items each belong to an owner, such as a row of a batch."""

import tensorflow as tf

traced = tf.function(autograph=False)  # a decorator, for graph code that several callers share


def divide_up(dividend: tf.Tensor, divisor: tf.Tensor | int) -> tf.Tensor:
    return (dividend + divisor - 1) // divisor


def true_places(mask: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reshape(tf.where(mask), [-1]), tf.int32)


def updated(values: tf.Tensor, places: tf.Tensor, new: tf.Tensor) -> tf.Tensor:
    """`values` with `new` at `places` of its first axis."""
    return tf.tensor_scatter_nd_update(values, tf.expand_dims(places, 1), new)


def starts(lengths: tf.Tensor) -> tf.Tensor:
    return tf.cumsum(lengths, exclusive=True)


def counts_of(flags: tf.Tensor, owners: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """For each of `count` owners, how many of its flags are set."""
    return tf.math.unsorted_segment_sum(tf.cast(flags, tf.int32), owners, count)


def item_counts(owners: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """For each of `count` owners, how many items it has."""
    return tf.math.unsorted_segment_sum(tf.ones_like(owners, tf.int32), owners, count)


def running_counts(flags: tf.Tensor, owners: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """For each item, how many earlier items of the same owner have their flag set. `owners` must be sorted."""
    return starts(tf.cast(flags, tf.int32)) - tf.gather(starts(counts_of(flags, owners, count)), owners)


def row_lengths(rows: tf.RaggedTensor) -> tf.Tensor:
    return tf.cast(rows.row_lengths(), tf.int32)


def value_rows(rows: tf.RaggedTensor) -> tf.Tensor:
    """The row of each value."""
    splits = tf.cast(rows.row_splits, tf.int32)
    return tf.searchsorted(splits, tf.range(splits[-1]), side="right") - 1
