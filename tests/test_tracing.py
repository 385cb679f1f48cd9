"""The tests' process traces as a command does. tests/runs compares whole models with what plain TensorFlow wrote."""

import numpy as np
import tensorflow as tf

ALIKE = [0, 0.0, False, "0", b"0", [0], [0.0], (0, 0), [[0]], 1, True, 1.0]


def test_a_function_holds_a_constant_once_and_keeps_apart_those_that_only_look_alike():
    def constants():
        return [*map(tf.constant, ALIKE), tf.constant(0, tf.int64), tf.constant(0, shape=[3])]

    once, twice = (tf.function(lambda n=n: [constants() for _ in range(n)]).get_concrete_function() for n in (1, 2))
    for traced, eager in zip(twice()[1], constants(), strict=True):
        assert (traced.dtype, traced.shape, repr(traced.numpy())) == (eager.dtype, eager.shape, repr(eager.numpy()))
    assert np.signbit(tf.function(lambda: tf.stack([tf.constant(0.0), tf.constant(-0.0)]))()).tolist() == [False, True]
    counts = [sum(op.type == "Const" for op in each.graph.get_operations()) for each in (once, twice)]
    assert counts[1] - counts[0] == 2  # the nested list, and the one with a shape


def test_a_function_takes_in_a_tensor_from_outside():
    outside = tf.constant([3, 4])
    assert tf.function(lambda: outside + 1)().numpy().tolist() == [4, 5]


def test_a_constant_keeps_its_device_and_what_it_waits_for():
    @tf.function
    def constants():
        free = tf.constant(1)
        with tf.device("/CPU:0"):
            placed = tf.constant(1)
        with tf.control_dependencies([check := tf.no_op()]):
            waiting = tf.constant(1)
        assert (free.device, placed.device, waiting.op.control_inputs) == ("", "/device:CPU:0", [check])

    constants.get_concrete_function()


def test_a_function_reads_and_writes_a_variable_in_the_order_of_its_code():
    variable, rng = tf.Variable(1.0), np.random.default_rng(0)
    changes = rng.uniform(0.5, 1.5, 30).tolist()

    def program():
        variable.assign(1.0)
        seen = []
        for number, change in enumerate(changes):
            variable.assign(change) if number % 3 else variable.assign_add(change)
            seen.append(variable.read_value())
        return tf.stack(seen)

    np.testing.assert_array_equal(tf.function(program)(), program())
