"""The input pipeline as one tf.data dataset: pools of pairs, sorted by length and cut into batches by token count.

A pool's batches depend only on the seed and the pool's number, so a position in the data is three integers.
(An iterator that holds the SentencePiece op cannot be checkpointed.)
"""

import dataclasses
from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from nmt_tf.config.cluster import ALONE, Worker
from nmt_tf.config.training import usable_cores
from nmt_tf.data.mixture import Mixture
from nmt_tf.data.pools import NEVER, Gather, Pools, Tokens
from nmt_tf.data.shapes import LENGTHS, further_padding
from nmt_tf.errors import UserError
from nmt_tf.vocabulary.subwords import Vocabulary
from nmt_tf.vocabulary.tokenizer import with_end

_POOL = 65_536  # pairs sorted together: the more, the less padding
_PAIRS_A_BATCH_TOKEN = 4  # so that a pool has dozens of batches, however large those are
_MOST_COUNTED = 16  # pools
_as_written = tf.autograph.experimental.do_not_convert  # which spares the time of converting a function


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
        self._worker, self._fixed_shapes, self._is_sampled = worker, fixed_shapes, bool(sampling)
        size = max(_POOL, _PAIRS_A_BATCH_TOKEN * batch_tokens)
        self._pools = Pools(mixture, vocabulary, size, seed, sampling, worker, gather)
        tokens, key = tf.RaggedTensorSpec([None, None], tf.int32), tf.TensorSpec([2], tf.int64)
        self._cut = tf.function(self._cut_pool, input_signature=[tokens, tokens, key], autograph=False)
        with tf.device("CPU"):
            ((_, self._first_pool),) = self._read(self._cut_pools(0, 1))

    def dataset(self, position: Position, end: int = NEVER) -> tf.data.Dataset:
        """The batches from `position` until the pool `end`, each with the position that follows it."""
        first = position.epoch * self._pools.per_epoch + position.pool
        with tf.device("CPU"):
            pools = self._cut_pools(max(1, first), end)
            if not first:  # which has been read for its statistics
                pools = tf.data.Dataset.from_tensors((np.int64(0), self._first_pool)).concatenate(pools)
            # An earlier release counted batches from the start of the epoch, so this may skip whole pools.
            return pools.flat_map(self._batches_of).skip(position.batch)

    def stream(self, position: Position) -> Generator[tuple[Batch, Position], None, None]:
        """`dataset`, without end. Close it, to stop its threads."""
        for batch, after in self._read(self.dataset(position)):
            yield batch, Position(*after.numpy().tolist())

    def first_epoch(self) -> tf.data.Dataset:
        """Its batches alone, for one worker. They are counted, unless that takes long or their number varies."""
        pools = self._pools.per_epoch
        with tf.device("CPU"):
            batches = self.dataset(Position(), pools).map(lambda batch, _: batch)
            if pools <= _MOST_COUNTED and not self._is_sampled:
                later = sum(len(pool.turns) for _, pool in self._read(self._cut_pools(1, pools)))
                batches = batches.apply(tf.data.experimental.assert_cardinality(len(self._first_pool.turns) + later))
            return batches.with_options(_options())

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

    def _read(self, dataset: tf.data.Dataset) -> Generator[Any, None, None]:
        with tf.device("CPU"):
            elements = iter(dataset.with_options(_options()))
        try:
            yield from elements
        except tf.errors.OpError as error:
            raise self._pools.failure or error from None

    def _cut_pools(self, first: int, end: int) -> tf.data.Dataset:
        """Each `_Pool` after its number."""

        @_as_written
        def cut(number: tf.Tensor, tokens: Tokens) -> tuple[tf.Tensor, _Pool]:
            return number, self._cut(*tokens, tf.stack([np.int64(self._seed), number]))

        return self._pools.dataset(first, end).enumerate(first).map(cut)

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

    @_as_written
    def _batches_of(self, number: tf.Tensor, pool: _Pool) -> tf.data.Dataset:
        @_as_written
        def batch(count: tf.Tensor, turn: tf.Tensor) -> tuple[Batch, tf.Tensor]:
            per_epoch = self._pools.per_epoch
            return self._batch_of(pool, turn), tf.stack([number // per_epoch, number % per_epoch, count])

        return tf.data.Dataset.from_tensor_slices(pool.turns).enumerate(1).map(batch).prefetch(4)

    def _batch_of(self, pool: _Pool, number: tf.Tensor) -> Batch:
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


def _options() -> tf.data.Options:
    """All threads and buffers are given. Autotuning's thread can miss the signal to stop, and sleep for a minute."""
    options = tf.data.Options()
    options.autotune.enabled = False
    # Workers exchange a pool from inside the pipeline, and that needs one of TensorFlow's shared threads to be free.
    options.threading.private_threadpool_size = usable_cores()
    return options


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
