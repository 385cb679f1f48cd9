"""Beam search."""

from typing import Any, NamedTuple

import tensorflow as tf

from nmt_tf.search.common import (
    IMPOSSIBLE,
    Hypotheses,
    Limits,
    Stepper,
    gather_rows,
    keep_rows,
    next_probs,
    penalized,
    while_true,
)
from nmt_tf.search.top_k import best_continuations, safe_log, take


class _Loop(NamedTuple):
    position: tf.Tensor
    finished: Hypotheses  # for every sentence; the other fields hold only the sentences that are still searched
    sentences: tf.Tensor  # [live]: their rows in the batch
    ended: tf.Tensor  # [live]: how many hypotheses have ended
    tokens: tf.Tensor  # [live, beams, 1 + position], beginning with the start token
    log_probs: tf.Tensor  # [live, beams]
    state: Any
    memory: Any


def beam_search(
    model: Stepper, source: tf.Tensor, limits: Limits, beams: int, length_penalty: float, n_best: tf.Tensor | int = 1
) -> Hypotheses:
    """The `n_best` translations of `source`, [batch, time], by log-probability / length ** `length_penalty`.

    A hypothesis ends when its end token is among the step's `beams` best candidates. A sentence is done when no
    live hypothesis can beat the finished ones, or when `beams` have ended and the best candidate ends too.
    """
    ids = model.ids

    def advance(loop: _Loop) -> _Loop:
        step = model.step(loop.tokens[:, :, -1], loop.position, loop.state, loop.memory)
        probs = next_probs(step, loop.position, ids, limits)
        # Each beam has one end token, so among twice as many candidates as beams, enough do not end.
        log_probs, parents, tokens = best_continuations(probs, loop.log_probs, 2 * beams)
        ends = (tokens == ids.end) & (log_probs > IMPOSSIBLE)

        longest = tf.gather(limits.longest, loop.sentences)
        at_limit = loop.position >= longest
        forced = loop.log_probs + safe_log(tf.reshape(probs[:, ids.end], [-1, beams]))
        best = gather_rows(loop.finished, loop.sentences).with_ended(
            take(loop.tokens[:, :, 1:], tf.where(at_limit[:, None], tf.range(beams), parents[:, :beams])),
            tf.where(at_limit[:, None], forced, tf.where(ends, log_probs, IMPOSSIBLE)[:, :beams]),
            length_penalty,
            n_best,
        )
        ended = loop.ended + tf.reduce_sum(tf.cast(ends[:, :beams], tf.int32), 1)

        log_probs, going_on = tf.math.top_k(tf.where(ends, IMPOSSIBLE, log_probs), beams)
        parents, tokens = take(parents, going_on), take(tokens, going_on)
        hopeless = penalized(log_probs[:, 0], longest, length_penalty) <= best.scores(length_penalty)[:, -1]
        done = at_limit | hopeless | (ends[:, 0] & (ended >= tf.maximum(beams, n_best)))
        live = tf.cast(tf.where(~done)[:, 0], tf.int32)

        history = tf.concat([take(loop.tokens, parents), tokens[:, :, None]], 2)
        parent_rows = tf.reshape(live[:, None] * beams + tf.gather(parents, live), [-1])
        finished = (
            tf.tensor_scatter_nd_update(field, loop.sentences[:, None], update)
            for field, update in zip(loop.finished, best, strict=True)
        )
        return _Loop(
            loop.position + 1,
            Hypotheses(*finished),
            tf.gather(loop.sentences, live),
            tf.gather(ended, live),
            tf.gather(history, live),
            tf.gather(log_probs, live),
            gather_rows(step.state, parent_rows),
            keep_rows(loop.memory, live, tf.size(done)),
        )

    batch = tf.shape(source)[0]
    memory = model.encode(source)
    start = _Loop(
        position=tf.constant(0),
        finished=Hypotheses.none_yet(limits, n_best),
        sentences=tf.range(batch),
        ended=tf.zeros([batch], tf.int32),
        tokens=tf.fill([batch, beams, 1], ids.start),
        # Only one beam starts, as equal beams would find the same words.
        log_probs=tf.tile([[0.0] + [IMPOSSIBLE] * (beams - 1)], [batch, 1]),
        state=model.initial_state(memory, beams),
        memory=memory,
    )
    return while_true(lambda loop: tf.size(loop.sentences) > 0, advance, start, growing=[start.tokens]).finished
