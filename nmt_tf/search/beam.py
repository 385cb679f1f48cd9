"""Beam search."""

from typing import Any, NamedTuple

import tensorflow as tf

from nmt_tf.search.batching import batching_for, written
from nmt_tf.search.common import IMPOSSIBLE, Hypotheses, Limits, Stepper, gather_rows, next_probs, penalized, while_true
from nmt_tf.search.top_k import best_continuations, safe_log, take


class _Beams(NamedTuple):
    ended: tf.Tensor  # [live]: how many hypotheses have ended
    history: tf.Tensor  # [live, beams, time]
    last_tokens: tf.Tensor  # [live, beams]
    log_probs: tf.Tensor  # [live, beams]


class _Loop(NamedTuple):
    position: tf.Tensor
    finished: Hypotheses  # for every sentence; the other fields hold only the sentences that are in the loop
    live: tf.Tensor
    beams: _Beams
    state: Any
    encoded: Any


def beam_search(
    model: Stepper, source: tf.Tensor, limits: Limits, beams: int, length_penalty: float, n_best: tf.Tensor | int = 1
) -> Hypotheses:
    """The `n_best` translations of `source`, [batch, time], by log-probability / length ** `length_penalty`.

    A hypothesis ends when its end token is among the step's `beams` best candidates. A sentence is done when no
    live hypothesis can beat the finished ones, or when `beams` have ended and the best candidate ends too.
    """
    ids, batching = model.ids, batching_for(limits)

    def advance(loop: _Loop) -> _Loop:
        old = loop.beams
        step = model.step(old.last_tokens, loop.position, loop.state, loop.encoded)
        probs = next_probs(step, loop.position, ids, limits)
        # Each beam has one end token, so among twice as many candidates as beams, enough do not end.
        log_probs, parents, tokens = best_continuations(probs, old.log_probs, 2 * beams)
        ends = (tokens == ids.end) & (log_probs > IMPOSSIBLE)

        longest, best = batching.of_live((limits.longest, loop.finished), loop.live)
        at_limit = loop.position >= longest
        forced = old.log_probs + safe_log(tf.reshape(probs[:, ids.end], [-1, beams]))
        best = best.with_ended(
            take(old.history, tf.where(at_limit[:, None], tf.range(beams), parents[:, :beams])),
            loop.position,
            tf.where(at_limit[:, None], forced, tf.where(ends, log_probs, IMPOSSIBLE)[:, :beams]),
            length_penalty,
            n_best,
        )
        ended = old.ended + tf.reduce_sum(tf.cast(ends[:, :beams], tf.int32), 1)

        log_probs, going_on = tf.math.top_k(tf.where(ends, IMPOSSIBLE, log_probs), beams)
        parents, tokens = take(parents, going_on), take(tokens, going_on)
        hopeless = penalized(log_probs[:, 0], longest, length_penalty) <= best.scores(length_penalty)[:, -1]
        done = at_limit | hopeless | (ends[:, 0] & (ended >= tf.maximum(beams, n_best)))

        new = _Beams(ended, written(take(old.history, parents), loop.position, tokens), tokens, log_probs)
        parent_rows = tf.range(tf.size(done))[:, None] * beams + parents
        live, (new, parent_rows, encoded) = batching.without(done, loop.live, (new, parent_rows, loop.encoded))
        finished = batching.updated(loop.finished, loop.live, best)
        state = gather_rows(step.state, tf.reshape(parent_rows, [-1]))
        return _Loop(loop.position + 1, finished, live, new, state, encoded)

    batch, encoded, none_yet = tf.shape(source)[0], model.encode(source), Hypotheses.none_yet(limits, n_best)
    first = _Beams(
        ended=tf.zeros([batch], tf.int32),
        history=tf.zeros([batch, beams, tf.shape(none_yet.tokens)[2]], tf.int32),
        last_tokens=tf.fill([batch, beams], ids.start),
        # Only one beam starts, as equal beams would find the same words.
        log_probs=tf.tile([[0.0] + [IMPOSSIBLE] * (beams - 1)], [batch, 1]),
    )
    start = _Loop(
        tf.constant(0), none_yet, batching.all_live(), first, batching.initial_state(model, encoded, beams), encoded
    )
    end = while_true(lambda loop: batching.goes_on(loop.live, loop.position), advance, start)
    return batching.final(end.finished, end.live)
