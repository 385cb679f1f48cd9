"""Several translations of each sentence, in a form in which they can be chosen among and joined."""

from typing import NamedTuple

import tensorflow as tf

from nmt_tf.search.common import penalized
from nmt_tf.search.groups import Found
from nmt_tf.search.top_k import take
from nmt_tf.tensors import starts, value_rows


class Candidates(NamedTuple):
    tokens: tf.Tensor  # of the first sentence's candidates, one after another, and then of the next sentence's
    lengths: tf.Tensor  # [sentences, n]
    log_probs: tf.Tensor  # [sentences, n]

    @classmethod
    def of(cls, found: Found) -> "Candidates":
        firsts, n = _flat(found.starts[:, None] + tf.zeros_like(found.lengths)), tf.shape(found.lengths)[1]
        places = tf.ragged.range(firsts, firsts + _flat(found.lengths))
        tokens = tf.gather(_flat(found.tokens), places.values * n + value_rows(places) % n)
        return cls(tokens, found.lengths, found.log_probs)

    def rows(self) -> tf.RaggedTensor:
        """[sentences * n, (tokens)]"""
        return tf.RaggedTensor.from_row_lengths(self.tokens, tf.cast(_flat(self.lengths), tf.int64), validate=False)

    def tokens_of(self, rank: tf.Tensor | int = 0) -> tf.RaggedTensor:
        is_alone = self.lengths.shape[1] == 1
        return (self if is_alone else self._at(self._numbers()[:, rank, None])).rows()

    def scores(self, length_penalty: float) -> tf.Tensor:
        return penalized(self.log_probs, self.lengths, length_penalty)

    def among(self, is_kept: tf.Tensor, n: int) -> "Candidates":
        """For each sentence, the first `n` of those that are kept. A sentence with too few repeats its last."""
        kept = tf.cast(is_kept, tf.int32)
        wanted = tf.minimum(tf.range(n), tf.reduce_sum(kept, 1, keepdims=True) - 1)
        ranks = tf.raw_ops.UpperBound(sorted_inputs=tf.cumsum(kept, 1), values=wanted)
        return self._at(take(self._numbers(), ranks))

    def where(self, flags: tf.Tensor, others: "Candidates") -> "Candidates":
        """These for the sentences that have a flag, and otherwise `others`."""
        both = Candidates(*(tf.concat(pair, 0) for pair in zip(self, others, strict=True)))
        numbers = others._numbers()
        return both._at(tf.where(flags[:, None], numbers, numbers + tf.size(numbers)))

    def joined(self, owners: tf.Tensor, count: tf.Tensor) -> "Candidates":
        """These sentences are pieces of `count` others. A whole's nth candidate joins the nth of each of its pieces."""

        def join() -> Candidates:
            n = tf.shape(self.lengths)[1]
            order = tf.argsort(_flat(owners[:, None] * n + tf.range(n)), stable=True)
            sums = (tf.math.unsorted_segment_sum(field, owners, count) for field in (self.lengths, self.log_probs))
            return Candidates(self._at(order).tokens, *sums)

        return tf.cond(tf.size(owners) > count, join, lambda: self)

    def _numbers(self) -> tf.Tensor:
        """[sentences, n]: the number of each candidate among all."""
        return tf.zeros_like(self.lengths) + tf.reshape(tf.range(tf.size(self.lengths)), tf.shape(self.lengths))

    def _at(self, numbers: tf.Tensor) -> "Candidates":
        lengths = tf.gather(_flat(self.lengths), numbers)
        firsts = _flat(tf.gather(starts(_flat(self.lengths)), numbers))
        tokens = tf.gather(self.tokens, tf.ragged.range(firsts, firsts + _flat(lengths)).values)
        return Candidates(tokens, lengths, tf.gather(_flat(self.log_probs), numbers))


def _flat(values: tf.Tensor) -> tf.Tensor:
    return tf.reshape(values, [-1])
