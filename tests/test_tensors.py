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
    is_empty = rng.random(count) < 0.5
    kept = [[] if flag else row for row, flag in zip(first.to_list(), is_empty, strict=True)]
    assert tensors.emptied(first, is_empty).to_list() == kept
    np.testing.assert_array_equal(tensors.value_rows(first), first.value_rowids())
    np.testing.assert_array_equal(tensors.selected(values, values > 4), tf.boolean_mask(values, values > 4))
    np.testing.assert_array_equal(tensors.count_below(ascending, values), np.searchsorted(ascending, values))
    np.testing.assert_array_equal(tensors.count_up_to(ascending, values), np.searchsorted(ascending, values, "right"))


def test_a_stage_sees_only_the_rows_that_need_it_and_is_skipped_whole_in_a_graph():
    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def numbers(texts):
        return tensors.only_where(texts != "none", tf.strings.to_number, [texts], tf.fill(tf.shape(texts), -1.0))

    assert numbers(["none", "2", "none", "3"]).numpy().tolist() == [-1, 2, -1, 3]
    assert numbers(["none"]).numpy().tolist() == [-1]
    (branch,) = (node for node in numbers.get_concrete_function().graph.as_graph_def().node if node.op.endswith("If"))
    assert "_lower_using_switch_merge" not in branch.attr and "CPU" in branch.device
