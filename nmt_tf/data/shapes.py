"""The shapes that batches may have. oneDNN compiles kernels for each shape, and XLA a whole program."""

import numpy as np
import tensorflow as tf

from nmt_tf.config.data import TokenIds

# The lengths under XLA: 8, 12, 16, 24, ...
LENGTHS = np.array([factor << power for power in range(2, 29) for factor in (2, 3)], np.int32)


def further_padding(lengths: tf.Tensor) -> tf.Tensor:
    """How many tokens to add to each side, given the `lengths` of the sides along the first axis.

    Long sides, and sides much shorter than the other, are rounded up. With matches from a memory in the source, exact
    lengths would give more shapes than oneDNN's cache holds.
    """
    longer = tf.reduce_max(lengths, 0)
    return -lengths % tf.where(longer > 64, 8, tf.where((longer > 32) | (longer - lengths >= 4), 4, 1))


def fixed_length(length: int) -> int:
    return int(LENGTHS[np.searchsorted(LENGTHS, length)])


def padded(
    source: np.ndarray, target: np.ndarray, rows: int, time: int, ids: TokenIds
) -> tuple[np.ndarray, np.ndarray]:
    """Pad both sides to [rows, time]. An added row has a source to attend to, and no target to predict."""
    sides = np.full((2, rows, time), ids.pad, np.int32)
    sides[0, :, 0] = ids.end
    for side, given in zip(sides, (source, target), strict=True):
        side[: len(given), : given.shape[1]] = given
    return sides[0], sides[1]
