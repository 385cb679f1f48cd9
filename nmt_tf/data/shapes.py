"""The few shapes that batches have under XLA, which compiles a program for each."""

import numpy as np

from nmt_tf.config.data import TokenIds

LENGTHS = np.array([factor << power for power in range(2, 29) for factor in (2, 3)], np.int32)  # 8, 12, 16, 24, ...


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
