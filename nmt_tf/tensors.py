"""Counting and indexing over flat tensors, whose items each belong to an owner, such as a row of a batch.

Some of these do what one call of TensorFlow does, in a fraction of its ops. Every op costs time to trace, to load and
to run. For the same reason, `only_if` and `only_where` skip the stages that a sentence does not need.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import tensorflow as tf

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def traced(method: Callable[Concatenate[Any, _Arguments], _Result]) -> Callable[Concatenate[Any, _Arguments], _Result]:
    """For a method of graph code: all the graphs that call it share one trace. Outside a graph, it runs op by op."""

    @functools.wraps(method)
    def call(self: object, /, *arguments: _Arguments.args, **named: _Arguments.kwargs) -> _Result:
        if tf.executing_eagerly():
            return method(self, *arguments, **named)
        functions = vars(self).setdefault("_traced_methods", {})
        if method not in functions:
            functions[method] = tf.function(method.__get__(self), autograph=False)
        return functions[method](*arguments, **named)

    return call


def only_if(is_needed: tf.Tensor, stage: Callable[[], _Result], otherwise: _Result) -> _Result:
    """`stage()` if any flag of `is_needed` is set. It runs on the CPU, so a model's code takes `tf.cond` instead.

    `otherwise` must be just what the stage would give if none is, or a row's result would depend on its neighbours.
    """
    # Naming this executor keeps the branch whole. Otherwise its ops join the graph, and cost time even when skipped.
    with tf.device("CPU"), tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
        return tf.cond(is_needed if is_needed.shape.rank == 0 else tf.reduce_any(is_needed), stage, lambda: otherwise)


def only_where(
    is_needed: tf.Tensor, stage: Callable[..., _Result], inputs: Sequence[tf.Tensor], otherwise: _Result
) -> _Result:
    """`stage(*inputs)` for the rows that need it, and `otherwise` for the rest, which the stage never sees."""

    def for_those_rows() -> _Result:
        rows = tf.where(is_needed)
        results = stage(*(tf.gather_nd(each, rows) for each in inputs))
        return tf.nest.map_structure(lambda old, new: tf.tensor_scatter_nd_update(old, rows, new), otherwise, results)

    return only_if(is_needed, for_those_rows, otherwise)


def nothing(dtype: tf.DType = tf.int32) -> tf.Tensor:
    return tf.constant([], dtype)


def divide_up(dividend: tf.Tensor, divisor: tf.Tensor | int) -> tf.Tensor:
    return (dividend + divisor - 1) // divisor


def true_places(mask: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reshape(tf.where(mask), [-1]), tf.int32)


def selected(values: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    return tf.gather(values, true_places(mask))


def count_below(ascending: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """For each of `values`, how many of `ascending` are less. Both have one axis."""
    return tf.squeeze(tf.raw_ops.LowerBound(sorted_inputs=_as_row(ascending), values=_as_row(values)), 0)


def count_up_to(ascending: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """For each of `values`, how many of `ascending` are less or equal. Both have one axis."""
    return tf.squeeze(tf.raw_ops.UpperBound(sorted_inputs=_as_row(ascending), values=_as_row(values)), 0)


def _as_row(values: tf.Tensor) -> tf.Tensor:
    return tf.expand_dims(values, 0)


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
    return count_up_to(tf.cast(rows.row_splits, tf.int32), tf.range(tf.size(rows.values))) - 1


def appended(first: tf.RaggedTensor, second: tf.RaggedTensor) -> tf.RaggedTensor:
    """Each row of `first`, and then that row of `second`."""
    first_splits, second_splits = (tf.cast(side.row_splits, tf.int32) for side in (first, second))
    places = [
        tf.range(tf.size(first.values)) + tf.gather(second_splits, value_rows(first)),
        tf.range(tf.size(second.values)) + tf.gather(first_splits, value_rows(second) + 1),
    ]
    values = tf.dynamic_stitch(places, [first.values, second.values])
    return tf.RaggedTensor.from_row_splits(values, first.row_splits + second.row_splits, validate=False)


def emptied(rows: tf.RaggedTensor, is_empty: tf.Tensor) -> tf.RaggedTensor:
    """With no value in the rows that have a flag. A single flag counts for all the rows."""
    lengths = tf.where(is_empty, np.int64(0), rows.row_lengths())
    values = selected(rows.values, tf.gather(lengths, value_rows(rows)) > 0)
    return tf.RaggedTensor.from_row_lengths(values, lengths, validate=False)
