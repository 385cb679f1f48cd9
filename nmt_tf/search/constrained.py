"""Beam search whose results hold given terms, in any order.

Hypotheses that have written equally many tokens of terms form a bank, and compete only within it. The beams are dealt
out to the banks in turn (Post and Vilar 2018; Hu et al. 2019). With banks alone, a term that the model finds unlikely
ends up appended to a finished translation. So attention steers the search, much as in Hasler et al. 2018: the more the
model looks at a term's source words, the likelier that term is to start, and the less likely any other token is.
"""

from typing import Any, NamedTuple

import numpy as np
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

NO_TOKEN = -1
# The role of a token. The results hold `role * vocabulary size + token`.
FREE, BEGINS_TERM, CONTINUES_TERM = range(3)
_LEAST_FREEDOM = 1e-3  # the share of their probability that other tokens keep, however much the model attends to a term
_STARTS = 2  # terms that each beam may begin at a step


class Terms(NamedTuple):
    tokens: tf.Tensor  # [batch, terms, tokens], padded with NO_TOKEN
    sources: tf.Tensor  # [batch, terms, 2]: each term's first source token, and the token after its last


class _Beams(NamedTuple):
    """Each field begins with [live, beams]."""

    tokens: tf.Tensor  # [..., 1 + position], beginning with the start token
    log_probs: tf.Tensor
    written: tf.Tensor  # [..., terms]: how many tokens of each term have been written
    after_term: tf.Tensor  # whether the last token was a term's


class _Loop(NamedTuple):
    position: tf.Tensor
    finished: Hypotheses  # for every sentence; the other fields hold only the sentences that are still searched
    sentences: tf.Tensor
    beams: _Beams
    state: Any
    encoded: Any


class _Candidates(NamedTuple):
    """Each field is [live, candidates]."""

    log_probs: tf.Tensor
    parents: tf.Tensor
    tokens: tf.Tensor
    terms: tf.Tensor  # the term that the token is part of, or -1


def constrained_search(
    model: Stepper,
    source: tf.Tensor,
    terms: Terms,
    limits: Limits,
    may_follow_term: np.ndarray,
    beams: int,
    length_penalty: float,
    n_best: tf.Tensor | int = 1,
) -> Hypotheses:
    """`limits` must leave room for the terms. The log-probabilities returned are the steered ones.

    `may_follow_term` has a flag for each token. A term is written without a break, and no two overlap.
    """
    ids = model.ids
    term_tokens = tf.pad(terms.tokens, [[0, 0], [0, _STARTS], [0, 1]], constant_values=NO_TOKEN)
    bounds, places = tf.pad(terms.sources, [[0, 0], [0, _STARTS], [0, 0]]), tf.range(tf.shape(source)[1])
    is_source = tf.cast((bounds[:, :, :1] <= places) & (places < bounds[:, :, 1:]), tf.float32)
    is_word = np.arange(ids.size) != ids.end
    free_tokens = np.array([is_word, is_word & may_follow_term, np.zeros(ids.size)], np.float32)

    def advance(loop: _Loop) -> _Loop:
        old, own_terms = loop.beams, tf.gather(term_tokens, loop.sentences)
        step = model.step(old.tokens[:, :, -1] % ids.size, loop.position, loop.state, loop.encoded)
        probs = next_probs(step, loop.position, ids, limits)
        probs = tf.reshape(probs, [-1, beams, ids.size])

        missing = tf.reduce_sum(tf.cast(own_terms != NO_TOKEN, tf.int32), 2)[:, None] - old.written
        is_begun, owed = (missing > 0) & (old.written > 0), tf.reduce_sum(missing, 2)
        in_term, longest = tf.reduce_any(is_begun, 2), tf.gather(limits.longest, loop.sentences)
        is_bound = in_term | (loop.position + owed >= longest[:, None])
        free_probs = probs * tf.gather(free_tokens, tf.where(is_bound, 2, tf.cast(old.after_term, tf.int32)))
        next_tokens = tf.transpose(tf.gather(own_terms, tf.transpose(old.written, [0, 2, 1]), batch_dims=2), [0, 2, 1])
        is_next = tf.where(in_term[:, :, None], is_begun, (missing > 0) & ~_repeats_a_missing_one(own_terms, missing))

        looks = tf.zeros_like(missing, tf.float32)
        if step.attention is not None:
            looks = tf.matmul(step.attention, tf.gather(is_source, loop.sentences), transpose_b=True)
        next_tokens = tf.maximum(next_tokens, 0)
        term_probs = tf.maximum(tf.gather(probs, next_tokens, batch_dims=2), tf.where(is_begun, 1.0, looks**2))
        term_totals = tf.where(is_next, old.log_probs[:, :, None] + safe_log(term_probs), IMPOSSIBLE)
        free_totals = old.log_probs + tf.math.log(tf.maximum(1 - tf.reduce_sum(looks, 2), _LEAST_FREEDOM))

        candidates = _joined(_free_candidates(free_probs, free_totals), _term_candidates(term_totals, next_tokens))
        banks = take(tf.reduce_sum(old.written, 2), candidates.parents) + tf.cast(candidates.terms >= 0, tf.int32)
        dealt = _deal(candidates.log_probs, banks, beams)
        chosen = _Candidates(*(take(field, dealt) for field in candidates))
        roles = tf.where(take(in_term, chosen.parents), CONTINUES_TERM, tf.where(chosen.terms >= 0, BEGINS_TERM, FREE))
        new = _Beams(
            tf.concat([take(old.tokens, chosen.parents), (roles * ids.size + chosen.tokens)[:, :, None]], 2),
            chosen.log_probs,
            take(old.written, chosen.parents) + tf.one_hot(chosen.terms, tf.shape(own_terms)[1], dtype=tf.int32),
            chosen.terms >= 0,
        )

        endings = tf.where(owed == 0, old.log_probs + safe_log(probs[:, :, ids.end]), IMPOSSIBLE)
        best = gather_rows(loop.finished, loop.sentences).with_ended(
            old.tokens[:, :, 1:], loop.position, endings, length_penalty, n_best
        )
        # A beam with an unwritten term cannot end, so waiting for all beams would run every search to its limit.
        best_live = penalized(tf.reduce_max(new.log_probs, 1), loop.position, length_penalty)
        done = (loop.position >= longest) | (best_live <= best.scores(length_penalty)[:, -1])
        live = tf.cast(tf.where(~done)[:, 0], tf.int32)
        finished = (
            tf.tensor_scatter_nd_update(field, loop.sentences[:, None], update)
            for field, update in zip(loop.finished, best, strict=True)
        )
        return _Loop(
            loop.position + 1,
            Hypotheses(*finished),
            tf.gather(loop.sentences, live),
            gather_rows(new, live),
            gather_rows(step.state, tf.reshape(live[:, None] * beams + tf.gather(chosen.parents, live), [-1])),
            keep_rows(loop.encoded, live, tf.size(done)),
        )

    batch, encoded = tf.shape(source)[0], model.encode(source)
    first = _Beams(
        tf.fill([batch, beams, 1], ids.start),
        tf.tile([[0.0] + [IMPOSSIBLE] * (beams - 1)], [batch, 1]),
        tf.zeros([batch, beams, tf.shape(term_tokens)[1]], tf.int32),
        tf.zeros([batch, beams], tf.bool),
    )
    finished, state = Hypotheses.none_yet(limits, n_best), model.initial_state(encoded, beams)
    start = _Loop(tf.constant(0), finished, tf.range(batch), first, state, encoded)
    return while_true(lambda loop: tf.size(loop.sentences) > 0, advance, start, growing=[first.tokens]).finished


