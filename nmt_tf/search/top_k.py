"""The best continuations of a sentence's beams, without sorting or taking the log of the whole vocabulary."""

import math

import tensorflow as tf

from nmt_tf.search.common import IMPOSSIBLE

_SMALLEST = 1e-37  # near the least normal float32
_SHORTLIST_BLOCK = 32  # for a size that is known only at run time, and must be a multiple of this


def safe_log(probs: tf.Tensor) -> tf.Tensor:
    """The log, finite even for a probability too small to represent."""
    return tf.math.log(tf.maximum(probs, _SMALLEST))


def best_continuations(probs: tf.Tensor, log_probs: tf.Tensor, count: int) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The `count` highest of `log_probs + log(probs)` for each sentence: their values, beams and tokens.

    `probs` is [batch * beams, vocabulary] and `log_probs` [batch, beams]; the results are [batch, count].
    The vocabulary is cut into blocks. The best `count` entries lie in the `count` blocks with the best maxima.
    """
    beams, size = log_probs.shape[1], probs.shape[1] or tf.shape(probs)[1]
    probs, blocks, width = _in_blocks(probs)
    maxima = _log(tf.reshape(tf.reduce_max(probs, 1), [-1, beams, blocks])) + log_probs[:, :, None]
    searched = tf.minimum(count, beams * blocks)
    chosen = tf.math.top_k(tf.reshape(maxima, [-1, beams * blocks]), searched).indices
    first_block = tf.range(tf.shape(chosen)[0])[:, None] * (beams * blocks)
    totals = _log(tf.gather(probs, first_block + chosen)) + take(log_probs, chosen // blocks)[:, :, None]

    values, places = tf.math.top_k(tf.reshape(totals, [-1, searched * width]), count)
    block = take(chosen, places // width)
    tokens = tf.minimum(block % blocks * width + places % width, size - 1)
    return tf.maximum(values, IMPOSSIBLE), block // blocks, tokens


def highest(probs: tf.Tensor) -> tf.Tensor:
    """The argmax of each row, in the same two stages, as TensorFlow's own looks at one value at a time."""
    probs, blocks, width = _in_blocks(probs)
    block = tf.argmax(tf.reshape(tf.reduce_max(probs, 1), [-1, blocks]), 1, tf.int32)
    return block * width + tf.argmax(tf.gather(probs, tf.range(tf.size(block)) * blocks + block), 1, tf.int32)


def _in_blocks(probs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor | int, int]:
    """[rows, vocabulary] as [rows * blocks, width], with those two numbers."""
    if (size := probs.shape[1]) is None:
        return tf.reshape(probs, [-1, _SHORTLIST_BLOCK]), tf.shape(probs)[1] // _SHORTLIST_BLOCK, _SHORTLIST_BLOCK
    width = _block_width(size)
    padded = tf.pad(probs, [[0, 0], [0, -size % width]]) if size % width else probs
    return tf.reshape(padded, [-1, width]), -(-size // width), width


def take(values: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    """`values[b, places[b, i]]`"""
    return tf.gather(values, places, batch_dims=1)


def _log(probs: tf.Tensor) -> tf.Tensor:
    return tf.maximum(tf.math.log(probs), IMPOSSIBLE)


def _block_width(size: int) -> int:
    """Near the square root of `size`, which balances the two stages. A divisor is preferred, as it saves a copy."""
    ideal = max(2, math.isqrt(size))
    divisors = [width for width in range(max(2, ideal // 2), 2 * ideal) if size % width == 0]
    return min(divisors, key=lambda width: (width % 8 != 0, abs(width - ideal)), default=ideal)
