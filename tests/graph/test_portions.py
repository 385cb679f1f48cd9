import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.config.search import MAX_ROW_BYTES
from nmt_tf.graph.portions import in_portions


def describe_portion(text, seed):
    total = tf.reduce_sum(tf.minimum(tf.strings.length(text), MAX_ROW_BYTES))
    return {"text": text, "seeds": tf.stack([seed, seed], 1), "total": tf.fill(tf.shape(text), total)}


@pytest.mark.parametrize("count", [0, 1, 64])
def test_each_row_is_handled_once_in_order_and_with_little_text_beside_it(count):
    signature = in_portions(describe_portion, [tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int64)])
    sizes = np.random.default_rng(0).choice([0, 5, 40_000, MAX_ROW_BYTES, 2 * MAX_ROW_BYTES], count)
    texts = [b"a" * size for size in sizes]
    outputs = {name: column.numpy() for name, column in signature(texts, np.arange(count)).items()}
    assert outputs["text"].tolist() == texts and outputs["seeds"].tolist() == [[row, row] for row in range(count)]
    assert all(outputs["total"] <= MAX_ROW_BYTES)
    assert set(signature([b"a"] * 500, np.arange(500))["total"].numpy()) == {500}  # short rows stay together