def _repeats_a_missing_one(terms: tf.Tensor, missing: tf.Tensor) -> tf.Tensor:
    """Which terms must wait, as an equal term before them is still unwritten: [live, beams, terms].

    Without this order, equal hypotheses would fill the beams.
    """
    order = tf.range(tf.shape(terms)[1])
    repeats = tf.reduce_all(terms[:, :, None] == terms[:, None], 3) & (order[:, None] < order)
    return tf.matmul(tf.cast(missing > 0, tf.float32), tf.cast(repeats, tf.float32)) > 0


def _free_candidates(probs: tf.Tensor, log_probs: tf.Tensor) -> _Candidates:
    """The two likeliest tokens of each beam. `probs` is [live, beams, vocabulary], and 0 for those ruled out."""
    flat_probs = tf.reshape(probs, [-1, probs.shape[2]])
    values, _, tokens = best_continuations(flat_probs, tf.reshape(log_probs, [-1, 1]), 2)
    values, tokens = (tf.reshape(field, [-1, log_probs.shape[1], 2]) for field in (values, tokens))
    return _of_each_beam(values, tokens, tf.fill(tf.shape(tokens), -1))


def _term_candidates(log_probs: tf.Tensor, tokens: tf.Tensor) -> _Candidates:
    """The candidates that write a term's next token. The arguments are [live, beams, terms]."""
    values, terms = tf.math.top_k(log_probs, _STARTS)
    return _of_each_beam(values, tf.gather(tokens, terms, batch_dims=2), terms)


def _of_each_beam(log_probs: tf.Tensor, tokens: tf.Tensor, terms: tf.Tensor) -> _Candidates:
    """Flatten the n candidates of each beam. The arguments are [live, beams, n]."""
    _, beams, n = log_probs.shape
    parents = tf.zeros_like(tokens) + tf.range(beams)[:, None]
    return _Candidates(*(tf.reshape(field, [-1, beams * n]) for field in (log_probs, parents, tokens, terms)))


def _joined(*candidates: _Candidates) -> _Candidates:
    return _Candidates(*(tf.concat(fields, 1) for fields in zip(*candidates, strict=True)))


def _deal(log_probs: tf.Tensor, banks: tf.Tensor, beams: int) -> tf.Tensor:
    """Choose the next beams: each bank's best candidate, then each bank's second best, and so on.

    The bank with the most tokens of terms goes first. Gives the candidates' positions.
    """
    rivals = (banks[:, :, None] == banks[:, None]) & (log_probs[:, :, None] < log_probs[:, None])
    ranks = tf.reduce_sum(tf.cast(rivals, tf.int32), 2)
    priority = banks - ranks * (tf.reduce_max(banks) + 1)
    return tf.math.top_k(tf.where(log_probs > IMPOSSIBLE, priority, tf.int32.min), beams).indices
