"""The input pipeline's last stage: group a pool's pairs by length, and cut them into batches by token count.

A pool's batches depend only on the seed and the pool's number, so a position in the data is three integers.
(An iterator that holds the SentencePiece op cannot be checkpointed.)
"""

import contextlib
import dataclasses
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from nmt_tf.config.cluster import ALONE, Worker
from nmt_tf.data.iteration import untuned_iterator
from nmt_tf.data.mixture import Mixture
from nmt_tf.data.pools import Gather, Pools, Tokens
from nmt_tf.data.shapes import LENGTHS, further_padding
from nmt_tf.errors import UserError
from nmt_tf.vocabulary.subwords import Vocabulary
from nmt_tf.vocabulary.tokenizer import with_end

_POOL = 65_536  # pairs sorted together: the more, the less padding
_PAIRS_A_BATCH_TOKEN = 4  # so that a pool has dozens of batches, however large those are


class Batch(NamedTuple):
    source: tf.Tensor  # [batch, time]: tokens, the end token, padding
    target: tf.Tensor  # [batch, time], laid out as the source is


class _Pool(NamedTuple):
    source: tf.RaggedTensor
    target: tf.RaggedTensor
    order: tf.Tensor  # the numbers of the pairs that fit, sorted by length
    bounds: tf.Tensor  # where in that order each batch starts, and the last one ends
    turns: tf.Tensor  # the order of the batches


class Position(NamedTuple):
    epoch: int = 0
    pool: int = 0  # of that epoch
    batch: int = 0  # batches already used, counted from the start of that pool


@dataclasses.dataclass(frozen=True)
class Statistics:
    """Measured on one pool of pairs, and scaled to the whole corpus. A small corpus is just one pool."""

    batches: int
    padding_share: float
    is_estimate: bool


class TrainingBatches:
    def __init__(
        self,
        mixture: Mixture,
        vocabulary: Vocabulary,
        batch_tokens: int,
        max_length: int,
        seed: int,
        sampling: float = 0.0,
        worker: Worker = ALONE,
        fixed_shapes: bool = False,
        gather: Gather = np.asarray,
    ) -> None:
        """Every worker cuts the same batches, and is given only its own rows of each."""
        self._ids, self._batch_tokens, self._max_length, self._seed = vocabulary.ids, batch_tokens, max_length, seed
        self._worker, self._fixed_shapes = worker, fixed_shapes
        size = max(_POOL, _PAIRS_A_BATCH_TOKEN * batch_tokens)
        self._pools = Pools(mixture, vocabulary, size, seed, sampling, worker, gather)
        tokens, key = tf.RaggedTensorSpec([None, None], tf.int32), tf.TensorSpec([2], tf.int64)
        self._cut = tf.function(self._cut_pool, input_signature=[tokens, tokens, key], autograph=False)
        self._batches = tf.function(self._batches_of, autograph=False, reduce_retracing=True)
        (first,) = self._pools.stream(0, 1)
        self._first_pool = self._pool(first, 0)

    def stream(self, position: Position) -> Generator[tuple[Batch, Position], None, None]:
        """Batches without end, each with the position that follows it. Close it, to stop its threads."""
        first, used = position.epoch * self._pools.per_epoch + position.pool, position.batch
        with contextlib.closing(self._pools.stream(max(1, first))) as later:
            for number in range(first, 2**62):
                pool = self._pool(next(later), number) if number else self._first_pool
                for count, batch in enumerate(self._iterate(pool, used), used + 1):
                    yield batch, Position(*divmod(number, self._pools.per_epoch), count)
                used = max(0, used - len(pool.turns))  # an earlier release counted from the start of the epoch

    def statistics(self) -> Statistics:
        source, target, order, bounds, turns = self._first_pool
        if not len(order):
            raise UserError(
                f"every pair has over --max_length={self._max_length} tokens", "raise it, or split the text"
            )
        lengths = np.stack([side.row_lengths().numpy()[order] + 1 for side in (source, target)]).astype(np.int32)
        longest = np.maximum.reduceat(lengths, bounds[:-1], 1)
        cells = int(((longest + further_padding(longest).numpy()) * np.diff(bounds)).sum())
        return Statistics(len(turns) * self._pools.per_epoch, 1 - int(lengths.sum()) / cells, self._pools.per_epoch > 1)

    def _pool(self, tokens: Tokens, number: int) -> _Pool:
        with tf.device("CPU"):
            return self._cut(*tokens, tf.constant([self._seed, number], tf.int64))

    def _iterate(self, pool: _Pool, used: int) -> Iterator[Batch]:
        with tf.device("CPU"):
            return untuned_iterator(self._batches(pool, tf.constant(used)))

    def _cut_pool(self, source: tf.RaggedTensor, target: tf.RaggedTensor, seed: tf.Tensor) -> _Pool:
        source_length, target_length = (tf.cast(side.row_lengths(), tf.int32) + 1 for side in (source, target))
        longer = tf.maximum(source_length, target_length)
        fits = longer <= self._max_length + 1
        longer += further_padding(longer[None])[0]
        # Longest first. Pairs of equal length are sorted by their shorter side, so that both sides need little padding.
        order = _permutation(tf.size(longer), seed)
        order = tf.gather(order, _stable_order(tf.gather(target_length - source_length, order)))
        order = tf.gather(order, _stable_order(-tf.gather(longer, order)))
        order = tf.boolean_mask(order, tf.gather(fits, order))
        if self._fixed_shapes:
            longer = tf.gather(LENGTHS, tf.searchsorted(LENGTHS, longer))
        bounds = _batch_bounds(tf.gather(longer, order), self._batch_tokens)
        return _Pool(source, target, order, bounds, _permutation(tf.size(bounds) - 1, seed + [2**32, 0]))  # noqa: RUF005

    def _batches_of(self, pool: _Pool, used: tf.Tensor) -> tf.data.Dataset:
        def batch(number: tf.Tensor) -> Batch:
            rows, sides = pool.order[pool.bounds[number] : pool.bounds[number + 1]], (pool.source, pool.target)
            lengths = tf.stack([tf.reduce_max(tf.gather(side, rows).row_lengths()) + 1 for side in sides])
            widths = tf.unstack(tf.cast(lengths, tf.int32) + further_padding(tf.cast(lengths, tf.int32)))
            own = [with_end(tf.gather(side, rows[self._worker.number :: self._worker.of]), self._ids) for side in sides]
            return Batch(
                *(
                    tf.pad(side, [[0, 0], [0, width - tf.shape(side)[1]]], constant_values=self._ids.pad)
                    for side, width in zip(own, widths, strict=True)
                )
            )

        return tf.data.Dataset.from_tensor_slices(pool.turns[used:]).map(batch).prefetch(4)


def _stable_order(keys: tf.Tensor) -> tf.Tensor:
    return tf.argsort(keys, stable=True)


def _permutation(count: int | tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    return _stable_order(tf.random.stateless_uniform([count], seed, dtype=tf.float64))


def _batch_bounds(lengths: tf.Tensor, batch_tokens: int) -> tf.Tensor:
    """Where each batch starts in `lengths`, which is sorted longest first, and where the last batch ends."""
    count = tf.size(lengths)

    def add_batch(bounds: tf.Tensor) -> list[tf.Tensor]:
        rows = tf.maximum(1, batch_tokens // lengths[bounds[-1]])
        return [tf.concat([bounds, [tf.minimum(bounds[-1] + rows, count)]], 0)]

    start, shape = [tf.zeros(1, tf.int32)], [tf.TensorShape([None])]
    return tf.while_loop(lambda bounds: bounds[-1] < count, add_batch, start, shape)[0]
