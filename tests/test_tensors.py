"""The lean helpers, against the calls of TensorFlow that they stand for."""

import numpy as np
import pytest
import tensorflow as tf

from nmt_tf import tensors


def random_rows(rng, count):
    lengths = rng.integers(0, 4, count)
    return tf.RaggedTensor.from_row_lengths(rng.integers(0, 9, lengths.sum(), np.int32), lengths)


@pytest.mark.parametrize("count", [0, 1, 2, 30])
def test_they_give_what_tensorflows_own_calls_do(count):
    rng = np.random.default_rng(count)
    first, second = random_rows(rng, count), random_rows(rng, count)
    ascending, values = np.sort(first.values), second.values
    assert tensors.appended(first, second).to_list() == tf.concat([first, second], 1).to_list()
    np.testing.assert_array_equal(tensors.value_rows(first), first.value_rowids())
    np.testing.assert_array_equal(tensors.selected(values, values > 4), tf.boolean_mask(values, values > 4))
    np.testing.assert_array_equal(tensors.count_below(ascending, values), np.searchsorted(ascending, values))
    np.testing.assert_array_equal(tensors.count_up_to(ascending, values), np.searchsorted(ascending, values, "right"))
