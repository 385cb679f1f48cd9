import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.layers.ssru import Ssru


@pytest.mark.parametrize("time", [1, 2, 8, 11])
def test_outputs_and_gradients_equal_those_of_the_papers_loop(time):
    rng, layer = np.random.default_rng(time), Ssru(4)
    x, weights = (tf.constant(rng.normal(size=(3, time, 4)), tf.float32) for _ in range(2))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        found = tf.reshape(layer.over_sequences(tf.reshape(x, [-1, 4]), (3, time), training=True), x.shape)
        cell, outputs = 0.0, []
        for token in tf.unstack(x, axis=1):
            gate, value = tf.split(token @ layer.gate_and_value.kernel, 2, 1)
            cell = tf.sigmoid(gate) * cell + (1 - tf.sigmoid(gate)) * value
            outputs.append(tf.nn.relu(cell))
        expected = tf.stack(outputs, 1)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    np.testing.assert_allclose(tape.gradient(found, x, weights), tape.gradient(expected, x, weights), atol=1e-5)
