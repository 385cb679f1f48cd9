"""Step through a given translation."""

from typing import Any, NamedTuple

import tensorflow as tf

from nmt_tf.data.tokenizer import after_start
from nmt_tf.search.common import Stepper, while_true


class _Loop(NamedTuple):
    position: tf.Tensor
    state: Any
    attention: tf.Tensor  # [position, batch, source]


def forced_attention(model: Stepper, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """Where the model looks as it predicts each token of `target`: [batch, target, source]."""
    memory = model.encode(source)
    inputs = after_start(target, model.ids)

    def advance(loop: _Loop) -> _Loop:
        step = model.step(inputs[:, loop.position, None], loop.position, loop.state, memory)
        attention = tf.reshape(step.attention, [1, *tf.unstack(tf.shape(source))])
        return _Loop(loop.position + 1, step.state, tf.concat([loop.attention, attention], 0))

    start = _Loop(tf.constant(0), model.initial_state(memory, 1), tf.zeros([0, *tf.unstack(tf.shape(source))]))
    end = while_true(lambda loop: loop.position < tf.shape(target)[1], advance, start)
    return tf.transpose(end.attention, [1, 0, 2])
