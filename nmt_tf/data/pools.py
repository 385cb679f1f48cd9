"""Streaming a mixture's shards as pools of tokenised pairs. Each worker reads and tokenises only its share."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from nmt_tf.config.cluster import Worker
from nmt_tf.config.training import usable_cores
from nmt_tf.data.mixture import Mixture, Stretch, within
from nmt_tf.tensors import row_lengths
from nmt_tf.text.reader import Reader
from nmt_tf.vocabulary.subwords import Vocabulary
from nmt_tf.vocabulary.tokenizer import Tokenizer

_SLICE = 8192  # the most pairs that one thread reads and tokenises at a time
NEVER = 2**62

Gather = Callable[[np.ndarray], np.ndarray]  # joins every worker's whole numbers, in the order of the workers
Tokens = tuple[tf.RaggedTensor, tf.RaggedTensor]  # of the sources and of the targets


class Pools:
    def __init__(
        self,
        mixture: Mixture,
        vocabulary: Vocabulary,
        size: int,
        seed: int,
        sampling: float,
        worker: Worker,
        gather: Gather,
    ) -> None:
        """A pool has about `size` pairs, or a whole epoch if that is less."""
        self._mixture, self._seed, self._worker, self._gather = mixture, seed, worker, gather
        self.per_epoch = math.ceil(mixture.epoch_size / size)
        self._slices = math.ceil(mixture.epoch_size / self.per_epoch / worker.of / _SLICE)  # of one worker
        has_raw = any(text.seen.size < text.raw.size for text in mixture.texts)
        sides = vocabulary.source, vocabulary.target
        with tf.device("CPU"):
            self._tokenizers = [Tokenizer(side, vocabulary.ids, sampling) for side in sides]
            self._reader = Reader(mixture.policy, mixture.protect, vocabulary.source) if has_raw else None
        self._tokenise = tf.function(self._tokenised, autograph=False)
        self.failure: Exception | None = None  # of `gather`, whose type tf.data would lose

    def dataset(self, first: int, end: int = NEVER) -> tf.data.Dataset:
        """The `Tokens` of whole pools, numbered through all epochs.

        Workers exchange their shares when a pool is asked for. So they must all ask at the same point of their work,
        and nothing may prefetch from this dataset.
        """
        numbers = tf.data.Dataset.range(first * self._slices, min(NEVER, end * self._slices))
        slices = numbers.map(self._tokenise, min(self._slices, usable_cores()), deterministic=True)
        return slices.prefetch(self._slices).ragged_batch(self._slices).map(self._joined)

    @tf.autograph.experimental.do_not_convert
    def _joined(self, *slices: tf.RaggedTensor) -> Tokens:
        columns = [column.values for column in slices]
        if self._worker.of > 1:
            columns = tf.numpy_function(self._gathered, columns, [column.dtype for column in columns])
            columns = [tf.ensure_shape(column, [None]) for column in columns]
        source, target = (
            tf.RaggedTensor.from_row_lengths(ids, tf.cast(lengths, tf.int64), validate=False)
            for ids, lengths in (columns[:2], columns[2:])
        )
        return source, target

    def _gathered(self, *columns: np.ndarray) -> list[np.ndarray]:
        try:
            return list(map(self._gather, columns))
        except Exception as error:
            self.failure = error
            raise

    def _tokenised(self, number: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """For each side of a slice, all its ids and each sentence's length."""
        columns = tf.numpy_function(self._read, [number], [tf.string] * 3 + [tf.bool], stateful=False)
        prefixes, *sides, is_raw = (tf.ensure_shape(column, [None]) for column in columns)
        if self._reader:
            seen = self._reader.pairs(*(tf.boolean_mask(side, is_raw) for side in sides))[:2]
            sides = [tf.tensor_scatter_nd_update(*own) for own in zip(sides, [tf.where(is_raw)] * 2, seen, strict=True)]
        source, target = self._tokenizers[0].encode_many(prefixes + sides[0]), self._tokenizers[1].encode_many(sides[1])
        return source.values, row_lengths(source), target.values, row_lengths(target)

    def _read(self, number: int) -> tuple[np.ndarray, ...]:
        """A slice's prefixes, sources and targets, and which of its pairs the policy has yet to be applied to."""
        pool, own = divmod(int(number), self._slices)
        stretches = self._mixture.stretches(pool, self.per_epoch, self._seed)
        size, place = sum(stop - start for _, start, stop in stretches), self._worker.number * self._slices + own
        first, end = (edge * size // (self._worker.of * self._slices) for edge in (place, place + 1))
        kinds = max(len(text.chances) for text in self._mixture.texts)
        luck = np.random.default_rng([self._seed, pool, 1]).random((size, kinds))[first:end]
        rows, is_raw = np.empty((end - first, 3), object), np.zeros(end - first, bool)
        done = 0
        for text, start, stop in within(stretches, first, end):
            edge = min(stop, max(start, text.seen.size))
            middle, after = done + edge - start, done + stop - start
            rows[done:after, 0] = f">>{text.language}<< ".encode() if text.language else b""
            rows[done:middle, 1:] = _varied(Stretch(text, start, edge), luck[done:middle])
            rows[middle:after, 1:] = _as_array(text.raw.lines(edge, stop)).reshape(-1, 2)
            is_raw[middle:after], done = True, after
        return *rows.T, is_raw


def _varied(stretch: Stretch, luck: np.ndarray) -> np.ndarray:
    """[pairs, 2]. A pair is replaced by its variant where its `luck` for that kind is below the chance."""
    text, start, stop = stretch
    versions = _as_array(text.seen.lines(start, stop)).reshape(-1, 1 + len(text.chances), 2)
    pairs = versions[:, 0]
    for kind, chance in enumerate(text.chances):
        variants = versions[:, 1 + kind]
        pairs = np.where(((variants[:, 0] != b"") & (luck[:, kind] < chance))[:, None], variants, pairs)
    return pairs


def _as_array(lines: Sequence[bytes]) -> np.ndarray:
    return np.array(lines, object)
