"""The check that every export passes must be able to fail."""

import pytest
import tensorflow as tf

from tests.servable import assert_servable

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("compiled", "output", "fault"),
    [
        (True, lambda numbers: numbers + 1, "XLA"),
        (False, lambda numbers: numbers - tf.reduce_sum(numbers), "depends on the other rows"),
        (False, tf.reduce_sum, "a row of one shape"),
    ],
    ids=["XLA", "neighbours", "scalar"],
)
def test_a_faulty_export_is_found(compiled, output, fault, tmp_path):
    inner = tf.function(output, jit_compile=compiled, autograph=False)
    inputs = [tf.TensorSpec([None], tf.string, "text")]
    signature = tf.function(
        lambda text: {"size": inner(tf.strings.length(text))}, input_signature=inputs, autograph=False
    )
    tf.saved_model.save(tf.Module(), str(tmp_path), {"serving_default": signature})
    with pytest.raises(AssertionError, match=fault):
        assert_servable(tmp_path)
