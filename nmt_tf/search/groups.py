"""Searching many sentences: in groups of similar length, and in several lanes that run side by side.

A step's ops are too small to share among cores, so each lane keeps one core busy with its own groups. Groups also bound
the memory that a large request takes.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.config.search import LANES
from nmt_tf.search.common import Hypotheses, Limits
from nmt_tf.tensors import count_up_to, divide_up, starts, value_rows

_USUAL_WEIGHT = 16  # tokens of a sentence
_USUAL_LENGTH = 128  # a sentence whose translation may be longer counts as several, as its state takes more memory


class Grouping(NamedTuple):
    lanes: int = LANES
    hypotheses: int = 128  # in a group of sentences of the usual weight


_USUAL_GROUPING = Grouping()


class Found(NamedTuple):
    """The `Hypotheses` of many sentences, without padding, so that one long sentence does not enlarge the others."""

    tokens: tf.Tensor  # [places, n]: one sentence after another
    starts: tf.Tensor  # [batch]: each sentence's first place
    lengths: tf.Tensor  # [batch, n]
    log_probs: tf.Tensor  # [batch, n]

    def tokens_of(self, ranks: tf.Tensor | int = 0) -> tf.RaggedTensor:
        """Each sentence's hypothesis of the given rank."""
        ranks = tf.zeros_like(self.starts) + ranks
        places = tf.ragged.range(self.starts, self.starts + tf.gather(self.lengths, ranks, batch_dims=1))
        indices = tf.stack([places.values, tf.gather(ranks, value_rows(places))], 1)
        return places.with_values(tf.gather_nd(self.tokens, indices))


def together(results: Sequence[Found]) -> Found:
    """Merge the results of searches that each had different sentences, and zeros for the rest."""
    merged, *others = results
    for other in others:
        merged = Found(
            tf.concat([merged.tokens, other.tokens], 0),
            tf.where(tf.reduce_any(other.lengths > 0, 1), tf.shape(merged.tokens)[0] + other.starts, merged.starts),
            merged.lengths + other.lengths,
            merged.log_probs + other.log_probs,
        )
    return merged


def _weights(lengths: tf.Tensor, longest: tf.Tensor) -> tf.Tensor:
    """How much of a group each sentence takes. By their count alone, the lane with the longer ones would end later."""
    several = tf.where(longest > _USUAL_LENGTH, _USUAL_WEIGHT * divide_up(longest, _USUAL_LENGTH), 0)
    return tf.maximum(tf.clip_by_value(lengths, _USUAL_WEIGHT // 2, 2 * _USUAL_WEIGHT), several)


def search_in_groups(
    search: Callable[[tf.Tensor], Hypotheses],
    lengths: tf.Tensor,
    limits: Limits,
    beams: int,
    n_best: tf.Tensor | int = 1,
    singly: bool = False,
    grouping: Grouping = _USUAL_GROUPING,
) -> Found:
    """`search` takes the numbers of a group's sentences. Sentences of length 0 are skipped, and get zeros.

    The groups have about equal work, unless each sentence is to be searched `singly`.
    """
    lanes, hypotheses = grouping
    order = tf.argsort(lengths, direction="DESCENDING", stable=True)[: tf.math.count_nonzero(lengths, dtype=tf.int32)]
    room = tf.where(lengths > 0, limits.longest, 0)
    weights = tf.ones_like(order) if singly else _weights(tf.gather(lengths, order), tf.gather(room, order))
    ends, count = tf.cumsum(weights), tf.reduce_sum(weights)
    rounds = divide_up(count, lanes * (1 if singly else _USUAL_WEIGHT * max(1, hypotheses // beams)))
    size = tf.maximum(divide_up(count, lanes * tf.maximum(1, rounds)), tf.reduce_max(weights))  # no group is empty
    first_places, nothing = starts(room), tf.zeros([tf.size(room), n_best], tf.int32)
    empty = [tf.zeros([tf.reduce_sum(room), n_best], tf.int32), nothing, tf.cast(nothing, tf.float32)]

    def add_group(start: tf.Tensor, results: list[tf.Tensor]) -> tuple[tf.Tensor, list[tf.Tensor]]:
        first, end = tf.unstack(count_up_to(ends, tf.stack([start, start + size])))
        members = order[first:end]
        found = search(members)
        times = tf.range(tf.shape(found.tokens)[2])
        kept = tf.where(times < tf.gather(room, members)[:, None])
        places = tf.gather_nd(tf.gather(first_places, members)[:, None] + times, kept)
        found = found._replace(tokens=tf.gather_nd(tf.transpose(found.tokens, [0, 2, 1]), kept))
        fields = zip(results, (places, members, members), found, strict=True)
        return start + lanes * size, [tf.tensor_scatter_nd_update(old, rows[:, None], new) for old, rows, new in fields]

    # Each lane is its own loop, as one loop's iterations would run in turn, whatever its parallel_iterations.
    def lane(first: tf.Tensor) -> list[tf.Tensor]:
        return tf.while_loop(lambda start, _: start < count, add_group, (first, empty), parallel_iterations=1)[1]

    shared = lane if tf.executing_eagerly() else tf.function(lane, autograph=False)  # so that it is traced once
    results = [shared(number * size) for number in range(lanes)]
    tokens, *others = (tf.add_n(list(field)) for field in zip(*results, strict=True))
    return Found(tokens, first_places, *others)
