import numpy as np
import tensorflow as tf

from nmt_tf.text.placing import Marks, Targets, _places
from nmt_tf.text.spans import CLOSE, OPEN


def test_rounding_errors_do_not_choose_between_words_that_are_equally_inside_a_pair():
    kinds = tf.constant([OPEN, CLOSE])
    marks = Marks(kinds, kinds, tf.constant([0, 0]), tf.constant([0, 3]), tf.range(2))
    sources = tf.constant([[0, 1, 2], [5, 6, 7], [5, 6, 7], [0, 1, 2]])

    def places(errors):
        weights = np.float32([0.5, 0.25, 0.25]) + np.float32(errors)[:, None]
        return (
            _places(marks, tf.constant([4]), tf.ones(4, tf.bool), Targets(None, None, None, sources, weights))
            .numpy()
            .tolist()
        )

    assert places([1e-7, 0, 0, 0]) == places([0, 0, 0, 1e-7]) == [0, 1]
