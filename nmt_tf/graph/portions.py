"""Working through a large request a few rows at a time, so that its memory does not grow with the request."""

import inspect
from collections.abc import Callable, Sequence
from typing import TypeAlias

import tensorflow as tf

from nmt_tf.config.search import MAX_ROW_BYTES

Outputs = dict[str, tf.Tensor]
Signature: TypeAlias = tf.types.experimental.PolymorphicFunction


def in_portions(method: Callable[..., Outputs], inputs: Sequence[tf.TensorSpec]) -> Signature:
    """A signature that calls `method` on consecutive rows whose first input, the text, is no more than one row's limit.

    Text that is taken apart into tokens needs many times its size.
    """
    traced = tf.function(method, input_signature=inputs, autograph=False)

    def signature(*columns: tf.Tensor) -> Outputs:
        if tf.executing_eagerly():  # which only a small request is
            return method(*columns)
        sizes = tf.cast(tf.minimum(tf.strings.length(columns[0]), MAX_ROW_BYTES), tf.int64)
        ends, outputs = tf.cumsum(sizes), traced.get_concrete_function().structured_outputs

        def add_portion(start: tf.Tensor, done: Outputs) -> tuple[tf.Tensor, Outputs]:
            stop = tf.searchsorted(ends, [ends[start] - sizes[start] + MAX_ROW_BYTES], side="right")[0]
            portion = traced(*(column[start:stop] for column in columns))
            return stop, {name: tf.concat([done[name], portion[name]], 0) for name in done}

        none = {name: tf.zeros([0, *column.shape[1:]], column.dtype) for name, column in outputs.items()}
        shapes = tf.TensorShape([]), {name: tf.TensorShape([None, *column.shape[1:]]) for name, column in none.items()}
        return tf.while_loop(lambda start, _: start < tf.size(sizes), add_portion, (0, none), shapes, 1)[1]

    vars(signature)["__signature__"] = inspect.signature(method)  # callers name the inputs
    return tf.function(signature, input_signature=inputs, autograph=False)
