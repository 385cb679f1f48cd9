"""The output layer and the label-smoothed cross-entropy, computed together with their gradient.

Logits are the largest tensor in training. Here they are computed only for real tokens, a chunk at a time. One pass over
them is enough, because the softmax minus the target distribution is already their gradient.
"""

from typing import NamedTuple

import tensorflow as tf

from nmt_tf.search.top_k import safe_log, take

_ALL = slice(None)


class LossGradients(NamedTuple):
    """The loss summed over tokens, and that sum's gradients, all in float32."""

    loss: tf.Tensor
    features: tf.Tensor  # [tokens, width]
    table: tf.Tensor  # [vocabulary, width]
    bias: tf.Tensor  # [vocabulary]


def output_loss(
    features: tf.Tensor,
    labels: tf.Tensor,
    table: tf.Tensor,
    bias: tf.Tensor | None,
    smoothing: float,
    chunks: int,
    is_real: tf.Tensor | None = None,
    trained_rows: int | None = None,
    consistency: float = 0.0,
) -> LossGradients:
    """The loss of `features @ table.T + bias` against `labels`, [tokens]. Products run in the features' type.

    With `trained_rows`, the gradients of the table and the bias are only for that many first tokens.

    With `consistency`, rows 2i and 2i + 1 are one token under two dropout masks. That weight times the mean of their
    two KL divergences is added to the loss: R-Drop (Liang et al. 2021).
    """
    size, width = table.shape
    trained = size if trained_rows is None else trained_rows
    count, passes = tf.shape(features)[0], 2 if consistency else 1
    low_table = tf.cast(table, features.dtype)

    def masked(values: tf.Tensor, rows: slice = _ALL) -> tf.Tensor:
        if is_real is None:
            return values
        return tf.where(tf.reshape(is_real[rows], [-1] + [1] * (values.shape.rank - 1)), values, 0.0)

    def add_chunk(total: LossGradients, rows: slice) -> LossGradients:
        x, wanted = features[rows], labels[rows]
        logits = tf.cast(tf.matmul(x, low_table, transpose_b=True), tf.float32)
        probs = tf.nn.softmax(logits if bias is None else tf.nn.bias_add(logits, bias))
        loss = -tf.reduce_sum(masked(safe_log(take(probs, wanted)), rows))
        if consistency:
            divergence, probs = _with_divergence(logits, probs, consistency)
            loss += tf.reduce_sum(masked(divergence, rows))
        with tf.control_dependencies([loss]):  # after the loss has read `probs`, they can be changed in place
            places = tf.stack([tf.range(tf.size(wanted)), wanted], 1)
            errors = tf.tensor_scatter_nd_sub(probs, places, tf.fill(tf.shape(wanted), 1.0 - smoothing))
        errors = masked(errors, rows)
        low_errors = tf.cast(errors, features.dtype)
        of_trained, low_of_trained = (each if trained == size else each[:, :trained] for each in (errors, low_errors))
        return LossGradients(
            total.loss + loss,
            tf.concat([total.features, tf.cast(tf.matmul(low_errors, low_table), tf.float32)], 0),
            total.table + tf.cast(tf.matmul(low_of_trained, x, transpose_a=True), tf.float32),
            total.bias if bias is None else total.bias + tf.reduce_sum(of_trained, 0),
        )

    # Unrolled, as the single-threaded executor would run the body of a tf.while_loop without oneDNN's kernels.
    total = LossGradients(tf.zeros([]), tf.zeros([0, width]), tf.zeros([trained, width]), tf.zeros([trained]))
    for number in range(chunks):
        with tf.control_dependencies(total):
            start, end = (edge * (count // passes) // chunks * passes for edge in (number, number + 1))
            total = add_chunk(total, slice(start, end))

    # Smoothing adds smoothing * (the label's logit - the mean logit), and the mean needs only the mean embedding.
    features, ones = masked(tf.cast(features, tf.float32)), masked(tf.ones([count]))
    mean_embedding = tf.reduce_mean(table, 0)
    margin = tf.reduce_sum(features * (tf.gather(table, labels) - mean_embedding))
    if bias is not None:
        margin += tf.reduce_sum(masked(tf.gather(bias, labels) - tf.reduce_mean(bias)))
    return LossGradients(
        total.loss + smoothing * margin,
        masked(total.features - smoothing * mean_embedding),
        total.table - smoothing / size * tf.reduce_sum(features, 0),
        total.bias - smoothing / size * tf.reduce_sum(ones),
    )


def _with_divergence(logits: tf.Tensor, probs: tf.Tensor, weight: float) -> tuple[tf.Tensor, tf.Tensor]:
    """Each row's part of its twins' weighted divergence, and `probs` plus that divergence's gradient by the logits.

    Both are [tokens, vocabulary]. The two divergences of twins add up to the sum of (p - q) * (p's logits - q's).
    """
    twins = tf.bitwise.bitwise_xor(tf.range(tf.shape(probs)[0]), 1)
    weighted = probs * (logits - tf.gather(logits, twins))
    part = tf.reduce_sum(weighted, 1, keepdims=True)
    half = weight / 2
    return half * part[:, 0], probs * (1 + half - half * part) + half * (weighted - tf.gather(probs, twins))
