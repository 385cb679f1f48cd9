"""Searching many sentences: in groups of similar length, and in several lanes that run side by side.

A step's ops are too small to share among cores, so each lane keeps one core busy with its own groups. Groups also bound
the memory that a large request takes.
"""

from collections.abc import Callable

import tensorflow as tf

from nmt_tf.config.search import LANES
from nmt_tf.search.common import Hypotheses, Limits
from nmt_tf.text.ops import divide_up

_GROUP_HYPOTHESES = 128


def search_in_groups(
    search: Callable[[tf.Tensor], Hypotheses],
    lengths: tf.Tensor,
    limits: Limits,
    beams: int,
    n_best: tf.Tensor | int = 1,
) -> Hypotheses:
    """`search` takes the numbers of a group's sentences. Sentences of length 0 are skipped, and get zeros."""
    order = tf.argsort(lengths, direction="DESCENDING", stable=True)[: tf.math.count_nonzero(lengths, dtype=tf.int32)]
    count = tf.size(order)
    rounds = divide_up(count, LANES * max(1, _GROUP_HYPOTHESES // beams))
    size = divide_up(count, LANES * tf.maximum(1, rounds))
    empty = tf.nest.map_structure(tf.zeros_like, Hypotheses.none_yet(limits, n_best))

    def add_group(start: tf.Tensor, results: Hypotheses) -> tuple[tf.Tensor, Hypotheses]:
        members = order[start : start + size]
        found = search(members)
        room = tf.shape(results.tokens)[2] - tf.shape(found.tokens)[2]
        found = found._replace(tokens=tf.pad(found.tokens, [[0, 0], [0, 0], [0, room]]))
        updated = tf.nest.map_structure(
            lambda old, new: tf.tensor_scatter_nd_update(old, members[:, None], new), results, found
        )
        return start + LANES * size, updated

    # Each lane is its own loop, as one loop's iterations would run in turn, whatever its parallel_iterations.
    @tf.function(autograph=False)
    def lane(first: tf.Tensor) -> Hypotheses:
        return tf.while_loop(lambda start, _: start < count, add_group, (first, empty), parallel_iterations=1)[1]

    return tf.nest.map_structure(lambda *parts: tf.add_n(parts), *(lane(number * size) for number in range(LANES)))
