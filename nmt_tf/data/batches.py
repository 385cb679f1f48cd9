"""The input pipeline: shuffle, tokenise, group by length, and cut into batches by token count.

An epoch's batches depend only on the seed and the epoch's number, so a position in the data is two integers.
(An iterator that holds the SentencePiece op cannot be checkpointed.)
"""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.config.cluster import ALONE, Worker
from nmt_tf.data.mixture import Mixture
from nmt_tf.data.shapes import LENGTHS, further_padding
from nmt_tf.errors import UserError
from nmt_tf.text.tokenizer import Tokenizer, with_end
from nmt_tf.text.vocabulary import Vocabulary

_POOL = 65_536  # pairs sorted together: the more, the less padding
_POOLS_AHEAD = 2  # pools that are cut into batches in parallel, so that a GPU does not wait for the next pool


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
    batch: int = 0  # batches of that epoch already used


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
    ) -> None:
        """Every worker cuts the same batches, and is given only its own rows of each."""
        self._mixture, self._ids, self._count = mixture, vocabulary.ids, mixture.epoch_size
        self._batch_tokens, self._max_length, self._seed = batch_tokens, max_length, seed
        self._worker, self._fixed_shapes = worker, fixed_shapes
        sides = vocabulary.source, vocabulary.target
        with tf.device("CPU"):
            self._texts = [tf.constant(side) for side in vars(mixture.texts).values()]
            self._tokenizers = [Tokenizer(side, self._ids, sampling) for side in sides]
            # Sampled subwords differ between workers, so batches are cut by the lengths that sentences have without
            # sampling.
            self._measurers = [Tokenizer(side, self._ids) for side in sides] if sampling and worker.of > 1 else []
        self._cut = tf.function(self._cut_pool, autograph=False)
        self._pool_batches = tf.function(self._batches_of, autograph=False)

    def stream(self, position: Position) -> Iterator[tuple[Batch, Position]]:
        """Batches without end, each with the position that follows it."""
        epoch, used = position
        while True:
            for number, batch in enumerate(self.epoch(epoch).skip(used).prefetch(4), used + 1):
                yield batch, Position(epoch, number)
            epoch, used = epoch + 1, 0

    def epoch(self, number: int) -> tf.data.Dataset:
        batches = self._batches(self._pools(number))
        own = slice(self._worker.number, None, self._worker.of)
        return batches if self._worker.of == 1 else batches.map(lambda batch: Batch(*(side[own] for side in batch)))

    def statistics(self) -> Statistics:
        batches = pairs = cells = padding = 0
        for source, target in self._batches(self._pools(0).take(1)).as_numpy_iterator():
            batches += 1
            pairs += len(source)
            cells += source.size + target.size
            padding += int((source == self._ids.pad).sum() + (target == self._ids.pad).sum())
        if not pairs:
            raise UserError(
                f"every pair has over --max_length={self._max_length} tokens", "raise it, or split the text"
            )
        seen = min(self._count, _POOL)
        scale = self._count / seen
        return Statistics(round(batches * scale), padding / cells, seen < self._count)

    def _pools(self, epoch: int) -> tf.data.Dataset:
        """The pairs' numbers in random order, a pool at a time, each pool with a seed of its own."""
        with tf.device("CPU"):
            order = _permutation(self._count, tf.constant([self._seed, epoch], tf.int64))
            order = tf.gather(self._mixture.draw(epoch, self._seed), order)
            starts = tf.range(0, self._count, _POOL, tf.int64)
            seeds = tf.random.split(tf.constant([~self._seed, epoch], tf.int64), len(starts), alg="philox")
        pools = tf.data.Dataset.from_tensor_slices(order).batch(_POOL)
        return tf.data.Dataset.zip(pools, tf.data.Dataset.from_tensor_slices(seeds))

    def _cut_pool(self, pool: tf.Tensor, seed: tf.Tensor) -> _Pool:
        def encode(tokenizers: list[Tokenizer]) -> list[tf.RaggedTensor]:
            return [own.encode_many(tf.gather(text, pool)) for own, text in zip(tokenizers, self._texts, strict=True)]

        source, target = encode(self._tokenizers)
        measured = encode(self._measurers) if self._measurers else (source, target)
        source_length, target_length = (tf.cast(side.row_lengths(), tf.int32) + 1 for side in measured)
        longer = tf.maximum(source_length, target_length)
        fits = longer <= self._max_length + 1
        longer += further_padding(longer[None])[0]
        # Longest first. Pairs of equal length are sorted by their shorter side, so that both sides need little padding.
        order = _stable_order(target_length - source_length)
        order = tf.gather(order, _stable_order(-tf.gather(longer, order)))
        order = tf.boolean_mask(order, tf.gather(fits, order))
        if self._fixed_shapes:
            longer = tf.gather(LENGTHS, tf.searchsorted(LENGTHS, longer))
        bounds = _batch_bounds(tf.gather(longer, order), self._batch_tokens)
        return _Pool(source, target, order, bounds, _permutation(tf.size(bounds) - 1, seed))

    def _batches(self, pools: tf.data.Dataset) -> tf.data.Dataset:
        cut = pools.map(self._cut, num_parallel_calls=_POOLS_AHEAD, deterministic=True)
        return cut.flat_map(self._pool_batches)

    def _batches_of(self, pool: _Pool) -> tf.data.Dataset:
        def batch(number: tf.Tensor) -> Batch:
            rows = pool.order[pool.bounds[number] : pool.bounds[number + 1]]
            sides = [with_end(tf.gather(side, rows), self._ids) for side in (pool.source, pool.target)]
            lengths = tf.stack([tf.shape(side)[1] for side in sides])
            padded = zip(sides, tf.unstack(further_padding(lengths)), strict=True)
            return Batch(*(tf.pad(side, [[0, 0], [0, more]], constant_values=self._ids.pad) for side, more in padded))

        return tf.data.Dataset.from_tensor_slices(pool.turns).map(batch)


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
