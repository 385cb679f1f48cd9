"""Step through a given translation."""

from typing import Any, NamedTuple

import tensorflow as tf

from nmt_tf.search.common import Limits, Stepper, allowed_logits, while_true
from nmt_tf.search.top_k import safe_log, take
from nmt_tf.vocabulary.tokenizer import after_start


class Forced(NamedTuple):
    log_probs: tf.Tensor  # [batch, target]
    attention: tf.Tensor  # [batch, target, source], as each token is predicted; 0 if the model does not attend


class _Loop(NamedTuple):
    position: tf.Tensor
    state: Any
    log_probs: tf.Tensor  # [position, batch]
    attention: tf.Tensor  # [position, batch, source]


def force(model: Stepper, source: tf.Tensor, target: tf.Tensor, for_links: bool = False) -> Forced:
    """`for_links` replaces a token's attention by its `Step.origin`, which is known a step later, if there is one."""
    encoded = model.encode(source)
    inputs, (batch, time) = after_start(target, model.ids), tf.unstack(tf.shape(source))

    def advance(loop: _Loop) -> _Loop:
        step = model.step(inputs[:, loop.position, None], loop.position, loop.state, encoded)
        probs = tf.nn.softmax(allowed_logits(step.logits, loop.position, model.ids, Limits(None)))
        log_probs = safe_log(take(probs, target[:, loop.position]))
        attention = tf.zeros([batch, time]) if step.attention is None else tf.reshape(step.attention, [batch, time])
        earlier = loop.attention
        if for_links and step.origin is not None:
            earlier = tf.concat([earlier[:-1], tf.reshape(step.origin, [1, batch, time])[: loop.position]], 0)
        return _Loop(
            loop.position + 1,
            step.state,
            tf.concat([loop.log_probs, log_probs[None]], 0),
            tf.concat([earlier, attention[None]], 0),
        )

    start = _Loop(tf.constant(0), model.initial_state(encoded, 1), tf.zeros([0, batch]), tf.zeros([0, batch, time]))
    end = while_true(lambda loop: loop.position < tf.shape(target)[1], advance, start)
    return Forced(tf.transpose(end.log_probs), tf.transpose(end.attention, [1, 0, 2]))
