"""What the searches share: their limits, their result, and a loop from which finished sentences drop out."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import tensorflow as tf

from nmt_tf.config.data import TokenIds
from nmt_tf.models.base import Step

IMPOSSIBLE = -1e9  # a log-probability that stays finite in sums
_Loop = TypeVar("_Loop")


class Stepper(Protocol):
    """See `TranslationModel`."""

    @property
    def ids(self) -> TokenIds: ...

    def encode(self, source: tf.Tensor) -> Any: ...

    def initial_state(self, encoded: Any, beams: int) -> Any: ...

    def step(self, tokens: tf.Tensor, position: tf.Tensor, state: Any, encoded: Any) -> Step: ...


class Limits(NamedTuple):
    """Lengths are in tokens, not counting the end token."""

    longest: tf.Tensor  # [batch]
    shortest: int = 0
    banned: Sequence[int] = ()  # tokens that are never written
    # With this, the search keeps every shape fixed, as XLA needs. It takes at most so many steps, and a sentence that
    # is not done by then gets a length of 0.
    steps: tf.Tensor | None = None
    also_banned: tf.Tensor | None = None  # [vocabulary]: a flag for each token that only this search may not write


class Hypotheses(NamedTuple):
    """Each sentence's n hypotheses, best first. If it has fewer, the rest have a log-probability of `IMPOSSIBLE`."""

    tokens: tf.Tensor  # [batch, n, time]; arbitrary past a hypothesis's length
    lengths: tf.Tensor  # [batch, n], without the end token
    log_probs: tf.Tensor  # [batch, n], with the end token

    @classmethod
    def none_yet(cls, limits: Limits, n: tf.Tensor | int) -> "Hypotheses":
        batch = tf.size(limits.longest)
        time = tf.reduce_max(tf.pad(limits.longest, [[0, 1]])) if limits.steps is None else limits.steps
        return cls(
            tf.zeros([batch, n, time], tf.int32), tf.zeros([batch, n], tf.int32), tf.fill([batch, n], IMPOSSIBLE)
        )

    def tokens_of(self, ranks: tf.Tensor | int = 0) -> tf.RaggedTensor:
        """Each sentence's hypothesis of the given rank."""
        ranks = tf.zeros_like(self.lengths[:, 0]) + ranks
        tokens, lengths = (tf.gather(field, ranks, batch_dims=1) for field in (self.tokens, self.lengths))
        return tf.RaggedTensor.from_tensor(tokens, lengths)

    def scores(self, length_penalty: float) -> tf.Tensor:
        return penalized(self.log_probs, self.lengths, length_penalty)

    def with_ended(
        self, tokens: tf.Tensor, length: tf.Tensor, log_probs: tf.Tensor, length_penalty: float, n: tf.Tensor | int
    ) -> "Hypotheses":
        """Keep the n best among these hypotheses and `tokens`, [batch, m, time], which end after `length`."""
        tokens = tf.pad(tokens, [[0, 0], [0, 0], [0, tf.shape(self.tokens)[2] - tf.shape(tokens)[2]]])
        new = Hypotheses(tokens, tf.fill(tf.shape(log_probs), length), log_probs)
        both = Hypotheses(*(tf.concat(pair, 1) for pair in zip(self, new, strict=True)))
        best = tf.math.top_k(both.scores(length_penalty), n).indices
        return Hypotheses(*(tf.gather(field, best, batch_dims=1) for field in both))


def penalized(log_probs: tf.Tensor, lengths: tf.Tensor, length_penalty: float) -> tf.Tensor:
    scores = log_probs / tf.cast(lengths + 1, tf.float32) ** length_penalty
    return tf.where(log_probs > IMPOSSIBLE, scores, IMPOSSIBLE)


def allowed_logits(logits: tf.Tensor, position: tf.Tensor, ids: TokenIds, limits: Limits) -> tf.Tensor:
    """Rule out the tokens that are not text, and an end that comes too early."""
    never = np.zeros(ids.size, np.float32)
    never[ids.never_written(limits.banned)] = IMPOSSIBLE
    not_yet = never.copy()
    not_yet[ids.end] = IMPOSSIBLE
    bias = tf.where(position < limits.shortest, not_yet, never)
    if logits.shape[1] != ids.size:  # a shortlist, whose `ids` cover only the special tokens at its start
        bias = tf.pad(bias, [[0, tf.shape(logits)[1] - ids.size]])
    if limits.also_banned is not None:
        bias = tf.where(limits.also_banned, IMPOSSIBLE, bias)
    return tf.nn.bias_add(logits, bias)


def next_probs(step: Step, position: tf.Tensor, ids: TokenIds, limits: Limits) -> tf.Tensor:
    """[rows, vocabulary]: the probability of each token that may come next, and 0 for the others."""
    probs = tf.nn.softmax(allowed_logits(step.logits, position, ids, limits))
    return step.restrict(probs) if step.restrict else probs


def gather_rows(structure: Any, rows: tf.Tensor) -> Any:
    return tf.nest.map_structure(lambda tensor: tf.gather(tensor, rows), structure)


def keep_rows(structure: Any, rows: tf.Tensor, count: tf.Tensor) -> Any:
    """Keep only `rows` of a structure that has `count` rows. Most steps keep them all, and then nothing is copied."""
    return tf.cond(tf.size(rows) < count, lambda: gather_rows(structure, rows), lambda: structure)


def while_true(
    condition: Callable[[_Loop], tf.Tensor],
    body: Callable[[_Loop], _Loop],
    start: _Loop,
    growing: Sequence[tf.Tensor] = (),
) -> _Loop:
    """`tf.while_loop` over one structure of tensors.

    These axes may change in size: each tensor's first axis, axes that start empty, and the last axis of `growing`
    tensors.
    """

    def invariant(tensor: tf.Tensor) -> tf.TensorShape:
        sizes = [size if axis and size else None for axis, size in enumerate(tensor.shape)]
        return tf.TensorShape([*sizes[:-1], None] if any(tensor is other for other in growing) else sizes)

    invariants = tf.nest.map_structure(invariant, start)
    return tf.while_loop(condition, lambda loop: [body(loop)], [start], [invariants], parallel_iterations=1)[0]
