import tensorflow as tf

from nmt_tf.export.constants import merge_constants


def test_merging_leaves_a_smaller_graph_that_computes_the_same(tmp_path):
    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32, "x")], autograph=False)
    def compute(x):
        _, total = tf.while_loop(lambda n, _: n < 3, lambda n, total: (n + 1, total * 3 + x[:1] + 1), (0, x[:1]))
        chosen = tf.cond(x[0] > 1, lambda: tf.gather([1, 3], x[1:] % 2) + 1, lambda: x[1:] * 1)
        return {"total": total, "chosen": chosen, "one": tf.constant(1), "float": tf.constant(1.0)}

    tf.saved_model.save(tf.Module(), str(tmp_path), compute)
    size = (tmp_path / "saved_model.pb").stat().st_size
    merge_constants(tmp_path)
    assert (tmp_path / "saved_model.pb").stat().st_size < size
    merged = tf.saved_model.load(str(tmp_path)).signatures["serving_default"]
    for x in map(tf.constant, ([0, 5, 6], [2, 5, 6])):
        found, expected = ({name: own.numpy().tolist() for name, own in call(x).items()} for call in (merged, compute))
        assert found == expected
