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
) -> LossGradients:
    """The loss of `features @ table.T + bias` against `labels`, [tokens]. Products run in the features' type.

    With `trained_rows`, the gradients of the table and the bias are only for that many first tokens.
    """
    size, width = table.shape
    trained = size if trained_rows is None else trained_rows
    count = tf.shape(features)[0]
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
            total = add_chunk(total, slice(number * count // chunks, (number + 1) * count // chunks))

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
