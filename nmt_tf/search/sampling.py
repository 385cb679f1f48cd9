"""Searches that follow one hypothesis: greedy search and ancestral sampling."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from nmt_tf.search.batching import batching_for, written
from nmt_tf.search.common import Hypotheses, Limits, Stepper, allowed_logits, while_true
from nmt_tf.search.top_k import highest, safe_log, take

_COLDEST = 1e-4  # below this, temperature makes no difference


class _Choice(NamedTuple):
    """What a search may use to pick the next tokens."""

    logits: tf.Tensor | None  # None where some tokens are forbidden, which only `probs` shows
    probs: tf.Tensor  # [live, vocabulary]
    sentences: tf.Tensor  # [live]: their rows in the batch
    position: tf.Tensor


class _Loop(NamedTuple):
    position: tf.Tensor
    result: Hypotheses  # for every sentence; the other fields hold only the sentences that are in the loop
    live: tf.Tensor
    last_tokens: tf.Tensor  # [live, 1]
    state: Any
    encoded: Any


def greedy_search(model: Stepper, source: tf.Tensor, limits: Limits) -> Hypotheses:
    def likeliest(choice: _Choice) -> tf.Tensor:
        return highest(choice.probs)

    return _follow(model, source, limits, likeliest)


def sample(
    model: Stepper,
    source: tf.Tensor,
    limits: Limits,
    seeds: tf.Tensor,
    temperatures: tf.Tensor,
    top_k: int = 0,
    top_p: float = 1.0,
) -> Hypotheses:
    """One sample for each row, which depends only on that row's source, seed ([batch, 2]) and temperature.

    Temperature applies first, then top-k, then top-p. The log-probabilities returned are the model's own.
    """
    steps = tf.reduce_max(tf.pad(limits.longest, [[0, 1]])) + 1
    # Philox counts up from the seed, so a row's first numbers are the same however many are drawn.
    uniforms = tf.map_fn(
        lambda seed: tf.random.stateless_uniform([steps], seed, alg="philox"),
        seeds,
        fn_output_signature=tf.TensorSpec([None], tf.float32),
        infer_shape=False,
    )
    coldness = 1 / tf.maximum(temperatures, _COLDEST)

    def draw(choice: _Choice) -> tf.Tensor:
        logits = tf.math.log(choice.probs) if choice.logits is None else choice.logits
        probs = tf.nn.softmax(logits * tf.gather(coldness, choice.sentences)[:, None])
        uniform = tf.gather(uniforms[:, choice.position], choice.sentences)
        if not top_k and top_p == 1:
            return _inverse_cdf(probs, uniform)
        probs, tokens = tf.math.top_k(probs, min(top_k or model.ids.size, model.ids.size))
        in_nucleus = tf.cumsum(probs, 1, exclusive=True) < top_p * tf.reduce_sum(probs, 1, keepdims=True)
        return take(tokens, _inverse_cdf(tf.where(in_nucleus, probs, 0.0), uniform))

    return _follow(model, source, limits, draw)


def _inverse_cdf(weights: tf.Tensor, uniform: tf.Tensor) -> tf.Tensor:
    """For each row, draw a column in proportion to its weight. A column of weight zero is never drawn."""
    sums = tf.cumsum(tf.cast(weights, tf.float64), 1)
    threshold = tf.cast(uniform, tf.float64)[:, None] * sums[:, -1:]
    return tf.minimum(tf.searchsorted(sums, threshold, side="right")[:, 0], tf.shape(weights)[1] - 1)


def _follow(model: Stepper, source: tf.Tensor, limits: Limits, choose: Callable[[_Choice], tf.Tensor]) -> Hypotheses:
    ids, batching = model.ids, batching_for(limits)

    def advance(loop: _Loop) -> _Loop:
        step = model.step(loop.last_tokens, loop.position, loop.state, loop.encoded)
        logits = allowed_logits(step.logits, loop.position, ids, limits)
        probs = tf.nn.softmax(logits)
        if step.restrict:
            probs = step.restrict(probs)
        tokens = choose(_Choice(None if step.restrict else logits, probs, loop.live, loop.position))
        longest, old = batching.of_live((limits.longest, loop.result), loop.live)
        tokens = tf.where(loop.position >= longest, ids.end, tokens)[:, None]
        new = Hypotheses(
            written(old.tokens, loop.position, tokens),
            tf.fill(tf.shape(tokens), loop.position),
            old.log_probs + safe_log(take(probs, tokens)),
        )
        live, kept = batching.without(tokens[:, 0] == ids.end, loop.live, (tokens, step.state, loop.encoded))
        return _Loop(loop.position + 1, batching.updated(loop.result, loop.live, new), live, *kept)

    batch, encoded = tf.shape(source)[0], model.encode(source)
    empty = Hypotheses.none_yet(limits, 1)._replace(log_probs=tf.zeros([batch, 1]))
    first_tokens, state = tf.fill([batch, 1], ids.start), batching.initial_state(model, encoded, 1)
    start = _Loop(tf.constant(0), empty, batching.all_live(), first_tokens, state, encoded)
    end = while_true(lambda loop: batching.goes_on(loop.live, loop.position), advance, start)
    return batching.final(end.result, end.live)


def hash_rows(tokens: tf.Tensor, pad: int) -> tf.Tensor:
    """A number for each row of [batch, time] that padding does not change, for use as half of its seed."""
    spelled = tf.where(tokens == pad, "", tf.strings.as_string(tokens) + " ")
    return tf.strings.to_hash_bucket_fast(tf.strings.reduce_join(spelled, 1), 2**62)
